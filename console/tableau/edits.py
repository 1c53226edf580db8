"""Changes to content, roles and groups, and the single reads that show them.

The library's updates send back an item's other fields, which would undo other people's edits, so
these send the one field. Each may be sent twice without harm.
"""

from typing import TYPE_CHECKING, NamedTuple

from lxml import etree
from msgspec import Struct

from console.config.secrets import Secret
from console.kinds import CORE_KINDS, KINDS
from console.tableau import lookups, people, replies
from console.tableau.errors import NotFoundError, TableauError
from console.tableau.link import Channel
from console.tableau.listing import PAGE_SIZE, Pages
from console.tableau.records import ServerListing, User
from console.tableau.replies import NS, Element
from console.tableau.wire import HttpAttempt, Version

if TYPE_CHECKING:
    from console.tableau.repository import Database

VIRTUAL = "virtualconnection"
PUBLISHED_SOURCE = "sqlproxy"
NO_SUCH_USER = "404002"
IN_GROUP_WITH_MINIMUM_ROLE = "400012"
STILL_OWNS_CONTENT = "409003"
_CONNECTION_FIELDS = {"server": "serverAddress", "port": "serverPort", "user": "userName"}
_OWNER_ALONE_SINCE: Version = (3, 15)


class Ownership(NamedTuple):
    owner_id: str | None
    # None for a project, and in a Personal Space.
    project_id: str | None = None


class ConnectionLogin(Struct, frozen=True):
    """Where one connection leads, and as whom. Steps store it, so these are a stored format."""

    id: str
    type: str
    server: str
    port: str
    user: str
    # None where Tableau does not say.
    is_embedded: bool | None

    @property
    def label(self) -> str:
        address = ":".join(filter(None, (self.server or self.type, self.port)))
        return f"{self.user} on {address}" if self.user else address

    @property
    def may_embed(self) -> bool:
        # A connection to a published source can embed its author's rights, and names no account.
        signs_in = bool(self.user) or self.type == PUBLISHED_SOURCE
        return signs_in if self.is_embedded is None else self.is_embedded


def _element(tag: str, *children: Element, **attributes: str) -> Element:
    element = etree.Element(tag, attributes)
    element.extend(children)
    return element


def _send(call: HttpAttempt, method: str, path: tuple[str, ...], item: Element | None) -> None:
    body = None if item is None else etree.tostring(_element("tsRequest", item))
    call.send(method, call.on_site(*path), data=body, headers={"Content-Type": "text/xml"})


def _rest_path(kind: str) -> str:
    return "projects" if kind == "project" else KINDS[kind].rest_path


def _owner_id(item: Element) -> str | None:
    owner = item.find(f"{NS}owner")
    return None if owner is None else owner.get("id")


async def project_owners(channel: Channel) -> ServerListing[tuple[str, str | None]]:
    """Each project's LUID, with its owner's."""
    return await Pages(channel).all("project", lambda e: (str(e.attrib["id"]), _owner_id(e)))


async def ownership(channel: Channel, kind: str, item_id: str) -> Ownership | None:
    """None if Tableau says that the item is gone."""
    if kind != "project":
        asset = await channel.call(lambda call: lookups.asset(call, channel.site, kind, item_id))
        return Ownership(asset.owner_id, asset.project_id) if asset else None
    try:
        # REST has no route for one project, but this reply usually names its owner.
        body = await channel.call(lambda call: call.get("projects", item_id, "permissions"))
    except NotFoundError:
        return None
    project = replies.parse(body).find(f"{NS}permissions/{NS}project")
    named = None if project is None else _owner_id(project)
    return Ownership(named or dict((await project_owners(channel)).items).get(item_id))


def read_login(element: Element) -> ConnectionLogin:
    """A virtual connection's has other names for the attributes, in two spellings."""
    get, embedded = element.get, element.get("embedPassword")
    return ConnectionLogin(
        get("connectionId") or str(element.attrib["id"]),
        get("type") or get("dbClass", ""),
        get("serverAddress") or get("server", ""),
        get("serverPort") or get("port", ""),
        get("userName") or get("username", ""),
        embedded.lower() == "true" if embedded else None,
    )


