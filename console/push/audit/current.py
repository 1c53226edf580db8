"""A target's table as it is now, or the rows of it that let one person in."""

from contextlib import aclosing
from typing import Any

from msgspec.structs import replace
from tableauhyperapi import Connection, HyperException, TableName

from console.access.rows import Person, Place, RowFilter, reach, rows_of
from console.client.audit import CurrentRows, GetRows
from console.errors import InputError, TabopsError
from console.push.audit.wording import beyond_the_rows
from console.push.context import PushContext
from console.push.plan import people, related
from console.push.plan.baseline import BaselineReader
from console.push.plan.draft import Draft
from console.push.plan.locate import find
from console.push.request import CheckedRequest, same_table
from console.push.table import conditions, rows
from console.push.table.workspace import Workspace

_LET_IN = TableName("pg_temp", "let_in")
_JSON_KINDS = ("BIGINT", "INTEGER", "SMALLINT", "BOOL", "BOOLEAN", "DOUBLE PRECISION")


async def current_rows(context: PushContext, by: str, call: GetRows) -> CurrentRows:
    async with aclosing(context.workspace()) as space:
        draft = await _read(context, space, by, call)
        layout, baseline = draft.layout, draft.baseline
        where = [conditions.parse_where(text, layout.columns)[0].sql for text in call.where]
        answer = CurrentRows(
            environment=draft.located.environment,
            datasource=draft.located.name,
            table=layout.label,
            origin=baseline.summary.description,
            columns=[column.name for column in layout.columns],
            total=0,
            rows=[],
        )
        table = draft.before
        if call.user is not None:
            answer, table = await _let_in(context, draft, call.user, answer), _LET_IN
        if baseline.summary.kind != "server":
            answer = replace(answer, notes=[f"These are from {answer.origin}.", *answer.notes])
        total, found = await space.run(_select, draft, table, where, call.limit)
        return replace(answer, total=total, rows=found)


async def _read(context: PushContext, space: Workspace, by: str, call: GetRows) -> Draft:
    """The rows that a push would start from."""
    saved = context.config.settings.target(call.target)
    tables = saved.each_table()
    wanted = replace(saved, schema=None, table=call.table) if call.table else tables[0]
    if not (target := next((each for each in tables if same_table(each, wanted)), None)):
        labels = ", ".join(each.table or "" for each in tables)
        raise InputError(f"{call.target} has no table {call.table!r}. Choose from: {labels}.")
    request = CheckedRequest(kind="push", by=by, name=call.target, target=target, saved=target)
    reader = BaselineReader(context, space, request, await find(context, target))
    await reader.recall()
    await reader.fetch(was_small=False)
    draft = Draft(request, space, await reader.conclude(), [])
    if not draft.has_baseline:
        why = draft.baseline.summary.description.removeprefix("none, ")
        raise TabopsError(
            f"The rows of {draft.layout.label} cannot be read, {why}. Raise the target's "
            "read_back_mb, or push the whole table so that a copy is kept."
        )
    return draft


async def _let_in(
    context: PushContext, draft: Draft, user: str, answer: CurrentRows
) -> CurrentRows:
    """Fill _LET_IN, and add to the answer whatever else lets the user in."""
    if not user.strip():
        raise InputError("The user's name is empty. Give one, such as ana.silva.")
    if not draft.baseline.model:
        raise TabopsError(
            f"The filter of {draft.located.name} cannot be read, so whom a row lets in is "
            "unknown. Let the account download the data source, or look for the name in a column."
        )
    model, place = draft.baseline.model.rows_for(draft.layout), draft.layout.place
    # "No row" must not rest on a list of groups or full names from minutes ago.
    age = 0 if model.needs else people.FRESH_SECONDS
    site = await people.people_of(context, draft.located, model, age)
    persons, notes = site.find(user), []
    if site.is_complete and persons[0] not in site.persons:
        notes.append(f"The site has no user {user}.")
    tables, is_current = {place: draft.before}, draft.baseline.summary.kind == "server"
    for other in model.entitlements:
        found = await related.table_rows(context, draft, *other)
        if other != place and found and found.before:
            tables[other] = found.before
            if found.kind != "server":
                notes.append(f"The rows of {'.'.join(other)} are those of its last pushed copy.")
    tables |= {
        (t.schema, t.name): t.attached
        for t in draft.baseline.served
        if model.is_fact((t.schema, t.name))
    }
    answer = await draft.space.run(_evaluate, model, tables, persons, place, answer)
    access = "unknown" if answer.access == "none" and not is_current else answer.access
    return replace(answer, access=access, notes=notes + answer.notes)


def _evaluate(
    connection: Connection,
    model: RowFilter,
    tables: dict[Place, TableName],
    persons: list[Person],
    place: Place,
    answer: CurrentRows,
) -> CurrentRows:
    try:
        rows.make(
            connection, _LET_IN, rows_of(connection, model, tables, persons, place, today_only=True)
        )
        found = reach(connection, model, tables, persons)
    except HyperException as error:
        raise TabopsError(
            f"The filter of {answer.datasource} does not fit its tables: {error.main_message}. "
            "Open the data source in Tableau and check its fields."
        ) from None
    states = {each.state for each in found}
    return replace(
        answer,
        access="some" if "some" in states else "unknown" if "unknown" in states else "none",
        notes=beyond_the_rows(found, [place]),
    )


def _select(
    connection: Connection, draft: Draft, table: TableName, where: list[str], limit: int | None
) -> tuple[int, list[list[Any]]]:
    columns = draft.layout.columns
    cells = ", ".join(
        rows.names_of([each]) if each.kind in _JSON_KINDS else rows.as_text(each.name)
        for each in columns
    )
    source = f"FROM {table} AS t WHERE {' AND '.join(f'({each})' for each in where) or 'true'}"
    order = ", ".join(f"t.{rows.names_of([each])}" for each in columns)
    most = "" if limit is None else f" LIMIT {max(limit, 0):d}"
    total = rows.number(connection, f"SELECT count(*) {source}")
    return total, rows.select(connection, f"SELECT {cells} {source} ORDER BY {order}{most}")
