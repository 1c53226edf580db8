"""Reading users, groups and group sets."""

from console.sandbox.markup import tag
from console.sandbox.model import Group, GroupSet, User
from console.sandbox.replies import ApiError, Reply, xml_reply
from console.sandbox.rest import records
from console.sandbox.rest.call import Call
from console.sandbox.rest.listing import Keys, paged
from console.sandbox.rest.routes import SITE, Route

USER = SITE + "/users/{user}"
MEMBERS = SITE + "/groups/{group}/users"

_MEMBER_FIELDS = "id,name,siteRole,lastLogin,externalAuthUserId"
_GROUP_KEYS: Keys[User | Group] = {
    "name": lambda each: each.name,
    "luid": lambda each: each.id,
    "domainName": lambda each: each.domain.name,
}
_USER_KEYS: Keys[User] = {
    **_GROUP_KEYS,
    "siteRole": lambda user: user.role,
    "lastLogin": lambda user: user.last_login,
    "friendlyName": lambda user: user.full_name,
}


def member_record(user: User) -> str:
    return records.write("user", records.user_fields(user), _MEMBER_FIELDS)


@Route("GET", SITE + "/users", "users", "users:read", admin=True)
async def users(call: Call) -> Reply:
    def write(user: User) -> str:
        return records.write("user", records.user_fields(user), call.fields)

    everyone = call.backend.estate.everyone[call.site]
    return paged(call, "users", lambda: everyone.members, write, _USER_KEYS)


@Route("GET", USER, "user", "users:read")
async def user(call: Call) -> Reply:
    found = call.member()
    if found is not call.user and not call.user.is_admin:
        raise ApiError(403000, "Only administrators may query other users.")
    return xml_reply(records.write("user", records.user_fields(found), "_all_"))


def _groups(call: Call, of: User | None) -> Reply:
    def listed() -> list[Group]:
        groups = of.groups if of else call.backend.estate.groups.values()
        return [group for group in groups if group.site is call.site]

    def write(group: Group) -> str:
        return records.write("group", records.group_fields(group), call.fields)

    return paged(call, "groups", listed, write, _GROUP_KEYS)


@Route("GET", SITE + "/groups", "groups", "groups:read", admin=True)
async def groups(call: Call) -> Reply:
    return _groups(call, None)


@Route("GET", USER + "/groups", "user_groups", "users:read", since=(3, 7), admin=True)
async def user_groups(call: Call) -> Reply:
    return _groups(call, call.member())


@Route("GET", MEMBERS, "group_users", "groups:read", admin=True)
async def group_users(call: Call) -> Reply:
    group = call.group()
    return paged(call, "users", lambda: group.members, member_record)


def _set_record(found: GroupSet, with_groups: bool) -> str:
    groups = (tag("group", {"id": group.id, "name": group.name}) for group in found.groups)
    attributes: records.Record = {"id": found.id, "name": found.name}
    attributes["groupCount"] = len(found.groups)
    return tag("groupSet", attributes, *(groups if with_groups else ()))


def _require_group_sets(call: Call) -> None:
    if call.backend.faults.group_sets == "disabled":
        raise ApiError(403157, "Group sets are not enabled on this site.")


@Route("GET", SITE + "/groupsets", "group_sets", "groupsets:read", since=(3, 22), admin=True)
async def group_sets(call: Call) -> Reply:
    _require_group_sets(call)
    return paged(
        call,
        "groupSets",
        lambda: (x for x in call.backend.estate.group_sets.values() if x.site is call.site),
        lambda found: _set_record(found, call.backend.faults.group_sets == "listed"),
    )


@Route("GET", SITE + "/groupsets/{id}", "group_set", "groupsets:read", since=(3, 22), admin=True)
async def group_set(call: Call) -> Reply:
    _require_group_sets(call)
    return xml_reply(_set_record(call.grantee(GroupSet, call.request.match_info["id"]), True))
