"""Estates of any size from a seed. Files are only described here, and made when downloaded."""

import random
from dataclasses import replace

from console.sandbox.designs import Design, Designed
from console.sandbox.estate import Estate
from console.sandbox.model import DAY, EPOCH, Kind

OWNERS = ("ana.silva", "ben.okafor", "chloe.martin", "dev.patel", "erin.walsh", "soren.holm")

# Department -> schema, table, two dimensions, two measures, and the calculation on them.
_SUBJECTS = {
    "Sales": ("sales", "orders", "region", "channel", "amount", "cost", "Margin"),
    "Finance": ("finance", "ledger", "entity", "account", "actual", "budget", "Variance"),
    "Marketing": ("marketing", "campaigns", "campaign", "medium", "revenue", "spend", "Return"),
    "Operations": ("supply", "shipments", "depot", "carrier", "shipped", "returned", "Net Units"),
    "People": ("hr", "headcount", "office", "team", "hires", "leavers", "Net Growth"),
}
_TOPICS = {
    "Sales": ("Pipeline", "Bookings", "Quota Attainment", "Renewals", "Discounts", "Win Rate"),
    "Finance": ("Cash Flow", "Operating Costs", "Receivables", "Budget", "Payables", "Tax"),
    "Marketing": ("Campaigns", "Lead Funnel", "Web Traffic", "Events", "Brand", "Attribution"),
    "Operations": ("Inventory", "Deliveries", "Returns", "Suppliers", "Capacity", "Freight"),
    "People": ("Headcount", "Attrition", "Hiring", "Training", "Absence", "Engagement"),
}
_VIEWS = ("Overview", "Trends", "Scorecard", "Weekly Review", "Forecast", "Deep Dive", "Summary")
_AREAS = ("EMEA", "Americas", "APAC", "Executive", "Archive")
_ASSETS_PER_PROJECT = 200


def _design(department: str) -> Design:
    schema, table, first, second, gross, less, net = _SUBJECTS[department]
    return Design(
        caption=table.title(),
        schema=schema,
        table=table,
        columns={"id": "integer", "booked_on": "date", "account_manager": "string"}
        | {first: "string", second: "string", gross: "real", less: "real"},
        calculations={net: f"[{gross}] - [{less}]", f"{net} Ratio": f"[{net}] / [{gross}]"},
        sheets={
            f"{net} by {first.title()}": (first, net),
            f"{second.title()} Mix": (second, gross, f"{net} Ratio"),
        },
    )


def _variants(department: str) -> list[Design]:
    plain = _design(department)
    sql = (
        f"SELECT {', '.join(f't.{column}' for column in plain.columns)}\n"
        f"FROM {plain.schema}.{plain.table} t\nWHERE t.booked_on >= DATE '2023-01-01'"
    )
    return [
        plain,
        replace(plain, sql=sql),
        replace(plain, extract=True),
        replace(plain, security="source"),
    ]


def generate(estate: Estate, count: int, seed: int) -> None:
    """Add `count` assets, dealt over the sites in turn. One in five is a data source."""
    rng = random.Random(seed)
    sites = list(estate.sites)
    departments = list(_SUBJECTS)
    variants = {department: _variants(department) for department in departments}
    teams = count // (len(sites) * len(departments) * len(_AREAS) * _ASSETS_PER_PROJECT)
    projects = {}
    # A design on the latest published source of each site and department.
    on_source: dict[tuple[str, str], Design] = {}
    taken: dict[str, int] = {}
    with estate.batch():
        for index in range(count):
            site, department = sites[index % len(sites)], rng.choice(departments)
            path = department if rng.random() < 0.3 else f"{department}/{rng.choice(_AREAS)}"
            path += f"/Team {rng.randint(1, teams)}" if teams else ""
            if (site, path) not in projects:
                projects[site, path] = estate.project(path, site)
            kind: Kind = "datasource" if index // len(sites) % 5 == 2 else "workbook"
            view = "Data" if kind == "datasource" else rng.choice(_VIEWS)
            name = f"{rng.choice(_TOPICS[department])} {view}"
            taken[name] = taken.get(name, 0) + 1
            design = rng.choice(variants[department])
            if kind == "workbook" and rng.random() < 0.4:
                design = on_source.get((site, department), design)
            asset = estate.add(
                kind,
                name if taken[name] == 1 else f"{name} {taken[name]}",
                Designed(kind, design, target=1000 + index),
                project=projects[site, path],
                owner=rng.choice(OWNERS),
                updated_at=EPOCH + rng.randrange(300 * DAY),
            )
            if kind == "datasource":
                on_source[site, department] = replace(
                    variants[department][0], caption=asset.name, published=asset.content_url
                )
