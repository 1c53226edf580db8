"""The Connection manager."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult

from console.client.admin import CheckEnvironment, GetEnvironment, RemoveEnvironment
from console.client.protocol import Event
from console.client.pulls import EnvironmentState
from console.text import counted
from console.ui.kit.dialogs import confirm
from console.ui.kit.keys import Key
from console.ui.kit.live import StatusRead
from console.ui.kit.reader import Fact, Paragraph, Reader, facts
from console.ui.kit.rows import TableColumn
from console.ui.kit.table import Table
from console.ui.kit.text import MUTED, PRODUCTION, WARNING, joined, line, number
from console.ui.kit.times import clock
from console.ui.screens.connection_form import ConnectionForm, describe_checks
from console.ui.screens.connection_rehearsal import RehearsalScreen
from console.ui.widgets.pulls import PullPage, activity, health, progress_lines

# The actions that need an environment under the cursor.
_ON_ONE = ("test", "rehearse", "change", "forget", "pull", "pause", "cancel")
_WELCOME = [
    "tabops pulls the workbooks and data sources of a Tableau Server or Cloud site, keeps "
    "watching them, and pushes entitlements.",
    "",
    "To connect one you need its address and a personal access token of an administrator. Make "
    "the token in Tableau under My Account Settings, and use it for nothing else.",
    "",
    "To look around without a server, quit with q and run: tabops demo",
]


def _marks(state: EnvironmentState) -> Text:
    return joined(
        state.production and line("production", PRODUCTION),
        state.read_only and line("read-only", WARNING),
        by=" ",
    )


_COLUMNS: list[TableColumn[EnvironmentState]] = [
    TableColumn("Name", lambda state: state.name, 12, grow=1, most=28),
    TableColumn("Marked", _marks, 10, grow=3, most=20),
    TableColumn("Health", health, 7),
    TableColumn("Pull", activity, 15),
    TableColumn("Assets", lambda state: number(state.counts.assets), 7, right=True),
    TableColumn("Failed", lambda state: number(state.counts.failed, "red"), 6, right=True),
    TableColumn("URL", lambda state: state.url, 30, grow=2, drop=1),
]


class ConnectionsScreen(PullPage):
    TITLE = "Connection manager"
    shows_problems = True
    KEYS: ClassVar[list[Key]] = [
        Key(
            "enter c", "change", "Change this environment, or rotate its secret", "change", "admin"
        ),
        Key("n", "new", "Add an environment", "new", "admin"),
        Key("", "test", "Test this environment", "test", "operator", words="check doctor"),
        Key("", "rehearse", "Rehearse on throwaway data sources", "rehearse", "operator"),
        Key("", "forget", "Remove this environment", "remove", "admin", words="delete forget"),
    ]

    def __init__(self) -> None:
        super().__init__()
        # The last test of each environment, or that one is running.
        self._tests: dict[str, list[Paragraph]] = {}
        self._to_select: str | None = None
        self._details = Reader("Details")
        self.table = Table(
            "Environments",
            _COLUMNS,
            lambda state: state.name,
            empty="No environment yet. Press n to add one.",
            on_move=lambda state: self._describe(),
        ).with_copy(lambda state: state.url)

    def body(self) -> ComposeResult:
        yield self.table
        yield self._details

    def on_mount(self) -> None:
        self.app.subscribe(self, self._on_engine_event)
        self._show()

    def on_screen_resume(self) -> None:
        self._show()

    def why_not(self, action: str) -> str | None:
        if action in _ON_ONE and not self.table.current:
            return "There is no environment under the cursor. Press n to add one."
        return super().why_not(action)

    def action_new(self) -> None:
        self.app.push_screen(ConnectionForm(self._on_saved))

    async def action_change(self) -> None:
        if name := self.environment:
            with self.table.holding_keys():
                settings = await self.call(GetEnvironment(name=name))
            self.app.push_screen(ConnectionForm(self._on_saved, name, settings))

    async def action_test(self) -> None:
        if not (name := self.environment):
            return
        self._tests[name] = [line("Testing…", MUTED)]
        self._describe()
        try:
            diagnosis = await self.call(CheckEnvironment(name=name))
        finally:
            self._tests.pop(name, None)
            self._describe()
        self._tests[name] = describe_checks(diagnosis.checks)
        self._describe()
        if diagnosis.ok:
            self.app.say(f"{name} passed the test.")
        else:
            self.app.complain(f"{name} failed the test.")

    def action_rehearse(self) -> None:
        if self.environment:
            self.app.push_screen(RehearsalScreen(self.environment))

    async def action_forget(self) -> None:
        if not (state := self.table.current):
            return
        question = (
            f"Forget {state.name}, its {counted(state.counts.assets, 'asset')}, their change "
            "history and its push targets? The audit trail stays, and nothing changes on the "
            "server."
        )
        if await confirm(self.app, "Remove environment", question, name=state.name):
            await self.call(RemoveEnvironment(name=state.name))
            self._tests.pop(state.name, None)
            self.app.say(f"Removed {state.name}.")

    def _on_saved(self, name: str, remarks: list[Paragraph]) -> None:
        self._tests[name], self._to_select = remarks, name

    def _on_engine_event(self, event: Event) -> None:
        if isinstance(event, StatusRead) and self.is_active:
            self._show()

    def _show(self) -> None:
        if not self.app.status:
            return
        self.table.set_rows(list(self.app.environments))
        if self.app.environment(self._to_select):
            self.table.reload(find=self._to_select)
            self._to_select = None
        self._describe()

    def _describe(self) -> None:
        state = self.table.current
        has_moved = self.environment != (state and state.name)
        self.environment = state.name if state else None
        if state is None:
            self._details.show("" if self.app.environments else _WELCOME, title="Getting started")
            return
        running = progress_lines([state], self.app.size.width - 4)
        test = self._tests.get(state.name)
        above = [paragraph for part in (running, test) if part for paragraph in (*part, "")]
        self._details.show([*above, *_facts(state)], title=state.name, rewind=has_moved)


def _facts(state: EnvironmentState) -> list[Fact]:
    stamp = state.last_good_pull_at
    return facts(
        Fact("URL", state.url),
        Fact("Health", joined(health(state), state.problem)),
        Fact("Last good pull", stamp and f"{clock.second(stamp)}, {clock.ago(stamp)}"),
        Fact(
            "Next pull", "paused; z resumes" if state.paused else clock.second(state.next_pull_at)
        ),
        Fact("Queued", state.counts.queued and f"{state.counts.queued:,}"),
        Fact("Token expires", clock.minute(state.token_expires_at)),
    )
