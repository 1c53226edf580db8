"""What a publish must look at beyond the one table that its preview covers."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from tableauhyperapi import Connection, TableName

from console.config.target import Target
from console.errors import InputError, RefusedError
from console.names import fold
from console.push.context import PushContext
from console.push.plan.locate import LocatedSource, targets_of
from console.push.publish.file import PublishFile
from console.push.publish.model import entitlement_table
from console.push.sources import table_columns
from console.push.sources.typed import attached, dotted, named
from console.push.table import rows
from console.push.table.layout import split_table
from console.store import holds, pushed_tables
from console.tableau.errors import TableauError
from console.text import counted


def table_of(target: Target) -> str:
    return ".".join(filter(None, split_table(target)))


def require_entitlements(file: PublishFile, table: TableName) -> None:
    """Previewing another table, such as that of a target for facts, would skip every guard."""
    entitlements = entitlement_table(file.tables, file.model)
    if entitlements and entitlements != table and dotted(table) not in _filtered_by(file):
        raise InputError(
            f"The entitlements of {file.name} are in {dotted(entitlements)}, not in "
            f"{dotted(table)}. Publish through that table and its target."
        )


async def require_holds_elsewhere(
    context: PushContext, file: PublishFile, place: LocatedSource, table: TableName
) -> None:
    """Held users are taken out of `table` alone, so no other table of users may have them."""
    targets = targets_of(
        context, place, Target(environment=place.environment, datasource=place.name)
    )
    users = _filtered_by(file) | {
        dotted(each): target.user_column
        for target in targets.values()
        for each in named(file.tables, table_of(target))
        if target.user_column
    }
    users.pop(dotted(table), None)
    for name, column in users.items():
        names = [n for n, target in targets.items() if _is(file, table_of(target), name)]
        async with context.store.read() as db:
            known = await pushed_tables.of_datasource(db, place.environment, place.server, place.id)
            saved = next((each.id for each in known if each.label == name), None)
            held = [hold.user for hold in await holds.covering(db, saved, names)]
        if held and (count := await context.hyper.run(partial(_count, file, name, column, held))):
            raise RefusedError(
                f"{name} of {file.name} has {counted(count, 'row')} of users on hold. Build it "
                "again without them, or lift the holds with `tabops release`."
            )


async def warnings_about(
    context: PushContext, file: PublishFile, place: LocatedSource, table: TableName
) -> list[str]:
    warnings = []
    if not (file.model and file.model.shape.security_enforced):
        warnings.append(
            f"{file.name} has no security filter, so whoever can open the data source sees "
            "every row. Add the filter in Tableau Desktop and publish the saved .tdsx."
        )
    others = _filtered_by(file).keys() - {dotted(table)}
    warnings += [f"{name} also grants access, and is not in this preview." for name in others]
    empty = await context.hyper.run(file.empty_tables)
    warnings += [f"{name} has no rows." for name in empty if name != dotted(table)]
    if not place.id:
        return [*warnings, f"This creates {place.project}/{place.name}."]
    warnings.append(f"This replaces {place.project}/{place.name}: its model and all its data.")
    refreshes = None
    with suppress(TableauError):
        refreshes = await context.gateway(place.environment).scheduled_refreshes(
            place.site, place.id
        )
    if refreshes is None:
        warnings.append("The server does not show whether a refresh is scheduled. Check there.")
    elif refreshes:
        warnings.append(
            f"{place.name} has {counted(refreshes, 'scheduled refresh', 'scheduled refreshes')}, "
            "which may fail or undo a push. Remove the schedule in Tableau."
        )
    return warnings


def _filtered_by(file: PublishFile) -> dict[str, str]:
    """The column that the model compares with USERNAME(), by its table."""
    compared = file.model.shape.user_columns if file.model else []
    return {f"{each.schema}.{each.table}": each.column for each in compared}


def _is(file: PublishFile, typed: str, table: str) -> bool:
    return table in map(dotted, named(file.tables, typed))


def _count(
    file: PublishFile, table: str, column: str, users: Sequence[str], connection: Connection
) -> int:
    with attached(connection, file.data, file.name) as tables:
        return sum(
            rows.count(connection, each, rows.is_among(rows.as_text(each_column.name), users))
            for each in named(tables, table)
            for each_column in table_columns(connection, each)
            if fold(each_column.name) == fold(column)
        )
