"""Renaming, moving, handing over and deleting content."""

from lxml import etree

from console.sandbox.capabilities import PUBLISHERS
from console.sandbox.model import Asset, Lock, Project, User
from console.sandbox.replies import ApiError, Reply, xml_reply
from console.sandbox.rest.call import Call
from console.sandbox.rest.catalog import asset_record, project_record
from console.sandbox.rest.routes import DATASOURCES, SITE, WORKBOOKS, Route

_NO_WRITE_THERE = {"workbook": 403025, "datasource": 403030}
_NAME_TAKEN = {"workbook": 409013, "datasource": 409015}
_LOCKS: tuple[Lock, ...] = ("ManagedByOwner", "LockedToProject", "LockedToProjectWithoutNested")


def _id_of(element: etree._Element, child: str) -> str | None:
    found = element.find(f"{{*}}{child}")
    return None if found is None else found.get("id")


def new_owner(call: Call, id: str, *, of_project: bool) -> User:
    owner = call.member(id)
    lenient = call.backend.faults.viewers_may_own and not of_project
    if owner.role == "Unlicensed" or not (lenient or owner.role in PUBLISHERS):
        raise ApiError(400000, f"The site role of '{owner.name}' does not allow owning this.")
    return owner


def _wanted_owner(call: Call, asset: Asset, given: etree._Element) -> User:
    if (id := _id_of(given, "owner")) is None or id == asset.owner.id:
        return asset.owner
    if not call.user.is_admin:
        raise ApiError(403027, "Only administrators may change the owner.")
    if asset.kind == "flow" and id != call.user.id:
        raise ApiError(403004, "This method can make only the caller the owner of a flow.")
    version = tuple(map(int, call.request.match_info["version"].split(".")))
    if asset.kind == "datasource" and version < (3, 15) and not _id_of(given, "project"):
        raise ApiError(400000, "A change of owner must name the project too.")
    stays_personal = asset.project is None and not _id_of(given, "project")
    if stays_personal and not call.backend.faults.personal_space_handover:
        raise ApiError(403004, "Content in a Personal Space cannot be given to another user.")
    return new_owner(call, id, of_project=False)


def _wanted_project(call: Call, asset: Asset, given: etree._Element) -> Project | None:
    if (id := _id_of(given, "project")) is None:
        return asset.project
    if (project := call.project(id)) is not asset.project and not call.may(project, "Write"):
        code = _NO_WRITE_THERE.get(asset.kind, 403004)
        raise ApiError(code, f"You may not write to '{project.name}'.")
    return project


async def change_asset(call: Call, tag: str | None = None) -> Asset:
    estate, given = call.backend.estate, await call.element(tag or call.kind)
    with estate.batch():
        asset = call.asset()
        if not call.may(asset, "Write"):
            raise ApiError(403004, f"'{call.user.name}' may not update '{asset.name}'.")
        owner, project = _wanted_owner(call, asset, given), _wanted_project(call, asset, given)
        place = (name := given.get("name") or asset.name), project
        if place != (asset.name, asset.project) and any(
            other.project is project and other.name == name for other in estate.assets(asset.kind)
        ):
            code = _NAME_TAKEN.get(asset.kind, 409000)
            raise ApiError(code, f"The name '{name}' is taken in that project.")
        if name != asset.name:
            estate.rename(asset, name)
        if project is not asset.project:
            estate.move(asset, project)
        if owner is not asset.owner:
            estate.change_owner(asset, owner)
        if asset.kind == "workbook" and (shown := given.get("showTabs")):
            call.backend.permissions.show_tabs(asset, shown.lower() == "true")
    return asset


@Route("PUT", WORKBOOKS + "/{asset}", "update_asset", "workbooks:update")
@Route("PUT", DATASOURCES + "/{asset}", "update_asset", "datasources:update")
async def update_asset(call: Call) -> Reply:
    return xml_reply(asset_record(call, await change_asset(call)))


@Route("DELETE", WORKBOOKS + "/{asset}", "delete", "workbooks:delete")
@Route("DELETE", DATASOURCES + "/{asset}", "delete", "datasources:delete", scope_since=(3, 27))
async def delete_asset(call: Call) -> Reply:
    if not call.may(asset := call.asset(), "Delete"):
        raise ApiError(403004, f"'{call.user.name}' may not delete '{asset.name}'.")
    call.backend.estate.delete(asset)
    return Reply(204)


@Route("PUT", SITE + "/projects/{project}", "update_project", "projects:update")
async def update_project(call: Call) -> Reply:
    estate, given = call.backend.estate, await call.element("project")
    with estate.batch():
        project = call.project()
        if not call.backend.permissions.leads(call.user, project):
            raise ApiError(403004, f"'{call.user.name}' may not update '{project.name}'.")
        reported = (project.controller or project).lock
        wanted = given.get("contentPermissions", reported)
        if (lock := next((each for each in _LOCKS if each == wanted), None)) is None:
            raise ApiError(400008, f"The contentPermissions '{wanted}' is not valid.")
        if (id := _id_of(given, "owner")) not in (None, project.owner.id):
            estate.change_project_owner(project, new_owner(call, id or "", of_project=True))
        if (name := given.get("name") or project.name) != project.name:
            estate.rename_project(project, name)
        if lock != reported:
            call.backend.permissions.lock(project, lock)
    return xml_reply(project_record(call, project))
