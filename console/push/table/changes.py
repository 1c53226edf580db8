"""Who gains and who loses what, worked out and paged inside Hyper."""

from collections.abc import Callable, Generator, Sequence

from msgspec import Struct
from msgspec.structs import replace
from tableauhyperapi import Connection, TableName

from console.access.rows.loading import PEOPLE
from console.client.pushes import (
    ListRowChanges,
    ListUserChanges,
    RowChange,
    RowChangePage,
    UserChange,
    UserChangePage,
)
from console.push.table import rows
from console.push.table.rows import CHANGES, USERS, literal

KEY_CHANGES = TableName("pg_temp", "key_changes")
_KNOWN = TableName("pg_temp", "known_names")

_SAMPLE_ROWS = 10
_MOST_NEAR_MATCHES = 10
_FILTERS = {
    "changed": "gained + lost > 0",
    "gains": "gained > 0",
    "losses": "lost > 0",
    "loses_all": "lost > 0 AND rows_after = 0",
    "unknown": "is_unknown",
}


class ChangeColumns(Struct, frozen=True):
    """What the columns of a table of changes stand for."""

    columns: list[str]
    user_column: str | None
    # It holds the keys that people gain and lose, and not the table's rows.
    is_by_key: bool = False

    @property
    def table(self) -> TableName:
        return KEY_CHANGES if self.is_by_key else CHANGES

    @property
    def width(self) -> int:
        return len(self.columns) or 1

    @property
    def user(self) -> str:
        if self.user_column in self.columns:
            return f"c{self.columns.index(self.user_column)}"
        return "CAST(NULL AS TEXT)"


class UserTally(Struct):
    """What USERS adds up to, and the changes that it was made from."""

    header: ChangeColumns
    gaining: int
    losing: int
    losing_all: int
    unknown: int
    # Whether the names were held against a whole list of the site's users.
    checks_names: bool = False
    notes: list[str] = []
    # `FROM ... WHERE ...` for the rows of all unknown names, until `list_unknown` has run.
    unlisted: str | None = None


def tally_users(
    connection: Connection,
    header: ChangeColumns,
    table: TableName | None = None,
    *,
    checks_names: bool = False,
) -> UserTally:
    """Make USERS from the changes, and from the rows that `table` gives those who change.

    With `checks_names`, PEOPLE holds everyone whom the site knows.
    """
    parts = [
        f"SELECT {header.user} AS name, greatest(delta, 0) AS gained, "
        f"greatest(-delta, 0) AS lost, 0 AS rows_after FROM {header.table}"
    ]
    rows_after, is_unknown, unknown = "CAST(NULL AS BIGINT)", "false", None
    if table and header.user_column:
        rows_after = "sum(rows_after)"
        names = f"(SELECT {rows.as_text(header.user_column)} AS name FROM {table}) AS names"
        changes = f"SELECT 1 FROM {header.table} WHERE {header.user} IS NOT DISTINCT FROM name"
        parts.append(f"SELECT name, 0, 0, 1 FROM {names} WHERE EXISTS ({changes})")
        if checks_names:
            rows.make(
                connection,
                _KNOWN,
                f"SELECT lower(name) AS known FROM {PEOPLE} UNION ALL "
                f"SELECT lower(domain || '\\' || name) FROM {PEOPLE} WHERE domain IS NOT NULL",
            )
            lacks = f"name <> '' AND NOT EXISTS (SELECT 1 FROM {_KNOWN} WHERE known = lower(name))"
            is_unknown, unknown = f"rows_after > 0 AND {lacks}", f"FROM {names} WHERE {lacks}"
    rows.make(
        connection,
        USERS,
        f"SELECT *, coalesce({is_unknown}, false) AS is_unknown FROM ("
        f"SELECT name, sum(gained) AS gained, sum(lost) AS lost, {rows_after} AS rows_after "
        f"FROM ({' UNION ALL '.join(parts)}) AS parts GROUP BY name) AS sums",
    )
    tally = replace(totals(connection, header), checks_names=checks_names, unlisted=unknown)
    if unknown:
        tally.unknown = rows.number(connection, f"SELECT count(DISTINCT name) {unknown}")
    return tally


def list_unknown(connection: Connection, tally: UserTally) -> None:
    """Add to USERS the unknown names that do not change. There may be a million of them."""
    if tally.unlisted:
        connection.execute_command(
            f"INSERT INTO {USERS} SELECT name, 0, 0, count(*), true {tally.unlisted} AND NOT "
            f"EXISTS (SELECT 1 FROM {USERS} AS listed WHERE listed.name = names.name) GROUP BY name"
        )
        tally.unlisted = None


def totals(connection: Connection, header: ChangeColumns) -> UserTally:
    counts = ", ".join(
        f"count(*) FILTER (WHERE {_FILTERS[name]})"
        for name in ("gains", "losses", "loses_all", "unknown")
    )
    return UserTally(header, *rows.select(connection, f"SELECT {counts} FROM {USERS}")[0])


