"""The requests that only a rehearsal makes, in a thread."""

import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from io import BytesIO
from typing import Any, NamedTuple

from lxml import etree

from console.kinds import KINDS
from console.tableau import people, permissions, refreshes, replies, views
from console.tableau.errors import NotFoundError, UnsupportedError
from console.tableau.ranges import NoRangesError, RemoteFile
from console.tableau.records import ServerAsset
from console.tableau.revisions import read_revision
from console.tableau.wire import HttpAttempt


class ServerList(NamedTuple):
    title: str
    # What tabops lacks without it.
    needed_for: str
    # Under the site. `{project}`, `{group}` and the like stand for the id of one.
    path: str
    # Reads a reply as the feature does, and raises where that would.
    read: Callable[[bytes], object]
    # No pull works without it, so its refusal is a failure.
    is_essential: bool = False
    query: Mapping[str, str] = {}


def _page(tag: str, read: replies.Reader[Any], key: str = "id") -> Callable[[bytes], object]:
    return lambda body: replies.page(body, tag, read, key)


def _each(tag: str, read: replies.Reader[Any]) -> Callable[[bytes], object]:
    return lambda body: replies.each(body, tag, read)


_WHO_SEES, _RULES = "telling who has access", permissions.read_rules
_REFRESHES = "following refreshes"
# Every list that tabops reads. A feature that reads another adds its line here.
LISTS = (
    ServerList("projects", "pulls", "projects", _page("project", replies.project), True),
    *(
        ServerList(
            kind.rest_path,
            f"pulling {kind.plural}" if kind.is_optional else "pulls",
            kind.rest_path,
            _page(kind.tag, replies.asset_reader(name, "")),
            not kind.is_optional,
        )
        for name, kind in KINDS.items()
    ),
    ServerList("users", _WHO_SEES, "users", _page("user", people.read_user)),
    ServerList("groups", _WHO_SEES, "groups", _page("group", people.read_group)),
    ServerList("members", _WHO_SEES, "groups/{group}/users", _page("user", replies.user)),
    ServerList(
        "a user's groups", _WHO_SEES, "users/{user}/groups", _page("group", people.read_group)
    ),
    ServerList("views", _WHO_SEES, "views", _page("view", replies.view_reader(""))),
    ServerList("project rules", _WHO_SEES, "projects/{project}/permissions", _RULES),
    ServerList(
        "default rules", _WHO_SEES, "projects/{project}/default-permissions/workbooks", _RULES
    ),
    ServerList("asset rules", _WHO_SEES, "datasources/{datasource}/permissions", _RULES),
    ServerList(
        "sheets",
        "the links after a push",
        "workbooks/{workbook}/views",
        _each("view", replies.view_reader("")),
    ),
    ServerList(
        "connections",
        "checking a push target",
        "datasources/{datasource}/connections",
        _each("connection", replies.connection),
    ),
    ServerList(
        "revisions",
        "naming who made a change",
        "datasources/{datasource}/revisions",
        _page("revision", read_revision, "revisionNumber"),
    ),
    ServerList(
        "workbook revisions",
        "getting back a revision",
        "workbooks/{workbook}/revisions",
        _page("revision", read_revision, "revisionNumber"),
    ),
    ServerList(
        "workbook connections",
        "listing and repointing connections",
        "workbooks/{workbook}/connections",
        _each("connection", replies.connection),
    ),
    ServerList(
        "refresh tasks",
        _REFRESHES,
        "tasks/extractRefreshes",
        _each("task", refreshes.read_task),
    ),
    ServerList("jobs", _REFRESHES, "jobs", _page("backgroundJob", refreshes.read_listed_job)),
    ServerList("flow tasks", _REFRESHES, "tasks/runFlow", _each("task", refreshes.read_task)),
    ServerList("flow runs", _REFRESHES, "flows/runs", refreshes.read_flow_runs),
    ServerList(
        "view counts",
        "telling what nobody opens",
        "views",
        _page("view", views.read_view),
        query={"includeUsageStatistics": "true"},
    ),
)
_PAGE_SIZE = 100


def read_page(call: HttpAttempt, listed: ServerList, examples: dict[str, str]) -> None:
    url = call.on_site(*listed.path.format_map(examples).split("/"))
    listed.read(call.send("GET", url, params={"pageSize": _PAGE_SIZE, **listed.query}).content)


def first_id(call: HttpAttempt, tag: str) -> str | None:
    body = call.send("GET", call.on_site(f"{tag}s"), params={"pageSize": 1}).content
    return next(iter(replies.page(body, tag, lambda element: None).items), None)


class Packaging(NamedTuple):
    """How a data source came when it was asked for without its extract."""

    # Whether each member of the zip is data, in the order of arrival.
    is_data: list[bool]
    has_length: bool


def packaging(call: HttpAttempt, datasource_id: str) -> Packaging:
    """Holds the whole download in memory."""
    reply = call.send("GET", _without_extract(call, datasource_id))
    members = []
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(BytesIO(reply.content)) as archive:
        members = sorted(archive.infolist(), key=lambda each: each.header_offset)
    is_data = [each.filename.lower().endswith(".hyper") for each in members if not each.is_dir()]
    return Packaging(is_data, "Content-Length" in reply.headers)


def serves_ranges(call: HttpAttempt, datasource_id: str) -> bool:
    try:
        RemoteFile(call, _without_extract(call, datasource_id))
    except NoRangesError:
        return False
    return True


def _without_extract(call: HttpAttempt, datasource_id: str) -> str:
    return call.on_site("datasources", datasource_id, "content") + "?includeExtract=False"


def own_datasources(call: HttpAttempt, name: str, project_id: str) -> list[ServerAsset]:
    """The account's data sources of exactly this name in the project."""
    reply = call.send("GET", call.on_site("datasources"), params={"filter": f"name:eq:{name}"})
    found = replies.each(reply.content, "datasource", replies.asset_reader("datasource", ""))
    wanted = name, project_id, call.login.user_id
    return [asset for asset in found if (asset.name, asset.project_id, asset.owner_id) == wanted]


def rename_datasource(call: HttpAttempt, datasource_id: str, name: str) -> None:
    request = etree.Element("tsRequest")
    etree.SubElement(request, "datasource", name=name)
    url, headers = call.on_site("datasources", datasource_id), {"Content-Type": "text/xml"}
    replies.parse(call.send("PUT", url, data=etree.tostring(request), headers=headers).content)


def require_deletion(call: HttpAttempt) -> None:
    if call.login.lacks_new_scopes:
        problem = "Before Tableau 2025.3, a connected app cannot delete what a rehearsal publishes."
        raise UnsupportedError(problem, "Sign in with a personal access token.")


def delete_datasource(call: HttpAttempt, datasource_id: str) -> None:
    """One that is gone already is no error, so this may be sent again."""
    try:
        call.send("DELETE", call.on_site("datasources", datasource_id))
    except NotFoundError as error:
        if error.code != KINDS["datasource"].gone_code:
            raise
