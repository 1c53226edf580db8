"""The rows of any table of a draft's data source, for questions that cross tables."""

from tableauhyperapi import TableName

from console.push.context import PushContext
from console.push.plan.draft import Draft, TableRows
from console.push.sources import table_columns
from console.push.table import rows, versions
from console.store import pushed_tables


async def table_rows(
    context: PushContext, draft: Draft, schema: str, name: str
) -> TableRows | None:
    """For use on the draft's own connection. None if the table's rows are not at hand."""
    if (schema, name) == (draft.layout.schema, draft.layout.name):
        before = draft.before if draft.has_baseline else None
        return TableRows(draft.layout.columns, before, draft.after, draft.baseline.summary.kind)
    if (schema, name) not in draft.related:
        draft.related[schema, name] = await _fetch(context, draft, schema, name)
    return draft.related[schema, name]


async def _fetch(context: PushContext, draft: Draft, schema: str, name: str) -> TableRows | None:
    local = f"related_{len(draft.related)}"
    for other in draft.batch:
        if (other.layout.schema, other.layout.name) == (schema, name):
            before = other.before if other.has_baseline else None
            return TableRows(
                other.layout.columns,
                await _copy(other, before, draft, f"{local}_before"),
                await _copy(other, other.after, draft, f"{local}_after"),
                other.baseline.summary.kind,
            )
    # A publish replaces every table, so the server's rows say nothing of how this one will be.
    stays = not draft.request.publication
    if served := [
        t.attached for t in draft.baseline.served if (t.schema, t.name) == (schema, name)
    ]:
        if len(served) > 1:
            return None
        columns = await draft.space.run(table_columns, served[0])
        return TableRows(columns, served[0], served[0] if stays else None, "server")
    located = draft.located
    async with context.store.read() as db:
        known = await pushed_tables.of_datasource(
            db, located.environment, located.server, located.id
        )
        same = [table.id for table in known if (table.schema, table.name) == (schema, name)]
        version = await pushed_tables.latest_version(db, same[0]) if len(same) == 1 else None
    if not version:
        return None
    table, columns = TableName("pg_temp", local), versions.columns_of(version)
    await versions.restore(context.store, draft.space, version, table, columns)
    return TableRows(columns, table, table if stays else None, "copy")


async def _copy(owner: Draft, table: TableName | None, to: Draft, name: str) -> TableName | None:
    """A temporary table belongs to one connection, so it reaches another through a file."""
    if not table:
        return None
    path, copy = to.space.folder / f"{name}.parquet", TableName("pg_temp", name)
    await owner.space.run(rows.save, rows.text_rows(table, owner.layout.columns), path)
    await to.space.run(rows.restore, copy, owner.layout.columns, path)
    return copy
