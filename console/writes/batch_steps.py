"""Checks and sends the steps of a batch. Each is on disk as `sending` before its request goes."""

import asyncio
from collections import Counter
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from console.client.writes import Step
from console.errors import TabopsError
from console.store import trail
from console.tableau.errors import PassingError, SetupError
from console.units import timestamp
from console.writes.actions import Batch, marked
from console.writes.progress import WriteProgress

_LOOKS_AT_ONCE = 16


async def check_steps(batch: Batch, limit: int, progress: WriteProgress) -> None:
    """Mark the steps that will not be sent, for the preview."""
    steps, limits = batch.steps, await Limits.of(batch)

    async def looked_at(step: Step) -> Step:
        try:
            if step.state != "planned" or limits.is_full(step, limit):
                return step
            seen = await _look(batch, step)
        except (PassingError, SetupError):
            raise
        except TabopsError as error:
            return marked(step, "skipped", str(error))
        return marked(seen, "unchanged") if seen.state == "done" else seen

    for start in range(0, len(steps), _LOOKS_AT_ONCE):
        progress("looking", start, len(steps))
        seen = await asyncio.gather(*map(looked_at, steps[start : start + _LOOKS_AT_ONCE]))
        for position, step in enumerate(seen, start):
            steps[position] = step
            if step.state == "planned":
                steps[position] = _blocked(batch, position) or await limits.spend(step, limit)


async def send_steps(batch: Batch, number: int, progress: WriteProgress) -> None:
    """One item's failure does not stop the rest. Steps that an outage stops stay planned."""
    steps, limits = batch.steps, await Limits.of(batch)
    waiting = [position for position, step in enumerate(steps) if step.state == "planned"]
    for count, position in enumerate(waiting):
        progress("changing", count, len(waiting))
        step = _blocked(batch, position) or _halted(batch, position) or steps[position]
        is_early = any(not each.is_finished for each in _needed(batch, position))
        if step.state == "planned" and (is_early or (step.action, step.place) in batch.outages):
            continue
        try:
            if step.state == "planned":
                step = await _look(batch, step)
            if step.state == "planned":
                step = await limits.spend(step)
            if step.state == "planned":
                step = replace(step, state="sending", sent_at=timestamp())
                await _save(batch, number, position, step)
                step = await _send(batch, step)
        except (PassingError, SetupError) as error:
            batch.outages[step.action, step.place] = str(error)
        except TabopsError as error:
            step = marked(step, "unknown" if step.state == "sending" else "failed", str(error))
        await _save(batch, number, position, step)


async def settle_steps(batch: Batch, number: int) -> None:
    """Find out what became of the steps that were being sent. Raises while the server is away."""
    for position, step in enumerate(batch.steps):
        if step.state != "sending":
            continue
        try:
            seen = await _look(batch, step)
        except PassingError:
            raise
        except TabopsError as error:
            seen = marked(step, "unknown", str(error))
        await _save(
            batch, number, position, marked(seen, "planned") if seen.state == "sending" else seen
        )


async def _look(batch: Batch, step: Step) -> Step:
    return await batch.context.actions[step.action].look(batch, step)


async def _send(batch: Batch, step: Step) -> Step:
    problem = "Tableau accepted the change, but does not show it."
    try:
        step = await batch.context.actions[step.action].send(batch, step) or step
    except TabopsError as error:
        # A change whose reply was lost may have been made, so the server is read all the same.
        if isinstance(error, PassingError) and not error.may_have_arrived:
            raise
        problem = str(error)
    if step.state != "sending":
        return step
    seen = await _look(batch, step)
    return seen if seen.state in ("done", "unknown") else marked(step, "failed", problem)


async def _save(batch: Batch, number: int, position: int, step: Step) -> None:
    async with batch.context.store.write(durable=step.state == "sending") as db:
        await trail.save_steps(db, number, [(position, step)])
    batch.steps[position] = step


def _blocked(batch: Batch, position: int) -> Step | None:
    """The step as skipped, if its environment is read-only or a step that it needs fell through."""
    step = batch.steps[position]
    try:
        if step.environment:
            batch.context.config.require_writable(step.environment)
    except TabopsError as error:
        return marked(step, "skipped", str(error))
    for earlier in _needed(batch, position):
        if not earlier.is_finished and earlier.state not in ("planned", "sending"):
            return marked(
                step, "skipped", f"It needs the {earlier.action} of {earlier.item} first."
            )
    return None


def _halted(batch: Batch, position: int) -> Step | None:
    step = batch.steps[position]
    if not batch.context.actions[step.action].is_risky:
        return None
    sent = [each for each in batch.steps[:position] if each.action == step.action and each.sent_at]
    doubtful = [each for each in sent if each.state in ("sending", "unknown")]
    for each in doubtful or sent[:1]:
        if each.state != "done":
            return marked(step, "left", f"It was not tried, as {each.item} went wrong before it.")
    return None


def _needed(batch: Batch, position: int) -> list[Step]:
    step = batch.steps[position]
    if not (needs := batch.context.actions[step.action].needs):
        return []
    return [s for s in batch.steps[:position] if s.action == needs and s.place == step.place]


class Limits:
    """Counts steps against a batch's size, and against what was sent in the last hour."""

    def __init__(self, batch: Batch, sent: list[Step]) -> None:
        self._context, self._size = batch.context, 0
        self._hourly = Counter((self._setting(step), step.place) for step in sent)

    @classmethod
    async def of(cls, batch: Batch) -> "Limits":
        since = timestamp(datetime.now(UTC) - timedelta(hours=1))
        async with batch.context.store.read() as db:
            return cls(batch, await trail.steps_sent_since(db, since))

    def _setting(self, step: Step) -> str:
        action = self._context.actions.get(step.action)
        return action.hourly_limit if action else ""

    def is_full(self, step: Step, limit: int | None) -> bool:
        return bool(limit and self._setting(step) and self._size >= limit)

    async def spend(self, step: Step, limit: int | None = None) -> Step:
        """Returns the step as `left` if it is one too many."""
        if not (setting := self._setting(step)):
            return step
        if self.is_full(step, limit):
            return marked(step, "left", f"It is past the --limit of {limit:,}. Run this again.")
        gateway = self._context.gateway(step.environment)
        most = getattr(gateway.environment, setting)
        if self._hourly[setting, step.place] >= most and await gateway.is_cloud(step.site):
            note = f"The site has had {most:,} such changes in an hour ({setting}). Run this later."
            return marked(step, "left", note)
        self._size += 1
        self._hourly[setting, step.place] += 1
        return step
