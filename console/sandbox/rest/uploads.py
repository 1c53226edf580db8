"""File uploads in blocks, and publishing a data source."""

import asyncio
import re
import secrets
import zipfile
from pathlib import Path

from tableauhyperapi import HyperException

from console.sandbox.backend import Backend, Upload
from console.sandbox.content import Content, Stored, links_in
from console.sandbox.jobs import PublishJob
from console.sandbox.live import HYPER_MAGIC, unpack_live
from console.sandbox.livemodel import around_hyper_file
from console.sandbox.markup import tag
from console.sandbox.model import Asset, Project
from console.sandbox.replies import ApiError, Reply, stamp, xml_reply
from console.sandbox.rest.call import Call, request_element
from console.sandbox.rest.catalog import asset_record
from console.sandbox.rest.records import megabytes
from console.sandbox.rest.routes import DATASOURCES, SITE, Route

_LARGEST_BLOCK = 64 << 20
_MOST_BLOCKS = 1000
_BOUNDARY = re.compile(r'multipart/mixed;\s*boundary="?([^";]+)')
_PART_NAME = re.compile(rb'\bname="([^"]*)"')


async def _parts(call: Call, *required: str) -> dict[str, bytes]:
    if not (boundary := _BOUNDARY.match(call.request.headers.get("Content-Type", ""))):
        raise ApiError(406000, "The content type must be multipart/mixed.")
    parts = {}
    for part in (await call.request.read()).split(b"--" + boundary[1].encode())[1:-1]:
        headers, _, data = part.partition(b"\r\n\r\n")
        if name := _PART_NAME.search(headers):
            parts[name[1].decode()] = data.removesuffix(b"\r\n")
    if missing := [name for name in required if name not in parts]:
        raise ApiError(400000, f"The request has no part named {missing[0]}.")
    if any(len(data) > _LARGEST_BLOCK for data in parts.values()):
        raise ApiError(413000, "A request may carry at most 64 MB.")
    return parts


def find_upload(call: Call, id: str) -> Upload:
    upload = call.backend.uploads.get(id)
    if upload is None or upload.site is not call.site:
        raise ApiError(404015, f"The file upload '{id}' could not be found.")
    return upload


@Route("POST", SITE + "/fileUploads", "upload_start", "file_uploads:create")
async def start(call: Call) -> Reply:
    upload = Upload(f"7720:{secrets.token_hex(16)}-1:0", call.site, call.backend.hyper.new_path())
    upload.path.touch()
    call.backend.uploads[upload.id] = upload
    return xml_reply(tag("fileUpload", {"uploadSessionId": upload.id, "fileSize": 0}), status=201)


@Route("PUT", SITE + "/fileUploads/{id}", "upload_append", "file_uploads:create")
async def append(call: Call) -> Reply:
    upload = find_upload(call, call.request.match_info["id"])
    block = (await _parts(call, "request_payload", "tableau_file"))["tableau_file"]
    if upload.blocks == _MOST_BLOCKS:
        raise ApiError(413000, f"A file may have at most {_MOST_BLOCKS} blocks.")
    upload.blocks += 1
    with upload.path.open("ab") as file:
        file.write(block)
        size = megabytes(file.tell())
    return xml_reply(tag("fileUpload", {"uploadSessionId": upload.id, "fileSize": size}))


def _require_one_fact_table(backend: Backend, path: Path) -> None:
    """Tableau models a bare file by its foreign keys. A table that none points to is a fact."""
    with backend.hyper.connect(path) as connection:
        catalog = connection.catalog
        tables = sum(len(catalog.get_table_names(each)) for each in catalog.get_schema_names())
        dimensions = connection.execute_list_query(
            "SELECT DISTINCT confrelid FROM pg_catalog.pg_constraint WHERE contype = 'f'"
        )
    if tables - len(dimensions) != 1:
        raise ApiError(400011, "There was a problem publishing the file.")


def _read_published(backend: Backend, path: Path, file_type: str) -> Content:
    with path.open("rb") as file:
        is_hyper = file.read(len(HYPER_MAGIC)) == HYPER_MAGIC
    try:
        if is_hyper and file_type == "hyper":
            _require_one_fact_table(backend, path)
            return around_hyper_file(backend.hyper, path)
        if file_type == "tdsx" and (live := unpack_live(backend.hyper, path)):
            path.unlink()
            return live
        if file_type in ("tds", "tdsx") and links_in((stored := Stored(path)).document()):
            return stored
    except (HyperException, zipfile.BadZipFile, ValueError):
        pass
    raise ApiError(400011, f"There was a problem publishing the file: it is not a .{file_type}.")


def _destination(call: Call, request_payload: bytes) -> tuple[str, Project]:
    estate, described = call.backend.estate, request_element(request_payload, "datasource")
    named = described.find("{*}project")
    id = None if named is None else named.get("id")
    project = estate.projects.get(id) if id else estate.project("Default", call.site.content_url)
    if project is None or project.site is not call.site:
        raise ApiError(404005, f"The project '{id}' could not be found.")
    if not (name := described.get("name")):
        raise ApiError(400000, "The data source has no name.")
    return name, project


def _replaced(call: Call, name: str, project: Project) -> Asset | None:
    sources = call.backend.estate.assets("datasource")
    existing = next((a for a in sources if (a.name, a.project) == (name, project)), None)
    if existing and not call.flag("overwrite"):
        raise ApiError(409005, f"A data source named '{name}' already exists in the project.")
    allowed = existing is None or existing.owner is call.user or call.user.is_admin
    if not allowed or call.user.role in ("Viewer", "Explorer"):
        raise ApiError(403007, f"'{call.user.name}' may not publish '{name}'.")
    return existing


@Route("POST", DATASOURCES, "publish", "datasources:create")
async def publish(call: Call) -> Reply:
    backend, upload_id = call.backend, call.request.query.get("uploadSessionId")
    parts = await _parts(call, "request_payload", *(() if upload_id else ["tableau_datasource"]))
    name, project = _destination(call, parts["request_payload"])
    _replaced(call, name, project)
    if upload_id:
        path = find_upload(call, upload_id).path
        del backend.uploads[upload_id]
    else:
        (path := backend.hyper.new_path()).write_bytes(parts["tableau_datasource"])
    file_type = call.request.query.get("datasourceType", "")

    async def take_in() -> Asset:
        content = await asyncio.to_thread(_read_published, backend, path, file_type)
        with backend.estate.batch():
            if asset := _replaced(call, name, project):
                asset.owner = call.user
                backend.estate.edit(asset, content)
                return asset
            return backend.estate.add(
                "datasource", name, content, project=project, owner=call.user.name
            )

    if call.flag("asJob"):
        job = backend.backgrounder.submit_publish(call.site, take_in)
        return xml_reply(publish_job_record(job), status=202)
    return xml_reply(asset_record(call, await take_in()), status=201)


def publish_job_record(job: PublishJob) -> str:
    attributes = {
        "id": job.id,
        "mode": "Asynchronous",
        "type": "PublishDatasource",
        "progress": 0 if job.completed_at is None else 100,
        "createdAt": stamp(job.created_at),
        "completedAt": None if job.completed_at is None else stamp(job.completed_at),
        "finishCode": job.finish_code,
    }
    note = tag("statusNote", {"type": "errorCode", "text": job.note})
    return tag("job", attributes, tag("statusNotes", None, note) if job.note else "")
