"""A killed engine leaves one whole table, and the next engine's trail says which."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from console.client.publishing import PreviewPublish
from tests.support.engine import has_ended, wait_until
from tests.support.models import saved_model
from tests.support.pushing import STAFF, hyperds

# Appending shows a second application, which a replace would hide.
EXTRA = [("newcomer", "NA")]


# Each of these gets a table ready, and returns the write and the rows that it should leave.
def push(table):
    return lambda: table.push(EXTRA, mode="append"), STAFF + EXTRA


def revoke(table):
    return lambda: table.revoke("user0"), STAFF[1:]


def rollback(table):
    assert table.push(EXTRA, mode="append").state == "verified"
    return table.roll_back, STAFF


def publish(table):
    site = table.site
    path = saved_model(site.sandbox, site.folder / f"{table.name}.tdsx", entitlements=STAFF + EXTRA)
    upload = site.tabops.client.upload_file(path)
    preview = table.call(PreviewPublish(upload=upload.id, upload_name=path.name, target=table.name))
    return lambda: table.send(preview), STAFF + EXTRA


def settled(table):
    wait_until(lambda: table.trail()[0].state != "sending", "settling")
    return table.trail()[0]


@contextmanager
def killed_at(site, write, request, after=False, skip=0):
    """The block runs while the engine is dead."""
    with ThreadPoolExecutor() as pool:
        with site.sandbox.faults.gate(request, after=after, skip=skip) as gate:
            pool.submit(write)
            gate.wait()
            (hyperd,) = hyperds(site)
            site.tabops.kill()
        wait_until(lambda: has_ended(hyperd.pid), "hyperd to end with the engine")
    yield
    site.tabops.start()


def change_store(site, sql):
    with closing(sqlite3.connect(site.tabops.home.store)) as db, db:
        db.execute(sql)


@pytest.mark.parametrize(
    ("operation", "request_name", "after", "skip", "applied"),
    [
        (push, "upload_append", False, 0, "no"),
        (push, "update", False, 0, "yes"),
        (push, "update", True, 0, "yes"),
        (push, "job", False, 0, "yes"),
        (push, "download", False, 1, "yes"),
        (revoke, "update", False, 0, "yes"),
        (revoke, "update", True, 0, "yes"),
        (revoke, "job", False, 0, "yes"),
        (revoke, "download", False, 2, "yes"),
        (rollback, "upload_append", False, 0, "no"),
        (rollback, "update", False, 0, "yes"),
        (rollback, "update", True, 0, "yes"),
        (rollback, "job", False, 0, "yes"),
        (rollback, "download", False, 1, "yes"),
        (publish, "publish", True, 0, "yes"),
        (publish, "download", False, 1, "yes"),
    ],
)
def test_kill_9_at_each_step(site, operation, request_name, after, skip, applied):
    table = site.table()
    write, rows = operation(table)
    before = table.served()
    with killed_at(site, write, request_name, after, skip):
        pass
    record = settled(table)
    assert record.kind == operation.__name__
    assert (record.applied, record.state) == (applied, "verified" if applied == "yes" else "failed")
    assert table.holds(rows if applied == "yes" else before)
    wait_until(lambda: not any(p.is_dir() for p in site.tabops.home.pushes.iterdir()), "tidying")


@pytest.mark.parametrize(
    ("request_name", "after", "has_copy"),
    [
        ("update", False, True),
        ("update", True, True),
        ("job", False, True),
        ("update", True, False),
    ],
)
def test_a_revocation_cut_short_still_leaves_its_version(site, request_name, after, has_copy):
    """Its table is written after the send, so the next engine has to work that out."""
    rows = [*STAFF, *STAFF[:2], ("USER0", None), ("user1", None)]
    table = site.table(rows, read_back_mb=0 if has_copy else 20)
    assert table.push([*rows, *EXTRA]).applied == "yes"
    with killed_at(site, lambda: table.revoke("user0"), request_name, after):
        pass
    wait_until(lambda: any(each.kind == "revoke" and each.version for each in table.trail()))
    left = [row for row in rows + EXTRA if row[0].lower() != "user0"]
    assert table.holds(left)
    wait_until(lambda: table.trail()[0].state != "sending", "the retry")
    table.configure(read_back_mb=0)
    preview = table.preview(left)
    assert (preview.baseline.kind, preview.added, preview.removed) == ("copy", 0, 0)


def test_a_publish_that_never_arrived_is_neither_resent_nor_called_done(site):
    table = site.table(job_timeout="1s")
    write, _ = publish(table)
    site.sandbox.faults.inject("publish", "drop")
    with killed_at(site, write, "download", skip=1):
        pass
    record = settled(table)
    assert (record.state, record.applied) == ("failed", "unknown") and table.holds(STAFF)


def test_a_request_is_not_resent_after_23_hours(site):
    table = site.table(job_timeout="1s")
    write, rows = push(table)
    with killed_at(site, write, "update", after=True):
        site.sandbox.request_ids.clear()
        change_store(
            site,
            "UPDATE open_writes SET state = json_set(state, '$.submitted_at', "
            "strftime('%Y-%m-%dT%H:%M:%SZ', 'now', '-23 hours'))",
        )
    settled(table)
    assert len(table.jobs()) == 1 and table.holds(rows)


def test_an_open_push_that_cannot_be_read_is_closed_and_reported_on_its_target(site):
    table = site.table()
    write, rows = push(table)
    with killed_at(site, write, "job"):
        change_store(site, "UPDATE open_writes SET state = json_remove(state, '$.layout')")
    (record,) = table.trail()
    assert (record.state, record.applied, record.exit_code) == ("failed", "unknown", 1)
    assert "unknown outcome" in table.problem()
    assert table.push(rows).state == "verified" and not table.problem()


def test_an_open_push_whose_record_cannot_be_read_is_listed_and_reported(site):
    table = site.table()
    with killed_at(site, lambda: table.push(EXTRA, mode="append"), "update"):
        change_store(
            site,
            "UPDATE writes SET record = json_set(json_remove(record, '$.started_at'), "
            "'$.guards', json('[\"from a newer release\"]')) "
            "WHERE id IN (SELECT write FROM open_writes)",
        )
    record = settled(table)
    assert (record.state, record.applied, record.mode) == ("failed", "unknown", "append")
    assert "unknown outcome" in table.problem()
    assert "failed" in table.run("pushes", table.name).stdout
    assert table.name in table.run("status", exit_code=1).stdout
