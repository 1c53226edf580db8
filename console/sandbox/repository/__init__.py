"""Keeps a PostgreSQL database in step with the estate, as Tableau Server's Repository."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from console.sandbox.estate import Estate
from console.sandbox.faults import Faults
from console.sandbox.model import Asset, Group, Project, Run, User
from console.sandbox.postgres import Database

# Importing a module adds its tables.
from console.sandbox.repository import access, content, flows, operations  # noqa: F401
from console.sandbox.repository.tables import TABLES, Server

# No real table has this column. It tells which item a row was written from.
_ORIGIN = "sandbox_item"


class RepositoryMirror:
    """`database` is the owner's login; `readonly_password` is that of the user `readonly`."""

    def __init__(
        self,
        estate: Estate,
        faults: Faults,
        runs: list[Run],
        database: Database,
        readonly_password: str,
    ) -> None:
        self.database = database
        self.readonly_password = readonly_password
        self._estate = estate
        self._server = Server(estate, faults)
        self._connection = database.connect()
        self._execute(f"CREATE TABLE {t.name} ({t.columns}, {_ORIGIN} bigint)" for t in TABLES)
        self._connection.execute("GRANT SELECT ON ALL TABLES IN SCHEMA public TO readonly")
        with estate.lock:
            held = estate.sites, estate.domains, estate.grantees, estate.projects, estate.all_assets
            items = (item for each in held for item in each.values())
            self._mirror([self._server, *items, *runs], replace=False)
            self._execute(f"CREATE INDEX ON {table.name} ({_ORIGIN})" for table in TABLES)
            estate.listeners.append(self._mirror)
        self._connection.execute("ANALYZE")

    def close(self) -> None:
        with self._estate.lock:
            self._estate.listeners.remove(self._mirror)
        self._connection.close()

    @contextmanager
    def outage(self) -> Iterator[None]:
        """`readonly` is thrown out and cannot connect. The mirror stays in step."""
        name = self.database.name
        self.database.execute(f"REVOKE CONNECT ON DATABASE {name} FROM PUBLIC")
        self.database.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE usename = 'readonly' AND datname = current_database()"
        )
        try:
            yield
        finally:
            self.database.execute(f"GRANT CONNECT ON DATABASE {name} TO PUBLIC")

    def _execute(self, statements: Iterable[str]) -> None:
        self._connection.execute(";".join(statements))

    def _has_rows(self, item: object) -> bool:
        if isinstance(item, User | Group):
            return not item.removed
        return not isinstance(item, Asset | Project) or content.has_rows(self._server, item)

    def _mirror(self, items: Iterable[object], replace: bool = True) -> None:
        """One transaction for each change of the estate, so a snapshot never sees half of one."""
        by_type: dict[type, dict[int, object]] = defaultdict(dict)
        for item in items:
            by_type[type(item)][id(item)] = item
        with self._connection.transaction(), self._connection.cursor() as cursor:
            for kind, changed in by_type.items():
                tables = [table for table in TABLES if issubclass(kind, table.of)]
                if replace:
                    chosen = f"{_ORIGIN} = ANY('{{{','.join(map(str, changed))}}}')"
                    self._execute(f"DELETE FROM {table.name} WHERE {chosen}" for table in tables)
                present = [item for item in changed.values() if self._has_rows(item)]
                for table in tables:
                    with cursor.copy(f"COPY {table.name} FROM STDIN") as copy:
                        for item in present:
                            for row in table.rows(self._server, item):
                                copy.write_row((*row, id(item)))
