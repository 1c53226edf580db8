"""The Tableau that a released home was made against, rebuilt with the same ids and dates."""

import uuid
from contextlib import contextmanager
from dataclasses import replace

from console.sandbox import Design, Sandbox

TOKEN_VARIABLE = "TABLEAU_TOKEN"
LONG_AGO = 1_700_000_000
REGIONS = ("EMEA", "NA", "LATAM", "APAC")
STAFF = [(f"user{number}", REGIONS[number % 4]) for number in range(10)]
JOINED = [*STAFF, ("joiner", "NA")]
MOVED = [*STAFF[:-1], ("user9", "APAC"), ("joiner", "NA")]

ORDERS = Design(
    sql="SELECT order_id, region, account_manager, amount, cost FROM sales.orders",
    security="source",
)
SECURED = Design(security="source")
UNSECURED = Design(calculations={"Margin": "[amount] - 2 * [cost]"})


def id_of(name):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


@contextmanager
def server_with(tables):
    """`tables` has the entitlements of each live data source, by its name."""
    with Sandbox(sites=["", "hr"]) as sandbox:
        estate = sandbox.estate

        def add(kind, name, content, **place):
            estate.add(kind, name, content, id=id_of(name), updated_at=LONG_AGO, **place)

        add("datasource", "Orders", ORDERS, project="Finance", owner="ana")
        add("datasource", "Idle", Design(table="returns"), project="Finance")
        add("workbook", "Revenue", Design(published="Orders"), project="Finance/Reports")
        add("workbook", "Santé", SECURED, project="Finance/Reports", owner="Émile")
        add("workbook", "Commissions", SECURED, project="Sales", owner="ana")
        add("workbook", "Forecast", SECURED, project="Sales")
        add("workbook", "Broken", b"<workbook", project="Sales")
        add("workbook", "Retired", Design(), project="Sales")
        add("workbook", "Draft", Design(), project=None, owner="ana")
        add("workbook", "Pay", Design(table="pay"), project="People", site="hr")
        for name, rows in tables.items():
            # Only `estate.add` takes an id, so the content moves to a second asset.
            made = sandbox.add_live_source(f"{name} draft", fact_rows=4, entitlements=rows)
            estate.delete(made)
            add("datasource", name, made.content)
        yield sandbox


def edit_content(estate):
    """The edits behind the home's revisions, findings and deleted asset."""
    clock, estate.clock = estate.clock, lambda: LONG_AGO + 3600
    estate.edit(id_of("Santé"), UNSECURED, by="Émile")
    estate.edit(id_of("Commissions"), replace(SECURED, server="other.example.com"))
    estate.edit(id_of("Forecast"), UNSECURED)
    estate.delete(id_of("Retired"))
    estate.clock = clock


def edit_content_again(estate):
    """The edits that resolve one finding and add a workbook."""
    clock, estate.clock = estate.clock, lambda: LONG_AGO + 7200
    estate.edit(id_of("Forecast"), SECURED)
    estate.add("workbook", "Latest", Design(), project="People", site="hr", id=id_of("Latest"))
    estate.clock = clock


def served(sandbox, name):
    return sorted(sandbox.query(id_of(name), 'SELECT * FROM "Extract"."Entitlement"'))
