"""Reading, adding and deleting the permission rules of projects, assets and views."""

from dataclasses import dataclass

from console.sandbox.backend import Version
from console.sandbox.capabilities import CAPABILITIES, FURTHER
from console.sandbox.markup import tag
from console.sandbox.model import Asset, Grantee, Kind, Mode, Project, Rules
from console.sandbox.permissions import project_rules
from console.sandbox.replies import ApiError, Reply, xml_reply
from console.sandbox.rest.call import GRANTEES, Call
from console.sandbox.rest.routes import ASSET, SITE, Route

_PROJECT = SITE + "/projects/{project}"
_DEFAULTS = _PROJECT + "/default-permissions/{kind:workbook|datasource|flow}s"
_RULE = "/{grantees:user|group|groupSet}s/{grantee}/{capability}/{mode}"
_NOT_A_LEADER = {"workbook": 403036, "datasource": 403035, "flow": 403004}
_MODES: dict[str | None, Mode] = {"Allow": "Allow", "Deny": "Deny"}


@dataclass
class _Subject:
    """One list of rules."""

    item: Asset | Project
    # The view of a workbook, or the kind that a project's defaults are for.
    part: str | None
    kind: str
    rules: Rules
    # The project whose lock overrides the list.
    controller: Project | None = None


def _subject(call: Call) -> _Subject:
    given, faults = call.request.match_info, call.backend.faults
    if "project" not in given:
        asset, view = call.view() if "view" in given else (call.asset(), None)
        if asset.project is None and faults.personal_space_permissions == "refused":
            raise ApiError(403004, "Content in a Personal Space has no permissions.")
        if not call.may(asset, "ChangePermissions", view):
            raise ApiError(403004, f"'{call.user.name}' may not query these permissions.")
        kind = "view" if view else asset.kind
        return _Subject(asset, view, kind, asset.rules(view), asset.controller)
    project = call.project()
    if "kind" not in given:
        if not call.user.is_admin:
            raise ApiError(403004, f"'{call.user.name}' may not query these permissions.")
        return _Subject(project, None, "project", project_rules(project))
    default_for: Kind = call.kind
    if not call.backend.permissions.leads(call.user, project):
        raise ApiError(_NOT_A_LEADER[default_for], "Only its leaders may query these defaults.")
    above = None if project.controller is project else project.controller
    source = above if above and faults.controlled_defaults == "inherited" else project
    rules = source.defaults.get(default_for, {})
    return _Subject(project, default_for, default_for, rules, above)


def _grantee_record(grantee: Grantee, rules: Rules) -> str:
    held = (tag("capability", {"name": n, "mode": mode}) for n, mode in rules[grantee].items())
    named = tag(GRANTEES[type(grantee)][0], {"id": grantee.id})
    return tag("granteeCapabilities", None, named, tag("capabilities", None, *held))


def _reply(call: Call, subject: _Subject) -> Reply:
    item, faults, parent = subject.item, call.backend.faults, ""
    name, attributes = "project", {"id": item.id, "name": item.name}
    if isinstance(item, Asset):
        name = subject.kind.replace("virtualconnection", "virtualConnection")
        if subject.part:
            attributes = {"id": item.view_id(subject.part), "name": subject.part}
        if subject.controller and item.project and faults.lock_parent != "absent":
            named = item.project if faults.lock_parent == "nearest" else subject.controller
            parent = tag("parent", {"type": "Project", "id": named.id})
    inside = [tag(name, attributes, tag("owner", {"id": item.owner.id}))]
    inside += [_grantee_record(x, subject.rules) for x in subject.rules if not x.removed]
    if faults.parent_inside_permissions:
        return xml_reply(tag("permissions", None, parent, *inside))
    return xml_reply(parent, tag("permissions", None, *inside))


async def read(call: Call) -> Reply:
    with call.backend.estate.lock:
        return _reply(call, _subject(call))


def _changeable(call: Call) -> _Subject:
    subject = _subject(call)
    follows = isinstance(subject.item, Asset) and subject.part and subject.item.view_rules is None
    if subject.controller or follows:
        raise ApiError(403039, "These permissions are controlled from above.")
    return subject


async def add(call: Call) -> Reply:
    body = await call.element("permissions")
    with call.backend.estate.batch():
        subject, changes = _changeable(call), []
        for entry in body.iterfind("{*}granteeCapabilities"):
            grantees: list[Grantee] = [
                call.grantee(kind, named.get("id", ""))
                for kind, (name, _) in GRANTEES.items()
                for named in entry.iterfind(f"{{*}}{name}")
            ]
            for rule in entry.iterfind("{*}capabilities/{*}capability"):
                name, mode = rule.get("name", ""), _MODES.get(rule.get("mode"))
                known = name in CAPABILITIES[subject.kind] + FURTHER[subject.kind]
                if len(grantees) != 1 or not known or not mode:
                    raise ApiError(400009, f"The capability '{name}' is not valid here.")
                changes.append((grantees[0], [name], mode))
        for change in changes:
            call.backend.permissions.change(subject.item, subject.part, *change)
        return _reply(call, _subject(call))


async def delete(call: Call) -> Reply:
    given = call.request.match_info
    kind = next(kind for kind, (name, _) in GRANTEES.items() if name == given["grantees"])
    with call.backend.estate.batch():
        subject = _changeable(call)
        grantee: Grantee = call.grantee(kind, given["grantee"])
        if subject.rules.get(grantee, {}).get(name := given["capability"]) != given["mode"]:
            raise ApiError(404014, f"The capability '{name}' is not assigned.")
        call.backend.permissions.change(subject.item, subject.part, grantee, [name], None)
    return Reply(204)


def add_routes(path: str, operation: str, since: Version) -> None:
    Route("GET", path, operation, "permissions:read", since=since)(read)
    Route("PUT", path, "add_rule", "permissions:update", since=since)(add)
    Route("DELETE", path + _RULE, "delete_rule", "permissions:delete", since=since)(delete)


add_routes(_PROJECT + "/permissions", "project", (2, 0))
add_routes(_DEFAULTS, "default_permissions", (2, 1))
add_routes(ASSET + "/permissions", "permissions", (2, 0))
add_routes(SITE + "/views/{view}/permissions", "view_permissions", (3, 2))
