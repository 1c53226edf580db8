"""The demo's longer lineage: a chain through a flow, and a workbook on a virtual connection."""

from dataclasses import replace
from functools import partial

from console.sandbox.designs import Design
from console.sandbox.flows import FlowDesign
from console.sandbox.generate import OWNERS
from console.sandbox.server import Sandbox
from console.sandbox.showcase import UPDATED_AT
from console.sandbox.virtual import VirtualDesign

# Nothing but the flow reads this column, and the dashboard depends on it.
FLOW_COLUMN = "returns.restocking_fee"
FLOW_WORKBOOK = "Cost of Returns"
MIGRATION = "ALTER TABLE supply.returns DROP COLUMN restocking_fee;\n"

_FLOW = FlowDesign(
    schema="supply",
    table="returns",
    columns={"return_id": "integer", "reason_code": "string", "clerk_note": "string"}
    | {"refund": "real", "restocking_fee": "real"},
    renames={"reason_code": "Reason"},
    calculations={"Net Refund": "[refund] - [restocking_fee]"},
    removed=("clerk_note", "restocking_fee"),
    output="Clean Returns",
    output_project="Operations",
)
_OUTPUT = Design(
    caption=_FLOW.output,
    flow_output=True,
    columns={"return_id": "integer", "Reason": "string", "refund": "real", "Net Refund": "real"},
    calculations={},
    sheets={"Refunds by Reason": ("Reason", "Net Refund")},
)


def add_flow_and_virtual_connection(sandbox: Sandbox) -> None:
    """Add them to the first site."""
    estate, project = sandbox.estate, sandbox.estate.project(_FLOW.output_project)
    add = partial(estate.add, project=project, owner=OWNERS[4], updated_at=UPDATED_AT)
    design = replace(_FLOW, output_project_id=project.id, site=project.site.content_url)
    estate.schedule_refresh(flow := add("flow", "Prepare Returns", design))
    for days_ago in range(7, 0, -1):
        sandbox.refreshes.run(flow, days_ago=days_ago - 0.5, seconds=150)
    source = add("datasource", _FLOW.output, _OUTPUT)
    on_source = replace(_OUTPUT, flow_output=False, published=source.content_url)
    estate.visit(add("workbook", FLOW_WORKBOOK, on_source), 950, user=OWNERS[0], days_ago=1)

    policies = {"Own accounts": "[account_manager] = USERNAME()"}
    governed = add("virtualconnection", "Governed Orders", VirtualDesign(policies=policies))
    book = add("workbook", "My Accounts", Design(caption=governed.name, virtual=governed.id))
    estate.visit(book, 310, user=OWNERS[1], days_ago=2)
