"""Tells cheaply whether the Repository's tables behind a reading have changed. Blocks."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

if TYPE_CHECKING:
    from console.tableau.repository import Database

T = TypeVar("T")


class _Table(NamedTuple):
    # Quoted where SQL needs it.
    name: str
    has_site: bool


class TableVersions(NamedTuple):
    """For each table, how many of a site's rows it has, and a sum over their versions."""

    tables: tuple[_Table, ...]
    sums: list[tuple[object, ...]]


def with_versions(
    read: Callable[["Database", int], T], database: "Database", site: int
) -> tuple[T, TableVersions | None]:
    """What `read` gives, and the versions of all that it read, in the same snapshot.

    A transaction keeps a lock on each table that it has read, also through a view, so PostgreSQL
    itself lists them. There are no versions if one of them cannot be looked at.
    """
    found = read(database, site)
    locked = database.execute(
        """SELECT DISTINCT c.oid::regclass::text,
               EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = 'site_id'
                       AND atttypid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype)),
               c.relkind != 'f' AND has_table_privilege(c.oid, 'SELECT')
        FROM pg_locks JOIN pg_class c ON c.oid = relation
        WHERE pid = pg_backend_pid() AND c.relkind IN ('r', 'p', 'm', 'f')
          AND c.relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
        """
    ).fetchall()
    if not all(is_readable for _, _, is_readable in locked):
        return found, None
    tables = tuple(_Table(name, has_site) for name, has_site, _ in locked)
    return found, TableVersions(tables, _sums(database, site, tables))


def are_current(versions: TableVersions, database: "Database", site: int) -> bool:
    return _sums(database, site, versions.tables) == versions.sums


def _sums(database: "Database", site: int, tables: Iterable[_Table]) -> list[tuple[object, ...]]:
    """`xmin` is the transaction that last wrote a row, which costs a fifth of hashing the row."""
    parts = (
        f"SELECT {number}, count(*), sum(hashtextextended(xmin::text, 0)) FROM {table.name}"
        + (f" WHERE site_id = {site:d} OR site_id IS NULL" if table.has_site else "")
        for number, table in enumerate(tables)
    )
    return sorted(database.execute(" UNION ALL ".join(parts)))
