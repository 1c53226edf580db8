"""The Repository's tables of flows and virtual connections. Most of their columns are guesses."""

import json

from console.sandbox.model import Asset, Run
from console.sandbox.refreshes import FLOW
from console.sandbox.repository.tables import Rows, Server, Table, moment
from console.sandbox.virtual import VirtualContent

_COLUMNS = """id integer PRIMARY KEY, luid uuid, site_id integer, name varchar, owner_id integer,
    created_at timestamp, updated_at timestamp"""


def _rows(asset: Asset, kind: str) -> Rows:
    if asset.kind == kind:
        named = asset.number, asset.id, asset.site.number, asset.name, asset.owner.number
        yield *named, moment(asset.created_at), moment(asset.updated_at)


@Table("flows", Asset, _COLUMNS)
def _flows(_: Server, asset: Asset) -> Rows:
    return _rows(asset, "flow")


@Table("published_connections", Asset, _COLUMNS)
def _published_connections(_: Server, asset: Asset) -> Rows:
    return _rows(asset, "virtualconnection")


@Table("querypolicycollection", Asset, "id integer PRIMARY KEY, site_id integer, payload text")
def _querypolicycollection(_: Server, asset: Asset) -> Rows:
    if isinstance(asset.content, VirtualContent):
        policies = json.loads(asset.content.document())["policyCollection"]
        yield asset.number, asset.site.number, json.dumps(policies)


@Table(
    "flow_runs",
    Run,
    """id integer PRIMARY KEY, luid uuid, site_id integer, flow_id integer, finish_code integer,
    notes text, started_at timestamp, completed_at timestamp""",
)
def _flow_runs(_: Server, run: Run) -> Rows:
    if run.job_type == FLOW:
        ids = run.number, run.flow_run_id, run.asset.site.number, run.asset.number
        yield *ids, run.finish_code, run.note, moment(run.started_at), moment(run.completed_at)
