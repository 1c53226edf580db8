"""Writes the rows that a push gave and took to a file, for the client to read in blocks."""

from contextlib import closing

import msgspec
from tableauhyperapi import Connection

from console.client.protocol import Caller
from console.client.pushes import ListRowChanges, RowChangePage
from console.client.row_export import ExportRowChanges, HeldRows
from console.engine.core import Engine
from console.engine.handlers import handler
from console.push import audit
from console.push.table.changes import ChangeColumns, each_row, no_rows


@handler
async def export_row_changes(engine: Engine, caller: Caller, call: ExportRowChanges) -> HeldRows:
    def write(hyper: Connection, header: ChangeColumns, wanted: ListRowChanges) -> RowChangePage:
        with path.open("wb") as file, closing(each_row(hyper, header, wanted)) as rows:
            file.writelines(msgspec.json.encode(row) + b"\n" for row in rows)
        return no_rows(hyper, header, wanted)

    listing = ListRowChanges(push=call.push, user=call.user, limit=call.limit)
    with engine.uploads.keeping(caller) as path:
        page = await audit.page_changes(engine.pushes.context, caller.name, listing, write)
    return HeldRows(handle=path.name, page=page)
