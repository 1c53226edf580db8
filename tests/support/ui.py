"""Drives the console against a real engine, and takes snapshots that never vary.

    async with console_on(tabops) as console:
        await console.press("M")
        await console.sees("Pull metrics")

A snapshot test takes `snapshot` and `size` (see `both_sizes`), opens the console with
`steady=True` and ends with `await console.matches(snapshot)`. `pytest --snapshot-update` writes it.
"""

import asyncio
import getpass
import importlib
import pkgutil
import re
import tempfile
import time
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec
import pytest
from pytest_textual_snapshot import SVGImageExtension, normalize_svg
from textual import events
from textual._context import visible_screen_stack
from textual.keys import _character_to_key

from console.client.asynchronous import AsyncClient
from console.client.events import LogLine, ReadLog
from console.client.today import CountToday, TodayCount
from console.sandbox.showcase import UPDATED_AT
from console.ui.app import ConsoleApp
from console.ui.kit.times import clock
from console.units import timestamp
from tests.support.needs import ROOT

SMALL, LARGE = (80, 24), (160, 45)
NOW = datetime(2026, 3, 2, 9, 30, tzinfo=UTC)
PATIENCE_SECONDS = 15

both_sizes = pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x45"])

_LAST_FIXED = datetime.fromtimestamp(UPDATED_AT, UTC)
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z")
_STEADY_TEXT = [
    (re.compile(rf"\bby {re.escape(getpass.getuser())}\b"), "by operator"),
    (re.compile(r"(127\.0\.0\.1|localhost):\d+"), "tableau.example.com"),
    (re.compile(r"\b(\d+m)?\d+(\.\d+)? ?s\b"), "1.5s"),
]
# Fields whose value depends on the machine or on luck. A test adds its own with `fields=`.
_STEADY_FIELDS = {"duration": 1.5, "pid": 1, "bytes": 1_200_000, "requests": 12}


class SteadyClient(AsyncClient):
    """The real engine's replies, with what differs from run to run replaced."""

    def __init__(self, socket_path, fields, text, staged_at):
        super().__init__(socket_path)
        self.staged_at = staged_at
        self.fields = _STEADY_FIELDS | fields
        self.text = [(re.compile(pattern), new) for pattern, new in text.items()] + _STEADY_TEXT

    async def call(self, call):
        reply = self.steady(await super().call(call))
        if isinstance(call, CountToday) and not self.staged_at:
            # It depends on how far the sweeps have got, which only the demo's tests wait for.
            return TodayCount(open=2, worst="error", hidden=0, is_complete=True)
        if isinstance(call, ReadLog):
            # Workers finish in any order.
            reply.sort(key=lambda line: (line.environment or "", line.asset or "", line.message))
            reply = [msgspec.structs.replace(line, number=n) for n, line in enumerate(reply, 1)]
        return reply

    async def events(self):
        async for event in super().events():
            if not isinstance(event, LogLine):
                yield self.steady(event)

    def steady(self, value, name=None):
        if value and name in self.fields:
            return self.fields[name]
        if isinstance(value, msgspec.Struct):
            fields = msgspec.structs.asdict(value)
            return type(value)(**{name: self.steady(item, name) for name, item in fields.items()})
        if isinstance(value, list | tuple):
            return type(value)(self.steady(item) for item in value)
        if isinstance(value, dict):
            return {key: self.steady(item) for key, item in value.items()}
        if isinstance(value, str):
            return self.steady_text(value)
        return value

    def steady_text(self, text):
        if text == getpass.getuser():
            return "operator"
        for pattern, replacement in self.text:
            text = pattern.sub(replacement, text)
        return _STAMP.sub(self.steady_stamp, text)

    def steady_stamp(self, match):
        """A moment of this run becomes a fixed one. The sandbox's own dates are fixed already."""
        moment = datetime.fromisoformat(match.group())
        ahead = moment - datetime.now(UTC)
        if self.staged_at and (age := self.staged_at - moment) > timedelta(minutes=10):
            is_fixed = moment <= _LAST_FIXED and age % timedelta(days=1)
            return match.group() if is_fixed else timestamp(NOW - age)
        if ahead < -timedelta(hours=2):
            return match.group()
        if ahead > timedelta(hours=2):
            return timestamp(NOW + timedelta(days=90))
        return timestamp(NOW + timedelta(minutes=7 if ahead > timedelta(seconds=30) else -3))


def ui_classes():
    modules = pkgutil.walk_packages([str(ROOT / "console" / "ui")], "console.ui.")
    return [
        kind
        for module in modules
        for kind in vars(importlib.import_module(module.name)).values()
        if isinstance(kind, type) and kind.__module__ == module.name
    ]


def screen_name(screen):
    """Its class, and for the screen of a table spec that table's title."""
    return " ".join(filter(None, (type(screen).__name__, hasattr(screen, "spec") and screen.title)))


