"""Refreshes, usage, connections and Cloud's limits, through an unmodified tableauserverclient."""

import io

import pytest
import tableauserverclient as tsc

from console.sandbox import Design
from console.sandbox.content import Packing, links_in
from console.sandbox.designs import Designed
from tests.sandbox.test_sandbox_access import put, refusal
from tests.sandbox.test_sandbox_rest import Rest
from tests.support.engine import wait_until


@pytest.fixture
def rest(sandbox):
    return Rest(sandbox)


@pytest.fixture
def source(sandbox):
    source = sandbox.estate.add("datasource", "S", Design(extract=True, server="old"))
    sandbox.estate.schedule_refresh(source)
    return source


def refreshed(sandbox, client, source):
    job = client.datasources.refresh(source.id)
    wait_until(lambda: not sandbox.refreshes.is_busy_with(source), "the refresh")
    return client.jobs.get_by_id(job.id)


@pytest.mark.parametrize("resumes", [True, False])
def test_five_failures_suspend_a_task(sandbox, rest, source, resumes):
    sandbox.faults.run_now_resumes, client = resumes, rest.client
    sandbox.refreshes.fail(source, "no <route>")
    *_, fifth, skipped = (sandbox.refreshes.run(source, days_ago=n) for n in range(6, 0, -1))
    assert (client.tasks.get()[0][0].consecutive_failed_count, skipped.note) == (
        5,
        "Suspended: skipped",
    )
    detail = client.jobs.get_by_id(fifth.id)
    assert (detail.datasource_id, detail.finish_code) == (source.id, 1)
    assert detail.notes[0].endswith("no <route>")
    sandbox.refreshes.fail(source, None)
    assert refreshed(sandbox, client, source).finish_code == 0
    assert source.task.suspended is not resumes


def test_the_job_list_names_no_item_and_takes_filters(sandbox, rest, source):
    sandbox.refreshes.run(source, days_ago=40)
    failed = sandbox.refreshes.run(source, error="x", days_ago=2)
    other = sandbox.refreshes.run(source, job_type="single_subscription_notify")
    sandbox.refreshes.run(source, "running")
    listed = [(job.status, job.title) for job in tsc.Pager(rest.client.jobs)]
    assert listed == [("Failed", None), ("Success", None), ("InProgress", None)]
    wanted = "jobType:in:[refresh_extracts,increment_extracts],completedAt:gt:2000-01-01T00:00:00Z"
    assert [job.get("id") for job in rest.xml(f"jobs?filter={wanted}")[1]] == [failed.id]
    assert rest.xml("jobs?sort=completedAt:asc")[1][0].get("id") == failed.id
    assert rest.code("jobs?filter=status:in:[Failed]") == 400065
    assert rest.code(f"jobs/{other.id}") == 400031


def test_past_runs_can_be_added_beside_one_under_way(sandbox, rest, source):
    running = sandbox.refreshes.run(source, "running")
    sandbox.refreshes.run(source, days_ago=1)
    assert rest.client.datasources.refresh(source.id) is None
    sandbox.refreshes.finish(source, error="late")
    assert rest.client.jobs.get_by_id(running.id).notes == ["late"]


def test_run_now_and_its_refusals(sandbox, rest, source):
    client, live = rest.client, sandbox.estate.add("workbook", "Live")
    assert refusal(client.workbooks.refresh, live.id) == 403104
    with sandbox.faults.gate("job_run"):
        (task,) = client.tasks.get()[0]
        client.tasks.run(client.tasks.get_by_id(task.id))
        assert refusal(client.tasks.run, task) == 409093
        (job,) = client.jobs.get()[0]
        client.jobs.cancel(job.id)
    assert (job.status, client.jobs.get_by_id(job.id).finish_code) == ("Pending", 2)
    assert refusal(client.jobs.cancel, job.id) == 403091
    sandbox.faults.run_now = "forbidden"
    assert refusal(client.datasources.refresh, source.id) == 409082


