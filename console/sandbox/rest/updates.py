"""Accepting a Hyper update, and reporting on its job."""

import asyncio
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import msgspec

from console.sandbox.actions import Batch
from console.sandbox.jobs import FAILED, Job
from console.sandbox.live import HyperFile
from console.sandbox.markup import escape, tag
from console.sandbox.model import Asset
from console.sandbox.replies import ApiError, Reply, json_reply, stamp, xml_reply
from console.sandbox.rest.call import Call
from console.sandbox.rest.catalog import connection_ids
from console.sandbox.rest.refreshes import find_run, run_reply
from console.sandbox.rest.routes import SITE, Route
from console.sandbox.rest.uploads import find_upload, publish_job_record

_REQUEST_ID_SECONDS = 24 * 3600
_SOURCE = SITE + "/datasources/{asset}"
_CONNECTION = _SOURCE + "/connections/{connection}"
_SCOPE = "hyper_data:update"


def _job_record(job: Job, *, polled: bool) -> str:
    completed_at = job.completed_at if polled else None
    done = completed_at is not None
    attributes = {
        "id": job.id,
        "mode": "Asynchronous",
        "type": "UpdateUploadedFile",
        "progress": (100 if done else 0) if polled else None,
        "createdAt": stamp(job.created_at),
        "startedAt": stamp(job.created_at) if polled else None,
        "completedAt": None if completed_at is None else stamp(completed_at),
        "finishCode": job.finish_code if done else None,
    }
    notes = status = ""
    if done and job.note and job.finish_code:
        notes = tag("notes", None, escape(job.note))
    elif done and job.note:
        note = tag("statusNote", {"type": "errorCode", "value": 500000, "text": job.note})
        status = tag("statusNotes", None, note)
    source = tag("datasource", {"id": job.asset.id, "name": job.asset.name})
    connection = tag("connectionLuid", None, job.connection_id)
    details = tag("updateUploadedFileJob", None, source, connection, notes)
    return tag("job", attributes, details, status)


def _accepted(call: Call, job: Job) -> Reply:
    if call.backend.faults.update_reply == "json":
        return json_reply({"job-id": job.id})
    return xml_reply(_job_record(job, polled=False), status=202)


def _batch(call: Call, body: bytes) -> Batch:
    if call.request.content_type != "application/json":
        raise ApiError(400000, "The content type must be application/json.")
    try:
        return msgspec.json.decode(body, type=Batch)
    except msgspec.ValidationError as error:
        raise ApiError(400008, f"The action batch is not valid: {error}") from None
    except msgspec.DecodeError:
        raise ApiError(400000, "The request body is not well-formed JSON.") from None


async def _target(call: Call, asset: Asset) -> tuple[str, HyperFile]:
    as_admin = call.user.is_admin and call.backend.faults.admin_may_update
    if asset.owner is not call.user and not as_admin:
        raise ApiError(403032, f"'{call.user.name}' does not own the data source '{asset.id}'.")
    live = await asyncio.to_thread(call.backend.live_content, asset)
    ids, wanted = connection_ids(asset), call.request.match_info.get("connection")
    if wanted and wanted not in ids:
        raise ApiError(404020, f"The connection '{wanted}' could not be found.")
    if not wanted and len(ids) > 1:
        raise ApiError(403062, "The data source has several connections. Name one.")
    index = ids.index(wanted) if wanted else 0
    if not live or not (file := live.file(index)):
        raise ApiError(404008, f"The data source '{asset.id}' is not a live-to-Hyper data source.")
    return ids[index], file


def _take_payload(call: Call, batch: Batch) -> Path | None:
    if (id := call.request.query.get("uploadSessionId")) is None:
        if any(action.source_table for action in batch.actions):
            raise ApiError(400008, "The batch names a source table but no uploadSessionId.")
        return None
    path = find_upload(call, id).path
    del call.backend.uploads[id]
    if path.stat().st_size > call.backend.faults.payload_limit_mb * (1 << 20):
        path.unlink()
        raise ApiError(413000, "The uploaded file is larger than the server allows for updates.")
    return path


def _duplicate(call: Call, request_id: str) -> Reply | None:
    backend, faults = call.backend, call.backend.faults
    seen_at, first = backend.request_ids.get(request_id, (None, None))
    if seen_at is None or backend.estate.now() - seen_at >= _REQUEST_ID_SECONDS:
        return None
    if first and first.finish_code == FAILED and faults.failure_frees_request_id:
        return None
    if first is None or faults.duplicate_request == "error":
        raise ApiError(409000, f"A request with the RequestID '{request_id}' is a duplicate.")
    if faults.duplicate_request == "empty_job":
        now = backend.estate.now()
        first = replace(first, id=str(uuid4()), completed_at=now, finish_code=0, note=None)
        first.applied = False
        backend.jobs[first.id] = first
    return _accepted(call, first)


@Route("PATCH", _SOURCE + "/data", "update", _SCOPE, since=(3, 12), scope_since=(3, 27))
@Route("PATCH", _CONNECTION + "/data", "update", _SCOPE, since=(3, 12), scope_since=(3, 27))
async def update(call: Call) -> Reply:
    backend, asset = call.backend, call.asset()
    if not (request_id := call.request.headers.get("RequestID")):
        raise ApiError(400008, "The RequestID header is missing.")
    batch = _batch(call, await call.request.read())
    connection_id, file = await _target(call, asset)
    if duplicate := _duplicate(call, request_id):
        return duplicate
    now = backend.estate.now()
    if backend.faults.refusal_uses_request_id:
        backend.request_ids[request_id] = now, None
    if backend.backgrounder.is_busy_with(asset):
        raise ApiError(409094, f"A job for the data source '{asset.id}' is already queued.")
    job = Job(request_id, asset, connection_id, batch, file, _take_payload(call, batch), now)
    backend.request_ids[request_id] = now, job
    backend.backgrounder.submit(job)
    return _accepted(call, job)


@Route("GET", SITE + "/jobs/{id}", "job", "jobs:read", admin=True)
async def job(call: Call) -> Reply:
    id, faults = call.request.match_info["id"], call.backend.faults
    if run := find_run(call):
        return run_reply(call, run)
    found = call.backend.jobs.get(id) or call.backend.backgrounder.publish_jobs.get(id)
    if found is None or found.site is not call.site:
        raise ApiError(404018, f"The job '{id}' could not be found.")
    if faults.jobs_vanish and found.completed_at is not None:
        raise ApiError(faults.vanished_job_code, f"The job '{id}' could not be found.")
    if isinstance(found, Job):
        return xml_reply(_job_record(found, polled=True))
    return xml_reply(publish_job_record(found))
