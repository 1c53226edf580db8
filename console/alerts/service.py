"""Works off the outbox, each receiver by itself, so that a dead one delays no other."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from console.activity import Activity
from console.alerts import rules
from console.alerts.sending import NotTakenError, PartlyTakenError, send
from console.client.alerts import Alert, ReceiverState, ReceiverTrial
from console.client.today import Severity, TodayItem
from console.config.file import ConfigFile
from console.config.receiver import Receiver
from console.config.secrets import mask
from console.errors import InputError, TabopsError
from console.pull.context import explained
from console.store import outbox
from console.store.database import Store
from console.store.outbox import StoredReceiver
from console.tableau.pace import scaled
from console.tableau.threads import Threads
from console.units import timestamp
from console.writes.service import BackgroundTasks

_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 1, 60
# Slack takes about one message a second, and Teams four.
_GAP_SECONDS = {"slack": 1, "teams": 0.25}
_GONE = "It is no longer in config.toml. Its alerts wait in case it comes back."


class Alerts:
    def __init__(self, config: ConfigFile, store: Store, activity: Activity) -> None:
        self._config, self._store, self._activity = config, store, activity
        self._tasks, self._threads = BackgroundTasks(), Threads()
        self._has_news: dict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._may_be_mended: dict[str, asyncio.Event] = defaultdict(asyncio.Event)
        self._tidied_on = ""
        config.on_change(self._try_again)

    async def stop(self) -> None:
        await self._tasks.cancel()
        self._threads.close()

    def due(
        self, saved: rules.Entries, entries: rules.Entries
    ) -> tuple[rules.Entries, list[tuple[str, Alert]]]:
        return rules.due(saved, entries, self._severities())

    def wake(self) -> None:
        for event in self._has_news.values():
            event.set()

    async def catch_up(self, items: list[TodayItem], unknowns: list[str]) -> None:
        """Make the digests that are due, and start each sender that is not running."""
        for name, receiver in self._config.settings.alerts.items():
            if due := receiver.last_digest_time(datetime.now(UTC)):
                await self._make_digest(name, receiver, timestamp(due), items, unknowns)
            self._tasks.spawn(name, self._work(name))
        if (day := timestamp()[:10]) != self._tidied_on:
            kept = timedelta(days=min(self._config.settings.engine.history_days, 36_500))
            async with self._store.write() as db:
                await outbox.forget_others(
                    db, self._severities(), timestamp(datetime.now(UTC) - kept)
                )
            self._tidied_on = day

    async def states(self) -> list[ReceiverState]:
        async with self._store.read() as db:
            stored, backlogs = await outbox.receivers(db), await outbox.backlogs(db)
        settings, states = self._config.settings, []
        for name in dict.fromkeys([*self._severities(), *backlogs]):
            receiver, last = settings.alerts.get(name), stored.get(name, StoredReceiver())
            waiting, since = backlogs.get(name, (0, None))
            states.append(
                ReceiverState(
                    name=name,
                    kind=receiver.kind if receiver else None,
                    when=_when(receiver) if receiver else None,
                    severity=receiver.severity if receiver else None,
                    waiting=waiting,
                    waiting_since=since,
                    last_sent_at=last.last_sent_at,
                    failures=last.failures,
                    problem=last.problem
                    if receiver
                    else settings.broken.get(("alerts", name), _GONE),
                )
            )
        return states

    async def try_each(self, by: str, names: list[str]) -> list[ReceiverTrial]:
        known = list(self._severities())
        if not known:
            raise InputError("There is no receiver. Add an [alerts.NAME] table to config.toml.")
        if unknown := [name for name in names if name not in known]:
            choices = ", ".join(known)
            raise InputError(f"There is no receiver named {unknown[0]!r}. Choose from: {choices}.")
        return await asyncio.gather(*(self._try(by, n) for n in dict.fromkeys(names or known)))

    def _severities(self) -> dict[str, Severity]:
        """Alerts also wait for a receiver whose settings are being mended."""
        settings = self._config.settings
        broken: dict[str, Severity] = {n: "warning" for g, n in settings.broken if g == "alerts"}
        return {name: each.severity for name, each in settings.alerts.items()} | broken

    def _try_again(self) -> None:
        self.wake()
        for event in self._may_be_mended.values():
            event.set()

    async def _try(self, by: str, name: str) -> ReceiverTrial:
        settings = self._config.settings
        if not (receiver := settings.alerts.get(name)):
            return ReceiverTrial(
                name=name, kind=None, ok=False, detail=settings.broken["alerts", name]
            )
        text = f"This is a test by {by} of the receiver {name}. Nothing needs doing."
        alert = Alert(id=rules.new_id("test"), event="test", at=timestamp(), text=text)
        try:
            await send(alert, receiver, self._threads)
        except TabopsError as error:
            return ReceiverTrial(name=name, kind=receiver.kind, ok=False, detail=mask(str(error)))
        async with self._store.write() as db:
            await outbox.note_sent(db, name, timestamp())
        self._may_be_mended[name].set()
        detail = "It took the message. Check that it has arrived."
        return ReceiverTrial(name=name, kind=receiver.kind, ok=True, detail=detail)

    async def _make_digest(
        self, name: str, receiver: Receiver, due: str, items: list[TodayItem], unknowns: list[str]
    ) -> None:
        async with self._store.read() as db:
            last = (await outbox.receivers(db)).get(name, StoredReceiver()).digest_at
        if last and last >= due:
            return
        async with self._store.write(durable=True) as db:
            await outbox.note_digest(db, name, timestamp())
            if last:
                changes = {n: a for n, a in (await outbox.waiting(db, name)).items() if a.item}
                cleared = {a.item.id: a.item for a in changes.values() if a.item}
                for item in items:
                    cleared.pop(item.id, None)
                wanted = [item for item in items if rules.is_for(item, name, receiver.severity)]
                others = len(items) - len(wanted)
                await outbox.remove(db, changes)
                await outbox.add(
                    db, [(name, rules.digest(wanted, others, list(cleared.values()), unknowns))]
                )
        self.wake()

    async def _work(self, name: str) -> None:
        """An alert leaves the outbox only after its receiver has taken it."""
        pause: float = _FIRST_RETRY_SECONDS
        while receiver := self._config.settings.alerts.get(name):
            self._has_news[name].clear()
            self._may_be_mended[name].clear()
            async with self._store.read() as db:
                first = await outbox.waiting(db, name, only_digests=bool(receiver.digest), limit=1)
            if not first:
                await self._has_news[name].wait()
            elif error := await self._deliver(name, receiver, *first.popitem()):
                if pause == _FIRST_RETRY_SECONDS:
                    self._activity.log("warning", f"Alerts wait for the receiver {name}. {error}")
                asked = error.retry_after if isinstance(error, NotTakenError) else 0
                with suppress(TimeoutError):
                    async with asyncio.timeout(max(scaled(pause), asked)):
                        await self._may_be_mended[name].wait()
                pause = min(pause * 2, _LONGEST_RETRY_SECONDS)
            else:
                pause = _FIRST_RETRY_SECONDS
                await asyncio.sleep(_GAP_SECONDS.get(receiver.kind, 0))

    async def _deliver(
        self, name: str, receiver: Receiver, number: int, alert: Alert
    ) -> TabopsError | None:
        """Returns why the alert has to be tried again."""
        fault = None
        try:
            await send(alert, receiver, self._threads)
        except Exception as error:
            fault = explained(error)
        is_taken = fault is None or isinstance(fault, PartlyTakenError)
        async with self._store.write() as db:
            if is_taken:
                await outbox.remove(db, [number])
                await outbox.note_sent(db, name, timestamp())
            if fault:
                await outbox.note_failure(db, name, mask(str(fault)))
        self._activity.changed("today")
        return None if is_taken else fault


def _when(receiver: Receiver) -> str:
    if receiver.digest is None:
        return "at once"
    return f"daily at {receiver.digest} {receiver.timezone or 'UTC'}"
