"""What a push would do, what stops it, and the keys that send it."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.widget import Widget

from console.client.pushes import Downstream, Preview, SendOptions, SendPush
from console.text import counted
from console.ui.kit.dialogs import ask
from console.ui.kit.host import Host
from console.ui.kit.keys import Key
from console.ui.kit.reader import Fact, Paragraph, facts
from console.ui.kit.rows import TableColumn
from console.ui.kit.table import Table
from console.ui.kit.tabs import Tabs
from console.ui.kit.text import BAD, STRONG, WARNING, block, joined, line
from console.ui.screens.push.changes import ChangesOf, RowTable, UserTable
from console.ui.screens.push.formatting import LOSS, row_counts, with_form_fields
from console.ui.screens.push.page import (
    PushingPage,
    ReasonPrompt,
    Summary,
    agrees,
    read_only_reason,
)
from console.ui.screens.push.preparing import PreviewRequest, discard, make_preview
from console.ui.screens.push.progress import SEND_STAGES, StageProgress
from console.ui.screens.push.result import STALE, send
from console.ui.screens.push.runs import SentPush

_WORKBOOKS: list[TableColumn[Downstream]] = [
    TableColumn("Workbook", lambda book: book.name, 24, grow=2, most=60),
    TableColumn("Project", lambda book: book.project, 14, grow=1, most=48),
    TableColumn("Note", lambda book: line("own extract" if book.has_extract else "", WARNING), 11),
]


async def open_preview(app: Host, order: PreviewRequest, notice: str = "") -> None:
    def again(notice: str) -> None:
        app.attempt(app.top, lambda: open_preview(app, order, notice))

    if preview := await make_preview(app, order):
        app.push_screen(PreviewScreen(preview, notice, again))


class PreviewScreen(PushingPage):
    TITLE = "Preview"
    AUTO_FOCUS = "Table"
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "send", "Send this, after a confirmation", "send", "pusher"),
        Key("enter", "refuse", "With a guard in the way: record the refusal", "record", "pusher"),
        Key("R", "send_revocations", "Send only what it takes away", "revoke only", "pusher"),
        Key("F", "force", "Send it past the guards' thresholds", "force", "pusher"),
        Key("r", "again", "Make the preview again", role="pusher"),
    ]

    def __init__(self, preview: Preview, notice: str, again: Callable[[str], None]) -> None:
        super().__init__()
        self.subject, self.environment = preview.target or "", preview.environment
        self._again = again
        self._preview = preview
        self._is_sent = self._is_refused = False
        title = "Refused by a guard: nothing is sent" if preview.guards else "Nothing is sent yet"
        self._summary = Summary(title, _describe(preview, notice))
        self._tabs = _tabs(preview, ChangesOf(preview=preview.id))

    def body(self) -> ComposeResult:
        yield self._summary
        yield self._tabs

    def on_unmount(self) -> None:
        if not self._is_sent:
            discard(self.app, self._preview)

    def offers(self, action: str) -> bool:
        is_stopped = bool(self._preview.guards)
        wanted = {
            "send": not is_stopped,
            "refuse": is_stopped and not self._is_refused,
            "force": is_stopped,
            "send_revocations": is_stopped,
        }
        return wanted.get(action, True)

    def why_not(self, action: str) -> str | None:
        preview = self._preview
        if action not in ("send", "refuse", "force", "send_revocations"):
            return None
        if preview.read_only:
            return read_only_reason(preview.environment)
        if action == "force" and (firm := [g.name for g in preview.guards if not g.can_force]):
            return f"Force overrides only thresholds, not the {firm[0]} guard."
        if action == "send_revocations" and not preview.can_send_revocations:
            return "There are no revocations that could be sent alone."
        return None

    async def action_send(self) -> None:
        await self._ask_and_send()

    async def action_refuse(self) -> None:
        """The engine refuses it, and the audit trail and the target's health then show as much."""
        self._is_refused = True
        result = await self.call(SendPush(preview=self._preview.id))
        if result.stale:
            self._preview_again(STALE)
            return
        recorded = f", as number {result.push} of the audit trail" if result.push else ""
        self._summary.show(_describe(self._preview, ""), title=f"Refused{recorded}", rewind=True)
        self.redraw_frame()

    async def action_force(self) -> None:
        await self._ask_and_send(force=True)

    async def action_send_revocations(self) -> None:
        await self._ask_and_send(revocations_only=True)

    def action_again(self) -> None:
        self._preview_again("")

    def _preview_again(self, notice: str) -> None:
        if self.is_active:
            self.close()
            self._again(notice)

    async def _ask_and_send(self, *, force: bool = False, revocations_only: bool = False) -> None:
        preview, client = self._preview, self.app.client
        title = f"{'Rollback of' if preview.kind == 'rollback' else 'Push to'} {preview.target}"
        if (reason := await ask(self.app, ReasonPrompt(title))) is None:
            return
        options = SendOptions(force=force, revocations_only=revocations_only, reason=reason or None)
        production = [preview.environment] if preview.production else []
        if not await agrees(self.app, title, _question(preview, options), "send", production):
            return
        self._is_sent = True
        progress = StageProgress(SEND_STAGES)
        run = SentPush(title, [self.subject], preview.environment, progress, self._again)
        call = SendPush(preview=preview.id, options=options, ticket=run.progress.ticket)
        send(self.app, run, lambda: client.call(call))


