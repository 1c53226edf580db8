"""The XML records of the REST API, and the `fields` parameter that picks from them."""

from console.sandbox.backend import Backend
from console.sandbox.markup import Value, tag
from console.sandbox.model import Asset, Group, Project, Site, User, luid
from console.sandbox.replies import ApiError, stamp
from console.sandbox.rest.call import Call

# A dotted name is an attribute of a child element, as in `fields=owner.name`.
Record = dict[str, Value]
# The fields that come by default, and those that come on request.
Fields = tuple[Record, Record]

_MEGABYTE = 1 << 20


def megabytes(size: int) -> int:
    return max(1, -(-size // _MEGABYTE))


def _select(fields: Fields, expression: str) -> Record:
    default, extra = fields
    names = expression.split(",") if expression else ["_default_"]
    known = default | extra
    if names[0] == "_all_":
        return known
    chosen, names = (dict(default), names[1:]) if names[0] == "_default_" else ({}, names)
    for name in names:
        if name not in known:
            raise ApiError(400000, f"'{name}' is not a field of this resource.")
        chosen[name] = known[name]
    return chosen


def write(name: str, fields: Fields, expression: str, *more: str) -> str:
    own: Record = {}
    children: dict[str, Record] = {}
    for key, value in _select(fields, expression).items():
        child, _, attribute = key.rpartition(".")
        if key == "tags":
            children[key] = {}
        elif value is not None:
            (children.setdefault(child, {}) if child else own)[attribute] = value
    return tag(
        name, own, *[tag(child, attributes) for child, attributes in children.items()], *more
    )


def site_record(call: Call, site: Site) -> str:
    record: Record = {"id": site.id, "name": site.name, "contentUrl": site.content_url}
    if call.user.is_admin:
        faults = call.backend.faults
        record |= {
            "adminMode": "ContentAndUsers" if faults.site_admins_manage_users else "ContentOnly",
            "state": "Active" if site.active else "Suspended",
            "revisionHistoryEnabled": faults.revision_history,
            "revisionLimit": call.backend.estate.revision_limit,
            "runNowEnabled": faults.run_now != "forbidden",
        }
    return tag("site", record)


def optional_stamp(seconds: int | None) -> str | None:
    return None if seconds is None else stamp(seconds)


def user_fields(user: User) -> Fields:
    default: Record = {
        "id": user.id,
        "name": user.name,
        "siteRole": user.role,
        "lastLogin": optional_stamp(user.last_login),
        "externalAuthUserId": "",
        "fullName": user.full_name or None,
        "email": user.email or None,
    }
    return default, {"authSetting": "ServerDefault", "domain.name": user.domain.name}


def group_fields(group: Group) -> Fields:
    default: Record = {"id": group.id, "name": group.name, "domain.name": group.domain.name}
    if group.on_demand:
        default["externalUserEnabled"] = True
    if group.minimum_role:
        default |= {
            "import.domainName": group.domain.name,
            "import.siteRole": group.minimum_role,
            "import.grantLicenseMode": "onLogin",
        }
    return default, {"userCount": len(group.members)}


def project_fields(backend: Backend, project: Project) -> Fields:
    controller = project.controller or project
    named = backend.faults.controlling_project_id
    default: Record = {
        "id": project.id,
        "name": project.name,
        "description": "",
        "createdAt": stamp(project.created_at),
        "updatedAt": stamp(project.updated_at),
        "contentPermissions": controller.lock,
        "controllingPermissionsProjectId": controller.id if named else None,
        "parentProjectId": project.parent.id if project.parent else None,
        "owner.id": project.owner.id,
    }
    extra: Record = {"topLevelProject": project.parent is None, "owner.name": project.owner.name}
    return default, extra | _owner_details(project.owner)


def _owner_details(owner: User) -> Record:
    return {
        "owner.email": owner.email,
        "owner.fullName": owner.full_name,
        "owner.lastLogin": optional_stamp(owner.last_login),
        "owner.siteRole": owner.role,
    }


def asset_fields(backend: Backend, asset: Asset) -> Fields:
    project, site = asset.project, asset.site.content_url
    page = f"{backend.url}/#/{f'site/{site}/' if site else ''}{asset.kind}s/{asset.number}"
    default: Record = {
        "id": asset.id,
        "name": asset.name,
        "description": "",
        "contentUrl": asset.content_url,
        "webpageUrl": page,
        "size": megabytes(asset.content.size),
        "createdAt": stamp(asset.created_at),
        "updatedAt": stamp(asset.updated_at),
        "encryptExtracts": False,
        "project.id": project.id if project else None,
        "project.name": project.name if project else None,
    }
    extra: Record = {
        "hasExtracts": asset.content.has_extract,
        "project.description": "" if project else None,
        "owner.name": asset.owner.name,
    }
    if asset.kind == "workbook":
        default |= {
            "showTabs": asset.view_rules is None,
            "defaultViewId": luid(asset.id, "view"),
            "location.id": project.id if project else luid(asset.owner.id, "personal space"),
            "location.type": "Project" if project else "PersonalSpace",
            "location.name": project.name if project else "Personal Space",
        }
        if backend.faults.last_published_at:
            extra["lastPublishedAt"] = stamp(asset.published_at)
    else:
        default |= {"type": asset.content.dbclass, "isCertified": False}
        default["hasExtracts"] = extra.pop("hasExtracts")
        extra["isPublished"] = True
    return default | {"owner.id": asset.owner.id, "tags": None}, extra | _owner_details(asset.owner)
