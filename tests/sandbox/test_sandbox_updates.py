"""Uploads, Hyper updates, publishing and VizQL Data Service, through tableauserverclient."""

import io
import time
import uuid
import zipfile

import pytest
import requests
import tableauserverclient as tsc
from stream_unzip import stream_unzip

from console.sandbox import Sandbox, live
from tests.support.sandbox import signed_in

START = [("ana", "EMEA"), ("ben", "NA"), ("cy", None)]
TARGET = {"target-schema": "Extract", "target-table": "Entitlement"}
BOTH = TARGET | {"source-schema": "public", "source-table": "rows"}
SAME_USER = {"op": "eq", "source-col": "username", "target-col": "username"}
DELETE_ALL = [{"action": "delete", **TARGET, "condition": True}]


class Push:
    def __init__(self, sandbox, **source):
        self.sandbox = sandbox
        self.client = signed_in(sandbox)
        self.asset = sandbox.add_live_source(str(uuid.uuid4()), entitlements=START, **source)

    def payload(self, values, columns="username TEXT, region TEXT"):
        path = self.sandbox.hyper.new_path()
        with self.sandbox.hyper.connect(path) as connection:
            connection.execute_command(f'CREATE TABLE "rows" ({columns})')
            connection.execute_command(f'INSERT INTO "rows" VALUES {values}')
        return path

    def submit(self, actions, payload=None, request_id=None, target=None):
        return self.client.datasources.update_hyper_data(
            target or self.asset.id,
            request_id=request_id or str(uuid.uuid4()),
            actions=actions,
            payload=payload,
        )

    def finish(self, job):
        while self.sandbox.jobs[job.id].completed_at is None:
            time.sleep(0.005)
        return self.client.jobs.get_by_id(job.id)

    def run(self, *args, **kwargs):
        return self.finish(self.submit(*args, **kwargs))

    def refusal(self, *args, **kwargs):
        with pytest.raises(tsc.ServerResponseError) as caught:
            self.submit(*args, **kwargs)
        return caught.value.code

    def rows(self, connection=0):
        sql = 'SELECT * FROM "Extract"."Entitlement" ORDER BY 1, 2'
        return self.sandbox.query(self.asset, sql, connection)

    def vizql(self, *fields, **options):
        body = {
            "datasource": {"datasourceLuid": self.asset.id},
            "query": {
                "fields": [f if isinstance(f, dict) else {"fieldCaption": f} for f in fields]
            },
            "options": {"returnFormat": "ARRAYS"} | options,
        }
        url = f"{self.sandbox.url}/api/v1/vizql-data-service/query-datasource"
        return requests.post(url, json=body, headers=self.headers).json()

    @property
    def headers(self):
        return {"X-Tableau-Auth": self.client.auth_token}

    def download(self, query="", **headers):
        url = f"{self.client.datasources.baseurl}/{self.asset.id}/content{query}"
        return requests.get(url, headers=self.headers | headers)


@pytest.fixture(scope="module")
def server():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def push(server):
    server.faults.reset()
    return Push(server)


def constant(op, column, value, type="string"):
    return {"op": op, "target-col": column, "const": {"type": type, "v": value}}


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        ({"action": "replace"}, [("ana", "X"), ("dee", "Y")]),
        ({"action": "insert"}, [START[0], ("ana", "X"), *START[1:], ("dee", "Y")]),
        ({"action": "update", "condition": SAME_USER}, [("ana", "X"), *START[1:]]),
        ({"action": "upsert", "condition": SAME_USER}, [("ana", "X"), *START[1:], ("dee", "Y")]),
    ],
)
def test_actions(push, action, expected):
    assert push.run([action | BOTH], push.payload("('ana', 'X'), ('dee', 'Y')")).finish_code == 0
    assert push.rows() == expected
    assert push.sandbox.query(push.asset, 'SELECT COUNT(*) FROM "Extract"."Fact"') == [(1000,)]


