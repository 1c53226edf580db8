"""How pulls are put into words, and the keys that steer them."""

from collections.abc import Iterable
from typing import ClassVar

from rich.text import Text

from console.client.pulls import EnvironmentState, ListEnvironments, Progress, StartPull, SteerPulls
from console.ui.kit.dialogs import confirm
from console.ui.kit.keys import Key
from console.ui.kit.screen import Page
from console.ui.kit.text import BAD, GOOD, MUTED, STRONG, WARNING, bar, joined, line
from console.ui.kit.times import clock
from console.units import format_duration

_HEALTH = {"new": MUTED, "ok": GOOD, "warning": WARNING, "stale": BAD, "failed": BAD}


def health(state: EnvironmentState) -> Text:
    word = state.health.upper() if state.health in ("stale", "failed") else state.health
    return line(word, _HEALTH[state.health])


def activity(state: EnvironmentState) -> Text:
    """A few words: that it is paused, how far its pull is, or how old its last one is."""
    if state.paused:
        return line("paused", WARNING)
    if progress := state.deep or state.shallow:
        if not progress.total:
            return line("pulling", MUTED)
        done = min(100 * progress.done // progress.total, 100)
        return joined(bar(done, 100, 6), f"{done}%", by=" ")
    stamp = state.last_good_pull_at
    return line(f"pulled {clock.ago(stamp)}" if stamp else "never pulled", MUTED)


def progress_lines(states: Iterable[EnvironmentState], width: int) -> list[Text]:
    """One line for each running pull."""
    return [
        _progress_line(state, progress, width)
        for state in states
        for progress in (state.shallow, state.deep)
        if progress
    ]


def _progress_line(state: EnvironmentState, progress: Progress, width: int) -> Text:
    total = f"/{progress.total:,}" if progress.total else ""
    figures = joined(
        f"{progress.done:,}{total}" if progress.done or total else "",
        line("paused", WARNING) if state.paused else _pace(progress),
    )
    what = joined(line(state.name, STRONG), f"{progress.trigger}:", progress.phase, by=" ")
    what.truncate(max(width - figures.cell_len - 2, 8), overflow="ellipsis")
    # In steps, so that the bar does not twitch as the figures change their length.
    room = min((width - what.cell_len - max(figures.cell_len, 34) - 4) // 5 * 5, 40)
    return joined(what, total and room > 0 and bar(progress.done, progress.total, room), figures)


def _pace(progress: Progress) -> Text:
    rate, left = progress.per_second, progress.seconds_left
    return joined(
        rate and f"{rate:,.{0 if rate >= 10 else 1}f}/s",
        left is not None and f"{format_duration(left)} left",
    )


class PullPage(Page):
    """A screen that steers the pulls of `self.environment`, or of all when that is None."""

    KEYS: ClassVar[list[Key]] = [
        Key("p", "pull", "Pull this environment now (force on demand)", "pull", "operator"),
        Key(
            "z",
            "pause",
            "Pause this environment's pulls, or resume them",
            "pause",
            "operator",
            common=True,
        ),
        Key("", "pull_all", "Pull all environments now", "pull-all", "operator", common=True),
        Key("", "cancel", "Cancel the running pulls", "cancel", "operator", common=True),
    ]

    @property
    def states(self) -> list[EnvironmentState]:
        return [state for state in self.app.environments if self.environment in (None, state.name)]

    def why_not(self, action: str) -> str | None:
        if action not in (key.action for key in PullPage.KEYS):
            return None
        if self.app.status and not self.app.environments:
            return "There is no environment yet. Press E, then n, to add one."
        return None

    async def action_pull(self) -> None:
        await self._start(self.environment)

    async def action_pull_all(self) -> None:
        await self._start(None)

    async def action_pause(self) -> None:
        environment = self.environment
        # The header's copy of the state is up to a second old, and this key may come twice.
        states = await self.call(ListEnvironments())
        if any(state.paused for state in states if environment in (None, state.name)):
            await self.call(SteerPulls(action="resume", environment=environment))
            self.app.say(f"Resumed {_named(environment)}.")
        else:
            await self.call(SteerPulls(action="pause", environment=environment))
            self.app.say(f"Paused {_named(environment)}. z resumes.")

    async def action_cancel(self) -> None:
        environment = self.environment
        question = f"Stop the running pulls of {_named(environment)}? What is pulled so far stays."
        if await confirm(self.app, "Cancel pulls", question, verb="stop them"):
            await self.call(SteerPulls(action="cancel", environment=environment))
            self.app.say(f"Cancelled the pulls of {_named(environment)}.")

    async def _start(self, environment: str | None) -> None:
        await self.call(StartPull(environment=environment))
        self.app.say(f"Pulling {_named(environment)} now.")


def _named(environment: str | None) -> str:
    return environment or "all environments"
