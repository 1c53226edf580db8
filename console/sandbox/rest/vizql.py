"""VizQL Data Service, for live-to-Hyper data sources."""

import asyncio
from typing import Literal

import msgspec
from msgspec import Struct
from tableauhyperapi import HyperException

from console.sandbox.formulas import ModelError, Viewer
from console.sandbox.live import LiveContent
from console.sandbox.model import User
from console.sandbox.replies import ApiError, Reply, json_reply
from console.sandbox.rest.call import Call
from console.sandbox.rest.routes import Route
from console.sandbox.semantics import Field, Semantics

_FIRST_SERVER_VERSION = (3, 25)
_FIRST_WITH_FIELD_NAMES = (3, 27)


class _Source(Struct, rename="camel"):
    datasource_luid: str


class _Wanted(Struct, rename="camel"):
    field_caption: str
    function: Literal["COUNT", "COUNTD", "SUM", "AVG", "MIN", "MAX"] | None = None
    field_alias: str | None = None

    @property
    def label(self) -> str:
        plain = f"{self.function}({self.field_caption})" if self.function else self.field_caption
        return self.field_alias or plain

    def sql(self, field: Field) -> str:
        if self.function == "COUNTD":
            return f"COUNT(DISTINCT {field.sql})"
        return f"{self.function}({field.sql})" if self.function else field.sql


class _Query(Struct):
    fields: list[_Wanted]
    filters: list[object] = []


class _Options(Struct, rename="camel"):
    return_format: Literal["OBJECTS", "ARRAYS"] = "OBJECTS"
    disaggregate: bool = False
    row_limit: int | None = None
    interpret_field_captions_as_field_names: bool = False


class _Request(Struct):
    datasource: _Source
    query: _Query | None = None
    options: _Options = msgspec.field(default_factory=_Options)


async def _open(call: Call) -> tuple[_Request, LiveContent, Semantics]:
    backend = call.backend
    if not backend.cloud and backend.version < _FIRST_SERVER_VERSION:
        raise ApiError(404003, "Unknown resource specified in URI.")
    if backend.faults.vizql == "disabled":
        raise ApiError(403157, "VizQL Data Service is disabled.")
    try:
        request = msgspec.json.decode(await call.request.read(), type=_Request)
    except msgspec.DecodeError as error:
        raise ApiError(400803, f"The query is not valid: {error}") from None
    asset = call.asset(request.datasource.datasource_luid)
    if backend.faults.vizql == "forbidden":
        raise ApiError(403800, "The user does not have API Access on this data source.")
    if not (live := await asyncio.to_thread(backend.live_content, asset)):
        raise ApiError(400803, "The data source's database cannot be reached.")
    return request, live, Semantics(live.document())


@Route("POST", "/api/v1/vizql-data-service/read-metadata", "vizql", "viz_data_service:read")
async def read_metadata(call: Call) -> Reply:
    _, _, semantics = await _open(call)
    described = [
        {
            "fieldName": field.name,
            "fieldCaption": field.caption,
            "dataType": field.datatype.upper(),
            "logicalTableId": field.alias,
        }
        for field in semantics.fields.values()
    ]
    return json_reply({"data": described})


def viewer_of(user: User) -> Viewer:
    groups = frozenset(group.name for group in user.groups)
    return Viewer(user.name, user.full_name, user.domain.name, groups)


def _sql(call: Call, wanted: list[_Wanted], options: _Options, semantics: Semantics) -> str:
    supported = call.backend.version >= _FIRST_WITH_FIELD_NAMES
    by_name = supported and options.interpret_field_captions_as_field_names
    known = semantics.fields if by_name else {f.caption: f for f in semantics.fields.values()}
    if unknown := [each.field_caption for each in wanted if each.field_caption not in known]:
        raise ApiError(404934, f"Unknown field: {unknown[0]}.")
    fields = [known[each.field_caption] for each in wanted]
    pairs = list(zip(wanted, fields, strict=True))
    is_filtered = call.backend.faults.vizql == "filtered"
    try:
        rows = semantics.rows_of(fields, viewer_of(call.user) if is_filtered else None)
    except ModelError as error:
        raise ApiError(400803, f"The query is not valid: {error}.") from None
    sql = f"SELECT {', '.join(w.sql(f) for w, f in pairs)} {rows}"
    if not options.disaggregate and (groups := [f.sql for w, f in pairs if not w.function]):
        sql += f" GROUP BY {', '.join(groups)}"
    return sql if options.row_limit is None else f"{sql} LIMIT {options.row_limit}"


def _run(call: Call, live: LiveContent, sql: str) -> list[list[object]]:
    file = live.files[0]
    stale = file.stale_path if call.backend.faults.vizql_stale else None
    try:
        with file.lock, call.backend.hyper.connect(stale or file.path) as connection:
            return [list(row) for row in connection.execute_list_query(sql)]
    except HyperException as error:
        raise ApiError(400803, f"The query is not valid: {error.main_message}") from None


@Route("POST", "/api/v1/vizql-data-service/query-datasource", "vizql", "viz_data_service:read")
async def query(call: Call) -> Reply:
    request, live, semantics = await _open(call)
    if not request.query or not request.query.fields or request.query.filters:
        raise ApiError(400803, "The query needs fields, and the sandbox takes no filters.")
    wanted, options = request.query.fields, request.options
    rows = await asyncio.to_thread(_run, call, live, _sql(call, wanted, options, semantics))
    labels = [each.label for each in wanted]
    as_objects = options.return_format == "OBJECTS"
    data = [dict(zip(labels, row, strict=True)) if as_objects else row for row in rows]
    if call.backend.faults.vizql_stream_error:
        error = {"errorCode": "500000", "message": "The query was interrupted."}
        return json_reply({"data": data[: len(data) // 2], "error": error})
    return json_reply({"data": data})
