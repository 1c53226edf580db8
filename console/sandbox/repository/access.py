"""The Repository's tables of users, groups and permission rules."""

import re
from collections.abc import Iterator

from console.sandbox.capabilities import CAPABILITIES, FURTHER, INHERITED_LEADER, LEADER
from console.sandbox.model import Asset, Domain, Group, GroupSet, Project, Rules, User
from console.sandbox.permissions import project_rules
from console.sandbox.repository.tables import Row, Rows, Server, Table, moment

# REST's name, then what the Repository may call the role, and its display name.
_ROLES = {
    "ServerAdministrator": ("ServerAdministrator", "Server Administrator"),
    "SiteAdministratorCreator": ("SiteAdministratorAuthor", "Site Administrator Creator"),
    "Creator": ("Author", "Creator"),
    "Explorer": ("Interactor", "Explorer"),
    "Viewer": ("BasicUser", "Viewer"),
    "SiteAdministratorExplorer": ("SiteAdministrator", "Site Administrator Explorer"),
    "ExplorerCanPublish": ("Publisher", "Explorer (can publish)"),
    "Unlicensed": ("Unlicensed", "Unlicensed"),
    "ReadOnly": ("ReadOnly", "Read Only"),
    "Guest": ("Guest", "Guest"),
    "SupportUser": ("SupportUser", "Support User"),
}
_ROLE_IDS = {role: number for number, role in enumerate(_ROLES)}
_NAMES = dict.fromkeys(x for kind in CAPABILITIES for x in CAPABILITIES[kind] + FURTHER[kind])
_CAPABILITY_IDS = {name: n for n, name in enumerate(_NAMES, 40)} | {
    LEADER: 19,
    INHERITED_LEADER: 34,
}
_DISPLAY_NAMES = {
    "Read": "View",
    "AddComment": "Add Comments",
    "ExportImage": "Download Image/PDF",
    "ExportData": "Download Summary Data",
    "ViewUnderlyingData": "Download Full Data",
    "ShareView": "Share Customized",
    "WebAuthoring": "Web Edit",
    "ExportXml": "Download/Save a Copy",
    "Write": "Overwrite",
    "ChangeHierarchy": "Move",
    "ChangePermissions": "Set Permissions",
    "ExtractRefresh": "Refresh Extracts",
    "VizqlDataApiAccess": "API Access",
}
_GRANTEE_TYPES = {User: "User", Group: "Group", GroupSet: "GroupAND"}
_RULE = "grantee_type varchar, grantee_id integer, capability_id integer, permission integer"
# A person's id in `system_users` is not their id in `users`.
_SYSTEM_USER_OFFSET = 10_000_000


@Table("site_roles", Server, "id integer PRIMARY KEY, name varchar, display_name varchar")
def _site_roles(server: Server, _: Server) -> Rows:
    for role, (internal, shown) in _ROLES.items():
        yield _ROLE_IDS[role], role if server.faults.role_names == "rest" else internal, shown


@Table("capabilities", Server, "id integer PRIMARY KEY, name varchar, display_name varchar")
def _capabilities(server: Server, _: Server) -> Rows:
    for name, number in _CAPABILITY_IDS.items():
        words = re.findall("[A-Z][a-z]*", name)
        familiar = server.faults.capability_names == "snake"
        stored = "_".join(words).lower() if familiar else f"capability_{number}"
        yield number, stored, _DISPLAY_NAMES.get(name, " ".join(words))


@Table(
    "domains", Domain, "id integer PRIMARY KEY, name varchar, short_name varchar, family varchar"
)
def _domains(_: Server, domain: Domain) -> Rows:
    family = "local" if domain.name == "local" else "ActiveDirectory"
    yield domain.number, domain.name, domain.name.partition(".")[0], family


