"""The application: the link to the engine, the keyboard and the stack of screens."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, ClassVar, cast

from msgspec.structs import replace
from textual import events
from textual.dom import DOMNode
from textual.filter import LineFilter

from console.client.admin import GetStatus, Hello, Status
from console.client.asynchronous import AsyncClient
from console.client.estate import Asset, AssetFilter
from console.client.events import Attached, Detached, Topic
from console.client.protocol import Caller, Event
from console.client.pulls import EnvironmentState, PullProgress
from console.client.today import CountToday, TodayCount
from console.errors import TabopsError
from console.text import plain_line
from console.ui.kit import look
from console.ui.kit.canvas import Canvas
from console.ui.kit.keyboard import take_input
from console.ui.kit.keys import Key, active_keys
from console.ui.kit.live import Follower, StatusRead
from console.ui.kit.screen import BaseScreen
from console.ui.kit.text import BAD, GOOD
from console.ui.kit.times import clock
from console.ui.preferences import load_preferences, preferences_path, save_preferences
from console.ui.registry import PLACES, SCREENS, VISITS
from console.ui.screens.main import MainScreen
from console.ui.screens.problems import problems_notice
from console.ui.textual_private import AppWithoutLocals, free_closed_widgets

_CLOCK_SECONDS = 2
_STATUS_SECONDS = 30
_PROGRESS_SECONDS = 0.4


class ConsoleApp(AppWithoutLocals, inherit_bindings=False):
    TITLE = "tabops"
    CSS_PATH = look.stylesheet("console")
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    KEYS: ClassVar[list[Key]] = [
        *VISITS,
        Key("!", "problems", "Problems and warnings in full", "problems"),
        Key("", "switch_theme", "Switch between the dark and the light theme", "theme"),
        Key("", "switch_zone", "Switch between local time and UTC", "utc", words="zone"),
        Key(":", "palette", "Command palette"),
        Key("? f1", "help", "Help: the keys of this screen"),
        Key("q ctrl+c", "leave", "Quit; pulls and pushes carry on", "quit", words="exit"),
    ]

    def __init__(self, client: AsyncClient, notice: str = "") -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.animation_level = "none"
        self.client = client
        self.notice = notice
        self.caller: Caller | None = None
        self.status: Status | None = None
        self.today: TodayCount | None = None
        self.places = PLACES
        self.outage: str | None = None
        self.followers: set[Follower] = set()
        self._subscribers: list[tuple[DOMNode, Callable[[Event], None]]] = []
        self._is_progress_waiting = False
        self._preferences = load_preferences(preferences_path())
        clock.utc = self._preferences.utc
        light = self._preferences.light
        self._light = look.Light(look.has_light_background() if light is None else light)
        self._ascii = look.Ascii(look.wants_ascii())

    def get_default_screen(self) -> MainScreen:
        self.main = MainScreen()
        return self.main

    def get_line_filters(self) -> Sequence[LineFilter]:
        ours = [look for look in (self._light, self._ascii) if look.enabled]
        return [*ours, *super().get_line_filters()]

    def on_mount(self) -> None:
        self.run_worker(self._listen())
        topics: list[Topic] = ["environments", "targets", "pushes", "pulls", "assets", "changes"]
        status = Follower(self, self._read_status, *topics, pause=1)
        Follower(self, self._count_today, "today", pause=1)
        # A pull goes stale, and a push overdue, without any event.
        self.set_interval(_STATUS_SECONDS, status.mark_stale)
        self.set_interval(_CLOCK_SECONDS, lambda: self.top.keep_time())

    @property
    def top(self) -> BaseScreen[Any]:
        """The screen in sight. An event can still arrive while the last is being closed."""
        return cast(BaseScreen[Any], self.screen) if self.screen_stack else self.main

    @property
    def environments(self) -> list[EnvironmentState]:
        return self.status.environments if self.status else []

    @property
    def scope(self) -> AssetFilter:
        return self.main.scope

    @property
    def scope_name(self) -> str:
        return self.main.subject

    def environment(self, name: str | None) -> EnvironmentState | None:
        return next((state for state in self.environments if state.name == name), None)

    def subscribe(self, node: DOMNode | None, on_event: Callable[[Event], None]) -> None:
        """Pass every event to `on_event` for as long as `node` is mounted. None is the app."""
        node = node or self
        self._forget_closed()
        self._subscribers.append((node, on_event))
        if self.status:
            # The engine may have answered before `node` was mounted.
            node.call_later(on_event, StatusRead())

    def say(self, message: str, style: str = GOOD) -> None:
        """Show a message in the footer for a few seconds."""
        self.top.footer.show_message(message, style, lasting=False)

    def complain(self, message: str) -> None:
        """Show an error in the footer until the next key."""
        self.top.footer.show_message(message, BAD, lasting=True)

    def attempt(self, node: DOMNode | None, work: Callable[[], Awaitable[object]]) -> None:
        """Run `work` while `node` is mounted, and show its TabopsError. None is the app."""

        async def guarded() -> None:
            try:
                await work()
            except TabopsError as error:
                self.complain(str(error))

        (node or self).run_worker(guarded, group="action")  # type: ignore[arg-type]

    def copy(self, text: str) -> None:
        self.copy_to_clipboard(text)
        shown = plain_line(text)
        shown = shown if len(shown) <= 120 else f"{len(text):,} characters"
        self.say(f"Sent to the terminal's clipboard: {shown}")

    def open(self, name: str, /, **arguments: object) -> None:
        """Open a screen of the registry on top of this one."""
        screen = SCREENS[name].make(**arguments)
        screen.opened_as = name
        self.push_screen(screen)

    def jump_to(self, asset: Asset | int) -> None:
        """Go back to the main screen, with the cursor on an asset or on the one with this key."""
        self._return_to(self.main)
        self.attempt(self.main, lambda: self.main.show_asset(asset))

    def close_steps(self) -> None:
        """Leave the forms and previews that led to a write, which must not be sent twice."""
        while not getattr(self.screen, "opened_as", ""):
            self.pop_screen()

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            await take_input(self, event)
        # The focus stays where it is while the operator looks at another window.
        elif not isinstance(event, events.AppBlur):
            await super().on_event(event)

    def offers(self, action: str) -> bool:
        return not (self.top.holds_draft and action in ("visit", "leave"))

    def action_visit(self, name: str) -> None:
        if opened := [s for s in self.screen_stack if getattr(s, "opened_as", None) == name]:
            self._return_to(opened[-1])
        else:
            self.open(name)

    def action_help(self) -> None:
        from console.ui.screens.help import HelpScreen

        self.push_screen(HelpScreen(self.top))

    def action_palette(self) -> None:
        from console.ui.screens.palette import Palette

        self.push_screen(Palette(active_keys(self.top.focused or self.top)))

    def action_problems(self) -> None:
        self.push_screen(problems_notice(self.outage, self.status, self.notice))

    def action_leave(self) -> None:
        self.exit()

    def action_switch_theme(self) -> None:
        self._preferences.light = self._light.enabled = not self._light.enabled
        for screen in self.screen_stack:
            for widget in screen.walk_children(with_self=True):
                widget.refresh()
        self._remember("Light theme." if self._light.enabled else "Dark theme.")

    def action_switch_zone(self) -> None:
        self._preferences.utc = clock.utc = not clock.utc
        self.top.keep_time()
        for follower in self.followers:
            follower.reload()
        self._remember("Times are in UTC." if clock.utc else "Times are local.")

    def _remember(self, message: str) -> None:
        if not save_preferences(preferences_path(), self._preferences):
            message += f" This lasts until you quit: {preferences_path()} cannot be written."
        self.say(message)

    def _return_to(self, screen: object) -> None:
        while self.screen is not screen:
            self.pop_screen()

    async def _listen(self) -> None:
        async for event in self.client.events():
            if isinstance(event, Attached):
                with suppress(TabopsError):
                    self.caller = (await self.client.call(Hello())).caller
            if isinstance(event, Attached | Detached):
                self.outage = event.reason if isinstance(event, Detached) else None
                self.today = None if self.outage else self.today
                self.top.footer.clear_message()
                self.top.redraw_frame()
                for canvas in self.top.query(Canvas):
                    canvas.redraw()
            elif isinstance(event, PullProgress):
                self._note_progress(event)
            self._publish(event)

    def _note_progress(self, event: PullProgress) -> None:
        if state := self.environment(event.environment):
            states = self.environments
            states[states.index(state)] = replace(state, shallow=event.shallow, deep=event.deep)
            if not self._is_progress_waiting:
                self._is_progress_waiting = True
                self.set_timer(_PROGRESS_SECONDS, self._announce_status)

    async def _read_status(self) -> None:
        try:
            self.status = await self.client.call(GetStatus())
        except TabopsError:
            return  # The event stream fails in the same way, and the banner says why.
        self._announce_status()

    async def _count_today(self) -> None:
        try:
            self.today = await self.client.call(CountToday())
        except TabopsError:
            self.today = None
        self.top.redraw_frame()

    def _announce_status(self) -> None:
        self._is_progress_waiting = False
        self._publish(StatusRead())
        self.top.redraw_frame()

    def _publish(self, event: Event) -> None:
        self._forget_closed()
        for _, on_event in list(self._subscribers):
            on_event(event)

    def _forget_closed(self) -> None:
        attached = [pair for pair in self._subscribers if pair[0].is_attached]
        if len(attached) < len(self._subscribers):
            self._subscribers = attached
            free_closed_widgets()
