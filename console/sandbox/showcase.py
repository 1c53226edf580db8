"""The demo's estate: lineage worth following, broken files, and entitlements ready to push."""

import itertools
from dataclasses import replace
from functools import partial
from pathlib import Path

from console.sandbox.content import Packing, pack
from console.sandbox.designs import Design, Designed
from console.sandbox.estate import Estate
from console.sandbox.generate import OWNERS
from console.sandbox.livemodel import REGIONS, fact_and_entitlement
from console.sandbox.model import DAY, EPOCH, Asset
from console.sandbox.server import Sandbox

LIVE_SOURCE = "Regional Sales"
LINEAGE_WORKBOOK = "Executive Revenue Review"
LINEAGE_COLUMN = "order_lines.unit_price"

CURATED = "Certified Data"
UPDATED_AT = EPOCH + 310 * DAY
_FIRST_NAMES = ("farah", "gus", "hana", "ivan", "june", "kofi", "lena", "mateo", "noor")
_LAST_NAMES = ("berg", "costa", "kim", "novak")
STAFF = (*OWNERS, *map(".".join, itertools.product(_FIRST_NAMES, _LAST_NAMES)))
JOINER = "olu.adeyemi"

_ORDER_ECONOMICS = Design(
    caption="Order Economics",
    sql="""WITH lines AS (
  SELECT order_id, SUM(quantity * unit_price) AS gross_amount, SUM(discount) AS discount
  FROM sales.order_lines
  GROUP BY order_id
)
SELECT o.order_id, c.segment, c.account_manager, l.gross_amount, l.discount, o.freight_cost
FROM sales.orders o
JOIN lines l ON l.order_id = o.order_id
JOIN crm.customers c ON c.customer_id = o.customer_id
WHERE o.booked_on >= DATE '2023-01-01' AND o.status <> 'cancelled'""",
    columns={"order_id": "integer", "segment": "string", "account_manager": "string"}
    | dict.fromkeys(("gross_amount", "discount", "freight_cost"), "real"),
    calculations={"Discount Rate": "SUM([discount]) / SUM([gross_amount])"},
    security="source",
)
_REVENUE_REVIEW = replace(
    _ORDER_ECONOMICS,
    sql=None,
    security=None,
    calculations={
        "Net Revenue": "[gross_amount] - [discount]",
        "Contribution": "[Net Revenue] - [freight_cost]",
    },
    sheets={"Contribution by Segment": ("segment", "Contribution")},
)
_ON_LIVE_SOURCE = Design(
    caption=LIVE_SOURCE,
    columns={"order_id": "integer", "order_date": "date", "region": "string", "amount": "real"},
    calculations={"Average Order": "SUM([amount]) / COUNTD([order_id])"},
    sheets={"Sales by Region": ("region", "amount"), "Order Size": ("region", "Average Order")},
)


def entitlements() -> list[tuple[str, str]]:
    """Everyone has a region, and the owners have two."""
    regions = itertools.cycle(REGIONS)
    return [(user, next(regions)) for user in STAFF for _ in range(2 if user in OWNERS else 1)]


def _add_lineage(estate: Estate) -> None:
    add = partial(estate.add, updated_at=UPDATED_AT)
    source = add(
        "datasource", "Order Economics", _ORDER_ECONOMICS, project=CURATED, owner=OWNERS[0]
    )
    review = replace(_REVENUE_REVIEW, published=source.content_url)
    book = add("workbook", LINEAGE_WORKBOOK, review, project="Sales/Executive", owner=OWNERS[1])
    estate.visit(book, 1900, user=OWNERS[0], days_ago=1)


def _add_troubles(estate: Estate) -> None:
    add = partial(estate.add, "workbook", updated_at=UPDATED_AT)
    whole = Designed("workbook", Design()).document()
    package = pack([("Forecast.twb", whole)])
    add("Board Pack (recovered)", whole[: len(whole) // 2], project="Finance", owner=OWNERS[2])
    add("Forecast v2 FINAL", package[: len(package) // 2], project="Sales", owner=OWNERS[3])
    add("Imported Price List", pack([("prices.csv", b"sku,price\n")]), project="Operations")
    unprotected = Design(caption="Commissions", table="commissions", security="unused")
    add("Commission Statements", unprotected, project="Sales", owner=OWNERS[4])
    add("Q3 Ideas [draft]", Design(), project=None, owner=OWNERS[5])


def add_showcase(sandbox: Sandbox, fact_rows: int) -> Asset:
    """Add it to the first site, and return the Fact + Entitlement data source."""
    estate = sandbox.estate
    for user in (*STAFF[len(OWNERS) :], JOINER):
        estate.add_user(user, role="Viewer")
    _add_lineage(estate)
    _add_troubles(estate)
    live = sandbox.add_live_source(
        LIVE_SOURCE,
        fact_rows=fact_rows,
        entitlements=entitlements(),
        project=CURATED,
        updated_at=UPDATED_AT,
    )
    design = replace(_ON_LIVE_SOURCE, published=live.content_url)
    add = partial(estate.add, "workbook", project="Sales", updated_at=UPDATED_AT)
    add("My Region", design, owner=OWNERS[0])
    add("Regional Sales (offline copy)", replace(design, extract=True), owner=OWNERS[3])
    return live


def write_entitlements(path: Path, rows: list[tuple[str, str]]) -> None:
    path.write_text("username,region\n" + "".join(f"{user},{region}\n" for user, region in rows))


def write_changed_entitlements(path: Path) -> None:
    """The next day's file: one person has left, one has moved and one has joined."""
    *staying, _leaver, (mover, region) = entitlements()
    moved = next(other for other in REGIONS if other != region)
    write_entitlements(path, [*staying, (mover, moved), (JOINER, "EMEA")])


def write_model(sandbox: Sandbox, path: Path) -> None:
    """The .tdsx as Tableau Desktop would have saved it: the model over a sample of the data."""
    package = fact_and_entitlement(sandbox.hyper, 100).download(Packing())
    path.write_bytes(b"".join(package.read(0, len(package))))
