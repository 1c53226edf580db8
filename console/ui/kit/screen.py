"""What every screen has: a header, a footer, Escape, and an answer to give."""

import asyncio
from collections.abc import Callable
from typing import ClassVar, TypeVar

from textual import on
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.events import ScreenResume
from textual.reactive import Reactive
from textual.screen import Screen
from textual.widget import Widget

from console.client.protocol import Call, Reply
from console.ui.kit.canvas import Canvas
from console.ui.kit.chrome import Banner, Footer
from console.ui.kit.header import Header
from console.ui.kit.host import Host
from console.ui.kit.keys import Key
from console.ui.kit.split import WIDE
from console.ui.kit.times import clock

Result = TypeVar("Result")


class BaseScreen(Screen[Result], inherit_bindings=False):
    """The base of `Page` and `Dialog`."""

    app: Host  # type: ignore[assignment]
    # Textual would send the terminal the whole screen each time the focus moves.
    focused: Reactive[Widget | None] = Reactive(None, repaint=False)
    # Set by a form, which a stray `q` or `C` must not throw away.
    holds_draft = False
    KEYS: ClassVar[list[Key]] = [
        Key("escape", "back", "Go back", "back"),
        Key("tab", "next_pane", "Next pane or field", movement=True),
        Key("shift+tab", "previous_pane", "Previous pane or field", movement=True),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.footer = Footer()
        self.give_answer: Callable[[Result | None], None] = lambda answer: None
        self._face = clock.face()
        self._is_composed = asyncio.Event()

    @property
    def focus_chain(self) -> list[Widget]:
        """In the order of `compose`, since a field that was just shown has no position yet."""
        return sorted(super().focus_chain, key=self.walk_children(Widget).index)

    async def call(self, call: Call[Reply]) -> Reply:
        return await self.app.client.call(call)

    def close(self, answer: Result | None = None) -> None:
        """Leave this screen, and give `answer` to whoever asked."""
        if self.is_active:
            self.app.pop_screen()
            self.give_answer(answer)

    def why_not(self, action: str) -> str | None:
        """Why one of this screen's actions cannot run now. It stays visible, and says so."""
        return None

    def action_back(self) -> None:
        self.close()

    def action_next_pane(self) -> None:
        self.focus_next()

    def action_previous_pane(self) -> None:
        self.focus_previous()

    async def ready(self) -> None:
        """Wait until this screen can take a key."""
        await self._is_composed.wait()
        if self.focused is None and self.AUTO_FOCUS != "":
            wanted = self.query(self.AUTO_FOCUS or "*")
            self.set_focus(next((widget for widget in wanted if widget.focusable), None))

    def redraw_frame(self) -> None:
        self.footer.redraw()

    def keep_time(self) -> None:
        """Draw times and ages again, if the minute or the time zone is another."""
        if self._face != (face := clock.face()):
            self._face = face
            for canvas in self.query(Canvas):
                canvas.redraw(afresh=True)

    def on_mount(self) -> None:
        self._is_composed.set()

    def on_unmount(self) -> None:
        self._is_composed.set()
        self.give_answer(None)

    @on(ScreenResume)
    def _come_into_sight(self, event: ScreenResume) -> None:
        # Themes are line filters here, so no style can have changed under another screen.
        event.refresh_styles = False
        for follower in self.app.followers:
            follower.wake()
        self.keep_time()
        self.redraw_frame()

    def on_descendant_focus(self) -> None:
        self.redraw_frame()


class Page(BaseScreen[None]):
    """A full screen. Set `TITLE` and `KEYS`, and yield the widgets from `body`."""

    # Whether the banner lists the engine's problems, and not only an outage.
    shows_problems = False
    # Its name in the registry, if it was opened by that.
    opened_as = ""

    def __init__(self) -> None:
        super().__init__()
        # Shown in the header after the title. Call `redraw_frame` after changing either.
        self.subject = ""
        # The environment whose production and read-only marks the header shows.
        self.environment: str | None = None
        self._header = Header()
        self._banner = Banner(self.alerts)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        Page.on_resize(self)
        yield self._header
        yield self._banner
        with Vertical(id="body"):
            yield from self.body()
        yield self.footer

    def on_resize(self) -> None:
        self.set_class(self.app.size.width >= WIDE, "-wide")

    def alerts(self) -> list[str]:
        """What to show in red under the header."""
        if self.app.outage:
            return [self.app.outage]
        return self.app.status.problems if self.shows_problems and self.app.status else []

    def redraw_frame(self) -> None:
        super().redraw_frame()
        self._header.redraw()
        self._banner.update()
