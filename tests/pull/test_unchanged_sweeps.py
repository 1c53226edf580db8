"""A sweep skips what the Repository shows to be unchanged, and never skips a change."""

import psycopg

from console.tableau.repository_changes import are_current, with_versions
from tests.support.access import sweep, who
from tests.support.estate import in_the_past, pulled, query, watch_writes
from tests.support.sandbox import repository_for


def test_nothing_is_written_until_something_changes(tabops, sandbox):
    estate, rules = in_the_past(sandbox).estate, sandbox.permissions
    estate.add_group("Sales", ["ana", "bo"])
    book = estate.add("workbook", "Open", project="Free", owner="lee")
    rules.allow(book, "Read", group="Sales")
    pulled(tabops, sandbox, repository=repository_for(sandbox, tabops.home.data))
    written = watch_writes(tabops)
    sweep(tabops)
    assert written() == {}
    assert query(tabops, "SELECT DISTINCT source, state FROM sweeps") == [("repository", "done")]

    def readers():
        sweep(tabops)
        return {name for name in ("ana", "bo") if who(tabops, "Open")[name].allowed}

    estate.leave("Sales", "ana")
    assert readers() == {"bo"}
    rules.deny(book, "Read", user="bo")
    assert readers() == set()
    estate.join("Sales", "ana")
    assert readers() == {"ana"}
    estate.add("workbook", "Later", project="Free", owner="lee")
    sweep(tabops)
    assert query(tabops, "SELECT count(*) FROM connection_reads") == [(2,)]


def test_the_versions_cover_the_tables_behind_a_view_and_one_site(sandbox, tmp_path):
    settings = repository_for(sandbox, tmp_path)
    login = {"host": settings.host, "port": settings.port, "dbname": settings.database}
    with psycopg.connect(
        **login, user=settings.user, password=settings.password.read().reveal()
    ) as db:
        db.execute("CREATE TEMP TABLE visits AS SELECT 1 AS site_id, 5 AS n UNION SELECT 2, 6")
        db.execute("CREATE TEMP VIEW totals AS SELECT sum(n) FROM visits WHERE site_id = 1")
        db.commit()
        found, versions = with_versions(lambda db, _: db.execute("TABLE totals").fetchone(), db, 1)
        assert found == (5,)
        db.execute("UPDATE visits SET n = 7 WHERE site_id = 2")
        assert are_current(versions, db, 1)
        db.execute("UPDATE visits SET n = 7 WHERE site_id = 1")
        assert not are_current(versions, db, 1)
