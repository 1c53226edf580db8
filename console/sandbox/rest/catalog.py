"""Reading what the server holds: sites, projects, users, workbooks and data sources."""

import asyncio

from console.sandbox.content import Link, views_in
from console.sandbox.estate import luid, url_name
from console.sandbox.markup import tag
from console.sandbox.model import Asset, Project, Revision, Site, User
from console.sandbox.replies import ApiError, Reply, stamp, xml_reply
from console.sandbox.rest import records
from console.sandbox.rest.call import Call
from console.sandbox.rest.listing import Keys, paged
from console.sandbox.rest.routes import API, ASSET, DATASOURCES, SITE, WORKBOOKS, Route

_READ = "content:read"
_USER_KEYS: Keys[User] = {"name": lambda user: user.name, "siteRole": lambda user: user.role}
_PROJECT_KEYS: Keys[Project] = {
    "name": lambda project: project.name,
    "createdAt": lambda project: stamp(project.created_at),
    "updatedAt": lambda project: stamp(project.updated_at),
    "ownerName": lambda project: project.owner.name,
    "parentProjectId": lambda project: project.parent.id if project.parent else "",
    "topLevelProject": lambda project: "false" if project.parent else "true",
}
_WORKBOOK_KEYS: Keys[Asset] = {
    "name": lambda asset: asset.name,
    "contentUrl": lambda asset: asset.content_url,
    "createdAt": lambda asset: stamp(asset.created_at),
    "updatedAt": lambda asset: stamp(asset.updated_at),
    "ownerName": lambda asset: asset.owner.name,
    "ownerEmail": lambda asset: asset.owner.email,
    "projectName": lambda asset: asset.project.name if asset.project else "",
    "hasExtracts": lambda asset: str(asset.content.has_extract).lower(),
}
_DATASOURCE_KEYS: Keys[Asset] = {
    **_WORKBOOK_KEYS,
    "type": lambda asset: asset.content.dbclass,
    "isPublished": lambda _: "true",
    "isCertified": lambda _: "false",
}


def _fields(call: Call) -> str:
    return call.request.query.get("fields", "")


@Route("GET", API + "/sites", "sites", "sites:read", on_cloud=False)
async def sites(call: Call) -> Reply:
    estate = call.backend.estate

    def open_to_caller() -> list[Site]:
        return [site for site in estate.sites.values() if (site, call.user.name) in estate.users]

    return paged(call, "sites", open_to_caller, lambda site: records.site_record(call, site))


@Route("GET", SITE, "site", "sites:read")
async def site(call: Call) -> Reply:
    return xml_reply(records.site_record(call, call.site))


async def _catch_up(call: Call) -> None:
    """A listing that starts now shows the content folder as it is now."""
    if call.backend.folder and call.request.query.get("pageNumber", "1") == "1":
        await asyncio.to_thread(call.backend.folder.scan)


@Route("GET", SITE + "/projects", "projects", _READ)
async def projects(call: Call) -> Reply:
    await _catch_up(call)
    return paged(
        call,
        "projects",
        lambda: (p for p in call.backend.estate.projects.values() if p.site is call.site),
        lambda project: records.write("project", records.project_fields(project), _fields(call)),
        _PROJECT_KEYS,
    )


@Route("GET", SITE + "/projects/{id}/permissions", "project", "permissions:read")
async def project_permissions(call: Call) -> Reply:
    id = call.request.match_info["id"]
    found = call.backend.estate.projects.get(id)
    if found is None or found.site is not call.site:
        raise ApiError(404005, f"The project '{id}' could not be found.")
    project = tag("project", {"id": id, "name": found.name}, tag("owner", {"id": found.owner.id}))
    return xml_reply(tag("permissions", None, project))


def _members(call: Call) -> list[User]:
    with call.backend.estate.lock:
        return [user for user in call.backend.estate.users.values() if user.site is call.site]


@Route("GET", SITE + "/users", "users", "users:read", admin=True)
async def users(call: Call) -> Reply:
    def write(user: User) -> str:
        return records.write("user", records.user_fields(user), _fields(call))

    return paged(call, "users", lambda: _members(call), write, _USER_KEYS)


@Route("GET", SITE + "/users/{id}", "user", "users:read")
async def user(call: Call) -> Reply:
    id = call.request.match_info["id"]
    found = next((member for member in _members(call) if member.id == id), None)
    if found is None:
        raise ApiError(404002, f"The user '{id}' could not be found.")
    if found is not call.user and not call.user.is_admin:
        raise ApiError(403000, "Only administrators may query other users.")
    return xml_reply(records.write("user", records.user_fields(found), "_all_"))


