"""Runs the targets that push unattended, and tells clients and webhooks how pushes end."""

import asyncio
import shutil
from functools import partial
from typing import Literal, get_args

import msgspec

from console.client.admin import TargetHealth
from console.client.audit import PushRecord
from console.client.pushes import PushKind
from console.client.targets import TargetState
from console.push.context import PushContext
from console.push.operation import settle
from console.push.revoke.service import Revocations
from console.push.send.state import PushState
from console.push.targets import health, pausing, webhook
from console.push.targets.schedule import TargetSchedule
from console.push.targets.verifier import Verifier
from console.writes.journal import WriteKind
from console.writes.service import HOUSEKEEPING_SECONDS, BackgroundTasks


class PushService:
    def __init__(self, context: PushContext) -> None:
        self.context, self._tasks = context, BackgroundTasks()
        self.revocations = Revocations(context)
        self.verifier = Verifier(context)
        kind = WriteKind(
            PushRecord, PushState, partial(settle, context), self._announce, "tabops pushes"
        )
        self.write_kinds = dict.fromkeys(get_args(PushKind), kind)

    async def start(self) -> None:
        """Delete the files that no open push needs, and start each target's schedule."""
        states = [write.state for write in await self.context.writes.journal.open_writes()]
        needed = {state.folder for state in states if isinstance(state, PushState)}
        self.context.home.pushes.mkdir(mode=0o700, exist_ok=True)
        for path in self.context.home.pushes.iterdir():
            if not path.is_dir():
                path.unlink()
            elif path.name not in needed:
                shutil.rmtree(path, ignore_errors=True)
        await pausing.pause_beside_new_store(self.context)
        self.context.config.on_change(self._follow_settings)
        self._tasks.spawn("housekeeping", self._keep_house())

    async def stop(self) -> None:
        await self._tasks.cancel()
        await self.context.hyper.close()

    async def states(self) -> list[TargetState]:
        targets = self.context.config.settings.targets
        return [await health.target_state(self.context, *each) for each in targets.items()]

    async def health(self) -> list[TargetHealth]:
        states = list(map(health.without_reason, await self.states()))
        return msgspec.convert(states, list[TargetHealth], from_attributes=True)

    def _follow_settings(self) -> None:
        for name in self.context.config.settings.targets:
            self._tasks.spawn(("target", name), TargetSchedule(self.context, name).run())
            self._tasks.spawn(("verify", name), self.verifier.follow(name))
        if self.context.config.settings.targets:
            self._tasks.spawn("start hyperd", self.context.hyper.run(lambda connection: None))

    async def _keep_house(self) -> None:
        while True:
            # This also restarts a schedule that has ended in an error, such as a full disk.
            self._follow_settings()
            self._tasks.spawn("revocations", self.revocations.finish_due())
            await asyncio.sleep(HOUSEKEEPING_SECONDS)

    def _announce(self, record: PushRecord) -> None:
        activity = self.context.activity
        if record.exit_code is not None:
            level: Literal["error", "info"] = "error" if record.exit_code else "info"
            activity.log(level, _log_line(record), record.environment, record.datasource)
        activity.changed("pushes", record.environment)
        activity.changed("targets", record.environment)
        target = self.context.config.settings.targets.get(record.target or "")
        if record.exit_code and record.target and target and target.webhook:
            notice = webhook.notify(
                self.context,
                record.target,
                target,
                "refused" if record.state == "refused" else "failed",
                health.trouble(record),
                record.id,
            )
            self._tasks.spawn((record.id, record.state), notice)


def _log_line(record: PushRecord) -> str:
    """Viewers read the log, so it gets counts and never the message, which may name users."""
    counts = "" if record.added is None else f" (+{record.added:,} -{record.removed or 0:,} rows)"
    return (
        f"Push {record.id} ({record.kind} by {record.by}) to {record.table or 'its table'}: "
        f"{record.state}{counts}"
    )
