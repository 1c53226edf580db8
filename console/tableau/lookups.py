"""Single reads, in a thread."""

from contextlib import suppress

from msgspec.structs import replace

from console.tableau import replies
from console.tableau.address import site_page
from console.tableau.errors import (
    ForbiddenError,
    NotFoundError,
    PassingError,
    SetupError,
    TableauError,
)
from console.tableau.records import Asset, Connection, Kind, User, View
from console.tableau.wire import Call


def asset(call: Call, site: str, kind: Kind, asset_id: str) -> Asset | None:
    try:
        body = call.get(f"{kind}s", asset_id)
    except NotFoundError as error:
        if error.code == ("404006" if kind == "workbook" else "404004"):
            return None
        raise
    return replies.one(body, kind, replies.asset_reader(kind, site_page(call.route.server, site)))


def with_owner(call: Call, found: Asset) -> Asset:
    try:
        return replace(found, owner=user(call, found.owner_id or "").name)
    except (PassingError, SetupError):
        raise
    except TableauError:
        return found


def project_exists(call: Call, project_id: str) -> bool:
    # REST has no route for one project. This one tells a missing project by its error.
    try:
        with suppress(ForbiddenError):
            replies.parse(call.get("projects", project_id, "permissions"))
    except NotFoundError:
        return False
    return True


def user(call: Call, user_id: str) -> User:
    return replies.one(call.get("users", user_id), "user", replies.user)


def me(call: Call) -> User:
    return user(call, call.login.user_id)


def connections(call: Call, datasource_id: str) -> list[Connection]:
    body = call.get("datasources", datasource_id, "connections")
    return replies.each(body, "connection", replies.connection)


def views(call: Call, site: str, workbook_id: str) -> list[View]:
    read = replies.view_reader(site_page(call.route.server, site))
    return replies.each(call.get("workbooks", workbook_id, "views"), "view", read)


def scheduled_refreshes(call: Call, datasource_id: str) -> int | None:
    try:
        body = call.get("tasks", "extractRefreshes")
    except (PassingError, SetupError):
        raise
    except TableauError:
        return None
    return replies.each(body, "task", replies.refreshed_datasource).count(datasource_id)
