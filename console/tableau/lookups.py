"""Single reads, in a thread."""

from contextlib import suppress

from msgspec.structs import replace

from console.kinds import KINDS
from console.tableau import replies, signin
from console.tableau.address import site_page
from console.tableau.errors import ForbiddenError, NotFoundError, UnsupportedError, unless_refused
from console.tableau.records import Download, ServerAsset, ServerConnection, ServerView, User
from console.tableau.wire import HttpAttempt


def release(call: HttpAttempt) -> str:
    """The server's version and build. It is asked afresh, as a session can outlive an upgrade."""
    return signin.server_info(call).release


def require_kind(kind: str, call: HttpAttempt) -> None:
    """Spares the server a request for an optional kind that it is known to refuse."""
    if call.login.version < (KINDS[kind].since or (0, 0)):
        problem = f"This version of Tableau does not hand out {KINDS[kind].plural}."
        raise UnsupportedError(problem, "Upgrade the server to have them covered.")
    call.require_new_scopes()


def asset(call: HttpAttempt, site: str, kind: str, asset_id: str) -> ServerAsset | None:
    try:
        body = call.get(KINDS[kind].rest_path, asset_id)
    except NotFoundError as error:
        if error.code == KINDS[kind].gone_code:
            return None
        raise
    read = replies.asset_reader(kind, site_page(call.route.server, site), asset_id)
    return replies.one(body, KINDS[kind].tag, read)


def content_in_record(kind: str, asset_id: str, call: HttpAttempt) -> Download:
    """The document of a kind that has no file."""
    body, tag = call.get(KINDS[kind].rest_path, asset_id), KINDS[kind].tag
    record = replies.one(body, tag, replies.asset_reader(kind, "", asset_id))
    content = replies.one(body, tag, replies.content)
    return Download(content.encode(), call.server_time, with_owner(call, record))


def with_owner(call: HttpAttempt, found: ServerAsset) -> ServerAsset:
    with unless_refused():
        return replace(found, owner=user(call, found.owner_id or "").name)
    return found


def project_exists(call: HttpAttempt, project_id: str) -> bool:
    # REST has no route for one project. This one tells a missing project by its error.
    try:
        with suppress(ForbiddenError):
            replies.parse(call.get("projects", project_id, "permissions"))
    except NotFoundError:
        return False
    return True


def user(call: HttpAttempt, user_id: str) -> User:
    return replies.one(call.get("users", user_id), "user", replies.user)


def me(call: HttpAttempt) -> User:
    return user(call, call.login.user_id)


def connections(call: HttpAttempt, datasource_id: str) -> list[ServerConnection]:
    body = call.get("datasources", datasource_id, "connections")
    return replies.each(body, "connection", replies.connection)


def views(call: HttpAttempt, site: str, workbook_id: str) -> list[ServerView]:
    call.require_new_scopes()
    read = replies.view_reader(site_page(call.route.server, site))
    return replies.each(call.get("workbooks", workbook_id, "views"), "view", read)


def scheduled_refreshes(call: HttpAttempt, datasource_id: str) -> int | None:
    with unless_refused():
        body = call.get("tasks", "extractRefreshes")
        return replies.each(body, "task", replies.refreshed_datasource).count(datasource_id)
    return None
