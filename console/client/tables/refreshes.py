"""The tables of refreshes, of the causes of their failures, and of what nobody opens."""

from console.client.refreshes import ListRefreshCauses, ListRefreshes, RefreshedAsset
from console.client.tables.spec import ColumnSpec, TableOption, TableSpec
from console.client.usage import ListStale
from console.units import format_duration

_SECTION = "Know the estate"
_MOST_NAMES = 3
_SUSPENDED = {"yes": "suspended", "probably": "probably suspended", None: None}
_ANSWERS = {True: "yes", False: "no", None: "unknown"}


def pace(row: RefreshedAsset) -> str | None:
    if row.seconds is None:
        return None
    usual = "" if row.usual_seconds is None else f", usually {format_duration(row.usual_seconds)}"
    return f"{format_duration(row.seconds)}{' so far' if row.state == 'running' else ''}{usual}"


def problem(row: RefreshedAsset) -> str | None:
    cause = row.cause if row.failures else None
    parts = (_SUSPENDED[row.suspended], cause, f"slow: {pace(row)}" if row.slow else None)
    return "; ".join(filter(None, parts)) or None


def _feeds(row: RefreshedAsset) -> str | None:
    rest = len(row.downstream) - _MOST_NAMES
    more = f" and {rest:,} more" if rest > 0 else ""
    return ", ".join(row.downstream[:_MOST_NAMES]) + more or None


REFRESHES = TableSpec(
    "Refreshes",
    ListRefreshes,
    [
        ColumnSpec("Name", "name", 18, grow=2, most=44, sort=True),
        ColumnSpec("Kind", "kind", 10, drop=4),
        ColumnSpec("Env", "environment", 10, drop=5),
        ColumnSpec("State", "state", 9, sort=True, kind="state"),
        ColumnSpec("At", "at", 16, drop=2, sort=True, kind="time"),
        ColumnSpec("Fails", "failures", 6, drop=1, sort=True, kind="count"),
        ColumnSpec("Views", "views", 8, sort=True, kind="count"),
        ColumnSpec("Feeds", _feeds, 16, grow=2, drop=3),
        ColumnSpec("Problem", problem, 22, grow=4),
    ],
    id_field="key",
    topics=["refreshes", "assets"],
    empty="No refresh fits.",
    section=_SECTION,
    help="List what is refreshed and how that goes, worst first.\n\n"
    "Failures come first, by the views that depend on them, then runs that were far slower than "
    "usual. `tabops pull --sweep` reads them anew.\n\n"
    "\b\nExamples:\n  tabops refreshes prod --failed\n  tabops refreshes --cause timeout --json",
    arguments={"environment": "[ENV]"},
    flags={
        "failed": "Only those that are failing or suspended.",
        "cause": "Only the failures of the one cause that holds this text.",
    },
    options=[TableOption("f", "failed", "Only the failing and suspended, or all", "failed")],
)

CAUSES = TableSpec(
    "Causes",
    ListRefreshCauses,
    [
        ColumnSpec("Assets", "assets", 7, sort=True, kind="count"),
        ColumnSpec("Suspended", "suspended", 10, drop=2, sort=True, kind="count"),
        ColumnSpec("Views", "views", 8, sort=True, kind="count"),
        ColumnSpec("Example", "example", 18, grow=1, most=36, drop=1),
        ColumnSpec("Cause", "cause", 36, grow=4),
    ],
    id_field="cause",
    topics=["refreshes"],
    empty="No refresh is failing.",
    section=_SECTION,
    help="Count the failing refreshes by cause.\n\n\b\nExample:\n  tabops refresh-causes prod",
    arguments={"environment": "[ENV]"},
)

STALE = TableSpec(
    "Stale",
    ListStale,
    [
        ColumnSpec("Owner", "owner", 12, grow=1, most=24),
        ColumnSpec("Name", "name", 18, grow=2, most=44),
        ColumnSpec("Kind", "kind", 10, drop=1),
        ColumnSpec("Project", "project", 12, grow=1, most=28, drop=4),
        ColumnSpec("Refreshed", lambda row: _ANSWERS[row.refreshed], 9),
        ColumnSpec("Views", "views", 7, drop=3, kind="count"),
        ColumnSpec("Last viewed", "last_viewed", 16, kind="time"),
        ColumnSpec("Why", "why", 30, grow=4, drop=2),
    ],
    id_field="key",
    topics=["refreshes", "assets"],
    empty="Nothing fits.",
    section=_SECTION,
    help="List what nobody opens, by owner.\n\n"
    "A data source is in use while any workbook on it is. An asset is listed only if the counts "
    "cover the whole time.\n\n"
    "\b\nExamples:\n  tabops stale --days 180 --csv\n  tabops stale prod --refreshed",
    arguments={"environment": "[ENV]"},
    flags={
        "days": "Not opened for this many days. The default is 90.",
        "refreshed": "Only those that are still refreshed on a schedule.",
        "unknown": "List instead those of which it cannot be told, and why.",
    },
    options=[
        TableOption("", "days", "Another number of days", "days", "Such as 180"),
        TableOption("f", "refreshed", "Only those that are still refreshed, or all", "refreshed"),
        TableOption("", "unknown", "Those of which it cannot be told, or back", "unknown"),
    ],
)
