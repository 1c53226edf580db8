"""The connections of every asset: how fresh they are, and what is unknown."""

import itertools

import pytest

from console.client.history import ListConnections
from console.client.insight import ListFindings
from console.client.writes import PreviewRepoint
from console.sandbox.designs import Design
from tests.support.access import sweep
from tests.support.estate import in_the_past, pulled, query
from tests.support.sandbox import repository_for
from tests.support.writing import send


def listed(engine, **asked):
    page = engine.call(ListConnections(**asked))
    return [(r.name, r.type, r.server, r.port, r.user, r.embedded) for r in page.rows]


@pytest.mark.parametrize(
    ("source", "is_reported"), [("rest", True), ("rest", False), ("repository", False)]
)
def test_they_are_the_servers_and_not_the_files(engine, sandbox, tmp_path, source, is_reported):
    estate = in_the_past(sandbox).estate
    sandbox.faults.embed_password_reported = is_reported
    sandbox.faults.connection_update_in_download = False
    orders = estate.add("datasource", "Orders", Design(server="DB1", username="svc", extract=True))
    book = estate.add("workbook", "Book", Design(server="db10"))
    sandbox.connections.add(book, "db1", type="oracle", port="1521", username="hr", embedded=False)
    is_rest = source == "rest"
    pulled(engine, sandbox, repository=None if is_rest else repository_for(sandbox, tmp_path))
    yes, no = (None, None) if is_rest and not is_reported else (True, False)

    assert listed(engine, host=" db1", stored=True) == [
        ("Book", "oracle", "db1", 1521, "hr", no),
        ("Orders", "postgres", "DB1", 5432, "svc", yes),
    ]
    assert listed(engine, text="oracle", stored=True) == listed(engine, stored=True, offset=1)[:1]
    assert not sandbox.traffic.requests["connections"]
    sandbox.connections.update(orders, server="db2")
    assert [row[0] for row in listed(engine, host="db2")] == ["Orders"]
    assert sandbox.traffic.requests["connections"] == (2 if is_rest else 0)

    if not is_rest:
        stored = query(engine, "SELECT * FROM connection_reads")
        sweep(engine)
        assert query(engine, "SELECT * FROM connection_reads") == stored
    estate.delete(book)
    engine.pull()
    page = engine.call(ListConnections(stored=True))
    assert (page.total, page.notes) == (1, [])
    assert page.remarks[0].startswith("Read 1 asset, none earlier than 20")


@pytest.mark.parametrize("source", ["rest", "repository"])
def test_a_repoint_shows_whatever_else_the_server_does_with_it(engine, sandbox, tmp_path, source):
    switches = [
        f"connection_update_{s}" for s in ("in_download", "moves_updated_at", "adds_revision")
    ]
    in_the_past(sandbox).estate.add("datasource", "Orders", Design(server="db", extract=True))
    repository = repository_for(sandbox, tmp_path) if source == "repository" else None
    pulled(engine, sandbox, repository=repository)
    old = "db"
    for number, values in enumerate(itertools.product((False, True), repeat=3)):
        for name, value in zip(switches, values, strict=True):
            setattr(sandbox.faults, name, value)
        call = PreviewRepoint(from_host=old, to_host=(new := f"db{number}"), password="pw")
        assert send(engine, call).state == "verified"
        engine.pull()
        for stored in (True, False):
            assert listed(engine, host=old, stored=stored) == [], (values, stored)
            assert [row[0] for row in listed(engine, host=new, stored=stored)] == ["Orders"]
        old = new
    assert engine.call(ListFindings()) == []


def test_an_unread_asset_is_unknown_whatever_the_host(engine, sandbox):
    estate = in_the_past(sandbox).estate
    estate.add("workbook", "Open", Design(server="db1"))
    closed = estate.add("workbook", "Closed", Design(server="db1"))
    pulled(engine, sandbox)
    sandbox.faults.inject("connections", 403004, asset=closed.id, times=100)
    estate.add("workbook", "New")
    engine.pull()
    assert listed(engine, host="x", stored=True) == [("New", "unknown", None, None, None, None)]

    page = engine.call(ListConnections(host="db1"))
    assert [(r.name, r.type) for r in page.rows] == [("Open", "postgres"), ("Closed", "unknown")]
    assert "The connections of 1 of 3 assets are unknown." in page.notes
    assert [row[0] for row in listed(engine, host="db1", offset=1)] == ["Closed"]


def test_cloud_keeps_its_hourly_allowance(engine, make_sandbox):
    sandbox = in_the_past(make_sandbox(cloud=True))
    sandbox.estate.add("workbook", "Book")
    pulled(engine, sandbox, sweep_hourly_limit=1)
    page = engine.call(ListConnections())
    assert [row.type for row in page.rows] == ["unknown"]
    assert "sweep_hourly_limit" in page.notes[0]
    assert not sandbox.traffic.requests["connections"]
