"""What the tests of the push screens share."""

from tests.support.pushing import LONG_AGO, STAFF, Table, as_csv

HOSTILE = "[/b] [red]x\x1b[2J"
SHOWN_HOSTILE = "[/b] [red]x\\x1b[2J"
MOVED = [*STAFF[:-2], ("user8", "APAC"), ("newcomer", "NA")]
IDS = {"job_id": "5e1f0c52-job", "request_id": "9b7d44a0-request"}


def add_table(site, name, rows=STAFF, title=None, **settings):
    """A data source and a target whose names do not depend on the tests that ran before."""
    asset = site.sandbox.add_live_source(
        title or f"Sales {name}", entitlements=rows, fact_rows=8, updated_at=LONG_AGO
    )
    table = Table(site, name, asset)
    table.configure(**{"datasource": asset.name} | settings)
    return table


def write(path, rows, **options):
    path.write_text(as_csv(rows, **options))
    return path


async def choose(console, name):
    """Open the push screen with the cursor on this target."""
    await console.press("P")
    await console.sees("Targets")
    await console.press("/", *name, "enter")
    await console.until(lambda: console.screen.subject == name, name)


async def preview(console, typed, *keys):
    await console.press("enter", *typed, *keys, "enter")
    await console.sees("Baseline")
    await console.settle()