@pytest.mark.parametrize(
    ("condition", "left"),
    [
        (constant("neq", "region", "NA"), ["ben", "cy"]),
        (constant("is", "region", None), ["ana", "ben"]),
        (constant("eq", "region", None), ["ana", "ben", "cy"]),
        (constant("has", "region", "ME"), ["ben", "cy"]),
        (constant("eq", "username", "x' OR 'a' = 'a"), ["ana", "ben", "cy"]),
        (
            {
                "op": "or",
                "args": [constant("lt", "username", "b"), constant("gte", "username", "c")],
            },
            ["ben"],
        ),
    ],
)
def test_delete_by_condition(push, condition, left):
    assert push.run([{"action": "delete", **TARGET, "condition": condition}]).finish_code == 0
    assert [user for user, _ in push.rows()] == left


def test_a_window_on_the_fact_table(push):
    old = constant("lt", "order_date", "2024-02-01T01:00:00+0100", "datetime")
    push.run([{"action": "delete", **TARGET, "target-table": "Fact", "condition": old}])
    ((first,),) = push.sandbox.query(
        push.asset, 'SELECT MIN(order_date)::text FROM "Extract"."Fact"'
    )
    assert first == "2024-02-01"


def test_delete_takes_only_the_columns_it_compares(push):
    actions = [{"action": "delete", **BOTH, "condition": SAME_USER}]
    assert push.run(actions, push.payload("('ana', 'X')")).finish_code == 1
    assert push.run(actions, push.payload("('ana')", "username TEXT")).finish_code == 0
    assert push.rows() == START[1:]


@pytest.mark.parametrize(
    ("last", "columns"),
    [
        ({"action": "replace", **BOTH, "source-table": "absent"}, "username TEXT, region TEXT"),
        ({"action": "replace", **BOTH}, "username TEXT, region VARCHAR(9)"),
        ({"action": "replace", **BOTH}, '"Username" TEXT, region TEXT'),
        (
            {"action": "delete", **TARGET, "condition": constant("eq", "absent", "x")},
            "username TEXT, region TEXT",
        ),
    ],
)
def test_one_failing_action_discards_the_batch(push, last, columns):
    job = push.run([*DELETE_ALL, last], push.payload("('x', 'y')", columns))
    assert (job.finish_code, push.rows()) == (1, START)
    assert "errorCode=410012" in job.notes[0]


def test_refusals(push, server):
    replace, payload = [{"action": "replace", **BOTH}], push.payload("('x', 'y')")
    assert push.refusal([]) == "400008"
    assert push.refusal([{"action": "update", **BOTH}], payload) == "400008"
    assert push.refusal(replace) == "400008"
    assert push.refusal(DELETE_ALL, target=server.estate.add("datasource", "DB").id) == "404008"
    server.faults.payload_limit_mb = 0.01
    assert push.refusal(replace, payload) == "413000"
    with server.faults.gate("job_run"):
        job = push.submit(
            [{"action": "delete", **TARGET, "condition": constant("eq", "region", "?")}]
        )
        assert push.client.jobs.get_by_id(job.id).completed_at is None
        assert push.refusal(DELETE_ALL) == "409094"
    push.finish(job)
    server.estate.change_owner(push.asset, "someone")
    assert push.refusal(DELETE_ALL) == "403032"
    assert push.rows() == START


def test_a_repeated_request_id_is_ignored(push, server):
    insert, request_id = [{"action": "insert", **BOTH}], str(uuid.uuid4())
    first = push.run(insert, push.payload("('x', 'y')"), request_id)
    assert push.run(insert, push.payload("('x', 'y')"), request_id).id == first.id
    server.faults.duplicate_request = "empty_job"
    assert push.run(DELETE_ALL, request_id=request_id).id != first.id
    server.faults.duplicate_request = "error"
    assert push.refusal(DELETE_ALL, request_id=request_id) == "409000"
    assert push.rows() == [*START, ("x", "y")]


@pytest.mark.parametrize(
    ("outcome", "code", "rows"),
    [
        ("fail", 1, START),
        ("fail_applied", 1, [("x", "y")]),
        ("fail_damaged", 1, []),
        ("cancel", 2, START),
        ("ignored", 0, START),
    ],
)
def test_job_outcomes(push, outcome, code, rows):
    push.sandbox.faults.job_outcome = outcome
    job = push.run([{"action": "replace", **BOTH}], push.payload("('x', 'y')"))
    assert (job.finish_code, push.rows()) == (code, rows)


