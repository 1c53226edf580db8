"""Downloads of workbooks and data sources."""

import asyncio
import re
from urllib.parse import quote_plus

from console.sandbox.content import ZIP_MAGIC, Packing
from console.sandbox.designs import Designed
from console.sandbox.flows import FlowFile
from console.sandbox.model import Asset
from console.sandbox.replies import ApiError, Reply
from console.sandbox.rest.call import Call
from console.sandbox.rest.revisions import earlier_revision
from console.sandbox.rest.routes import ASSET, Route

_FORBIDDEN = {"workbook": 403019, "datasource": 403028, "flow": 403004}
_SUFFIXES = {"workbook": ".twb", "datasource": ".tds", "flow": ".tfl"}
_RANGE = re.compile(r"bytes=(\d*)-(\d*)")


def _headers(call: Call, asset: Asset, zipped: bool) -> dict[str, str]:
    faults = call.backend.faults
    # A flow is a zip even when it is not packaged.
    packaged = asset.content.file_type == "tflx" if isinstance(asset.content, FlowFile) else zipped
    suffix = _SUFFIXES[asset.kind] + ("x" if packaged else "")
    content_type = "application/octet-stream" if zipped else "application/xml"
    headers = {"Content-Type": f"{content_type};charset=UTF-8" if faults.charset else content_type}
    names = {
        "plain": f'filename="{re.sub(r"[^ !#-~]", "_", asset.name)}{suffix}"',
        "encoded": f"filename*=UTF-8''\"{quote_plus(asset.name)}{suffix}\"",
        "hostile": f'filename="../../a/b?*{suffix}"',
    }
    if name := names.get(faults.file_name):
        headers["Content-Disposition"] = f'name="tableau_{asset.kind}"; {name}'
    return headers


def _narrow(reply: Reply, wanted: str) -> Reply:
    size = len(reply.body)
    reply.headers["Accept-Ranges"] = "bytes"
    if not (match := _RANGE.fullmatch(wanted)) or not any(match.groups()):
        return reply
    first, last = match.groups()
    if first:
        span = range(int(first), min(size, int(last) + 1) if last else size)
    else:
        span = range(max(0, size - int(last)), size)
    if not span:
        return Reply(416, b"", {"Content-Range": f"bytes */{size}"})
    reply.headers["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{size}"
    reply.status, reply.span = 206, span
    return reply


@Route("GET", ASSET + "/content", "download", "{kind}s:download")
@Route("GET", ASSET + "/revisions/{revision}/content", "download", "{kind}s:download")
async def download(call: Call) -> Reply:
    asset, faults = call.asset(), call.backend.faults
    if not call.may(asset, "ExportXml"):
        raise ApiError(_FORBIDDEN[asset.kind], f"'{call.user.name}' may not download this.")
    content, extract = asset.content, call.flag("includeExtract", default=True)
    live_data = extract or faults.include_extract_ignored
    if "revision" in call.request.match_info:
        content = earlier_revision(call, asset, faults.current_revision_code).content
        extract, live_data = False, live_data and faults.old_revisions_keep_live_data
    packing = Packing(extract, live_data, faults.data_first)
    try:
        if isinstance(content, Designed):  # Making it is quicker than a handover to a thread.
            body = content.download(packing)
        else:
            body = await asyncio.to_thread(content.download, packing)  # type: ignore[arg-type]
    except OSError as error:
        raise ApiError(500000, f"The file could not be read: {error.strerror}.") from None
    zipped = not isinstance(body, bytes) or body.startswith(ZIP_MAGIC)
    reply = Reply(200, body, _headers(call, asset, zipped), sized=faults.content_length)
    return _narrow(reply, call.request.headers.get("Range", "")) if faults.ranges else reply
