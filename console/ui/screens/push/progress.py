"""The stages of one call to the engine, as its events report them."""

import secrets
from collections.abc import Sequence

from rich.text import Text

from console.client.protocol import Event
from console.client.pushes import STAGE_LABELS, PushProgress, Stage
from console.text import counted
from console.ui.kit.text import ACCENT, GOOD, MUTED, STRONG, bar, joined, line
from console.units import format_bytes

PREVIEW_STAGES: tuple[Stage, ...] = ("reading", "comparing")
SEND_STAGES: tuple[Stage, ...] = ("uploading", "running", "verifying")

_BAR_WIDTH = 20


class StageProgress:
    def __init__(self, stages: Sequence[Stage]) -> None:
        self.ticket = secrets.token_hex(8)
        self._stages = stages
        self._latest: dict[str | None, PushProgress] = {}
        # A wait can come before or after the upload, and does not undo the stages before it.
        self._reached: dict[str | None, int] = {}

    def note(self, event: Event) -> bool:
        """Whether the event was about this call."""
        if not (isinstance(event, PushProgress) and event.ticket == self.ticket):
            return False
        self._latest[event.target] = event
        if event.stage in self._stages:
            self._reached[event.target] = self._stages.index(event.stage)
        return True

    def lines(self) -> list[Text]:
        if len(self._latest) <= 1:
            return self._checklist(next(iter(self._latest.values()), None))
        return [
            joined(line(target, STRONG), STAGE_LABELS[event.stage], _amount(event))
            for target, event in self._latest.items()
        ]

    def _checklist(self, event: PushProgress | None) -> list[Text]:
        if event is None:
            return [_now("Starting"), *map(_ahead, self._stages)]
        reached = self._reached.get(event.target, 0)
        done = [line("done  ", GOOD) + line(STAGE_LABELS[each]) for each in self._stages[:reached]]
        if event.stage == "done":
            # It may have ended early, so no further stage is ticked.
            return [*done, _now("Finishing")]
        ahead = [stage for stage in self._stages[reached:] if stage != event.stage]
        now = joined(_now(STAGE_LABELS[event.stage]), _amount(event))
        return [*done, now, *map(_ahead, ahead)]


def _now(label: str) -> Text:
    return line(f"now   {label}", f"bold {ACCENT}")


def _ahead(stage: Stage) -> Text:
    return line(f"      {STAGE_LABELS[stage]}", MUTED)


def _amount(event: PushProgress) -> Text:
    if event.stage == "uploading" and event.total:
        sizes = f"{format_bytes(event.done)} of {format_bytes(event.total)}"
        return joined(bar(event.done, event.total, _BAR_WIDTH), sizes)
    return line(counted(event.done, "row") if event.stage == "reading" and event.done else "")
