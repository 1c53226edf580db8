"""What a publish must look at beyond its entitlement tables and its model."""

from collections.abc import Collection
from contextlib import suppress

from tableauhyperapi import TableName

from console.config.target import Target
from console.errors import InputError
from console.push.context import PushContext
from console.push.plan.locate import LocatedSource, targets_on
from console.push.publish.file import PublishFile
from console.push.publish.model import entitlement_table, place_of
from console.push.sources.typed import dotted, named
from console.push.table.layout import split_table
from console.tableau.errors import TableauError
from console.text import counted


def table_of(target: Target) -> str:
    return ".".join(filter(None, split_table(target)))


def require_entitlements(file: PublishFile, table: TableName) -> None:
    """Through a target for facts, the entitlements would miss their own target's holds."""
    entitlements = entitlement_table(file.tables, file.model)
    compared = file.model.content.shape.user_columns if file.model else []
    filtered = [*file.row_filter.entitlements, *((each.schema, each.table) for each in compared)]
    if entitlements and entitlements != table and place_of(table) not in filtered:
        raise InputError(
            f"The entitlements of {file.name} are in {dotted(entitlements)}, not in "
            f"{dotted(table)}. Publish through that table and its target."
        )


async def warnings_about(
    context: PushContext, file: PublishFile, place: LocatedSource, previewed: Collection[TableName]
) -> list[str]:
    empty = await context.hyper.run(file.empty_tables)
    warnings = [f"{name} has no rows." for name in empty if name not in map(dotted, previewed)]
    if not place.id:
        return [*warnings, f"This creates {place.project}/{place.name}."]
    warnings.append(f"This replaces {place.project}/{place.name}: its model and all its data.")
    warnings += [
        f"{table_of(each)} gets the file's rows, so pushes of the target {name} are undone and "
        "cannot be rolled back."
        for name, target in targets_on(context, place).items()
        for each in target.each_table()
        if each.table and not named(list(previewed), table_of(each))
    ]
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