def _tabs(preview: Preview, origin: ChangesOf) -> Tabs:
    is_blind = preview.baseline.kind == "none"
    unknown = "Without a baseline, gains and losses are not known."

    def nobody(message: str) -> str:
        return unknown if is_blind else message

    panes: dict[str, tuple[Widget, int | None]] = {}
    if preview.user_column:
        if preview.guards and preview.removed:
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
    if any(guard.name == "schema" for guard in preview.guards):
        # The source could not be read, so nothing was compared.
        panes.clear()
    panes["Workbooks"] = _workbooks(preview), len(preview.downstream)
    tabs = Tabs({name: pane for name, (pane, _) in panes.items()})
    tabs.notes = {name: f"{count:,}" for name, (_, count) in panes.items() if count is not None}
    return tabs


def _workbooks(preview: Preview) -> Table[Downstream]:
    empty = "No pulled workbook reads this data source."
    table = Table("Workbooks downstream", _WORKBOOKS, lambda book: book.id, empty=empty)
    table.set_rows(preview.downstream)
    return table.with_copy(lambda book: book.url or book.name)


def _describe(preview: Preview, notice: str) -> list[Paragraph]:
    """What needs a decision comes first, where a small pane still shows it."""
    rows = joined(
        row_counts(preview.added, preview.removed),
        preview.rows_after is not None and f"{preview.rows_after:,} afterwards",
        preview.held_rows and line(f"{preview.held_rows:,} left out by holds", WARNING),
        by=", ",
    )
    source = f"{preview.source}, {counted(preview.rows, 'row')}, {preview.mode}"
    is_blind = preview.baseline.kind == "none"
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
            Fact("Rows", rows),
            Fact("Users", _users(preview)),
            Fact("Baseline", block(preview.baseline.description, WARNING if is_blind else "")),
            Fact("Source", source),
            Fact("Table", f"{preview.table} of {preview.datasource} in {preview.environment}"),
        ),
        *(Fact("Warning", block(warning, WARNING)) for warning in preview.warnings),
    ]


def _waiting(preview: Preview) -> Text:
    if not preview.removed:
        return line("")
    return line(
        f"{counted(preview.removed, 'row')} that should be revoked, and stay for now", STRONG
    )


def _ways_on(preview: Preview) -> Text:
    return joined(
        preview.can_send_revocations and "R: only the revocations.",
        not preview.stops(SendOptions(force=True)) and "F: force it.",
        "r: read the source again.",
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


def _question(preview: Preview, options: SendOptions) -> Text:
    counts = row_counts(0 if options.revocations_only else preview.added, preview.removed)
    effect = joined("Rows:", counts, by=" ") if counts else "Who gains and loses is not known."
    guards = ", ".join(guard.name for guard in preview.guards)
    question = line(f"Change {preview.table} of {preview.datasource} in {preview.environment}?")
    parts = (
        question,
        effect,
        options.force and line(f"This overrides the guards ({guards}), and is recorded.", WARNING),
        options.revocations_only and line("Only the revocations are sent.", WARNING),
    )
    return Text("\n", end="").join(joined(part) for part in parts if part)
