"""Changing a user's role and groups, and removing a user from the site."""

from console.sandbox.capabilities import ROLES
from console.sandbox.model import Group, User
from console.sandbox.replies import ApiError, Reply, xml_reply
from console.sandbox.rest import records
from console.sandbox.rest.call import Call
from console.sandbox.rest.changes import new_owner
from console.sandbox.rest.people import MEMBERS, USER, member_record
from console.sandbox.rest.routes import Route

_SERVER_ADMIN = "ServerAdministrator"


def _require_right_over(call: Call, user: User) -> None:
    may = call.backend.faults.site_admins_manage_users and user.role != _SERVER_ADMIN
    if not may and call.user.role != _SERVER_ADMIN:
        raise ApiError(403004, f"Only a server administrator may change '{user.name}'.")


def _check_role(call: Call, user: User, role: str) -> None:
    if role not in ROLES or (role == _SERVER_ADMIN and call.user.role != _SERVER_ADMIN):
        raise ApiError(400013, f"The site role '{role}' is not valid.")
    if user is call.user or user.role == "Guest":
        raise ApiError(403009, "Neither your own site role nor that of Guest can be changed.")
    if role == "Unlicensed" and any(group.minimum_role for group in user.groups):
        raise ApiError(400012, f"'{user.name}' is in a group that has a minimum site role.")


@Route("PUT", USER, "update_user", "users:update", scope_since=(3, 27), admin=True)
async def update_user(call: Call) -> Reply:
    given, estate = (await call.element("user")).get, call.backend.estate
    with estate.batch():
        user = call.member()
        _require_right_over(call, user)
        if (role := given("siteRole", user.role)) != user.role:
            _check_role(call, user, role)
        if given("fullName") is not None and call.user.role != _SERVER_ADMIN:
            raise ApiError(403004, "Only a server administrator may set a full name.")
        user.full_name, user.email = given("fullName", user.full_name), given("email", user.email)
        estate.set_role(user, role)
    fields = records.user_fields(user)
    return xml_reply(records.write("user", fields, "name,fullName,email,siteRole"))


@Route("DELETE", USER, "remove_user", "users:delete", admin=True)
async def remove_user(call: Call) -> Reply:
    backend, estate = call.backend, call.backend.estate
    with estate.batch():
        user = call.member()
        _require_right_over(call, user)
        if user is call.user:
            raise ApiError(403004, "You cannot remove yourself from the site.")
        projects = [project for project in estate.projects.values() if project.owner is user]
        assets = [asset for asset in estate.assets() if asset.owner is user]
        if (heir_id := call.request.query.get("mapAssetsTo")) is not None:
            on_cloud = backend.cloud and backend.faults.map_assets_on_cloud
            if call.user.role != _SERVER_ADMIN and not on_cloud:
                raise ApiError(403004, "Only a server administrator may use mapAssetsTo.")
            heir = new_owner(call, heir_id, of_project=bool(projects))
            for project in projects:
                estate.change_project_owner(project, heir)
            for asset in assets:
                estate.change_owner(asset, heir)
        elif projects or assets:
            if backend.faults.blocked_removal_unlicenses:
                for group in [group for group in user.groups if not group.everyone]:
                    estate.leave(group, user)
                if not estate.everyone[user.site].minimum_role:
                    estate.set_role(user, "Unlicensed")
            raise ApiError(409003, f"'{user.name}' owns content and cannot be removed.")
        estate.remove_user(user)
    return Reply(204)


@Route("DELETE", USER + "/personal-access-tokens/{name}", "revoke_token", since=(3, 21), admin=True)
async def revoke_token(call: Call) -> Reply:
    accounts, name = call.backend.accounts, call.request.match_info["name"]
    if not call.backend.cloud:
        raise ApiError(404003, "Unknown resource specified in URI.")
    if call.session.identity.scopes is not None:
        raise ApiError(401002, "Invalid authentication credentials were provided.")
    if name not in accounts.tokens or accounts.tokens[name].user != call.member().name:
        raise ApiError(404000, f"The token '{name}' could not be found.")
    accounts.revoke_token(name)
    return Reply(204)


def _editable_group(call: Call) -> Group:
    group = call.group()
    if group.everyone:
        raise ApiError(403017, "The members of All Users cannot be changed.")
    if group.domain.name != "local" and not call.backend.faults.directory_groups_editable:
        raise ApiError(403040, f"The members of '{group.name}' come from a directory.")
    return group


@Route("POST", MEMBERS, "join_group", "groups:update", admin=True)
async def join_group(call: Call) -> Reply:
    user, group = call.member((await call.element("user")).get("id", "")), _editable_group(call)
    if user in group.members:
        raise ApiError(409011, f"'{user.name}' is a member of the group already.")
    call.backend.estate.join(group, user)
    return xml_reply(member_record(user))


def _leave(call: Call, users: list[User]) -> Reply:
    with call.backend.estate.batch():
        group = _editable_group(call)
        if outsider := next((user for user in users if user not in group.members), None):
            raise ApiError(404002, f"The user '{outsider.id}' is not in the group.")
        for user in users:
            call.backend.estate.leave(group, user)
    return Reply(204)


# This comes first, as the next path would take "remove" for an id.
@Route("PUT", MEMBERS + "/remove", "leave_group", "groups:update", since=(3, 21), admin=True)
async def leave_group_together(call: Call) -> Reply:
    named = (await call.element("users")).iterfind("{*}user")
    return _leave(call, [call.member(each.get("id", "")) for each in named])


@Route("DELETE", MEMBERS + "/{user}", "leave_group", "groups:update", admin=True)
async def leave_group(call: Call) -> Reply:
    return _leave(call, [call.member()])