def no_changes(connection: Connection, header: ChangeColumns) -> None:
    """Make the table of changes, empty."""
    cells = "".join(f"'' AS c{position}, " for position in range(header.width))
    rows.make(connection, header.table, f"SELECT {cells} 0 AS delta WHERE false")


def page_users(
    connection: Connection, header: ChangeColumns, call: ListUserChanges
) -> UserChangePage:
    condition = _FILTERS[call.only]
    if search := call.search.strip():
        needle = f"lower({literal(search)})"
        in_values = " OR ".join(
            f"strpos(lower(c{position}), {needle}) > 0" for position in range(header.width)
        )
        condition += (
            f" AND (strpos(lower(name), {needle}) > 0 OR EXISTS (SELECT 1 FROM {header.table} "
            f"WHERE {header.user} IS NOT DISTINCT FROM name AND ({in_values})))"
        )
    order = "lost > 0 DESC, lost > 0 AND rows_after = 0 DESC, lower(name), name"
    page = f"SELECT * FROM {USERS} WHERE {condition} ORDER BY {order} {_slice(call)}"
    users = {
        name: UserChange(
            user=name,
            gained=int(gained),
            lost=int(lost),
            rows_after=None if rows_after is None else int(rows_after),
            unknown_to_site=is_unknown,
            by_key=header.is_by_key,
        )
        for name, gained, lost, rows_after, is_unknown in rows.select(connection, page)
    }
    if users:
        cells = rows.slots(header.width)
        samples = (
            f"SELECT name, delta, {cells} FROM (SELECT name, delta, {cells}, row_number() OVER "
            f"(PARTITION BY name, delta > 0 ORDER BY {cells}) AS place FROM {header.table} "
            f"JOIN ({page}) AS page ON {header.user} IS NOT DISTINCT FROM name) AS ranked "
            f"WHERE place <= {_SAMPLE_ROWS} ORDER BY place"
        )
        for name, delta, *values in rows.select(connection, samples):
            (users[name].gains if delta > 0 else users[name].losses).append(values)
    return UserChangePage(
        total=rows.count(connection, USERS, condition),
        offset=call.offset,
        columns=header.columns,
        users=list(users.values()),
    )


def page_rows(connection: Connection, header: ChangeColumns, call: ListRowChanges) -> RowChangePage:
    page = no_rows(connection, header, call)
    page.rows.extend(each_row(connection, header, call))
    return page


def no_rows(connection: Connection, header: ChangeColumns, call: ListRowChanges) -> RowChangePage:
    """The page without its rows."""
    total = rows.count(connection, header.table, _of_user(header, call))
    return RowChangePage(total=total, offset=call.offset, columns=header.columns, rows=[])


def each_row(
    connection: Connection, header: ChangeColumns, call: ListRowChanges
) -> Generator[RowChange, None, None]:
    cells = rows.slots(header.width)
    with connection.execute_query(
        f"SELECT delta, {cells} FROM {header.table} WHERE {_of_user(header, call)} "
        f"ORDER BY {header.user}, delta > 0, {cells} {_slice(call)}"
    ) as found:
        for delta, *values in found:
            yield RowChange(count=delta, values=values)


def _of_user(header: ChangeColumns, call: ListRowChanges) -> str:
    return "true" if call.user is None else f"{header.user} = {literal(call.user)}"


def spellings(
    connection: Connection, tables: Sequence[TableName], column: str, users: Sequence[str]
) -> list[str]:
    """Every way in which these tables write the names of `users`."""
    if not (tables and users):
        return []
    name = rows.as_text(column)
    query = " UNION ".join(
        f"SELECT DISTINCT {name} FROM {table} WHERE {rows.is_among(name, users)}"
        for table in tables
    )
    return sorted(spelling for (spelling,) in rows.select(connection, query))


def near_matches(
    connection: Connection,
    table: TableName,
    column: str,
    wanted: str,
    likeness: Callable[[str], str] = rows.core,
) -> list[str]:
    """Values that differ from those of the query `wanted` in letter case, spaces or domain."""
    name = rows.as_text(column)
    found = rows.select(
        connection,
        f"WITH wanted(value) AS ({wanted}) SELECT DISTINCT {name} FROM {table} "
        f"WHERE {likeness(name)} IN (SELECT {likeness('value')} FROM wanted) "
        f"AND NOT EXISTS (SELECT 1 FROM wanted WHERE value = {name}) "
        f"ORDER BY 1 LIMIT {_MOST_NEAR_MATCHES}",
    )
    return [value for (value,) in found]


def _slice(call: ListUserChanges | ListRowChanges) -> str:
    return f"LIMIT {max(call.limit, 0):d} OFFSET {max(call.offset, 0):d}"
