"""Tells clients how a write is getting on."""

import asyncio
import time
from typing import Self

from console.activity import Activity
from console.client.audit import WriteRecord
from console.client.pushes import PushProgress, Stage


class WriteProgress:
    """Safe to call from any thread. `stages` is kept up to date for the write's target."""

    def __init__(
        self, activity: Activity, stages: dict[str, Stage], record: WriteRecord, ticket: str
    ) -> None:
        self._activity, self._stages, self._record, self._ticket = activity, stages, record, ticket
        self._loop = asyncio.get_running_loop()
        self._is_done = False
        self._shown: Stage | None = None

    def __call__(self, stage: Stage, done: int = 0, total: int | None = None) -> None:
        self._loop.call_soon_threadsafe(self._publish, stage, done, total)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._publish("done", 0, None)
        self._is_done = True

    def _publish(self, stage: Stage, done: int, total: int | None) -> None:
        if self._is_done:
            return
        target = self._record.target
        # A write that waits its turn must not hide the stage of the one that is under way.
        is_ours = self._stages.get(target or "") in (None, self._shown)
        if target and is_ours and stage == "done":
            self._stages.pop(target, None)
        elif target and (is_ours or stage not in ("waiting", "done")):
            self._stages[target] = self._shown = stage
        self._activity.publish(
            PushProgress(
                ticket=self._ticket,
                environment=self._record.environment,
                target=target,
                stage=stage,
                done=done,
                total=total,
                at=time.time(),
            )
        )
