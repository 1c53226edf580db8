"""An environment's last rehearsal, and the way to run another."""

import asyncio
import os
import secrets
from typing import ClassVar

from textual.app import ComposeResult

from console.client.admin import GetEnvironment
from console.client.protocol import Event
from console.client.pushes import PushProgress
from console.client.rehearsal import GetRehearsal, PreviewRehearsal, RehearsalRecord, RunRehearsal
from console.config.environment import ALL_SITES
from console.errors import InputError
from console.text import counted
from console.ui.kit.dialogs import Prompt, ask, confirm
from console.ui.kit.keys import Key
from console.ui.kit.live import Follower
from console.ui.kit.paths import typed_path
from console.ui.kit.reader import Fact, Paragraph, Reader
from console.ui.kit.screen import Page
from console.ui.kit.text import BAD, GOOD, MUTED, WARNING, joined, line
from console.ui.kit.times import clock

# What needs attention comes first.
_STYLES = {"failed": BAD, "differs": WARNING, "unavailable": WARNING, "ok": GOOD}
_DEFAULT_SITE = "(default)"
_INTRODUCTION = (
    "A rehearsal tries what tabops relies on, on throwaway data sources in a project that you "
    "name. It touches nothing else. Press n to run one."
)


class RehearsalScreen(Page):
    TITLE = "Rehearsal"
    KEYS: ClassVar[list[Key]] = [
        Key("n", "new", "Run a new rehearsal", "new", "admin"),
        Key("e", "export", "Write a report with no names, hosts or secrets", "report"),
    ]

    def __init__(self, environment: str) -> None:
        super().__init__()
        self.subject = self.environment = self._environment = environment
        self._record: RehearsalRecord | None = None
        # Set while a rehearsal runs.
        self._ticket = ""
        self._results = Reader("Results", line("Loading…", MUTED))

    def body(self) -> ComposeResult:
        yield self._results

    def on_mount(self) -> None:
        self.app.subscribe(self, self._on_engine_event)
        self._follower = Follower(self, self._load)

    def why_not(self, action: str) -> str | None:
        if action in ("new", "export") and self._ticket:
            return "A rehearsal is running."
        if action == "export" and not (self._record and self._record.report):
            return "There are no results. Press n to run a rehearsal."
        return None

    async def action_new(self) -> None:
        name, site = self._environment, None
        sites = (await self.call(GetEnvironment(name=name))).sites
        if len(sites) > 1 or ALL_SITES in sites:
            first = sites[0].replace(ALL_SITES, "") or _DEFAULT_SITE
            hint = f"The name after /site/ in the browser, or {_DEFAULT_SITE}."
            if not (typed := await ask(self.app, Prompt("Rehearse", "Site", first, hint))):
                return
            site = typed.replace(_DEFAULT_SITE, "")
        last = self._record.project if self._record else ""
        hint = "Where the throwaway data sources go. The account must be able to publish there."
        if not (project := await ask(self.app, Prompt("Rehearse", "Project", last, hint))):
            return
        preview = await self.call(PreviewRehearsal(environment=name, project=project, site=site))
        if not await confirm(self.app, "Rehearse", preview.description, verb="rehearse"):
            return
        self._ticket = secrets.token_hex(8)
        self._show_progress(0)
        try:
            record = await self.call(RunRehearsal(preview=preview.id, ticket=self._ticket))
        finally:
            self._ticket = ""
            self._follower.reload()
        (self.app.complain if record.exit_code else self.app.say)(record.message or "")

    async def action_export(self) -> None:
        typed = await ask(self.app, Prompt("Write a report", "File", "rehearsal.txt"))
        if not (typed and self._record):
            return
        path = typed_path(typed)
        question = f"{path} exists already. Replace it?"
        if os.path.lexists(path) and not await confirm(
            self.app, "Report", question, verb="replace"
        ):
            return
        try:
            await asyncio.to_thread(path.write_text, self._record.report, "utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Choose another.") from None
        self.app.say(f"Wrote {path}")

    async def _load(self) -> None:
        self._record = await self.call(GetRehearsal(environment=self._environment))
        self._results.show(_describe(self._record) if self._record else _INTRODUCTION)
        self.redraw_frame()

    def _on_engine_event(self, event: Event) -> None:
        if isinstance(event, PushProgress) and self._ticket and event.ticket == self._ticket:
            self._show_progress(event.done)

    def _show_progress(self, done: int) -> None:
        self._results.show(f"Rehearsing… {counted(done, 'check')} done.")


def _describe(record: RehearsalRecord) -> list[Paragraph]:
    checks = sorted(record.checks, key=lambda each: list(_STYLES).index(each.result))
    return [
        record.message or "The rehearsal has not ended yet.",
        line(f"{clock.minute(record.started_at)}, on Tableau {record.release}", MUTED),
        "",
        *(Fact(c.check, joined(line(c.result, _STYLES[c.result]), c.detail)) for c in checks),
    ]
