"""Flows and virtual connections, through an unmodified tableauserverclient."""

import io
import json
import zipfile

import pytest
import tableauserverclient as tsc
from lxml import etree

from console.documents.inspector import inspect_file
from console.sandbox import FlowDesign, VirtualDesign
from console.sandbox.calls import perform
from console.sandbox.content import Packing
from console.sandbox.showcase_lineage import add_flow_and_virtual_connection
from tests.sandbox.test_sandbox_access import put, refusal
from tests.sandbox.test_sandbox_rest import Rest, shape
from tests.support.needs import REST_SAMPLES, require

FLOWS = REST_SAMPLES.parent / "flows"


@pytest.fixture
def rest(sandbox):
    return Rest(sandbox)


def test_a_designed_flow_is_listed_and_downloaded(sandbox, rest):
    design = FlowDesign(renames={"order_id": "Order"}, removed=("cost",), script="token = 1")
    sandbox.permissions.allow(sandbox.estate.add("flow", "F", design), "Execute", group="A")
    client = rest.client
    (item,) = tsc.Pager(client.flows)
    assert (rest.names("workbooks"), rest.xml("flows")[1][0].get("fileType")) == ([], "tflx")
    client.flows.populate_connections(item)
    client.flows.populate_permissions(item)
    assert [c.connection_type for c in item.connections] == ["postgres", "tableau-server-site"]
    assert item.permissions[0].capabilities == {"Execute": "Allow"}
    flow = json.loads(zipfile.ZipFile(client.flows.download(item.id, io.BytesIO())).read("flow"))
    first, clean, output = flow["nodes"].values()
    assert [n["nextNodes"][0]["nextNodeId"] for n in (first, clean)] == [clean["id"], output["id"]]
    steps = [node["nodeType"] for node in clean["loomContainer"]["nodes"].values()]
    assert steps == [".v1.RenameColumn", ".v1.AddColumn", ".v1.RemoveColumns"]
    client.flows.delete(item.id)
    assert refusal(client.flows.get_by_id, item.id) == 404027


def test_real_flows_are_served_as_they_are(make_sandbox):
    require(FLOWS.is_dir(), "../shared/flows")
    rest = Rest(sandbox := make_sandbox(content=FLOWS))
    flows = sandbox.estate.assets("flow")
    served = sorted(rest.send(f"flows/{flow.id}/content").content for flow in flows)
    assert served == sorted(path.read_bytes() for path in FLOWS.glob("*/*.tfl*"))
    assert len(rest.names("flows")) == len(served) > 0
    assert {rest.code(f"flows/{flow.id}/connections") for flow in flows} == {None}
    assert sandbox.estate.named("jaffle_shop").links[0].dbclass == "genericjdbc"


def test_runs_have_no_pagination_and_no_cause(sandbox, rest):
    client, flow = rest.client, sandbox.estate.add("flow", "F")
    sandbox.estate.schedule_refresh(flow)
    for days_ago in (20, 4, 3, 2, 1):
        sandbox.refreshes.run(flow, error="boom", days_ago=days_ago)
    old, *_, last = client.flow_runs.get()
    assert (old.background_job_id, last.status) == (None, "Failed")
    assert client.jobs.get_by_id(last.background_job_id).notes == ["boom"]
    pages = [
        rest.xml(f"flows/runs?filter=status:eq:Success&pageSize=4&pageNumber={n}") for n in "123"
    ]
    assert [[len(child) for child in page] for page in pages] == [[4], [1], [0]]
    assert rest.code("flows/runs?filter=flowId:eq:absent") == 404027
    assert rest.xml("tasks/runFlow").find(".//{*}flowRun").get("consecutiveFailedCount") == "5"
    assert client.tasks.get()[0] == []
    with sandbox.faults.gate("job_run"):
        run_id = rest.xml(f"flows/{flow.id}/run", method="POST")[0][0].get("flowRunId")
        assert client.flow_runs.get_by_id(run_id).completed_at is None
        client.flow_runs.cancel(run_id)
        assert refusal(client.flow_runs.cancel, run_id) == 403135
        client.flows.refresh(flow.id)
        sandbox.refreshes.finish(flow)
    assert not flow.task.suspended


def test_the_usual_update_gives_a_flow_only_to_the_caller(sandbox, rest):
    flow, kim = sandbox.estate.add("flow", "F", owner="lee"), sandbox.estate.user("kim")
    assert put(rest, f"flows/{flow.id}", f'<flow><owner id="{kim.id}"/></flow>') == 403004
    assert rest.send(f"flows/{flow.id}/owner/{kim.id}", "PUT").ok
    assert refusal(rest.client.users.remove, kim.id) == 409003
    item = rest.client.flows.get_by_id(flow.id)
    item.owner_id, item.project_id = rest.client.user_id, sandbox.estate.project("P").id
    rest.client.flows.update(item)
    assert (flow.owner.name, flow.project.name) == ("tabops", "P")


@pytest.mark.parametrize("spelling", ["long", "short"])
def test_a_policy_is_in_the_content_and_can_vanish(sandbox, rest, spelling):
    sandbox.faults.virtual_connection_spelling = spelling
    design, endpoint = VirtualDesign(policies={"Mine": "[a] < 1"}), rest.client.virtual_connections
    made = sandbox.estate.add("virtualconnection", "V", design)
    (item,) = tsc.Pager(endpoint)
    assert rest.names("virtualconnections") == ["V"]
    (connection,) = endpoint.populate_connections(item).connections
    assert connection.server_address == "warehouse.example.com"
    before = json.loads(endpoint.download(item))
    assert before["policyCollection"]["policies"][0]["condition"] == "[a] < 1"
    perform(sandbox, "estate", "edit", {"asset": made.id, "content": {"policies": {}}})
    assert json.loads(endpoint.download(item))["policyCollection"]["policies"] == []
    assert json.loads(endpoint.download_revision(item, 1)) == before
    assert len(endpoint.get_revisions(item)[0]) == 2
    assert refusal(endpoint.download_revision, item, 2) == 400200
    sandbox.faults.virtual_connection_shape = "unknown"
    assert "policyCollection" not in endpoint.download(item)


@pytest.mark.parametrize(
    ("licence", "code"), [("refused", 403157), ("absent", 404003), ("empty", None)]
)
def test_without_data_management(sandbox, rest, licence, code):
    sandbox.faults.data_management = licence
    assert rest.code("virtualConnections") == code
    assert refusal(rest.client.flows.refresh, sandbox.estate.add("flow", "F").id) == 403157


def test_the_demo_s_files_are_sound_and_replies_hold_all_that_the_samples_do(sandbox, rest):
    require(REST_SAMPLES.is_dir(), "../shared/rest-samples")
    add_flow_and_virtual_connection(sandbox)
    flow, source, book, virtual, on_virtual = sandbox.estate.assets()
    for asset in (source, book, on_virtual):
        inspect_file(asset.content.download(Packing()))
    assert f'resourceId="{virtual.id}"'.encode() in on_virtual.content.document()
    paths = {
        "flow_get": "flows",
        "flow_populate_connections": f"flows/{flow.id}/connections",
        "flow_runs_get": "flows/runs",
        "virtual_connections_get": "virtualConnections",
        "virtual_connections_download": f"virtualConnections/{virtual.id}",
        "virtual_connection_populate_connections": f"virtualConnections/{virtual.id}/connections",
    }
    for name, path in paths.items():
        sample = shape(etree.parse(REST_SAMPLES / f"operations/{name}.xml").getroot())
        assert {p for p in sample - shape(rest.xml(path)) if "/tags/" not in p} == set(), name
