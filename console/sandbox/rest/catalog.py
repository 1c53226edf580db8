"""Reading what the server holds: sites, projects, workbooks and data sources."""

import asyncio

from console.sandbox.model import Asset, Project, Site
from console.sandbox.replies import ApiError, Reply, xml_reply
from console.sandbox.rest import records
from console.sandbox.rest.call import Call
from console.sandbox.rest.listing import Keys, paged
from console.sandbox.rest.routes import API, DATASOURCES, READ, SITE, WORKBOOKS, Route
from console.sandbox.rest.views import views_of

OWNED_KEYS: Keys[Asset | Project] = {
    "name": lambda item: item.name,
    "createdAt": lambda item: item.created_at,
    "updatedAt": lambda item: item.updated_at,
    "ownerName": lambda item: item.owner.name,
    "ownerEmail": lambda item: item.owner.email,
    "ownerDomain": lambda item: item.owner.domain.name,
}
_PROJECT_KEYS: Keys[Project] = {
    **OWNED_KEYS,
    "parentProjectId": lambda project: project.parent.id if project.parent else "",
    "topLevelProject": lambda project: "false" if project.parent else "true",
}
_WORKBOOK_KEYS: Keys[Asset] = {
    **OWNED_KEYS,
    "contentUrl": lambda asset: asset.content_url,
    "projectName": lambda asset: asset.project.name if asset.project else "",
    "hasExtracts": lambda asset: str(asset.content.has_extract).lower(),
}
_DATASOURCE_KEYS: Keys[Asset] = {
    **_WORKBOOK_KEYS,
    "type": lambda asset: asset.content.dbclass,
    "isPublished": lambda _: "true",
    "isCertified": lambda _: "false",
    "serverName": lambda asset: next((link.server for link in asset.links), None),
    "serverPort": lambda asset: next((link.port for link in asset.links), None),
    "databaseUserName": lambda asset: next((link.username for link in asset.links), None),
    "connectionType": lambda asset: asset.content.dbclass,
    "hasEmbeddedPassword": lambda asset: str(any(x.embedded for x in asset.links)).lower(),
}


@Route("GET", API + "/sites", "sites", "sites:read", on_cloud=False)
async def sites(call: Call) -> Reply:
    estate = call.backend.estate

    def open_to_caller() -> list[Site]:
        return [site for site in estate.sites.values() if (site, call.user.name) in estate.users]

    return paged(call, "sites", open_to_caller, lambda site: records.site_record(call, site))


@Route("GET", SITE, "site", "sites:read", scope_since=(3, 27))
async def site(call: Call) -> Reply:
    return xml_reply(records.site_record(call, call.site))


async def catch_up(call: Call) -> None:
    """A listing that starts now shows the content folder as it is now."""
    if call.backend.folder and call.request.query.get("pageNumber", "1") == "1":
        await asyncio.to_thread(call.backend.folder.scan)


@Route("GET", SITE + "/projects", "projects", READ)
async def projects(call: Call) -> Reply:
    await catch_up(call)
    return paged(
        call,
        "projects",
        lambda: (p for p in call.backend.estate.projects.values() if p.site is call.site),
        lambda project: project_record(call, project),
        _PROJECT_KEYS,
    )


def project_record(call: Call, project: Project) -> str:
    return records.write("project", records.project_fields(call.backend, project), call.fields)


@Route("GET", WORKBOOKS, "workbooks", READ, since=(2, 3))
@Route("GET", DATASOURCES, "datasources", READ)
async def assets(call: Call) -> Reply:
    backend, kind, fields = call.backend, call.kind, call.fields
    if kind == "workbook" and "_all_" in fields and backend.faults.all_fields_refused:
        raise ApiError(400023, "There was a problem retrieving the list of workbooks.")
    await catch_up(call)

    def write(asset: Asset) -> str:
        written = backend.records.setdefault((fields, backend.faults.last_published_at), {})
        if asset not in written:
            written[asset] = records.write(kind, records.asset_fields(backend, asset), fields)
        return written[asset]

    keys = _WORKBOOK_KEYS if kind == "workbook" else _DATASOURCE_KEYS
    return paged(call, f"{kind}s", lambda: call.listed(kind), write, keys)


def asset_record(call: Call, asset: Asset) -> str:
    with call.backend.estate.lock:
        fields = records.asset_fields(call.backend, asset)
    if asset.kind == "datasource" and not call.backend.faults.size_in_record:
        fields[0]["size"] = None
    more = views_of(call, asset) if asset.kind == "workbook" else ""
    return records.write(asset.kind, fields, call.fields, more)


@Route("GET", WORKBOOKS + "/{asset}", "workbook", READ)
@Route("GET", DATASOURCES + "/{asset}", "datasource", READ)
async def asset(call: Call) -> Reply:
    return xml_reply(asset_record(call, call.asset()))


@Route("GET", SITE + "/users/{user}/workbooks", "user_workbooks", READ, scope_since=(3, 27))
async def user_workbooks(call: Call) -> Reply:
    backend, user, owned = call.backend, call.member(), call.flag("ownedBy")

    def readable() -> list[Asset]:
        allows = backend.permissions.allows
        books = call.listed("workbook")
        return [x for x in books if x.owner is user or (not owned and allows(user, x, "Read"))]

    def write(book: Asset) -> str:
        return records.write("workbook", records.asset_fields(backend, book), "")

    return paged(call, "workbooks", readable, write, variant=(owned, backend.faults.set_deny_wins))


def connection_ids(asset: Asset) -> list[str]:
    return [asset.connection_id(index) for index in range(len(asset.links))]
