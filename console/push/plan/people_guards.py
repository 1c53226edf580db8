"""The guards that need the data source's model, or the site's people."""

import re
import unicodedata
from collections.abc import Iterator

from tableauhyperapi import Connection, TableName, escape_name

from console.access.rows import People
from console.client.pushes import Guard
from console.push.plan import people
from console.push.plan.draft import Draft
from console.push.table import rows
from console.push.table.rows import CHANGES, SOURCE
from console.text import counted, some

_SHOWN = 3
_USUAL_GROWTH = 2
# A program that cannot write a letter puts a question mark in its place.
_NOT_ASCII = re.compile(r"(?:[^\x00-\x7f]|\?)+")
_LIST_MARKS = re.compile(r"\s*[,;|\n]\s*", re.ASCII)


async def check(draft: Draft) -> list[Guard]:
    """Also adds to the draft's warnings."""
    if draft.removal_may_grant:
        draft.warnings.append(
            f"The filter lets through facts that match no row of {draft.layout.label}, so taking "
            "a row away may also grant access, which is not counted here."
        )
    if draft.mismatch or draft.request.mode == "delete":
        return []
    stops = await draft.space.run(_check_blanks, draft)
    if (site := draft.people.site) and (names := await draft.space.run(_unusual_names, draft)):
        stops += garbled(names, await site)
    if (limit := draft.request.target.guards.max_reach_growth) is not None:
        await people.tally(draft)
        if jump := await draft.space.run(_jump, limit, is_limit=True):
            message = f"{jump}; max_reach_growth is {limit:g}. Check their rows in the source."
            stops.append(Guard(name="reach", message=message, can_force=True))
    return stops


def jump_warning(connection: Connection, draft: Draft) -> list[str]:
    """USERS is made by now."""
    is_guarded = draft.request.target.guards.max_reach_growth is not None
    jump = None if is_guarded else _jump(connection, _USUAL_GROWTH, is_limit=False)
    return [f"{jump}."] if jump else []


def _jump(connection: Connection, factor: float, *, is_limit: bool) -> str | None:
    """Whoever has nothing yet is a newcomer, and one more key is no jump worth a warning."""
    grown = f"> {factor} * had" if is_limit else f">= {factor} * had AND rows_after > had + 1"
    found = rows.select(
        connection,
        "SELECT count(*) OVER (), name, had, rows_after FROM "
        f"(SELECT *, rows_after - gained + lost AS had FROM {rows.USERS}) AS users "
        f"WHERE name IS NOT NULL AND had > 0 AND rows_after {grown} "
        f"ORDER BY rows_after - had DESC, name LIMIT {_SHOWN}",
    )
    if not found:
        return None
    total = found[0][0]
    jumps = [f"{name} ({int(had):,} -> {int(after):,})" for _, name, had, after in found]
    return f"The reach of {counted(total, 'user')} jumps: {some(jumps, total)}"


def _check_blanks(connection: Connection, draft: Draft) -> list[Guard]:
    empty = list(_empty_columns(connection, draft))
    stops = [
        Guard(
            name="empty_column",
            message=f"The column {name} is empty in every row, and the data source joins or "
            "filters on it. Check that the source fills it.",
            can_force=True,
        )
        for name in empty
    ]
    for name in draft.people.model.open_blanks(draft.layout.place):
        if name in empty or not (opened := _new_blanks(connection, draft, name)):
            continue
        message = f"The filter reads a blank {name} as every {name}, and {opened}."
        # With no baseline, only an appended blank is known to be new.
        if draft.has_baseline or draft.request.mode == "append":
            message += " Fill it in, or check that the source is whole."
            stops.append(Guard(name="open_blank", message=message, can_force=True))
        else:
            draft.warnings.append(message)
    return stops


def _empty_columns(connection: Connection, draft: Draft) -> Iterator[str]:
    """A column that is empty already, as an end date can be, may stay so."""
    model, place = draft.people.model, draft.layout.place
    read = model.read_columns(place)
    if not (draft.has_baseline or draft.request.replaces):
        # A few new rows may well leave an optional column blank.
        read = model.joined_columns(place)
    for column in draft.layout.columns if draft.rows else ():
        if column.name in read and _is_empty(connection, draft.after or SOURCE, column.name):
            was_empty = draft.has_baseline and _is_empty(connection, draft.before, column.name)
            if not was_empty:
                yield column.name


