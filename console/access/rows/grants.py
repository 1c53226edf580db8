"""Who gains and loses which keys when entitlement tables change.

A key is what ties a person to some facts, such as a region. It is counted if it may let them in.
"""

from collections.abc import Collection, Sequence

from msgspec import Struct
from tableauhyperapi import Connection, TableName, escape_name

from console.access.rows.loading import PEOPLE, load_people
from console.access.rows.model import RowFilter
from console.access.rows.people import Person
from console.access.rows.queries import EVERYONE, Tables, WayQuery
from console.access.rows.sql import as_text
from console.access.rows.tables import Place
from console.access.rows.terms import Attribute, Cell
from console.errors import TabopsError
from console.hyper import drop_table

# One row for each key of each person who may be affected: `person`, the key's columns k0, k1 and
# so on, and whether they `had` it and `have` it.
GRANTS = TableName("pg_temp", "grants")

_AFFECTED = TableName("pg_temp", "affected")
_MOST_GRANTS = 20_000_000
_MOST_TRIALS = 200_000_000


class TooMuchWorkError(TabopsError):
    """The message completes "because ..."."""


class Comparison(Struct, frozen=True):
    """What the columns of GRANTS stand for, and why it may hold too much."""

    keys: list[Cell]
    unknown: list[str]


def compare(
    connection: Connection,
    model: RowFilter,
    before: Tables,
    after: Tables,
    lacking: Collection[Attribute] = (),
) -> Comparison:
    """Make GRANTS for the people in PEOPLE. `lacking` is what is known of none of them."""
    count = _find_affected(connection, model, before, after, lacking)
    people = f"SELECT * FROM {PEOPLE} WHERE number IN (SELECT number FROM {_AFFECTED})"
    old, new = (
        [WayQuery(model, way, tables, people, count, lacking) for way in model.ways]
        for tables in (before, after)
    )
    _check_work(connection, [*old, *new], count)
    keys = list(dict.fromkeys(cell for query in new for cell in query.keys))
    # Two ways give the same facts for the same key only if they ask the same of the facts.
    scopes = list(dict.fromkeys(frozenset(query.assumed) for query in new))
    parts = []
    for queries, is_new in ((old, "false"), (new, "true")):
        for query in queries:
            cells = (
                f"{as_text(*cell) if cell in query.keys else 'CAST(NULL AS TEXT)'} AS k{n}"
                for n, cell in enumerate(keys)
            )
            scope = scopes.index(frozenset(query.assumed))
            lead = (
                f"{is_new} AS is_new, {query.person} AS person, {scope} AS scope, "
                f"coalesce({query.is_exact}, false) AS is_exact"
            )
            parts.append(query.select(", ".join((lead, *cells)), is_distinct=False))
    slots = "".join(f", k{n}" for n in range(len(keys)))
    _make(
        connection,
        GRANTS,
        f"SELECT person, scope, is_exact{slots}, bool_or(NOT is_new) AS had, "
        f"bool_or(is_new) AS have, count(*) AS matches "
        f"FROM ({' UNION ALL '.join(parts)} LIMIT {_MOST_GRANTS}) AS both_sides "
        f"GROUP BY person, scope, is_exact{slots}",
    )
    if _number(connection, f"SELECT sum(matches) FROM {GRANTS}") >= _MOST_GRANTS:
        raise TooMuchWorkError(f"the people affected hold more than {_MOST_GRANTS:,} keys")
    _cover_by_blanks(connection, model, keys)
    return Comparison(keys, list(dict.fromkeys(doubt for query in new for doubt in query.doubts)))


def _cover_by_blanks(connection: Connection, model: RowFilter, keys: list[Cell]) -> None:
    """Whoever holds the blank that stands for every value neither gains nor loses one of them."""
    is_open = [
        bool((place := model.tables[key.alias].place) and key.column in model.open_blanks(place))
        for key in keys
    ]
    if not any(is_open):
        return
    is_covered = " AND ".join(
        f"(wide.k{n} IS NOT DISTINCT FROM own.k{n}{f' OR wide.k{n} IS NULL' if each else ''})"
        for n, each in enumerate(is_open)
    )
    is_blank = " OR ".join(f"wide.k{n} IS NULL" for n, each in enumerate(is_open) if each)
    for side in ("had", "have"):
        connection.execute_command(
            f"UPDATE {GRANTS} AS own SET {side} = true WHERE NOT {side} AND EXISTS (SELECT 1 FROM "
            f"{GRANTS} AS wide WHERE wide.person = own.person AND wide.{side} AND wide.is_exact "
            f"AND ({is_blank}) AND {is_covered})"
        )


def changed_for(
    connection: Connection,
    model: RowFilter,
    before: Tables,
    after: Tables,
    persons: Sequence[Person],
) -> list[Person]:
    """Those of them who reach other keys afterwards. Raises TooMuchWorkError."""
    if not (model.ways and persons):
        return []
    load_people(connection, model, persons)
    compare(connection, model, before, after, lacked_by_all(persons))
    found = connection.execute_list_query(f"SELECT DISTINCT person FROM {GRANTS} WHERE had <> have")
    numbers = {number for (number,) in found}
    return [each for n, each in enumerate(persons) if n in numbers or EVERYONE in numbers]


def lacked_by_all(persons: Sequence[Person]) -> list[Attribute]:
    optional: tuple[Attribute, ...] = ("full_name", "domain", "groups")
    return [name for name in optional if all(getattr(each, name) is None for each in persons)]


def _find_affected(
    connection: Connection,
    model: RowFilter,
    before: Tables,
    after: Tables,
    lacking: Collection[Attribute],
) -> int:
    """Only those whom a changed row lets in, before or after, can gain or lose anything."""
    everybody = f"SELECT * FROM {PEOPLE}"
    count = _number(connection, f"SELECT count(*) FROM {PEOPLE}")
    changed = [place for place in after if before[place] != after[place]]
    if len(changed) != 1 or len(model.aliases(changed[0])) != 1:
        return _make(connection, _AFFECTED, everybody)
    (place,), differing = changed, TableName("pg_temp", "differing")
    old, new = (f"SELECT {_read(model, place)} FROM {side[place]}" for side in (before, after))
    _make(connection, differing, f"({old} EXCEPT {new}) UNION ALL ({new} EXCEPT {old})")
    queries = [
        WayQuery(model, way, {**after, place: differing}, everybody, count, lacking)
        for way in model.ways
        if model.aliases(place)[0] in way.aliases
    ]
    _check_work(connection, queries, count)
    found = " UNION ".join(query.select(f"{query.person} AS number") for query in queries)
    return _make(connection, _AFFECTED, found or f"{everybody} WHERE false")


def _read(model: RowFilter, place: Place) -> str:
    return ", ".join(str(escape_name(column)) for column in model.read_columns(place))


def _check_work(connection: Connection, queries: list[WayQuery], people: int) -> None:
    for table in {table for query in queries if query.is_slow for table in query.sources.values()}:
        if people * _number(connection, f"SELECT count(*) FROM {table}") > _MOST_TRIALS:
            raise TooMuchWorkError(
                "the filter would have to be tried for every person on every row"
            )


def _make(connection: Connection, table: TableName, query: str) -> int:
    drop_table(connection, table)
    connection.execute_command(f"CREATE TEMPORARY TABLE {table.name} AS {query}")
    return _number(connection, f"SELECT count(*) FROM {table}")


def _number(connection: Connection, query: str) -> int:
    return int(str(connection.execute_scalar_query(query) or 0))
