"""A throw-away PostgreSQL: one cluster for each test process, one database for each test."""

import atexit
import functools
from contextlib import ExitStack

import pytest

from console.sandbox.postgres import Cluster, find_binaries
from tests.support.needs import require


@functools.cache
def _cluster():
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(Cluster())


def cluster():
    require(find_binaries(), "PostgreSQL's initdb and postgres")
    return _cluster()


@pytest.fixture
def postgres():
    """An empty `console.sandbox.postgres.Database`."""
    return cluster().create_database()
