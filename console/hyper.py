"""Starts hyperd the one way that is safe here: no telemetry, no log of SQL literals."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tableauhyperapi import HyperProcess, Telemetry

from console.scratch import scratch_folder

# Version 2 is the newest that every Tableau able to take Hyper updates can read. A file gets a
# later one only for a type that needs it.
DATABASE_VERSION = 2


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
