"""The revisions that Tableau keeps of an asset."""

from msgspec.structs import asdict, replace

from console.client.history import KeptRevision
from console.kinds import KINDS
from console.tableau import replies
from console.tableau.link import Channel
from console.tableau.listing import Pages
from console.tableau.records import ServerListing
from console.tableau.wire import HttpAttempt


def read_revision(element: replies.Element) -> KeptRevision:
    size = element.get("sizeInBytes", "")
    return KeptRevision(
        **asdict(replies.revision(element)),
        size=int(size) if size.isdecimal() else None,
        current=element.get("current") == "true",
        deleted=element.get("deleted") == "true",
    )


async def kept_revisions(channel: Channel, kind: str, asset_id: str) -> ServerListing[KeptRevision]:
    """Newest first."""
    await channel.call(HttpAttempt.require_new_scopes)
    path = KINDS[kind].rest_path, asset_id, "revisions"
    listed: ServerListing[KeptRevision] = await Pages(channel).all(
        "revision", read_revision, *path, key="revisionNumber"
    )
    found = sorted(listed.items, key=lambda each: -each.number)
    # A server may leave `current` out.
    if found and listed.complete and not any(each.current for each in found):
        found[0] = replace(found[0], current=True)
    return ServerListing(found, listed.reason)