class Console:
    def __init__(self, app, pilot):
        self.app = app
        self.pilot = pilot

    @property
    def screen(self):
        return self.app.screen

    @property
    def lines(self):
        """What is on the terminal now."""
        # Without this, a dialog would be drawn, and cached, with nothing behind it.
        visible_screen_stack.set(self.app._background_screens)
        return [strip.text for strip in self.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    async def press(self, *keys):
        """Send the keys in one burst, as a slow link would, then wait until all is quiet."""
        for key in keys:
            character = " " if key == "space" else key if len(key) == 1 else None
            self.app.post_message(
                events.Key(_character_to_key(key) if character else key, character)
            )
        await self.settle()

    async def type(self, text):
        await self.press(*("space" if character == " " else character for character in text))

    async def run(self, command, *keys):
        """Run a command of the palette, and send `keys` in the same burst."""
        await self.press(*f":{command}", "enter", *keys)

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.settle()

    async def settle(self):
        """Wait for the keys sent so far, and for the reads that they set off. Not for actions."""
        taken = asyncio.Event()
        self.app.call_later(taken.set)
        await self.until(lambda: taken.is_set() or not self.app.is_running, "the keys")
        if self.app.is_running:
            await self.app.top.ready()
            await self.until(lambda: not any(f.is_awaited for f in self.app.followers), "the reads")
            await self.pilot.pause(0)

    async def until(self, condition, what="the condition"):
        """The first true value of `condition()`."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (value := condition()):
            assert time.monotonic() < deadline, f"gave up waiting for {what}:\n{self.text}"
            await asyncio.sleep(0.01)
        return value

    async def sees(self, *phrases):
        """Also across a line break, whose place depends on the length of a temporary path."""

        def is_shown(phrase):
            unwrapped = " ".join(line.strip(" │") for line in self.lines)
            return phrase in self.text or phrase in unwrapped

        await self.until(lambda: all(map(is_shown, phrases)), repr(phrases))

    async def sees_no(self, phrase):
        await self.until(lambda: phrase not in self.text, f"{phrase!r} to go")

    async def matches(self, snapshot):
        """Compare with the SVG in snapshots/. The engine's own checks may show for a moment."""
        expected = snapshot.use_extension(SVGImageExtension)
        place = {"test_location": expected.test_location, "index": expected.index}
        file = Path(expected.extension.get_location(**place))
        is_redrawn = expected.update_snapshots or not file.exists()
        deadline = time.monotonic() + (0 if is_redrawn else PATIENCE_SECONDS)
        picture = await self._picture()
        while time.monotonic() < deadline and normalize_svg(picture) != file.read_text():
            await asyncio.sleep(0.2)
            picture = await self._picture()
        assert expected == picture, self.text

    async def _picture(self):
        """The screen as SVG, once it has stopped changing."""
        await self.until(lambda: self.app.caller and self.app.status, "the engine")
        before, text = None, ""
        while text != before:
            await self.until(lambda: not any(f.is_busy for f in self.app.followers), "the reads")
            await self.pilot.pause()
            before, text = text, self.text
        picture = self.app.export_screenshot(simplify=True)
        # Without this, librsvg drops the spaces that keep the columns apart.
        picture = picture.replace("<svg ", '<svg xml:space="preserve" ', 1)
        # tests/ui/test_every_screen.py reads these marks to find a screen without a snapshot.
        mark = f"<!-- {screen_name(self.screen)} {self.app.size.width}x{self.app.size.height} -->"
        return f"{picture}{mark}\n"


@asynccontextmanager
async def console_on(
    tabops, size=SMALL, *, steady=False, fields=None, text=None, staged_at=None, **variables
):
    """The console on a started engine. `text` maps patterns to what a steady console shows.

    `staged_at` is the moment from which the sandbox dated its past, if it has one.
    """
    socket = tabops.home.socket
    client = (
        SteadyClient(socket, fields or {}, text or {}, staged_at) if steady else AsyncClient(socket)
    )
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as state:
        patch.delenv("COLORFGBG", raising=False)
        for name, value in ({"TABOPS_ASCII": "0", "XDG_STATE_HOME": state} | variables).items():
            patch.setenv(name, str(value))
        app = ConsoleApp(client)
        if steady:
            patch.setattr(clock, "now", lambda: NOW)
            patch.setattr(clock, "utc", True)
        # A message that times out would be there on a quick machine and gone on a slow one.
        patch.setattr("console.ui.kit.chrome._MESSAGE_SECONDS", 3600)
        async with app.run_test(size=size) as pilot:
            console = Console(app, pilot)
            await console.until(lambda: (app.caller and app.status) or app.outage, "the engine")
            await console.settle()
            yield console
