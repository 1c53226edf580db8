"""The pushes that wait for a second person, and the screen on which that person decides."""

from typing import ClassVar

from textual.app import ComposeResult

from console.client.approvals import Approve, Decline, ListApprovals, WaitingPush
from console.client.pushes import SendOptions, totals
from console.client.tables.spec import Named
from console.ui.kit.dialogs import Prompt, ask
from console.ui.kit.keys import Key
from console.ui.kit.reader import Fact, facts
from console.ui.kit.rows import TableColumn
from console.ui.kit.text import BAD, WARNING, block
from console.ui.kit.times import clock
from console.ui.screens.push.formatting import gained, lost
from console.ui.screens.push.page import PushingPage, Summary, agrees
from console.ui.screens.push.preview_panes import preview_tabs, send_question, table_facts
from console.ui.screens.push.progress import SEND_STAGES, StageProgress
from console.ui.screens.push.result import send
from console.ui.screens.push.runs import SentPush
from console.ui.widgets.links import LinkedTable

_REASON_HINT = "Why? The audit trail keeps it."
_COLUMNS: list[TableColumn[WaitingPush]] = [
    TableColumn("Push", lambda each: each.push, 6, right=True),
    TableColumn("Asked", lambda each: clock.minute(each.asked_at), 16, drop=1),
    TableColumn("By", lambda each: each.by, 10, grow=1, most=24),
    TableColumn("Target", lambda each: each.place, 12, grow=1, most=32),
    TableColumn(
        "Gains", lambda each: gained(totals(each.preview.each_table)["added"]), 6, right=True
    ),
    TableColumn(
        "Loses", lambda each: lost(totals(each.preview.each_table)["removed"]), 6, right=True
    ),
    TableColumn("Reason", lambda each: each.reason, 10, grow=3),
]


class ApprovalsScreen(PushingPage):
    TITLE = "Approvals"
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "review", "See its preview, and decide on it", "review", "pusher"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._waiting = LinkedTable(
            "Pushes that wait for approval",
            _COLUMNS,
            lambda each: each.push,
            load=lambda: self.call(ListApprovals()),
            topics=["pushes"],
            empty="No push is waiting for approval.",
        ).with_names(lambda each: Named(target=each.preview.target))

    def body(self) -> ComposeResult:
        yield self._waiting

    def why_not(self, action: str) -> str | None:
        return "No push is waiting." if action == "review" and not self._waiting.current else None

    def action_review(self) -> None:
        if waiting := self._waiting.current:
            self.app.push_screen(ApprovalScreen(waiting))


class ApprovalScreen(PushingPage):
    TITLE = "Approval"
    AUTO_FOCUS = "Table"
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "approve", "Approve and send exactly this", "approve", "pusher"),
        Key("", "decline", "Drop it, on record", "decline", "pusher"),
    ]

    def __init__(self, waiting: WaitingPush) -> None:
        super().__init__()
        self._waiting, preview = waiting, waiting.preview
        self.subject, self.environment = waiting.place, preview.environment
        content = [
            *facts(
                Fact("Note", block(waiting.refusal or "", WARNING)),
                Fact("Asked", f"by {waiting.by}, {clock.minute(waiting.asked_at)}: {preview.kind}"),
                Fact("Reason", waiting.reason),
            ),
            *(Fact("Overrides", block(guard.message, BAD)) for guard in preview.guards),
            *table_facts(preview),
        ]
        self._summary = Summary(f"Push {waiting.push} waits: nothing is sent yet", content)
        self._tabs = preview_tabs(preview)

    def body(self) -> ComposeResult:
        yield self._summary
        yield self._tabs

    def why_not(self, action: str) -> str | None:
        return self._waiting.refusal if action == "approve" else None

    async def action_approve(self) -> None:
        waiting, preview, client = self._waiting, self._waiting.preview, self.app.client
        title = f"Approve push {waiting.push}"
        if not (reason := await ask(self.app, Prompt(title, "Reason", hint=_REASON_HINT))):
            return
        question = send_question(preview, SendOptions(force=bool(preview.guards)))
        production = [preview.environment] if preview.production else []
        if not await agrees(self.app, title, question, "approve", production):
            return
        run = SentPush(title, [self.subject], preview.environment, StageProgress(SEND_STAGES))
        call = Approve(push=waiting.push, reason=reason, ticket=run.progress.ticket)
        send(self.app, run, lambda: client.call(call))

    async def action_decline(self) -> None:
        number = self._waiting.push
        if reason := await ask(
            self.app, Prompt(f"Decline push {number}", "Reason", hint=_REASON_HINT)
        ):
            await self.call(Decline(push=number, reason=reason))
            self.app.say(f"Declined push {number}. Nothing was sent.")
            self.close()
