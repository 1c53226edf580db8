"""Virtual connections."""

from console.sandbox.markup import escape, tag
from console.sandbox.model import Asset
from console.sandbox.replies import ApiError, Reply, xml_reply
from console.sandbox.rest import changes, permissions, records, revisions
from console.sandbox.rest.call import Call
from console.sandbox.rest.connections import update_connection
from console.sandbox.rest.listing import paged
from console.sandbox.rest.routes import SITE, Route
from console.sandbox.virtual import VirtualContent

_ALL = SITE + "/{kind:virtual[cC]onnection}s"
_ONE = _ALL + "/{asset}"
_NAME = "virtualConnection"
_FIELDS = "id,name,createdAt,updatedAt,hasExtracts,isCertified,webpageUrl"
_REFUSALS = {"refused": 403157, "absent": 404003}
_SPELLINGS = {
    "long": ("id", "serverAddress", "serverPort"),
    "short": ("connectionId", "server", "port"),
}


def _route(path: str, operation: str, since: int, method: str = "GET") -> Route:
    scope = f"virtual_connections:{'read' if method == 'GET' else 'update'}"
    return Route(method, path, operation, scope, since=(3, since), scope_since=(3, 27))


def _require_data_management(call: Call) -> None:
    if code := _REFUSALS.get(call.backend.faults.data_management):
        raise ApiError(code, "Virtual connections are not available on this site.")


def _found(call: Call) -> Asset:
    _require_data_management(call)
    return call.asset()


@_route(_ALL, "virtual_connections", 18)
async def listing(call: Call) -> Reply:
    _require_data_management(call)
    licensed = call.backend.faults.data_management == "licensed"
    return paged(
        call,
        f"{_NAME}s",
        lambda: call.listed("virtualconnection") if licensed else [],
        lambda found: records.write(_NAME, records.asset_fields(call.backend, found), _FIELDS),
        variant=licensed,
    )


@_route(_ONE, "virtual_connection", 23)
@_route(_ONE + "/revisions/{revision}", "virtual_connection", 23)
async def download(call: Call) -> Reply:
    found, shape = _found(call), call.backend.faults.virtual_connection_shape
    if not call.may(found, "Write"):
        raise ApiError(403174, f"'{call.user.name}' may not download '{found.name}'.")
    content = found.content
    if "revision" in call.request.match_info:
        content = revisions.earlier_revision(call, found, 400200).content
    text = content.document(shape) if isinstance(content, VirtualContent) else content.document()
    return _reply(found, tag("content", None, escape(text.decode(errors="replace"))))


def _reply(found: Asset, content: str = "") -> Reply:
    project = tag("project", {"id": found.project.id}) if found.project else ""
    owner = tag("owner", {"id": found.owner.id})
    return xml_reply(tag(_NAME, {"name": found.name}, project, owner, content))


@_route(_ONE, "update_asset", 23, "PUT")
async def update(call: Call) -> Reply:
    _require_data_management(call)
    return _reply(await changes.change_asset(call, _NAME))


@_route(_ONE + "/connections", "connections", 18)
async def connections(call: Call) -> Reply:
    found = _found(call)
    id, server, port = _SPELLINGS[call.backend.faults.virtual_connection_spelling]

    def write(index: int) -> str:
        link = found.links[index]
        attributes = {id: found.connection_id(index), server: link.server, port: link.port}
        return tag("connection", attributes | {"dbClass": link.dbclass, "username": link.username})

    return paged(call, f"{_NAME}Connections", lambda: range(len(found.links)), write)


@_route(_ONE + "/revisions", "revisions", 23)
async def history(call: Call) -> Reply:
    _require_data_management(call)
    return await revisions.revisions(call)


_route(_ONE + "/connections/{connection}/modify", "update_connection", 18, "PUT")(update_connection)
permissions.add_routes(_ONE + "/permissions", "permissions", (3, 22))