def _is_empty(connection: Connection, table: TableName, column: str) -> bool:
    """Whether the table has rows, and none with a value in the column."""
    any_row = f"SELECT 1 FROM {table}"
    filled = f"{any_row} WHERE {escape_name(column)} IS NOT NULL"
    return bool(rows.number(connection, f"SELECT EXISTS ({any_row}) AND NOT EXISTS ({filled})"))


def _new_blanks(connection: Connection, draft: Draft, column: str) -> str | None:
    """Says whose rows are blank in the column, if they had no such row before."""
    layout = draft.layout
    names = [each.name for each in layout.columns]
    if column not in names:
        return None
    read = draft.people.model.read_columns(layout.place)
    # Whose row it is shows in its user columns, or else in what it is joined by.
    choices = (
        [n for n in names if n in each and n != column]
        for each in (layout.user_columns, read, names)
    )
    owners = next(filter(None, choices), [column])
    cells = ", ".join(f"{rows.as_text(name)} AS c{n}" for n, name in enumerate(owners))

    def blank(table: TableName) -> str:
        return f"SELECT DISTINCT {cells} FROM {table} WHERE {escape_name(column)} IS NULL"

    new = blank(draft.after or SOURCE) + (
        f" EXCEPT {blank(draft.before)}" if draft.has_baseline else ""
    )
    slots = rows.slots(len(owners))
    found = rows.select(
        connection,
        f"SELECT count(*) OVER (), {slots} FROM ({new}) AS new ORDER BY {slots} LIMIT {_SHOWN}",
    )
    if not found:
        return None
    whose = some(["/".join(filter(None, values)) or "a row" for _, *values in found], found[0][0])
    return f"it is {'newly ' if draft.has_baseline else ''}blank for {whose}"


def _unusual_names(connection: Connection, draft: Draft) -> list[str]:
    """The names that the push brings in and that are not plain ASCII."""
    layout = draft.layout
    lists = {
        name
        for each in draft.people.model.namings(layout.place)
        if each.is_list
        for name in each.columns
    }

    def names_in(table: TableName, column: str, cell: str, condition: str = "true") -> set[str]:
        query = (
            f"SELECT DISTINCT {cell} FROM {table} WHERE {condition} "
            f"AND (octet_length({cell}) > length({cell}) OR strpos({cell}, '?') > 0)"
        )
        cells = (text for (text,) in rows.select(connection, query))
        items = (
            name
            for text in cells
            for name in (_LIST_MARKS.split(text) if column in lists else [text])
        )
        return set(filter(_NOT_ASCII.search, items))

    found: set[str] = set()
    for column in layout.user_columns:
        if not draft.has_baseline:
            found |= names_in(SOURCE, column, rows.as_text(column))
        elif new := names_in(
            CHANGES, column, f"c{draft.header.columns.index(column)}", "delta > 0"
        ):
            found |= new - names_in(draft.before, column, rows.as_text(column))
    return sorted(found)


def garbled(names: list[str], site: People) -> list[Guard]:
    known = {
        _bare(text): text
        for each in site.persons
        for text in (each.name, each.full_name)
        if text and not text.isascii()
    }
    outlines = {_outline(bare): text for bare, text in known.items()}
    found = []
    for name in names:
        if (bare := _bare(name)) in known or not _NOT_ASCII.search(bare):
            continue
        if meant := outlines.get(_outline(bare)):
            found.append(f'"{name}" (the site has "{meant}")')
        elif any(not c.isascii() and unicodedata.category(c)[0] not in "LM" for c in bare):
            found.append(f'"{name}"')
    message = (
        f"The site does not know {counted(len(found), 'name')} that may be garbled: "
        f"{some(found[:_SHOWN], len(found))}. If the file is in another encoding, name it "
        "with --encoding, such as cp1250."
    )
    guard = Guard(name="garbled_user", message=message, can_force=True, remedy=["encoding"])
    return [guard] if found else []


def _bare(name: str) -> str:
    """A name without its domain and letter case."""
    return name.rpartition("\\")[2].partition("@")[0].strip(" ").lower()


def _outline(name: str) -> str:
    return _NOT_ASCII.sub("?", unicodedata.normalize("NFC", name))
