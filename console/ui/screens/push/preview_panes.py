"""What a preview shows: its summary, its tabs, and the question before it is sent."""

from rich.text import Text
from textual.widget import Widget

from console.client.pushes import Downstream, Preview, SendOptions, totals
from console.text import counted
from console.ui.kit.reader import Fact, Paragraph, facts
from console.ui.kit.rows import TableColumn
from console.ui.kit.table import Table
from console.ui.kit.tabs import Tabs
from console.ui.kit.text import BAD, STRONG, WARNING, block, joined, line
from console.ui.screens.push.changes import ChangesOf, RowTable, UserTable
from console.ui.screens.push.formatting import LOSS, row_counts, short_name, with_form_fields
from console.ui.screens.push.page import (
    read_only_reason,
)

_NEEDS_APPROVAL = "Another pusher has to approve this before it is sent."
_WORKBOOKS: list[TableColumn[Downstream]] = [
    TableColumn("Workbook", lambda book: book.name, 24, grow=2, most=60),
    TableColumn("Project", lambda book: book.project, 14, grow=1, most=48),
    TableColumn("Note", lambda book: line("own extract" if book.has_extract else "", WARNING), 11),
]


def preview_tabs(preview: Preview) -> Tabs:
    """With several tables, each has its own tabs, which start with its name."""
    panes = {
        f"{short_name(table.table)}: {name}" if preview.other_tables else name: pane
        for table in preview.each_table
        for name, pane in _panes(table, is_stopped=bool(preview.guards)).items()
    }
    if any(guard.name == "schema" for guard in preview.guards):
        # The source could not be read, so nothing was compared.
        panes.clear()
    panes["Workbooks"] = _workbooks(preview), len(preview.downstream)
    tabs = Tabs({name: pane for name, (pane, _) in panes.items()})
    tabs.notes = {name: f"{count:,}" for name, (_, count) in panes.items() if count is not None}
    return tabs


def _panes(preview: Preview, *, is_stopped: bool) -> dict[str, tuple[Widget, int | None]]:
    """One table's panes, each with the count to show beside its name."""
    origin = ChangesOf(preview=preview.id)
    is_blind = preview.baseline.kind == "none"
    unknown = "Without a baseline, gains and losses are not known."

    def nobody(message: str) -> str:
        return unknown if is_blind else message

    panes: dict[str, tuple[Widget, int | None]] = {}
    if preview.user_column or preview.users_gaining is not None:
        if is_stopped and preview.removed:
            losers = UserTable("Revocations that are waiting", origin, "losses", "")
            panes["Waiting"] = losers, preview.users_losing
        users = UserTable("Gains and losses", origin, "changed", nobody("Nobody gains or loses."))
        panes["Users"] = users, None
        empty = nobody("Nobody loses everything.")
        leavers = UserTable("Users who lose everything", origin, "loses_all", empty)
        panes["Lose all"] = leavers, preview.users_losing_all
        if preview.unknown_users is not None:
            empty = "The site knows every name."
            strangers = UserTable("Names unknown to the Tableau site", origin, "unknown", empty)
            panes["Unknown"] = strangers, preview.unknown_users
    rows = RowTable("Rows gained and lost", origin, preview.columns, nobody("No row changes."))
    panes["Rows"] = rows, None
    return panes


def _workbooks(preview: Preview) -> Table[Downstream]:
    empty = "No pulled workbook reads this data source."
    table = Table("Workbooks downstream", _WORKBOOKS, lambda book: book.id, empty=empty)
    table.set_rows(preview.downstream)
    return table.with_copy(lambda book: book.url or book.name)


def preview_summary(preview: Preview, notice: str) -> list[Paragraph]:
    """What needs a decision comes first, where a small pane still shows it."""
    stops = [with_form_fields(guard.message, guard.remedy) for guard in preview.guards]
    return [
        *facts(
            Fact("Note", block(notice, WARNING)),
            Fact("Read-only", preview.read_only and read_only_reason(preview.environment)),
        ),
        *(Fact("Stopped", block(stop, BAD)) for stop in stops),
        *facts(
            Fact("Waiting", preview.guards and _waiting(preview)),
            Fact("Next", preview.guards and _ways_on(preview)),
            Fact("Approval", preview.needs_approval and line(_NEEDS_APPROVAL, WARNING)),
        ),
        *table_facts(preview),
    ]


def table_facts(preview: Preview) -> list[Paragraph]:
    """What changes in each table, then where its rows come from, then the warnings."""
    tables = preview.each_table
    labels = [f"{short_name(table.table)}: " if preview.other_tables else "" for table in tables]
    content: list[Paragraph] = []
    for name, describe in (("Rows", _rows), ("Users", _users), ("Baseline", _baseline)):
        texts = [describe(table) for table in tables]
        if name == "Baseline" and all(text == texts[0] for text in texts):
            content.append(Fact(name, texts[0]))
        else:
            pairs = zip(labels, texts, strict=True)
            content += [Fact(name, line(label) + text) for label, text in pairs if text]
    for label, table in zip(labels, tables, strict=True):
        source = f"{label}{table.source}, {counted(table.rows, 'row')}, {table.mode}"
        content.append(Fact("Source", source))
    warnings = (warning for table in tables for warning in table.warnings)
    return [
        *content,
        Fact("Table", _place(preview)),
        *(Fact("Warning", block(warning, WARNING)) for warning in warnings),
    ]


def _place(preview: Preview) -> str:
    tables = " and ".join(table.table for table in preview.each_table)
    return f"{tables} of {preview.datasource} in {preview.environment}"


def _rows(preview: Preview) -> Text:
    return joined(
        row_counts(preview.added, preview.removed),
        preview.rows_after is not None and f"{preview.rows_after:,} afterwards",
        preview.held_rows and line(f"{preview.held_rows:,} left out by holds", WARNING),
        by=", ",
    )


def _baseline(preview: Preview) -> Text:
    return block(preview.baseline.description, WARNING if preview.baseline.kind == "none" else "")


def _waiting(preview: Preview) -> Text:
    if not (removed := totals(preview.each_table)["removed"]):
        return line("")
    return line(f"{counted(removed, 'row')} that should be revoked, and stay for now", STRONG)


def _ways_on(preview: Preview) -> Text:
    return joined(
        "Esc: another file. p: read this one again.",
        preview.can_send_revocations and "b: only the revocations.",
        not preview.stops(SendOptions(force=True)) and "F: force it.",
        by=" ",
    )


def _users(preview: Preview) -> Text:
    losing_all, unknown = preview.users_losing_all, preview.unknown_users
    return joined(
        preview.users_gaining is not None and f"{preview.users_gaining:,} gaining",
        preview.users_losing is not None and f"{preview.users_losing:,} losing",
        losing_all and line(f"{losing_all:,} losing everything", LOSS),
        unknown and line(f"{unknown:,} unknown to the site", WARNING),
        by=", ",
    )


def send_question(preview: Preview, options: SendOptions) -> Text:
    total = totals(preview.each_table)
    counts = row_counts(0 if options.revocations_only else total["added"], total["removed"])
    effect = joined("Rows:", counts, by=" ") if counts else "Who gains and loses is not known."
    guards = ", ".join(guard.name for guard in preview.guards)
    question = line(f"Change {_place(preview)}?")
    parts = (
        question,
        effect,
        options.force and line(f"This overrides the guards ({guards}), and is recorded.", WARNING),
        options.revocations_only and line("Only the revocations are sent.", WARNING),
    )
    return Text("\n", end="").join(joined(part) for part in parts if part)
