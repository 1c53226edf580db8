"""The audit trail: every push, refusal, rollback and revocation."""

from typing import ClassVar

from textual.app import ComposeResult

from console.client.audit import PushRecord
from console.client.reports import PUSH_COLUMNS
from console.ui.kit.keys import Key
from console.ui.kit.reader import Reader
from console.ui.kit.split import Split
from console.ui.screens.push.access import AccessScreen
from console.ui.screens.push.formatting import describe_record
from console.ui.screens.push.page import PushingPage
from console.ui.screens.push.trail import COLUMNS, RecordScreen, Trail, names_of
from console.ui.widgets.links import LinkedTable


class AuditScreen(PushingPage):
    TITLE = "Audit trail"
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "open_record", "Who gained and lost what in this push", "changes", "pusher"),
        Key("", "access", "What could a user see on a date?", "saw", "pusher", words="history"),
        Key("e", "export", "Export the trail to CSV or JSON", "export"),
    ]

    def __init__(self, target: str | None = None) -> None:
        super().__init__()
        self.subject = target or ""
        self._details = Reader("Details", classes="record")
        self.pushes = LinkedTable(
            "Pushes, newest first",
            COLUMNS,
            lambda record: record.id,
            source=Trail(self, target).window,
            topics=["pushes"],
            empty="Nothing has been pushed yet. Press P to push.",
            on_move=self._describe,
        ).with_export("audit", PUSH_COLUMNS)
        self.pushes.with_names(names_of)

    def body(self) -> ComposeResult:
        yield Split(self.pushes, self._details)

    def why_not(self, action: str) -> str | None:
        is_missing = action == "open_record" and not self.pushes.current
        return "There is no push under the cursor." if is_missing else None

    def action_open_record(self) -> None:
        if record := self.pushes.current:
            self.app.push_screen(RecordScreen(record))

    def action_access(self) -> None:
        record = self.pushes.current
        self.app.push_screen(AccessScreen(self.subject or None, (record and record.user) or ""))

    async def action_export(self) -> None:
        await self.pushes.action_export()

    def _describe(self, record: PushRecord | None) -> None:
        self.environment = record.environment if record else None
        title = f"Push {record.id}" if record else "Details"
        self._details.show(describe_record(record) if record else "", title=title, rewind=True)
