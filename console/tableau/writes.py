"""Uploads, Hyper updates and publishing. A request that changes something is never sent twice."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from console.errors import TabopsError
from console.tableau import jobs, lookups, replies
from console.tableau.address import parse_address, site_page
from console.tableau.errors import (
    DuplicateRequestError,
    OutcomeUnknownError,
    PassingError,
    TableauError,
    UnsupportedError,
)
from console.tableau.link import Channel, retrying
from console.tableau.listing import Pages, Progress
from console.tableau.records import Job, ServerAsset
from console.tableau.signin import JWT_PUSHES_SINCE
from console.tableau.wire import HttpAttempt, Version

T = TypeVar("T")

UPDATES_SINCE: Version = (3, 12)
# Blocks are small because each is copied several times in memory on its way out.
_BLOCK = 2 * 1024 * 1024
_LARGEST_BLOCK = 60 * 1024 * 1024
_MOST_BLOCKS = 1000
# Tableau answers a publish only when it has taken in the whole file.
_PUBLISH_TIMEOUT = 1800.0
# A larger file is published as a job, as a proxy may not wait that long for an answer.
_LARGEST_AT_ONCE = 64 * 1024 * 1024


async def upload(channel: Channel, path: Path, progress: Progress | None) -> str:
    size = path.stat().st_size
    block = min(max(_BLOCK, -(-size // _MOST_BLOCKS)), _LARGEST_BLOCK)

    async def from_the_start() -> str:
        started = await channel.link.attempt(
            _start_upload, channel.site, channel.priority, channel.meter
        )
        for offset in range(0, size or 1, block):
            # Blocks are joined as they arrive: one sent twice would be in the file twice.
            await channel.call(partial(_append, started, path, offset, block), repeatable=False)
            if progress:
                progress(min(offset + block, size), size)
        return started

    return await retrying(from_the_start)


def _start_upload(call: HttpAttempt) -> str:
    return upload_id(call.send("POST", call.on_site("fileUploads")).content)


def _append(upload: str, path: Path, offset: int, size: int, call: HttpAttempt) -> None:
    from tableauserverclient.server import RequestFactory

    with path.open("rb") as file:
        file.seek(offset)
        body, content_type = RequestFactory.Fileupload.chunk_req(file.read(size))
    url = call.on_site("fileUploads", upload)
    reply = call.send("PUT", url, data=body, headers={"Content-Type": content_type})
    upload_id(reply.content)  # This raises on a proxy's page, which also comes with 200.


def upload_id(reply: bytes) -> str:
    return str(replies.one(reply, "fileUpload", lambda upload: upload.attrib["uploadSessionId"]))


async def _change(channel: Channel, work: Callable[[HttpAttempt], T], what: str) -> T:
    """Run `work` until it has been sent once, and say so if its reply is lost."""

    def once(call: HttpAttempt) -> T:
        try:
            return work(call)
        except PassingError as error:
            if not error.may_have_arrived:
                raise
            raise OutcomeUnknownError(
                f"The {what} was sent, but no answer came ({error.cause}).",
                "Look at the data source before sending it again.",
                code=error.code,
            ) from None

    return await channel.call(once)


def require_updates(version: Version, sign_in: str) -> None:
    if version < UPDATES_SINCE:
        raise UnsupportedError("This server cannot update Hyper data.", "Upgrade it to 2021.2.")
    if sign_in == "jwt" and version < JWT_PUSHES_SINCE:
        problem = "Before Tableau 2025.3, a connected app cannot update Hyper data."
        raise UnsupportedError(problem, "Sign in with a personal access token.")


async def submit_update(
    channel: Channel,
    datasource_id: str,
    connection_id: str | None,
    request_id: str,
    actions: Sequence[Mapping[str, Any]],
    upload_id: str | None,
) -> str:
    # The library's `update_hyper_data` is not used, because it uploads afresh at every call.
    def send(call: HttpAttempt) -> str:
        require_updates(call.login.version, channel.link.environment.sign_in)
        connection = ("connections", connection_id) if connection_id else ()
        reply = call.send(
            "PATCH",
            call.on_site("datasources", datasource_id, *connection, "data"),
            params={"uploadSessionId": upload_id},
            headers={"RequestID": request_id, "Content-Type": "application/json"},
            data=json.dumps({"actions": actions}).encode(),
        )
        return job_id(reply.content)

    try:
        return await _change(channel, send, "update")
    except TableauError as error:
        # How a server answers a repeated id is not documented. Take any other conflict for it.
        if type(error) is TableauError and (error.code or "").startswith("409"):
            fix = "Look at the data source before sending it again."
            raise DuplicateRequestError(error.problem, fix, code=error.code) from None
        raise


def job_id(reply: bytes) -> str:
    """The Help promises JSON, and the library's samples show XML."""
    with replies.understood():
        if reply.lstrip().startswith(b"{"):
            answer = json.loads(reply)
            return str(
                answer.get("job-id") or answer.get("jobId") or answer.get("job", answer)["id"]
            )
        return str(replies.one(reply, "job", lambda job: job.attrib["id"]))


async def publish(
    channel: Channel,
    path: Path,
    name: str,
    project_id: str,
    overwrite: bool,
    progress: Progress | None,
) -> ServerAsset:
    file_type = _file_type(path)
    # Only an administrator may ask how a job ended.
    as_job = (
        path.stat().st_size > _LARGEST_AT_ONCE and (await channel.call(lookups.me)).is_administrator
    )
    upload_id = await upload(channel, path, progress)

    def send(call: HttpAttempt) -> ServerAsset | str:
        from tableauserverclient import DatasourceItem
        from tableauserverclient.server import RequestFactory

        item = DatasourceItem(project_id, name)
        body, content_type = RequestFactory.Datasource.publish_req_chunked(item)
        query = {"uploadSessionId": upload_id, "datasourceType": file_type}
        flags = {"overwrite": overwrite, "asJob": as_job}
        reply = call.send(
            "POST",
            call.on_site("datasources"),
            params=query | {flag: "true" for flag, is_set in flags.items() if is_set},
            headers={"Content-Type": content_type},
            data=body,
            timeout=(call.route.timeout, max(call.route.timeout, _PUBLISH_TIMEOUT)),
        )
        if as_job:
            return job_id(reply.content)
        read = replies.asset_reader("datasource", site_page(call.route.server, channel.site))
        return replies.one(reply.content, "datasource", read)

    answer = await _change(channel, send, "data source")
    return (
        await _published_by(channel, answer, name, project_id)
        if isinstance(answer, str)
        else answer
    )


async def _published_by(channel: Channel, job_id: str, name: str, project_id: str) -> ServerAsset:
    """A publish job does not say what it made, so the data source is looked up by its name."""
    try:
        job = await jobs.wait_for_job(channel, job_id, _PUBLISH_TIMEOUT)
        if job.state == "succeeded":
            server = parse_address(channel.link.environment.url).server
            for asset in (await Pages(channel).assets("datasource", server)).items:
                if (asset.name, asset.project_id) == (name, project_id):
                    return asset
    except TabopsError as error:
        job = Job(job_id, "vanished", str(error))
    if job.state in ("failed", "cancelled"):
        reason = job.notes.rstrip(".") or "it gave no reason"
        raise TableauError(f"Tableau's job did not publish the file: {reason}.", "Publish again.")
    raise OutcomeUnknownError(
        f"The data source was sent, but its job {job_id} was not seen to publish it.",
        "Look at the data source before sending it again.",
    )


def _file_type(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(5)
    return "hyper" if start == b"Hyper" else "tdsx" if start.startswith(b"PK") else "tds"
