"""Keeps the items of Today up to date, and stores each change together with its alerts."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from console.activity import Activity
from console.alerts.service import Alerts
from console.client.events import Changed
from console.client.today import MarkToday, TodayCount, TodayItem
from console.engine.today.entries import entry_of, marked_like, worst_first
from console.engine.today.problems import Look, Problem
from console.errors import InputError
from console.pull.context import explained
from console.store import outbox, today
from console.store.database import Store
from console.store.today import TodayEntry
from console.units import parse_duration, timestamp

_LEAST_REST_SECONDS = 0.5
# Problems also come with the clock, as when a push falls overdue or a snooze ends.
_MOST_REST_SECONDS = 10
# An unasked look rests this many times as long as it took, and so leaves the engine to others.
_REST_FACTOR = 100
_MOST_SCAN_REST_SECONDS = 30
# A new engine needs a moment to find again what the last one only held in memory.
_WARM_UP_SECONDS = 5
_LONGEST_SNOOZE = timedelta(days=365)


@dataclass
class Source:
    # What it looks at. Stored entries carry it.
    name: str
    # Takes the keys of the problems that it has found before.
    look: Callable[[Collection[str]], Awaitable[Look]]
    # Its cost grows with the estate, and its answer changes only with the store.
    is_scan: bool = False
    # None until it has been looked at.
    unknowns: Sequence[str] | None = None
    commits: int | None = None
    rests_until: float = 0
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Today:
    def __init__(
        self, store: Store, activity: Activity, alerts: Alerts, sources: list[Source]
    ) -> None:
        self._store, self._activity, self._sources = store, activity, sources
        self.alerts = alerts
        self._entries: dict[str, TodayEntry] = {}
        self._saved: dict[str, TodayEntry] = {}
        # The last engine's entries that this one has yet to find again.
        self._inherited: dict[str, TodayEntry] = {}
        self._saving = asyncio.Lock()
        self._store_problem: str | None = None
        self._warm_at = time.monotonic() + _WARM_UP_SECONDS
        self._news = asyncio.Event()
        # Whether there has been a write since the last `catch_up`.
        self.is_behind = False
        sources.append(Source("store", self._look_at_store))

    async def start(self) -> None:
        async with self._store.read() as db:
            self._saved = await today.entries(db)
        names = {source.name for source in self._sources}
        self._entries = {key: each for key, each in self._saved.items() if each.source in names}
        self._inherited = dict(self._entries)
        self._tasks = [asyncio.create_task(self._listen()), asyncio.create_task(self._follow())]

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        await self.alerts.stop()

    @property
    def items(self) -> list[TodayItem]:
        """Hidden or not, worst first."""
        return sorted((entry.item for entry in self._entries.values()), key=worst_first)

    @property
    def unknowns(self) -> list[str]:
        if any(source.unknowns is None for source in self._sources):
            return ["The engine is still looking."]
        return list(dict.fromkeys(text for each in self._sources for text in each.unknowns or ()))

    def count(self) -> TodayCount:
        shown = [item for item in self.items if item.state == "open"]
        return TodayCount(
            open=len(shown),
            worst=shown[0].severity if shown else None,
            hidden=len(self._entries) - len(shown),
            is_complete=not self.unknowns,
        )

    async def catch_up(self, *, with_scans: bool) -> None:
        self.is_behind = False
        self._end_snoozes()
        for source in self._sources:
            if with_scans or not source.is_scan or source.unknowns is None:
                await self._look(source)

    async def mark(self, by: str, call: MarkToday) -> list[TodayItem]:
        until = _end_of_snooze(call.duration) if call.state == "snoozed" else None
        async with self._saving:
            keys = {entry.item.id: key for key, entry in self._entries.items()}
            chosen = {}
            for typed in call.ids:
                if not (key := keys.get(typed.strip().lower())):
                    raise InputError(
                        f"Today has no item {typed!r}; it may have cleared. `tabops today` lists "
                        "the ids, and `tabops today --hidden` those of hidden items."
                    )
                chosen[key] = self._entries[key]
            marks = {
                key: replace(
                    e.item,
                    state=call.state,
                    marked_by=by,
                    marked_at=timestamp(),
                    snoozed_until=until,
                )
                for key, e in chosen.items()
            }
            marked = {
                key: replace(self._saved.get(key, e), item=marks[key], parts=e.parts)
                for key, e in chosen.items()
            }
            async with self._store.write(durable=True) as db:
                await today.add_marks(db, list(marks.values()))
                await today.save(db, marked, [])
            self._saved |= marked
            for key, seen in chosen.items():
                # One that got worse meanwhile stays open, as nobody has seen it so.
                if (now := self._entries.get(key)) and now.revision == seen.revision:
                    self._entries[key] = replace(now, item=marked_like(now.item, marks[key]))
        verb = "reopened" if call.state == "open" else call.state
        for item in marks.values():
            self._activity.log("info", f"{by} {verb} {item.what} {item.name}", item.environment)
        self._activity.changed("today")
        return list(marks.values())

    async def _listen(self) -> None:
        with self._activity.subscribe() as news:
            while True:
                topics = {each.topic for each in await news.take() if isinstance(each, Changed)}
                # Whoever has just made a write looks for its effect at once.
                if topics & {"pushes", "targets"}:
                    self.is_behind = True
                if topics:
                    self._news.set()

    async def _follow(self) -> None:
        while True:
            self._news.clear()
            self._end_snoozes()
            for source in self._sources:
                if time.monotonic() >= source.rests_until:
                    await self._look(source)
                elif not source.is_scan or source.commits != self._store.commits:
                    self._news.set()
            try:
                await self._save()
                await self.alerts.catch_up(self.items, self.unknowns)
                self._store_problem = None
            except Exception as error:
                self._store_problem = str(explained(error))
            await asyncio.sleep(_LEAST_REST_SECONDS)
            with suppress(TimeoutError):
                async with asyncio.timeout(0 if self._inherited else _MOST_REST_SECONDS):
                    await self._news.wait()

    async def _look(self, source: Source) -> None:
        async with source.lock:
            known = {key for key, entry in self._entries.items() if entry.source == source.name}
            commits, began = self._store.commits, time.monotonic()
            if source.is_scan and source.commits == commits:
                return
            try:
                self._take(source, await source.look(known), known)
                source.commits = commits
            except Exception as error:
                text = f"Today cannot look at {source.name}. {explained(error)}"
                problem = Problem(f"engine {source.name}", "error", "engine", source.name, text)
                self._take(source, Look([problem], kept=known), known)
            most = _MOST_SCAN_REST_SECONDS if source.is_scan else _MOST_REST_SECONDS
            source.rests_until = began + min((time.monotonic() - began) * _REST_FACTOR, most)

    def _take(self, source: Source, look: Look, known: set[str]) -> None:
        before = self.items, self.unknowns
        earlier = self._inherited | self._entries
        found = {p.key: entry_of(source.name, p, earlier.get(p.key)) for p in look.problems}
        for key in known.difference(found, look.kept):
            del self._entries[key]
        self._entries |= found
        for key in found:
            self._inherited.pop(key, None)
        source.unknowns = look.unknowns
        if (self.items, self.unknowns) != before:
            self._activity.changed("today")

    def _end_snoozes(self) -> None:
        now = timestamp()
        for key, entry in self._entries.items():
            if entry.item.snoozed_until and entry.item.snoozed_until <= now:
                item = replace(entry.item, state="open", snoozed_until=None)
                self._entries[key] = replace(entry, item=item)
                self._activity.changed("today")

    async def _look_at_store(self, known: Collection[str]) -> Look:
        text = f"No new alert is sent. {self._store_problem}"
        problem = Problem("engine store", "error", "engine", "store", text)
        return Look([problem] if self._store_problem else [])

    async def _save(self) -> None:
        async with self._saving:
            if time.monotonic() >= self._warm_at:
                self._inherited.clear()
            entries, alerts = self.alerts.due(self._saved, self._inherited | self._entries)
            changed = {k: e for k, e in entries.items() if _differs(e, self._saved.get(k))}
            gone = self._saved.keys() - entries.keys()
            if changed or gone:
                async with self._store.write(durable=bool(alerts)) as db:
                    await today.save(db, changed, gone)
                    await outbox.add(db, alerts)
            self._saved = entries
        if alerts:
            self.alerts.wake()


def _differs(entry: TodayEntry, saved: TodayEntry | None) -> bool:
    """A text that only counts the time is not worth a write."""
    return not saved or replace(entry, item=replace(entry.item, text=saved.item.text)) != saved


def _end_of_snooze(duration: str) -> str:
    seconds = parse_duration(duration)
    if duration.strip().isdigit() or not 1 <= seconds <= _LONGEST_SNOOZE.total_seconds():
        raise InputError(f"Cannot snooze for {duration!r}. Give a time up to 365d, like 4h or 2d.")
    return timestamp(datetime.now(UTC) + timedelta(seconds=seconds))
