"""The push screen: the targets, and the way to everything that changes their tables."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult

from console.client.audit import ListPushes, PushRecord
from console.client.pushes import STAGE_LABELS
from console.client.targets import (
    GetTarget,
    ListTargets,
    PauseTargets,
    RemoveTarget,
    ResumeTargets,
    TargetState,
)
from console.text import counted
from console.ui.kit.dialogs import Prompt, ask, confirm
from console.ui.kit.keys import Key
from console.ui.kit.reader import Fact, facts
from console.ui.kit.rows import TableColumn
from console.ui.kit.table import Table
from console.ui.kit.text import (
    ACCENT,
    BAD,
    GOOD,
    MUTED,
    WARNING,
    block,
    joined,
    line,
    number,
    production,
    state,
)
from console.ui.kit.times import clock
from console.ui.screens.push.candidates import CandidatesScreen
from console.ui.screens.push.formatting import row_counts
from console.ui.screens.push.page import PushingPage, Summary, read_only_reason
from console.ui.screens.push.result import RunScreen
from console.ui.screens.push.rows import TableRowsScreen
from console.ui.screens.push.runs import runs_of
from console.ui.screens.push.source_form import SourceForm
from console.ui.screens.push.target_form import TargetForm
from console.ui.screens.push.target_tables import TargetTablesScreen
from console.ui.screens.push.trail import COLUMNS, TARGET
from console.ui.screens.push.verify import VerifyScreen
from console.ui.screens.push.versions import VersionsScreen

_TARGET_ACTIONS = (
    "push",
    "block",
    "undo",
    "who",
    "change",
    "pause",
    "verify",
    "trail",
    "reopen",
    "forget",
)
_RESUME_QUESTIONS = {
    "hand": "A push that is due goes at once.",
    "rollback": "A push that is due goes at once, and may undo the rollback.",
    "new_store": "The store is new. If an earlier one was lost, pushes no longer honour its holds.",
}
_AFTER_REFUSAL = "Enter previews a push of its source, or of another file, with what is in the way."
_RECENT_PUSHES = 30
# Below this many lines the recent pushes would crowd out the targets.
_ROOMY_HEIGHT = 32
_WELCOME = (
    "A target names one table of a published live-to-Hyper data source, such as its entitlements. "
    "A push replaces or changes that table's rows after a preview, and no other table."
)


def _health(target: TargetState) -> Text:
    if target.stage and target.stage != "done":
        return line(target.stage, ACCENT)
    if target.problem:
        return line("problem", BAD)
    if target.paused:
        return line("paused", WARNING)
    return line("ok", GOOD) if target.last_push else line("new", MUTED)


def _environment(target: TargetState) -> Text:
    name = production(target.environment) if target.production else target.environment
    return joined(name, target.read_only and line("read-only", WARNING), by=" ")


def _last_push(target: TargetState) -> Text:
    if not (push := target.last_push):
        return line("never", MUTED)
    return joined(state(push.state), clock.age(push.started_at), by=" ")


_COLUMNS: list[TableColumn[TargetState]] = [
    TableColumn("Target", lambda target: target.name, 14, grow=2, most=32, sort=lambda t: t.name),
    TableColumn("Env", _environment, 15, grow=1, most=32, sort=lambda target: target.environment),
    TableColumn("Health", _health, 9, sort=lambda target: not target.problem),
    TableColumn("Last push", _last_push, 14),
    TableColumn(
        "Schedule", lambda target: target.schedule or line("manual", MUTED), 9, grow=1, most=20
    ),
    TableColumn("Holds", lambda target: number(target.holds, WARNING), 5, right=True),
    TableColumn("Data source", lambda target: target.datasource, 20, grow=2, drop=1),
    TableColumn("Table", lambda target: target.all_tables, 20, grow=1, drop=2),
]


class PausePrompt(Prompt):
    KEYS: ClassVar[list[Key]] = [Key("enter", "accept", "Pause the target", "pause")]

    def __init__(self, target: str) -> None:
        hint = "Its schedule and watch stop until it is resumed. The reason may stay empty."
        super().__init__(f"Pause {target}", "Reason", "", hint)

    def action_accept(self) -> None:
        self.close(self._typed.value.strip())


class PushScreen(PushingPage):
    TITLE = "Push"
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "push", "Choose what to push, and preview it", "push", "pusher"),
        Key("b", "block", "Revoke a user now, and hold them out", "revoke", "pusher"),
        Key("u", "undo", "Roll this target back to a kept version", "roll back", "pusher",
            words="rollback"),
        Key("w", "who", "Who it lets in: this target's rows", "who", "pusher"),
        Key("n", "new", "Add a target", "new", "admin"),
        Key("c", "change", "Change this target", "change", "admin", words="edit settings"),
        Key("z", "pause", "Pause this target's unattended pushes, or resume them", "pause",
            "pusher"),
        Key("", "verify", "Compare this target with the server", "verify", "pusher", words="drift"),
        Key("", "trail", "The audit trail of this target", "trail"),
        Key("", "reopen", "Progress or result of your last push here", "result", "pusher"),
        Key("", "tables", "The tables that this target changes together", "tables", "admin"),
        Key("", "forget", "Remove this target", "remove", "admin", words="delete"),
    ]  # fmt: skip

    def __init__(self, target: str | None = None) -> None:
        super().__init__()
        self._details = Summary("Getting started", _WELCOME)
        self._recent = Table(
            "Recent pushes (:trail opens them all)",
            [column for column in COLUMNS if column is not TARGET],
            lambda record: record.id,
            load=self._read_recent,
            topics=["pushes"],
            empty="Nothing has been pushed yet.",
        )
        self._recent.can_focus = False
        self.targets = Table(
            "Targets",
            _COLUMNS,
            lambda target: target.name,
            load=lambda: self.call(ListTargets()),
            topics=["targets", "pushes", "environments"],
            empty="No target yet. Press n to pick a data source from those that the pulls found.",
            on_move=self._describe,
        ).with_copy(lambda target: target.name)
        self.targets.reload(find=target)

    def body(self) -> ComposeResult:
        yield self.targets
        yield self._details
        yield self._recent

    def on_resize(self) -> None:
        self._recent.display = self.size.height >= _ROOMY_HEIGHT

    def why_not(self, action: str) -> str | None:
        if action not in _TARGET_ACTIONS:
            return None
        if not (target := self.targets.current):
            return "There is no target under the cursor. Press n to add one."
        if action == "reopen" and not runs_of(self.app).latest.get(target.name):
            return f"This console has sent nothing to {target.name}. Type :trail for its pushes."
        return None

    def action_push(self) -> None:
        if target := self.targets.current:
            self.app.push_screen(SourceForm(target))

    def action_block(self) -> None:
        self.app.open("revoke", target=self.subject)

    def action_undo(self) -> None:
        if target := self.targets.current:
            self.app.push_screen(VersionsScreen(target))

    def action_verify(self) -> None:
        self.app.push_screen(VerifyScreen([self.subject]))

    async def action_pause(self) -> None:
        if not (target := self.targets.current):
            return
        if target.paused:
            await self._resume(target.name, target.paused.cause)
        elif (reason := await ask(self.app, PausePrompt(target.name))) is not None:
            await self.call(PauseTargets(names=[target.name], reason=reason or None))
            self.targets.reload()
            self.app.say(f"Paused {target.name}. Press z to resume it.")

    async def _resume(self, name: str, cause: str) -> None:
        question = f"Resume {name}? {_RESUME_QUESTIONS[cause]}"
        if await confirm(self.app, "Resume target", question, verb="resume"):
            await self.call(ResumeTargets(names=[name]))
            self.targets.reload()
            self.app.say(f"Resumed {name}.")

    def action_tables(self) -> None:
        if target := self.targets.current:
            self.app.push_screen(TargetTablesScreen(target))

    def action_new(self) -> None:
        self.app.push_screen(CandidatesScreen(self._select))

    async def action_change(self) -> None:
        if target := self.targets.current:
            with self.targets.holding_keys():
                settings = await self.call(GetTarget(name=target.name))
            self.app.push_screen(TargetForm(target.name, settings, self._select))

    async def action_forget(self) -> None:
        if not (target := self.targets.current):
            return
        question = (
            f"Remove the target {target.name}? Its unattended pushes stop. The audit trail, kept "
            "versions and holds stay, and nothing changes on the server."
        )
        if await confirm(self.app, "Remove target", question, verb="remove"):
            await self.call(RemoveTarget(name=target.name))
            self.targets.reload()
            self.app.say(f"Removed {target.name}.")

    def action_reopen(self) -> None:
        if run := runs_of(self.app).latest.get(self.subject):
            self.app.push_screen(RunScreen(run))

    def action_who(self) -> None:
        if target := self.targets.current:
            self.app.push_screen(TableRowsScreen(target.name))

    def action_trail(self) -> None:
        self.app.open("audit", target=self.subject)

    def _select(self, name: str) -> None:
        self.targets.set_filter("")
        self.targets.reload(find=name)

    async def _read_recent(self) -> list[PushRecord]:
        if not self.subject:
            return []
        return (await self.call(ListPushes(target=self.subject, limit=_RECENT_PUSHES))).pushes

    def _describe(self, target: TargetState | None) -> None:
        name = target.name if target else ""
        has_moved, self.subject = name != self.subject, name
        self.environment = target.environment if target else None
        if has_moved:
            self._recent.reload(rewind=True)
        content = _facts(target) if target else _WELCOME
        self._details.show(content, title=name or "Getting started", rewind=has_moved)
        self.redraw_frame()


def _facts(target: TargetState) -> list[Fact]:
    push = target.last_push
    last = push and joined(
        state(push.state),
        f"{clock.minute(push.started_at)} by {push.by}",
        push.applied == "yes" and row_counts(push.added, push.removed),
    )
    return facts(
        Fact("Now", target.stage and line(STAGE_LABELS[target.stage], ACCENT)),
        Fact("Problem", block(target.problem or "", BAD)),
        Fact("Next", push and push.state == "refused" and push.guards and _AFTER_REFUSAL),
        Fact("Warning", block("\n".join(target.warnings), WARNING)),
        Fact("Paused for", target.paused and target.paused.reason),
        Fact("Read-only", target.read_only and read_only_reason(target.environment)),
        Fact("Table", f"{target.all_tables or 'the only table'} of {target.datasource}"),
        Fact("Source", target.source or "a file, given at each push"),
        Fact("Mode", joined(target.mode, target.schedule, by=", ")),
        Fact("Last push", last),
        Fact("Last good", target.problem and clock.minute(target.last_good_push_at)),
        Fact("Holds", target.holds and f"{counted(target.holds, 'user')}; :holds lists them"),
    )