async def connection_logins(channel: Channel, kind: str, asset_id: str) -> list[ConnectionLogin]:
    path = _rest_path(kind), asset_id, "connections"
    if kind != VIRTUAL:
        body = await channel.call(lambda call: call.get(*path))
        return replies.each(body, "connection", read_login)

    def read_virtual(call: HttpAttempt) -> list[ConnectionLogin]:
        body = call.send("GET", call.on_site(*path), params={"pageSize": PAGE_SIZE}).content
        return replies.one(
            body,
            "virtualConnectionConnections",
            lambda listed: [read_login(each) for each in listed.iter(f"{NS}connection")],
        )

    return await channel.call(read_virtual)


def assets_on_host(host: str, database: "Database", site: int) -> set[str]:
    """From the Repository: the LUIDs of the workbooks and data sources that use this host."""
    found: set[str] = set()
    for kind in CORE_KINDS:
        rows = database.execute(
            f"""SELECT asset.luid::text FROM data_connections c
            JOIN {KINDS[kind].repository_table} asset ON asset.id = c.owner_id
            WHERE c.owner_type = %s AND c.site_id = %s AND lower(trim(c.server)) = lower(%s)""",
            [kind.title(), site, host],
        )
        found.update(luid for (luid,) in rows)
    return found


async def set_connection(
    channel: Channel,
    kind: str,
    asset_id: str,
    old: ConnectionLogin,
    new: ConnectionLogin,
    password: Secret | None,
) -> None:
    """Tableau may apply it to the asset's other connections too."""
    sent = {
        attribute: getattr(new, field)
        for field, attribute in _CONNECTION_FIELDS.items()
        if getattr(new, field) != getattr(old, field)
    }
    if password:
        # Where Tableau does not say whether it embeds one, that is left as it is.
        sent |= {"password": password.reveal()} | (
            {"embedPassword": "true"} if new.is_embedded else {}
        )
    path = (
        _rest_path(kind),
        asset_id,
        "connections",
        old.id,
        *(["modify"] if kind == VIRTUAL else []),
    )
    await channel.call(lambda call: _send(call, "PUT", path, _element("connection", **sent)))


async def set_project(channel: Channel, kind: str, asset_id: str, project_id: str) -> None:
    item = _element(KINDS[kind].tag, _element("project", id=project_id))
    await channel.call(lambda call: _send(call, "PUT", (_rest_path(kind), asset_id), item))


async def set_owner(channel: Channel, kind: str, item_id: str, owner_id: str) -> None:
    def send(call: HttpAttempt) -> None:
        if kind == "flow":
            # The usual update can make only the caller a flow's owner.
            return _send(call, "PUT", ("flows", item_id, "owner", owner_id), None)
        item = _element(KINDS[kind].tag if kind in KINDS else kind, _element("owner", id=owner_id))
        if kind == "datasource" and call.login.version < _OWNER_ALONE_SINCE:
            now = lookups.asset(call, channel.site, kind, item_id)
            if now and now.project_id:
                item.insert(0, _element("project", id=now.project_id))
        return _send(call, "PUT", (_rest_path(kind), item_id), item)

    await channel.call(send)


async def user(channel: Channel, user_id: str) -> User | None:
    """None if Tableau says that the site has no such user."""
    try:
        return await channel.call(lambda call: lookups.user(call, user_id))
    except TableauError as error:
        if error.code != NO_SUCH_USER:
            raise
    return None


async def groups_of(channel: Channel, user_id: str) -> list[people.Group]:
    listed = await Pages(channel).all("group", people.read_group, "users", user_id, "groups")
    if not listed.complete:
        raise TableauError(f"The user's groups are not all known: {listed.reason}.", "Try again.")
    return listed.items


async def set_role(channel: Channel, user_id: str, role: str) -> None:
    item = _element("user", siteRole=role)
    await channel.call(lambda call: _send(call, "PUT", ("users", user_id), item))


async def remove_user(channel: Channel, user_id: str) -> None:
    await channel.call(lambda call: _send(call, "DELETE", ("users", user_id), None))


async def join_group(channel: Channel, group_id: str, user_id: str) -> None:
    item = _element("user", id=user_id)
    await channel.call(lambda call: _send(call, "POST", ("groups", group_id, "users"), item))


async def leave_group(channel: Channel, group_id: str, user_id: str) -> None:
    await channel.call(
        lambda call: _send(call, "DELETE", ("groups", group_id, "users", user_id), None)
    )