def test_several_connections(server):
    server.faults.reset()
    push = Push(server, connections=2)
    assert push.refusal(DELETE_ALL) == "403062"
    item = push.client.datasources.get_by_id(push.asset.id)
    push.client.datasources.populate_connections(item)
    push.run(DELETE_ALL, target=item.connections[1])
    assert (push.rows(0), push.rows(1)) == (START, [])


@pytest.mark.parametrize("data_first", [False, True])
def test_the_streamed_package_is_a_zip_from_any_offset(server, monkeypatch, data_first):
    monkeypatch.setattr(live, "_SNAPSHOT_BYTES", 0)
    server.faults.reset()
    server.faults.data_first = data_first
    push = Push(server, fact_rows=400_000)
    tail = push.download(Range="bytes=-70000")
    whole = push.download().content
    assert (tail.status_code, tail.content) == (206, whole[-70000:])
    assert push.download(Range="bytes=66000-140000").content == whole[66000:140001]
    archive = zipfile.ZipFile(io.BytesIO(whole))
    streamed = {name.decode(): b"".join(data) for name, _, data in stream_unzip([whole])}
    assert streamed == {name: archive.read(name) for name in archive.namelist()}
    assert archive.namelist()[0].endswith(".hyper") == data_first
    assert streamed["Data/Extracts/data.hyper"] == server.hyper_file(push.asset).path.read_bytes()


def test_whether_live_data_is_left_out_is_a_switch(push):
    def members():
        return zipfile.ZipFile(
            io.BytesIO(push.download("?includeExtract=False").content)
        ).namelist()

    assert len(members()) == 2
    push.sandbox.faults.include_extract_ignored = False
    assert members() == ["model.tds"]


def test_publish_in_blocks_and_overwrite(push, server, tmp_path, monkeypatch):
    monkeypatch.setenv("TSC_FILESIZE_LIMIT_MB", "0")
    package = tmp_path / "model.tdsx"
    package.write_bytes(push.download().content)
    item = tsc.DatasourceItem(server.estate.project("Default").id, "Published")
    first = push.client.datasources.publish(item, package, "CreateNew")
    assert server.query(first.id, 'SELECT COUNT(*) FROM "Extract"."Entitlement"') == [(3,)]
    with pytest.raises(tsc.ServerResponseError, match="409005"):
        push.client.datasources.publish(item, package, "CreateNew")
    monkeypatch.delenv("TSC_FILESIZE_LIMIT_MB")
    second = push.client.datasources.publish(item, push.payload("('x', 'y')"), "Overwrite")
    assert (second.id, second.datasource_type) == (first.id, "hyper")
    assert server.query(first.id, 'SELECT * FROM "rows"') == [("x", "y")]
    package.write_bytes(b"not a package")
    with pytest.raises(tsc.ServerResponseError, match="400011"):
        push.client.datasources.publish(item, package, "Overwrite")


def test_vizql_with_and_without_row_level_security(push):
    faults = push.sandbox.faults
    push.sandbox.execute(
        push.asset, """INSERT INTO "Extract"."Entitlement" VALUES ('tabops', 'NA')"""
    )
    count = {"fieldCaption": "order_id", "function": "COUNT"}
    assert push.vizql("username", "region (Entitlement)") == {"data": [["tabops", "NA"]]}
    assert push.vizql(count) == {"data": [[250]]}
    faults.vizql = "unfiltered"
    assert len(push.vizql("region (Entitlement)")["data"]) == 3
    assert len(push.vizql("region (Entitlement)", disaggregate=True)["data"]) == 4
    assert push.vizql("absent")["errorCode"] == "404934"
    faults.vizql_stale = True
    push.run(DELETE_ALL)
    assert len(push.vizql("username")["data"]) == 4
    faults.vizql = "disabled"
    assert push.vizql("username")["errorCode"] == "403157"


def test_vizql_reads_joined_tables_through_their_join(server):
    server.faults.reset()
    server.faults.vizql = "unfiltered"
    assert sorted(Push(server, linking="join").vizql("username")["data"]) == [["ana"], ["ben"]]
