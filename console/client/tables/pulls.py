"""The table of pulls."""

from console.client.pulls import ListPulls, Pull
from console.client.tables.spec import ColumnSpec, TableSpec
from console.units import format_bytes, format_duration


def _pull_kind(pull: Pull) -> str:
    return f"{pull.kind} (Repository)" if pull.source == "repository" else pull.kind


_COUNTS = ("seen", "new", "changed", "deleted", "failed", "requests")

HISTORY = TableSpec(
    "Pulls",
    ListPulls,
    [
        ColumnSpec("Started", "started_at", 16, kind="time"),
        ColumnSpec("Env", "environment"),
        ColumnSpec("Kind", _pull_kind),
        ColumnSpec("Trigger", "trigger", drop=1),
        ColumnSpec("By", "by", drop=2),
        ColumnSpec("State", "state", kind="state"),
        ColumnSpec("Took", lambda pull: format_duration(pull.duration), 6),
        *(ColumnSpec(name.title(), name, 8, drop=3, kind="count") for name in _COUNTS),
        ColumnSpec("Bytes", lambda pull: format_bytes(pull.bytes), drop=4),
        ColumnSpec("Note", "note", grow=1, drop=5),
    ],
    id_field="id",
    topics=["pulls"],
    empty="Nothing has been pulled yet. Start with `tabops env add`.",
    section="Know the estate",
    help="List the pulls and their metrics, newest first.\n\n"
    "\b\nExample:\n  tabops history prod --limit 10",
    arguments={"environment": "[ENV]"},
    flags={"limit": "Only the latest N."},
)
