"""How pushes, their counts and their records read on every screen."""

from collections.abc import Iterable, Sequence
from functools import partial

from rich.text import Text

from console.client.audit import PushRecord
from console.client.pushes import Applied, Row
from console.text import counted
from console.ui.kit.reader import Fact, facts
from console.ui.kit.text import GOOD, MUTED, WARNING, joined, line, state
from console.ui.kit.times import clock

LOSS = "red"
APPLIED: dict[Applied, Text] = {
    "yes": line("The server's table took the change."),
    "no": line("The server's table did not change."),
    "unknown": line("It is not known yet whether the server's table changed.", WARNING),
}
# The push form's field for each setting. The engine's messages name the setting by its flag.
_FIELDS = {
    "allow_empty": "Empty source",
    "allow_extra_columns": "Extra columns",
    "date_order": "Date order",
    "decimal_mark": "Decimal mark",
    "encoding": "Encoding",
    "sheet": "Sheet or table",
    "source_table": "Sheet or table",
    "key": "Key",
    "where": "Where",
    "mode": "Mode",
    "map": "Headers",
    "read_baseline": "Download",
}


def with_form_fields(message: str, remedy: Sequence[str]) -> str:
    named = [f"--{s.replace('_', '-')} is the field {_FIELDS[s]}" for s in remedy if s in _FIELDS]
    return f"{message} On the push form, {' and '.join(named)}." if named else message


def short_name(table: str | None) -> str:
    """A table's name without its schema."""
    return (table or "").rpartition(".")[2]


def quoted(names: Iterable[str]) -> str:
    """In quotes, so that a stray space can be seen."""
    return ", ".join(f'"{name}"' for name in names)


def _signed(sign: str, style: str, count: int | None) -> Text:
    if count is None:
        return line("")
    return line(f"{sign}{count:,}", style) if count else line("0", MUTED)


gained = partial(_signed, "+", GOOD)
lost = partial(_signed, "-", LOSS)


def row_counts(added: int | None, removed: int | None) -> Text:
    if added is None or removed is None:
        return line("")
    granted = line(f"{added:,} granted", GOOD if added else "")
    return joined(granted, line(f"{removed:,} revoked", LOSS if removed else ""), by=", ")


def cell(value: str | None) -> Text:
    return line("(null)", MUTED) if value is None else line(value)


def values_of(row: Row, columns: Sequence[str], user_column: str | None) -> str:
    """A row without its user, who is named beside it."""
    others = [value for name, value in zip(columns, row, strict=False) if name != user_column]
    return "/".join(cell(value).plain for value in others or row)


def action_of(record: PushRecord) -> str:
    return record.mode if record.kind == "push" else record.kind


def describe_record(record: PushRecord) -> list[Fact]:
    how = joined(
        action_of(record),
        record.user and quoted([record.user]),
        record.forced and line("(forced)", WARNING),
        record.revocations_only and line("(revocations only)", WARNING),
        by=" ",
    )
    rows = joined(
        record.rows is not None and record.kind != "revoke" and f"{record.rows:,} in the source",
        row_counts(record.added, record.removed),
        record.held_rows and f"{counted(record.held_rows, 'row')} held back",
        by=", ",
    )
    trigger = "" if record.trigger == "manual" else f" ({record.trigger})"
    return facts(
        Fact("Outcome", joined(state(record.state), record.message)),
        Fact("What", joined(how, f"by {record.by}{trigger}", by=" ")),
        Fact("Reason", record.reason),
        Fact(
            "Approved", record.approved_by and f"by {record.approved_by}: {record.approval_reason}"
        ),
        Fact("Batch", record.part_of and f"sent together with number {record.part_of}"),
        Fact("Rows" if record.applied == "yes" else "Planned", rows),
        Fact("Applied", APPLIED[record.applied]),
        Fact("Guards", ", ".join(record.guards)),
        Fact("Started", clock.second(record.started_at)),
        Fact("Finished", clock.second(record.finished_at)),
        Fact("Table", f"{record.table} of {record.datasource} in {record.environment}"),
        Fact("Source", record.source),
        Fact("Source hash", record.source_hash),
        Fact("Baseline", record.baseline),
        Fact("Version", record.version),
        Fact("Job", record.job_id),
        Fact("Request", record.request_id),
    )
