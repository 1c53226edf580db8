"""Reads back from the cells whom they name, for names that the site's list lacks."""

from tableauhyperapi import Connection, TableName

from console.access.rows.loading import PEOPLE
from console.access.rows.model import RowFilter
from console.access.rows.naming import Match, NamePattern
from console.access.rows.queries import Tables
from console.access.rows.sql import SqlWriter, literal, table_alias


def add_strangers(connection: Connection, model: RowFilter, *sides: Tables) -> None:
    """Add them to PEOPLE, with numbers after those of the people who are there."""
    if found := strangers(model, *sides):
        connection.execute_command(
            f"INSERT INTO {PEOPLE} (number, name, full_name, domain) "
            f"SELECT (SELECT count(*) FROM {PEOPLE}) + row_number() OVER () - 1, "
            f"name, full_name, domain FROM ({found}) AS strangers"
        )


def strangers(model: RowFilter, *sides: Tables) -> str | None:
    """A query of those whom PEOPLE lacks, if the filter lets any be read back."""
    sql, found = SqlWriter(model.groups), []
    for naming in dict.fromkeys(each for way in model.ways for each in way.namings):
        place = model.tables[naming.alias].place
        tables = list(dict.fromkeys(side[place] for side in sides if place and place in side))
        if tables and (pattern := naming.name_pattern):
            found.append(_strangers(sql, naming, pattern, tables))
    if not found:
        return None
    return (
        "SELECT min(name) AS name, min(full_name) AS full_name, min(domain) AS domain "
        f"FROM ({' UNION ALL '.join(found)}) AS found GROUP BY lower(name), lower(domain)"
    )


def _strangers(sql: SqlWriter, naming: Match, pattern: NamePattern, tables: list[TableName]) -> str:
    # Where the cell is the name and nothing else, the slow regular expression is not needed.
    is_bare = naming.person_side.op == "person"

    def part(group: int) -> str:
        found = "cell" if is_bare else f"regexp_replace(cell, {literal(pattern.text)}, '\\{group}')"
        return found if group else "CAST(NULL AS TEXT)"

    is_full_name = "full_name" in naming.person_side.asks
    fits = "cell <> ''" if is_bare else f"cell ~ {literal(pattern.text)}"
    return (
        f"SELECT {part(pattern.name_group)} AS name, {part(pattern.domain_group)} AS domain, "
        f"{part(pattern.name_group if is_full_name else 0)} AS full_name "
        f"FROM ({_spellings(sql, naming, tables)}) AS cells WHERE NOT EXISTS "
        f"(SELECT 1 FROM {PEOPLE} AS person WHERE lower({sql.write(naming.person_side)}) = "
        f"lower(cell)) AND {fits}"
    )


def _spellings(sql: SqlWriter, naming: Match, tables: list[TableName]) -> str:
    """A query of each `cell`, or of each item of a list as the formula would look for it."""
    cell, alias = sql.write(naming.row_side), table_alias(naming.alias)
    cells = " UNION ".join(f"SELECT DISTINCT {cell} AS cell FROM {t} AS {alias}" for t in tables)
    if not naming.is_list:
        return cells
    mark = literal(naming.separator or ",")
    item = f"split_part(cell, {mark}, place)"
    item = f"{mark} || {item} || {mark}" if naming.separator else f"btrim({item})"
    count = f"length(cell) - length(replace(cell, {mark}, '')) + 1"
    return (
        f"SELECT DISTINCT {item} AS cell FROM ({cells}) AS lists, "
        f"generate_series(1, {count}) AS places(place)"
    )
