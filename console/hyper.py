"""Starts hyperd with no telemetry and no log of SQL literals, and makes working tables in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakKeyDictionary

from tableauhyperapi import Connection, HyperProcess, TableName, Telemetry

from console.scratch import scratch_folder

# Version 2 is the newest that every Tableau able to take Hyper updates can read. A file gets a
# later one only for a type that needs it.
DATABASE_VERSION = 2

# The definitions of the tables that `empty_table` has made on each connection.
_MADE: WeakKeyDictionary[Connection, dict[TableName, str]] = WeakKeyDictionary()


@contextmanager
def hyper_process() -> Iterator[HyperProcess]:
    """A private hyperd. Each may take most of the memory, so a program runs only one."""
    # The folder is its owner's alone, which keeps other users off hyperd's socket. It is under
    # /tmp because a socket's path must be short, whatever TMPDIR is.
    with (
        scratch_folder("tabops-hyper-", Path("/tmp")) as sockets,
        HyperProcess(
            Telemetry.DO_NOT_SEND_USAGE_DATA_TO_TABLEAU,
            parameters={
                "log_config": "",
                "default_database_version": str(DATABASE_VERSION),
                "domain_socket_dir": str(sockets),
            },
        ) as process,
    ):
        yield process


def empty_table(connection: Connection, table: TableName, definitions: str) -> None:
    """Replace a table by an empty one. One that fits is kept, as making a table takes 20 ms."""
    made = _MADE.setdefault(connection, {})
    if made.get(table) == definitions:
        connection.execute_command(f"TRUNCATE TABLE {table}")
        return
    drop_table(connection, table)
    connection.execute_command(f"CREATE TABLE {table} ({definitions})")
    # The name of an attached database may stand for another file next time.
    if not table.database_name:
        made[table] = definitions


def drop_table(connection: Connection, table: TableName) -> None:
    _MADE.get(connection, {}).pop(table, None)
    connection.execute_command(f"DROP TABLE IF EXISTS {table}")
