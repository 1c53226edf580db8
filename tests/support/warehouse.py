"""A small estate whose lineage is known, for the tests of Impact, Changes and Properties."""

from contextlib import contextmanager
from dataclasses import replace

from console.sandbox import Design, Sandbox
from console.sandbox.estate import EPOCH
from tests.support.engine import tabops_in
from tests.support.estate import pulled

ECONOMICS = Design(
    caption="Order Economics",
    sql="SELECT o.region, o.account_manager, o.price * o.quantity AS gross, o.cost, o.note\n"
    "FROM sales.orders o\nWHERE o.status <> 'cancelled'",
    columns={"region": "string", "account_manager": "string", "note": "string"}
    | {"gross": "real", "cost": "real"},
    calculations={"Cost Share": "[cost] / [gross]"},
    security="source",
)
REVIEW = replace(
    ECONOMICS,
    sql=None,
    security=None,
    calculations={"Net": "[gross] - [cost]", "Net Rate": "[Net] / 100"},
    sheets={"By Region": ("region", "Net Rate"), "Regions": ("region",)},
)


def add(sandbox, kind, name, content=None, **place):
    place = {"project": "Sales", "owner": "ana.silva", "updated_at": EPOCH} | place
    return sandbox.estate.add(kind, name, content or Design(), **place)


def edit(sandbox, asset, by=None, **changes):
    """Publish another revision, dated in the past so that no pull waits for its second to end."""
    later = asset.updated_at + 3600
    sandbox.estate.clock = lambda: later
    sandbox.estate.edit(asset, replace(asset.content.design, **changes), by=by)


@contextmanager
def estate_of(folder, fill, **options):
    """An engine that has pulled a sandbox which `fill` has stocked."""
    with Sandbox(**options) as sandbox, tabops_in(folder / "home") as tabops:
        fill(sandbox)
        pulled(tabops, sandbox)
        yield tabops, sandbox
