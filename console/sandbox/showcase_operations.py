"""The demo's week: a failing source, a slow refresh, stale content and two accidents."""

from dataclasses import replace
from functools import partial

from console.sandbox.designs import Design
from console.sandbox.generate import OWNERS
from console.sandbox.generate_history import generate_history
from console.sandbox.model import DAY, Asset
from console.sandbox.refreshes import driver_error
from console.sandbox.server import Sandbox
from console.sandbox.showcase import UPDATED_AT

RETIRED_HOST = "supply-db-old.example.com"

_DAYS = 20
_MOST_RUNS = 20_000


def _source(sandbox: Sandbox, name: str, project: str, design: Design) -> Asset:
    return sandbox.estate.add(
        "datasource", name, design, project=project, owner=OWNERS[3], updated_at=UPDATED_AT
    )


def _dashboard(sandbox: Sandbox, name: str, source: Asset, views: int) -> None:
    estate, design = sandbox.estate, Design(caption=source.name, published=source.content_url)
    book = estate.add(
        "workbook", name, design, project=source.project, owner=OWNERS[4], updated_at=UPDATED_AT
    )
    estate.visit(book, views, user=OWNERS[0], days_ago=1)


def _nightly(sandbox: Sandbox, asset: Asset, days: range, seconds: int = 90) -> None:
    if asset.task is None:
        sandbox.estate.schedule_refresh(asset)
    for days_ago in days:
        sandbox.refreshes.run(asset, days_ago=days_ago + 0.25, seconds=seconds + days_ago % 7)


def _add_refreshes(sandbox: Sandbox) -> None:
    design = Design(caption="Shipments", table="shipments", server=RETIRED_HOST, extract=True)
    shipments = _source(sandbox, "Depot Shipments", "Operations", design)
    _dashboard(sandbox, "Depot Morning Report", shipments, 4200)
    _dashboard(sandbox, "Carrier Performance", shipments, 870)
    _nightly(sandbox, shipments, range(_DAYS, 4, -1))
    stock = _source(sandbox, "Depot Stock", "Operations", replace(design, table="stock"))
    _dashboard(sandbox, "Stock Levels", stock, 520)
    _nightly(sandbox, stock, range(_DAYS, 4, -1))
    sandbox.connections.retire(RETIRED_HOST)
    for source in (shipments, stock):
        _nightly(sandbox, source, range(4, -1, -1), seconds=3)

    design = Design(caption="Ledger", table="ledger", server="finance-db.example.com", extract=True)
    ledger = _source(sandbox, "General Ledger", "Finance", design)
    _dashboard(sandbox, "Month-End Close", ledger, 1300)
    _nightly(sandbox, ledger, range(_DAYS, 0, -1), seconds=240)
    _nightly(sandbox, ledger, range(1), seconds=5400)

    # This failure has passed, so a refresh mends it.
    payments = _source(sandbox, "Card Payments", "Finance", replace(design, table="payments"))
    _dashboard(sandbox, "Daily Takings", payments, 2600)
    _nightly(sandbox, payments, range(_DAYS, 0, -1))
    sandbox.refreshes.run(payments, error=driver_error("ERROR: deadlock detected"), days_ago=0.25)

    unread = Design(caption="Launch", table="signups", server="crm-db.example.com", extract=True)
    launched = sandbox.estate.now() - 420 * DAY
    book = sandbox.estate.add(
        "workbook",
        "Spring Launch",
        unread,
        project="Marketing",
        owner=OWNERS[1],
        updated_at=launched,
    )
    sandbox.estate.visit(book, 35, user=OWNERS[1], days_ago=400)
    _nightly(sandbox, book, range(_DAYS, -1, -1))

    # Nobody has ever opened this one, which REST's counts for all time can show at once.
    add = partial(sandbox.estate.add, project="People", owner=OWNERS[2], updated_at=launched)
    _nightly(sandbox, add("workbook", "Office Move Plan", unread), range(_DAYS, -1, -1))


def _add_accidents(sandbox: Sandbox) -> None:
    design = Design(caption="Prices", table="prices")
    prices = _source(sandbox, "Price Book", "Sales", design)
    _dashboard(sandbox, "Margin Watch", prices, 640)
    columns = {name: kind for name, kind in design.columns.items() if name != "cost"}
    sandbox.estate.edit(prices, replace(design, columns=columns, calculations={}), by=OWNERS[5])

    survey = _source(sandbox, "Staff Survey", "People", Design(caption="Survey", table="answers"))
    _dashboard(sandbox, "Survey Results", survey, 210)
    sandbox.estate.delete(survey)


def add_operations(sandbox: Sandbox) -> None:
    """Add them to the first site, and give the content that is there a past."""
    with sandbox.estate.batch():
        if extracts := sum(asset.content.has_extract for asset in sandbox.estate.assets()):
            runs = min(extracts * _DAYS, _MOST_RUNS)
            generate_history(sandbox.refreshes, sandbox.estate, runs, seed=0)
        _add_refreshes(sandbox)
        _add_accidents(sandbox)