def test_views_are_counted_only_on_request_and_a_restore_forgets(sandbox, rest):
    book = sandbox.estate.add("workbook", "W")
    sandbox.estate.visit(book, 7, view="Overview")
    assert [view.total_views for view in rest.client.views.get(usage=True)[0]] == [0, 7]
    assert rest.xml("views?fields=_all_")[1][1].find("{*}usage").get("totalViewCount") == "0"
    assert rest.names("views?filter=hitsTotal:gt:6") == ["Overview"]
    sandbox.estate.delete(book)
    sandbox.estate.restore(book)
    assert rest.names("views?filter=hitsTotal:gt:0") == []


def test_a_new_host_needs_the_password_again(sandbox, rest, source):
    client, updated_at = rest.client, source.updated_at
    sandbox.connections.require_password("new", "tableau_reader", "right")
    item = client.datasources.get_by_id(source.id)
    client.datasources.populate_connections(item)
    for password, complaint in ((None, "no password"), ("wrong", "authentication failed")):
        (connection,) = item.connections
        connection.server_address, connection.password = "new", password
        connection.embed_password = True
        client.datasources.update_connection(item, connection)
        assert complaint in refreshed(sandbox, client, source).notes[0]
    assert (source.updated_at, len(source.revisions)) == (updated_at, 1)
    connection.password = "right"
    client.datasources.update_connection(item, connection)
    assert refreshed(sandbox, client, source).finish_code == 0
    assert b"right" not in rest.send(f"datasources/{source.id}/connections").content


@pytest.mark.parametrize(
    ("spreads", "second"),
    [("all", ("new", "u")), ("login", ("b", "u")), ("none", ("b", "tableau_reader"))],
)
def test_an_update_spreads_to_connections_of_the_same_type(sandbox, rest, spreads, second):
    sandbox.faults.connection_update_spreads = spreads
    book = sandbox.estate.add("workbook", "W", Designed("workbook", Design()).download(Packing()))
    sandbox.connections.add(book, "b")
    sandbox.connections.add(book, "c", type="mysql")
    path = f"workbooks/{book.id}/connections"
    change = '<connection serverAddress="new" userName="u"/>'
    assert put(rest, f"{path}/{book.connection_id(0)}", change) is None
    logins = [(link.server, link.username) for link in book.links]
    assert logins == [("new", "u"), second, ("c", "tableau_reader")]
    downloaded = rest.client.workbooks.download(book.id, io.BytesIO()).getvalue()
    assert links_in(downloaded)[0].server == "new"
    id = book.connection_id(1)
    chosen = f"<connectionLuids><connectionLuid>{id}</connectionLuid></connectionLuids>"
    assert put(rest, path, chosen + '<connection serverPort="1"/>') is None
    assert [link.port for link in book.links] == ["5432", "1", "5432"]
    assert put(rest, f"{path}/absent", change) == 404020


def test_cloud_keeps_ten_revisions_and_counts_calls(make_sandbox):
    rest = Rest(cloud := make_sandbox(cloud=True))
    book = cloud.estate.add("workbook", "W")
    for _ in range(10):
        cloud.estate.edit(book)
    rest.client.workbooks.delete_revision(book.id, "2")
    path = f"workbooks/{book.id}"
    assert [rest.code(f"{path}/revisions/{n}/content") for n in (1, 2)] == [404024] * 2
    assert rest.code(f"{path}/revisions/11", method="DELETE") == 403055
    cloud.estate.visit(book, 3, days_ago=20)
    usage = rest.send(f"/api/-/content/usage-stats/{path}").json()
    assert (usage["hitsLastTwoWeeksTotal"], usage["hitsLastOneMonthTotal"]) == (0, 3)
    cloud.faults.hourly_updates = 2
    assert [put(rest, path, "<workbook/>") for _ in range(3)] == [None, None, 429000]
    cloud.limits.start_new_period()
    assert put(rest, path, "<workbook/>") is None
