"""The progress of a push that was sent, and then its result."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from textual.app import ComposeResult

from console.client.holds import Revocation
from console.client.pushes import Link, PushResult
from console.client.wire import EngineUnreachableError
from console.errors import TabopsError
from console.ui.kit.host import Host
from console.ui.kit.keys import Key
from console.ui.kit.reader import Fact, Label, Paragraph, facts
from console.ui.kit.rows import TableColumn
from console.ui.kit.table import Table
from console.ui.kit.text import BAD, MUTED, STRONG, WARNING, block, joined, line, state
from console.ui.screens.push.formatting import APPLIED, row_counts
from console.ui.screens.push.page import PushingPage, Summary
from console.ui.screens.push.runs import Ending, SentPush, runs_of
from console.ui.screens.push.trail import open_record

_LINKS: list[TableColumn[Link]] = [
    TableColumn("Dashboard", lambda link: link.name, 40, grow=1),
    TableColumn("Address", lambda link: link.url, 60, grow=3, drop=1),
]
STALE = "The last preview went stale, so nothing was sent. This one is new."
_CARRIES_ON = "Leaving this screen, or quitting, does not stop it."
_LOST = (
    "The outcome is not known here. The engine settles it when it is back, and the audit "
    "trail (:audit) then says whether the table changed."
)


def send(app: Host, run: SentPush, call: Callable[[], Awaitable[PushResult | Revocation]]) -> None:
    """The screens that led here are closed, so that Escape cannot lead back to sending twice."""
    app.close_steps()
    app.push_screen(RunScreen(run))
    runs_of(app).start(run, call)


class RunScreen(PushingPage):
    TITLE = "Progress and result"
    AUTO_FOCUS = "Summary"
    KEYS: ClassVar[list[Key]] = [
        Key("enter", "again", "Make the preview again", "preview again", "pusher"),
        Key("", "record", "Who gained and lost what", "changes", "pusher"),
        Key("tab", "next_pane", "Next pane", "dashboards", movement=True),
    ]

    def __init__(self, run: SentPush) -> None:
        super().__init__()
        self._run = run
        self.subject, self.environment = ", ".join(run.targets), run.environment
        # A stale push is previewed again unasked only if this screen saw it end.
        self._is_live = run.ending is None
        self._summary = Summary(run.title)
        self._address = Label(classes="address")
        self._links = Table(
            "Dashboards to reload (y copies the address)",
            _LINKS,
            lambda link: link.url,
            on_move=lambda link: self._address.show(link.url if link else ""),
        ).with_copy(lambda link: link.url)
        run.on_news = self._on_news

    def body(self) -> ComposeResult:
        yield self._summary
        yield self._links
        yield self._address

    def on_mount(self) -> None:
        self._show()

    def offers(self, action: str) -> bool:
        ending = self._run.ending
        if action == "again":
            has_failed = isinstance(ending, PushResult) and ending.exit_code != 0
            return has_failed and self._run.preview_again is not None
        if action == "record":
            return len(self._recorded) == 1
        return action != "next_pane" or self._links.display

    def action_again(self) -> None:
        self._preview_again("")

    async def action_record(self) -> None:
        await open_record(self.app, self._recorded[0])

    @property
    def _recorded(self) -> list[PushResult]:
        return [result for result in _results(self._run.ending) if result.push]

    def _on_news(self) -> bool:
        if self.is_attached:
            self._show()
        return self.is_active

    def _preview_again(self, notice: str) -> None:
        if self._run.preview_again and self.is_active:
            self.close()
            self._run.preview_again(notice)

    def _show(self) -> None:
        run, ending = self._run, self._run.ending
        links = {link.url: link for result in _results(ending) for link in result.links}
        self._links.set_rows(list(links.values()))
        self._links.display = bool(links)
        self.set_class(not links, "alone")
        if ending is None:
            self._summary.show([*run.progress.lines(), "", line(_CARRIES_ON, MUTED)])
            return
        self._summary.show(_describe(ending))
        self.redraw_frame()
        if self._is_live and isinstance(ending, PushResult) and ending.stale:
            self.call_later(self._preview_again, STALE)


def _results(ending: Ending | None) -> list[PushResult]:
    if isinstance(ending, Revocation):
        return [*ending.results]
    return [ending] if isinstance(ending, PushResult) else []


def _describe(ending: Ending) -> list[Paragraph]:
    if isinstance(ending, EngineUnreachableError):
        return [block(str(ending), BAD), "", line(_LOST, WARNING)]
    if isinstance(ending, TabopsError):
        return [block(str(ending), BAD)]
    content: list[Paragraph] = [joined(state(ending.state.upper()), block(ending.message)), ""]
    if isinstance(ending, PushResult):
        content += _facts(ending)
    else:
        hold = "Placed. :holds lists the holds and releases them."
        content.append(Fact("Hold", hold if ending.held else line("None was placed.", WARNING)))
        for result in ending.results:
            said = joined(state(result.state), block(result.message))
            target = line(result.target or "unnamed", STRONG)
            content += ["", Fact("Target", target), Fact("Outcome", said)]
    notes = dict.fromkeys(note for result in _results(ending) for note in result.notes)
    return [*content, "", *(block(note, WARNING) for note in notes)] if notes else content


def _facts(result: PushResult) -> list[Fact]:
    counts = row_counts(result.added, result.removed)
    return facts(
        Fact("Rows", counts if result.applied == "yes" else None),
        Fact("Applied", APPLIED[result.applied]),
        Fact("Job", result.job_id),
        Fact("Audit trail", result.push and f"number {result.push}"),
    )
