"""The revisions of workbooks and data sources."""

from console.sandbox.markup import tag
from console.sandbox.model import Asset, Revision
from console.sandbox.replies import ApiError, Reply, stamp
from console.sandbox.rest.call import Call
from console.sandbox.rest.listing import paged
from console.sandbox.rest.records import Record
from console.sandbox.rest.routes import ASSET, READ, Route

_NOT_ALLOWED = {"workbook": 403056, "datasource": 403054, "virtualconnection": 403174}


def _require_access(call: Call, asset: Asset) -> None:
    if not call.backend.faults.revision_history:
        raise ApiError(403053, "Revision history is not enabled on this site.")
    if not (call.may(asset, "ExportXml") and call.may(asset, "Write")):
        raise ApiError(_NOT_ALLOWED[asset.kind], f"'{call.user.name}' may not see revisions.")


def earlier_revision(call: Call, asset: Asset, code_if_current: int) -> Revision:
    """The revision in the URL."""
    _require_access(call, asset)
    number = call.request.match_info["revision"]
    known = number.isdecimal() and 1 <= int(number) <= len(asset.revisions)
    if not known or asset.revisions[int(number) - 1].deleted:
        raise ApiError(404024, f"The revision '{number}' could not be found.")
    if int(number) == len(asset.revisions):
        raise ApiError(code_if_current, f"The revision '{number}' is the current one.")
    return asset.revisions[int(number) - 1]


@Route("GET", ASSET + "/revisions", "revisions", READ, since=(2, 3), scope_since=(3, 27))
async def revisions(call: Call) -> Reply:
    _require_access(call, found := call.asset())
    step = -1 if call.backend.faults.revisions_newest_first else 1

    def write(numbered: tuple[int, Revision]) -> str:
        number, revision = numbered
        attributes: Record = {
            "publishedAt": stamp(revision.published_at),
            "revisionNumber": number,
            "deleted": revision.deleted,
            "current": number == len(found.revisions) or None,
            "sizeInBytes": None if revision.deleted else revision.content.size,
        }
        by = revision.publisher
        publisher = "" if by.removed else tag("publisher", {"id": by.id, "name": by.name})
        return tag("revision", attributes, publisher)

    def listed() -> list[tuple[int, Revision]]:
        return list(enumerate(found.revisions, 1))[::step]

    return paged(call, "revisions", listed, write, variant=step)


@Route("DELETE", ASSET + "/revisions/{revision}", "delete_revision", "{kind}s:delete", since=(2, 3))
async def delete_revision(call: Call) -> Reply:
    earlier_revision(call, asset := call.asset(), 403055)
    call.backend.estate.delete_revision(asset, int(call.request.match_info["revision"]))
    return Reply(204)