@Route("GET", SITE + "/groups", "groups", "groups:read", admin=True)
async def groups(call: Call) -> Reply:
    def write(name: str) -> str:
        attributes = {"id": luid(call.site.id, name), "name": name}
        return tag("group", attributes, tag("domain", {"name": "local"}))

    return paged(call, "groups", lambda: ["All Users"], write)


@Route("GET", WORKBOOKS, "workbooks", _READ, since=(2, 3))
@Route("GET", DATASOURCES, "datasources", _READ)
async def assets(call: Call) -> Reply:
    backend, kind, home, fields = call.backend, call.kind, call.site, _fields(call)
    if kind == "workbook" and "_all_" in fields and backend.faults.all_fields_refused:
        raise ApiError(400023, "There was a problem retrieving the list of workbooks.")
    await _catch_up(call)

    def visible() -> list[Asset]:
        indexed = backend.estate.indexed()
        return [a for a in indexed if a.kind == kind and a.site is home and not a.hidden]

    def write(asset: Asset) -> str:
        written = backend.records.setdefault((fields, backend.faults.last_published_at), {})
        if asset not in written:
            written[asset] = records.write(kind, records.asset_fields(backend, asset), fields)
        return written[asset]

    keys = _WORKBOOK_KEYS if kind == "workbook" else _DATASOURCE_KEYS
    return paged(call, f"{kind}s", visible, write, keys)


def asset_record(call: Call, asset: Asset) -> str:
    with call.backend.estate.lock:
        fields = records.asset_fields(call.backend, asset)
    more = _views(asset) if asset.kind == "workbook" else ""
    return records.write(asset.kind, fields, _fields(call), more)


@Route("GET", WORKBOOKS + "/{asset}", "workbook", _READ)
@Route("GET", DATASOURCES + "/{asset}", "datasource", _READ)
async def asset(call: Call) -> Reply:
    return xml_reply(asset_record(call, call.asset()))


def _views(found: Asset) -> str:
    def write(name: str) -> str:
        url = f"{found.content_url}/sheets/{url_name(name)}"
        return tag("view", {"id": luid(found.id, "view", name), "name": name, "contentUrl": url})

    return tag("views", None, *map(write, views_in(found.content.document())))


@Route("GET", WORKBOOKS + "/{asset}/views", "views", _READ)
async def views(call: Call) -> Reply:
    return xml_reply(_views(call.asset()))


def connection_ids(asset: Asset) -> list[str]:
    return [luid(asset.id, "connection", n) for n in range(len(asset.content.links()))]


@Route("GET", ASSET + "/connections", "connections", _READ, since=(2, 3))
async def connections(call: Call) -> Reply:
    found = call.asset()
    embedded = {"id": luid(found.id, "embedded"), "name": found.name}
    source = tag("datasource", embedded) if found.kind == "workbook" else ""

    def write(id: str, link: Link) -> str:
        attributes = {"id": id, "type": link.dbclass, "serverAddress": link.server}
        return tag("connection", attributes | {"userName": "", "embedPassword": "false"}, source)

    written = map(write, connection_ids(found), found.content.links())
    return xml_reply(tag("connections", None, *written))


def require_revision_history(call: Call) -> None:
    if not call.backend.faults.revision_history:
        raise ApiError(403053, "Revision history is not enabled on this site.")


@Route("GET", ASSET + "/revisions", "revisions", _READ, since=(2, 3))
async def revisions(call: Call) -> Reply:
    found = call.asset()
    require_revision_history(call)

    def write(numbered: tuple[int, Revision]) -> str:
        number, revision = numbered
        publisher = {"id": revision.publisher.id, "name": revision.publisher.name}
        attributes: records.Record = {
            "publishedAt": stamp(revision.published_at),
            "revisionNumber": number,
            "deleted": False,
            "current": number == len(found.revisions),
        }
        return tag("revision", attributes, tag("publisher", publisher))

    return paged(call, "revisions", lambda: enumerate(found.revisions, 1), write)


@Route("GET", SITE + "/tasks/extractRefreshes", "tasks", "tasks:read", since=(2, 6))
async def refresh_tasks(call: Call) -> Reply:
    def write(asset: Asset) -> str:
        schedule = {"id": luid(call.site.id, "nightly"), "name": "Nightly", "state": "Active"}
        refresh = tag(
            "extractRefresh",
            {"id": luid(asset.id, "task"), "priority": 50, "type": "RefreshExtractTask"},
            tag("schedule", schedule | {"type": "Extract", "frequency": "Daily"}),
            tag(asset.kind, {"id": asset.id}),
        )
        return tag("task", None, refresh)

    on_site = call.backend.estate.assets(site=call.site.content_url)
    mine = (asset for asset in on_site if call.user.is_admin or asset.owner is call.user)
    return xml_reply(tag("tasks", None, *(write(a) for a in mine if a.refresh_scheduled)))
