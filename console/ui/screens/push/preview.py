"""What a push would do, what stops it, and the keys that send it."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult

from console.client.pushes import Preview, SendOptions, SendPush
from console.ui.kit.dialogs import ask
from console.ui.kit.host import Host
from console.ui.kit.keys import Key
from console.ui.screens.push.page import (
    PushingPage,
    ReasonPrompt,
    Summary,
    agrees,
    read_only_reason,
)
from console.ui.screens.push.preparing import PreviewRequest, discard, make_preview
from console.ui.screens.push.preview_panes import preview_summary, preview_tabs, send_question
from console.ui.screens.push.progress import SEND_STAGES, StageProgress
from console.ui.screens.push.result import STALE, send
from console.ui.screens.push.runs import SentPush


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
        Key("b", "block", "Send only what it takes away", "revoke only", "pusher"),
        Key("F", "force", "Send it past the guards' thresholds", "force", "pusher"),
        Key("p", "pull", "Read again, for a new preview", "preview again", "pusher"),
    ]

    def __init__(self, preview: Preview, notice: str, again: Callable[[str], None]) -> None:
        super().__init__()
        self.subject, self.environment = preview.target or "", preview.environment
        self._again = again
        self._preview = preview
        self._is_sent = self._is_refused = False
        title = "Refused by a guard: nothing is sent" if preview.guards else "Nothing is sent yet"
        self._summary = Summary(title, preview_summary(preview, notice))
        self._tabs = preview_tabs(preview)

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
            "block": is_stopped or self._preview.needs_approval,
        }
        return wanted.get(action, True)

    def why_not(self, action: str) -> str | None:
        preview = self._preview
        if action not in ("send", "refuse", "force", "block"):
            return None
        if preview.read_only:
            return read_only_reason(preview.environment)
        if action == "force" and (firm := [g.name for g in preview.guards if not g.can_force]):
            return f"Force overrides only thresholds, not the {firm[0]} guard."
        if action == "block" and not preview.can_send_revocations:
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
        self._summary.show(
            preview_summary(self._preview, ""), title=f"Refused{recorded}", rewind=True
        )
        self.redraw_frame()

    async def action_force(self) -> None:
        await self._ask_and_send(force=True)

    async def action_block(self) -> None:
        await self._ask_and_send(revocations_only=True)

    def action_pull(self) -> None:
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
        verb = "ask" if preview.needs_approval and not revocations_only else "send"
        if not await agrees(self.app, title, send_question(preview, options), verb, production):
            return
        self._is_sent = True
        progress = StageProgress(SEND_STAGES)
        run = SentPush(title, [self.subject], preview.environment, progress, self._again)
        call = SendPush(preview=preview.id, options=options, ticket=run.progress.ticket)
        send(self.app, run, lambda: client.call(call))
