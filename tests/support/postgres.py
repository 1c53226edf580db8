"""A throw-away PostgreSQL: one cluster for each test process, one database for each test."""

import functools
from contextlib import ExitStack

import pytest

from console.sandbox.postgres import Cluster, find_binaries
from tests.support.needs import require

_running = ExitStack()


@functools.cache
def _cluster():
    return _running.enter_context(Cluster())


@pytest.fixture(autouse=True, scope="session")
def cluster_ends():
    """Not at exit: xdist kills a worker that is slow to leave, and the server would outlive it."""
    with _running:
        yield


def cluster():
    require(find_binaries(), "PostgreSQL's initdb and postgres")
    return _cluster()


@pytest.fixture
def postgres():
    """An empty `console.sandbox.postgres.Database`."""
    return cluster().create_database()
