"""Any write of several steps: its preview, its progress and how it ended."""

import secrets
from typing import ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult

from console.client.protocol import Event
from console.client.pushes import STAGE_LABELS, PushProgress
from console.client.writes import GetWrite, PreviewWrite, SendWrite, Step, WriteReport
from console.errors import TabopsError
from console.text import counted
from console.ui.kit.dialogs import Prompt, ask
from console.ui.kit.fields import TextField
from console.ui.kit.keys import Key
from console.ui.kit.reader import Fact, Reader, facts
from console.ui.kit.rows import TableColumn
from console.ui.kit.split import Split
from console.ui.kit.table import Table
from console.ui.kit.text import BAD, WARNING, block, joined, line, state
from console.ui.screens.push.page import PushingPage, ReasonPrompt, Summary, agrees

# A step with its position, which is the row's id.
StepRow = tuple[int, Step]

# A step's note is stored with the write, in the words of the command line.
_KEYS_FOR_FLAGS = {
    "Add --force": "Press F",
    "Give it in --password-file": "Type :password to give it",
}


def _with_keys(note: str | None) -> str:
    note = note or ""
    for flag, key in _KEYS_FOR_FLAGS.items():
        note = note.replace(flag, key)
    return note


_COLUMNS: list[TableColumn[StepRow]] = [
    TableColumn("State", lambda row: state(row[1].state), 9),
    TableColumn("Step", lambda row: row[1].action, 9),
    TableColumn("Item", lambda row: row[1].name, 26, grow=3, most=60),
    TableColumn("Change", lambda row: row[1].change, 22, grow=2, most=44),
    TableColumn("Where", lambda row: row[1].place, 12, grow=2, most=22, drop=1),
    TableColumn("Note", lambda row: _with_keys(row[1].todo or row[1].note), 24, grow=3, drop=2),
]


class PasswordPrompt(Prompt):
    def __init__(self) -> None:
        super().__init__("The database's password", "Password", "", "It is stored nowhere.")
        self._typed = TextField(secret=True)

    def action_accept(self) -> None:
        self.close(self._typed.value)


class WriteScreen(PushingPage):
    """`call` asks for a preview, or for a write that is on record."""

    TITLE = "Write"
    AUTO_FOCUS = "Table"
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "send", "Take the planned steps, after a confirmation", "send", "operator"),
        Key("F", "force", "Preview again with the steps that guards skip, or without", "force"),
        Key("", "password", "Preview again with the database's password", "password"),
    ]

    def __init__(self, call: PreviewWrite | GetWrite) -> None:
        super().__init__()
        self._call, self._ticket = call, secrets.token_hex(8)
        # None while the engine is at work.
        self._report: WriteReport | None = None
        self._is_answered = False
        self._summary = Summary("Summary", "")
        self._details = Reader("This step", classes="step")
        self._steps = Table("Steps", _COLUMNS, lambda row: row[0], empty="", on_move=self._describe)

    def body(self) -> ComposeResult:
        yield self._summary
        yield Split(self._steps, self._details)

    def on_mount(self) -> None:
        self.app.subscribe(self, self._on_engine_event)
        self._preview()

    def offers(self, action: str) -> bool:
        is_preview = bool(self._report and self._report.state == "previewed")
        if action == "password":
            is_repoint = self._report and any(s.action == "repoint" for s in self._report.steps)
            return is_preview and bool(is_repoint)
        return is_preview or action not in ("send", "force")

    def why_not(self, action: str) -> str | None:
        is_idle = action == "send" and self._report and not self._report.planned
        return "No step is planned." if is_idle else None

    def action_force(self) -> None:
        if isinstance(self._call, PreviewWrite):
            self._call = replace(self._call, force=not self._call.force)
            self._preview()

    async def action_password(self) -> None:
        if isinstance(self._call, PreviewWrite) and (
            typed := await ask(self.app, PasswordPrompt())
        ):
            self._call = replace(self._call, password=typed)
            self._preview()

    async def action_send(self) -> None:
        if not (report := self._report):
            return
        title = f"{self.title}: {report.title}"
        if (reason := await ask(self.app, ReasonPrompt(title))) is None:
            return
        question = line(f"Take {counted(report.planned, 'step')}?")
        if await agrees(self.app, title, question, "send", report.production):
            self._start(SendWrite(preview=report.id, reason=reason or None, ticket=self._ticket))

    def _preview(self) -> None:
        call = self._call
        self._start(replace(call, ticket=self._ticket) if isinstance(call, PreviewWrite) else call)

    def _start(self, call: PreviewWrite | GetWrite | SendWrite) -> None:
        app = self.app

        async def follow() -> None:
            try:
                report = await app.client.call(call)
            except TabopsError as error:
                if not self.is_attached:
                    raise
                self._summary.show(block(str(error), BAD))
                self._steps.set_rows([])
                return
            finally:
                self._is_answered = True
            if self.is_attached:
                self._show(report)
            elif isinstance(call, SendWrite):
                tell = app.complain if report.exit_code else app.say
                tell(f"Write {report.number} ({report.kind}): {report.state}.")

        self._report, self._is_answered = None, False
        self._summary.show("Starting…")
        self.redraw_frame()
        # The write outlives this screen.
        app.attempt(None, follow)

    def _show(self, report: WriteReport) -> None:
        self._report, self.title, self.subject = report, report.kind.capitalize(), report.title
        environments = {step.environment for step in report.steps} - {""}
        self.environment = environments.pop() if len(environments) == 1 else None
        is_forced = isinstance(self._call, PreviewWrite) and self._call.force
        left = f"{counted(len(report.left), 'thing')}. Each stands by its step."
        self._summary.show(
            facts(
                Fact("State", joined(state(report.state), block(report.message))),
                Fact("Forced", is_forced and line("Guards are overridden.", WARNING)),
                Fact("Left to do", report.left and line(left, WARNING)),
            ),
            title=f"Write {report.number}" if report.number else "Preview",
        )
        self._steps.set_rows(list(enumerate(report.steps)))
        self._describe(self._steps.current)
        self.redraw_frame()

    def _describe(self, row: StepRow | None) -> None:
        step = row and row[1]
        content = step and facts(
            Fact("To do", step.todo and line(_with_keys(step.todo), WARNING)),
            Fact("Note", _with_keys(step.note)),
            Fact("Item", joined(step.item, step.place and f"({step.place})", by=" ")),
            Fact("Change", step.change),
        )
        self._details.show(content or "", rewind=True)

    def _on_engine_event(self, event: Event) -> None:
        # Progress can arrive after the answer.
        if self._is_answered or not isinstance(event, PushProgress):
            return
        if event.ticket == self._ticket and event.stage != "done":
            count = event.total and f"{event.done:,} of {event.total:,}"
            self._summary.show(joined(f"{STAGE_LABELS[event.stage]}…", count))
