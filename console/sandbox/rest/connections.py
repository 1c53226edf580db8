"""Reading and updating the connections of workbooks and data sources."""

from lxml import etree

from console.sandbox.content import Link
from console.sandbox.markup import tag
from console.sandbox.model import Asset, luid
from console.sandbox.replies import ApiError, Reply, xml_reply
from console.sandbox.rest.call import Call
from console.sandbox.rest.catalog import connection_ids
from console.sandbox.rest.records import Record
from console.sandbox.rest.routes import ASSET, DATASOURCES, READ, WORKBOOKS, Route

_ONE = "/{asset}/connections/{connection}"
_NOT_ALLOWED = {
    "workbook": 403023,
    "datasource": 403029,
    "flow": 403004,
    "virtualconnection": 403004,
}


def _attributes(asset: Asset, index: int) -> Record:
    link = asset.links[index]
    return {
        "id": asset.connection_id(index),
        "type": link.dbclass,
        "serverAddress": link.server,
        "serverPort": link.port or None,
        "userName": link.username,
    }


def _source_of(call: Call, book: Asset, link: Link) -> str:
    if link.dbclass == "sqlproxy" and call.backend.faults.proxy_names_published_source:
        for source in call.backend.estate.assets("datasource", book.site.content_url):
            if source.content_url == link.database:
                return tag("datasource", {"id": source.id, "name": source.name})
    return tag("datasource", {"id": luid(book.id, "embedded"), "name": book.name})


def _listed(call: Call, asset: Asset, index: int) -> str:
    link = asset.links[index]
    embedded = link.embedded if call.backend.faults.embed_password_reported else None
    source = _source_of(call, asset, link) if asset.kind == "workbook" else ""
    return tag("connection", _attributes(asset, index) | {"embedPassword": embedded}, source)


@Route("GET", ASSET + "/connections", "connections", READ, since=(2, 3), scope_since=(3, 27))
async def connections(call: Call) -> Reply:
    asset = call.asset()
    listed = (_listed(call, asset, index) for index in range(len(asset.links)))
    return xml_reply(tag("connections", None, *listed))


def _index(asset: Asset, id: str) -> int:
    if id not in (ids := connection_ids(asset)):
        raise ApiError(404020, f"The connection '{id}' could not be found.")
    return ids.index(id)


def _update(
    call: Call, asset: Asset, given: etree._Element, named: list[int], others: list[int]
) -> None:
    """`others` are the connections that the change spreads to."""
    if not call.may(asset, "Write"):
        raise ApiError(_NOT_ALLOWED[asset.kind], f"'{call.user.name}' may not update this.")
    if call.backend.cloud and given.get("authenticationType") is not None:
        raise ApiError(400039, "There was a problem updating the connection.")
    port, embed = given.get("serverPort"), given.get("embedPassword", "").lower()
    if (port and not port.isdecimal()) or embed not in ("", "true", "false"):
        raise ApiError(400000, "The serverPort or embedPassword is not valid.")
    spreads = call.backend.faults.connection_update_spreads
    call.backend.connections.update(
        asset,
        named + others if spreads == "all" else named,
        server=given.get("serverAddress"),
        port=port,
        username=given.get("userName"),
        password=given.get("password"),
        embedded=embed == "true" if embed else None,
        login_also=others if spreads == "login" else (),
    )


@Route("PUT", DATASOURCES + _ONE, "update_connection", "datasources:update", since=(2, 3))
@Route("PUT", WORKBOOKS + _ONE, "update_connection", "workbooks:update", scope_since=(3, 27))
async def update_connection(call: Call) -> Reply:
    asset, given = call.asset(), await call.element("connection")
    index = _index(asset, call.request.match_info["connection"])
    others = [
        other
        for other, link in enumerate(asset.links)
        if other != index
        and (asset.kind == "datasource" or link.dbclass == asset.links[index].dbclass)
    ]
    _update(call, asset, given, [index], others)
    return xml_reply(tag("connection", _attributes(asset, index)))


@Route("PUT", ASSET + "/connections", "update_connection", "{kind}s:update", since=(3, 27))
async def update_chosen_connections(call: Call) -> Reply:
    asset, given = call.asset(), await call.element("connection")
    spelling = call.backend.faults.connection_luids
    ids = (await call.element(spelling)).iterfind(f"{{*}}{spelling.removesuffix('s')}")
    if not (named := [_index(asset, id.text or "") for id in ids]):
        raise ApiError(400000, "The request names no connection.")
    _update(call, asset, given, named, [])
    return xml_reply(tag("connections", None, *(_listed(call, asset, index) for index in named)))