@Table(
    "system_users",
    User,
    """id integer PRIMARY KEY, name varchar, friendly_name varchar, email varchar,
    domain_id integer, admin_level integer, hashed_password varchar""",
)
def _system_users(_: Server, user: User) -> Rows:
    level = 10 if user.role == "ServerAdministrator" else 0
    names = user.name, user.full_name or None, user.email or None
    yield user.number + _SYSTEM_USER_OFFSET, *names, user.domain.number, level, "x"


@Table(
    "users",
    User,
    """id integer PRIMARY KEY, luid uuid, site_id integer, system_user_id integer,
    site_role_id integer, login_at timestamp, system_admin_auto boolean""",
)
def _users(server: Server, user: User) -> Rows:
    role = user.role
    if role == "ServerAdministrator" and server.faults.role_names == "internal":
        role = "SiteAdministratorCreator"  # Only `admin_level` tells them apart then.
    ids = user.number, user.id, user.site.number, user.number + _SYSTEM_USER_OFFSET
    yield *ids, _ROLE_IDS.get(role), moment(user.last_login), False


@Table(
    "groups",
    Group,
    """id integer PRIMARY KEY, luid uuid, site_id integer, name varchar, system boolean,
    domain_id integer, minimum_site_role_id integer, grant_license_mode varchar,
    external_user_enabled boolean""",
)
def _groups(_: Server, group: Group) -> Rows:
    role = group.minimum_role
    yield (
        *(group.number, group.id, group.site.number, group.name, group.everyone),
        *(group.domain.number, _ROLE_IDS.get(role or ""), role and "ON_LOGIN", group.on_demand),
    )


@Table("group_users", User, "group_id integer, user_id integer")
def _group_users(server: Server, user: User) -> Rows:
    for group in user.groups:
        if server.faults.all_users_rows or not group.everyone:
            yield group.number, user.number


@Table("groupsets", GroupSet, "id integer PRIMARY KEY, luid uuid, site_id integer, name varchar")
def _groupsets(_: Server, found: GroupSet) -> Rows:
    yield found.number, found.id, found.site.number, found.name


@Table("groupset_groups", GroupSet, "groupset_id integer, group_id integer")
def _groupset_groups(_: Server, found: GroupSet) -> Rows:
    return ((found.number, group.number) for group in found.groups)


def _rule_rows(server: Server, rules: Rules, *subject: object) -> Iterator[Row]:
    for grantee, modes in rules.items():
        allow = 3 if isinstance(grantee, User) else 1
        if isinstance(grantee, GroupSet) and server.faults.group_set_codes == "other":
            allow = 5
        named = (*subject, _GRANTEE_TYPES[type(grantee)], grantee.number)
        for name, mode in () if grantee.removed else modes.items():
            yield *named, _CAPABILITY_IDS[name], allow if mode == "Allow" else allow + 1


@Table(
    "next_gen_permissions",
    Asset | Project,
    f"site_id integer, authorizable_type varchar, authorizable_id integer, {_RULE}",
)
def _next_gen_permissions(server: Server, item: Asset | Project) -> Rows:
    site, under_lock = item.site.number, server.faults.locked_content_rows
    if isinstance(item, Project):
        yield from _rule_rows(server, project_rules(item), site, "Project", item.number)
    elif item.project and not (item.controller and under_lock == "none"):
        own = item.own_rules if under_lock == "stale" else item.rules()
        yield from _rule_rows(server, own, site, item.kind.title(), item.number)
        for view in item.views if item.view_rules is not None else ():
            yield from _rule_rows(server, item.rules(view), site, "View", server.number(item, view))


@Table(
    "permissions_templates",
    Project,
    f"""site_id integer, container_type varchar, container_id integer, template_type varchar,
    {_RULE}""",
)
def _permissions_templates(server: Server, project: Project) -> Rows:
    inherited = project.controller if server.faults.controlled_defaults == "inherited" else None
    for kind, rules in (inherited or project).defaults.items():
        container = project.site.number, "Project", project.number
        yield from _rule_rows(server, rules, *container, kind.title())
