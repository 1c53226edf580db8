"""What the sandbox's VizQL Data Service shows each user of a secured model."""

import pytest
import requests

from console.sandbox import Sandbox
from console.sandbox.formulas import ModelError
from tests.support.cases import MODELS, model_xml, pack
from tests.support.sandbox import signed_in
from tests.support.seeing import seen_by

NA, LATAM, APAC, EMEA = ([*range(first, 21, 4)] for first in (1, 2, 3, 4))
PLAIN = b"[username] = USERNAME()"


@pytest.fixture(scope="module")
def server():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def serve(server, tmp_path):
    def serve(model, old=b"", new=b""):
        xml = model_xml(model).replace(old, new)
        path = pack(server, xml, tmp_path / "model.tdsx", *MODELS[model])
        return server.estate.add("datasource", model, path.read_bytes())

    yield serve
    server.faults.reset()


@pytest.mark.parametrize(
    ("model", "traits", "orders"),
    [
        ("plain", {}, EMEA),
        ("manager", {}, NA + LATAM),
        ("domain", {"domain": "CORP"}, EMEA),
        ("email", {}, EMEA),
        ("list", {}, EMEA + NA + LATAM),
        ("fullname", {"full_name": "Ana Silva"}, EMEA),
        ("groups", {"groups": {"Sales NA"}}, NA),
        ("sparse", {}, EMEA),
        ("owner", {}, [*EMEA, 5, 10, 15]),
        ("roles", {}, EMEA + NA),
    ],
)
def test_each_model_shows_a_user_their_rows_once(server, serve, model, traits, orders):
    source = serve(model)
    assert seen_by(server, source, "ana.silva", **traits) == sorted(orders)
    assert seen_by(server, source, "silva") == []


def test_a_blank_region_opens_every_region_of_the_sparse_model(server, serve):
    assert seen_by(server, serve("sparse"), "erin.walsh") == [*range(1, 21)]


def test_a_filter_scoped_to_its_table_leaves_the_facts_open(server, serve):
    source = serve("plain", b"<filter ", b"<filter logical-table-scoped='true' ")
    assert seen_by(server, source, "stranger") == [*range(1, 21)]
    assert seen_by(server, source, "ana.silva", "username") == ["ana.silva"]


@pytest.mark.parametrize(("linking", "orders"), [("join", [1, 1]), ("relationship", [1])])
def test_only_a_join_repeats_a_fact(server, linking, orders):
    rows = [("ana", "EMEA"), ("ana", "EMEA"), ("ben", "NA")]
    source = server.add_live_source(linking, fact_rows=4, entitlements=rows, linking=linking)
    assert seen_by(server, source, "ana") == orders


@pytest.mark.parametrize(
    ("formula", "orders"),
    [
        ("IF ISMEMBEROF(&quot;All Users&quot;) THEN [order_id] &lt; 3 ELSE FALSE END", [1, 2]),
        ("NOT [order_id] % 10 != 0 // tens", [10, 20]),
        ("CASE USERNAME() WHEN &quot;ana&quot; THEN [order_id] IN (2, 1 + 2 * 3) END", [2, 7]),
    ],
)
def test_formulas_keep_their_precedence(server, serve, formula, orders):
    assert seen_by(server, serve("plain", PLAIN, formula.encode()), "ana") == orders


def test_a_filter_that_cannot_be_evaluated_is_an_error(server, serve):
    with pytest.raises(ModelError, match="USERATTRIBUTE"):
        seen_by(server, serve("plain", PLAIN, b"[username] = USERATTRIBUTE(1)"), "ana")


@pytest.mark.parametrize(("vizql", "rows"), [("filtered", 0), ("unfiltered", 6)])
def test_a_table_between_the_facts_and_the_filter_can_be_queried(server, serve, vizql, rows):
    server.faults.vizql = vizql
    query = {"fields": [{"fieldCaption": f"{name} (RoleRegion)"} for name in ("role", "region")]}
    reply = requests.post(
        f"{server.url}/api/v1/vizql-data-service/query-datasource",
        headers={"X-Tableau-Auth": signed_in(server).auth_token},
        json={"datasource": {"datasourceLuid": serve("roles").id}, "query": query},
    )
    assert len(reply.json()["data"]) == rows
