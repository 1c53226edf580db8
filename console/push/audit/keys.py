"""The keys that a person reaches in a data source, by the rows on record."""

from contextlib import aclosing
from typing import NamedTuple

from tableauhyperapi import Connection, HyperException

from console.access.rows import Person, RowFilter, Tables, keys_reached, reach
from console.push.audit import past
from console.push.audit.wording import beyond_the_rows
from console.push.context import PushContext
from console.push.table import versions
from console.store import pushed_tables


class ReachedKeys(NamedTuple):
    # None where they are not known.
    keys: list[str] | None
    # Why they are not known, or may not be the whole truth.
    doubt: str
    as_of: str | None


async def keys_of(
    context: PushContext, environment: str, datasource_id: str, user: str
) -> ReachedKeys:
    """Asks the server for no rows."""
    span = versions.parse_span(None)
    async with context.store.read() as db:
        tables = await pushed_tables.of_datasource(db, environment, "", datasource_id)
    models = await past.filters_of(context, tables, span) if tables else []
    if not models:
        return ReachedKeys(None, "No push has put its entitlements on record.", None)
    model = models[-1]
    persons = (await past.last_known_people(context, tables[0], [model])).find(user)
    async with aclosing(context.workspace()) as space:
        kept = [
            await past.kept_table(context, space, table, span)
            for table in tables
            if (table.schema, table.name) in model.entitlements
        ]
        keys, notes = await space.run(_keys, model, past.latest_rows(kept), persons)
    notes += [caveat for each in kept for caveat in each.caveats]
    as_of = min(filter(None, (each.as_of for each in kept)), default=None)
    # With a doubt, having no keys is not known.
    return ReachedKeys(keys if keys or not notes else None, " ".join(notes), as_of)


def _keys(
    connection: Connection, model: RowFilter, tables: Tables, persons: list[Person]
) -> tuple[list[str], list[str]]:
    try:
        notes = beyond_the_rows(reach(connection, model, tables, persons), tables)
        is_whole = model.is_secured and tables.keys() >= set(model.entitlements)
        return keys_reached(connection, model, tables, persons) if is_whole else [], notes
    except HyperException:
        return [], ["The filter reads other columns than those on record."]
