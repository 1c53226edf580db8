"""Stops a target's unattended pushes until a person resumes them."""

from console.client.targets import Pause, PauseTargets, ResumeTargets
from console.config.target import Target
from console.push.context import PushContext
from console.push.revoke import ENGINE
from console.push.revoke.scope import chosen_targets
from console.store import pauses
from console.units import timestamp


def is_scheduled(target: Target) -> bool:
    return target.watch or target.period is not None


async def pause_of(context: PushContext, name: str, target: Target) -> Pause | None:
    async with context.store.read() as db:
        return await pauses.pause_of(db, name, is_scheduled=is_scheduled(target))


def explain(name: str, pause: Pause) -> str:
    resume = f"`tabops target resume {name}`"
    if pause.cause == "new_store":
        return (
            "unattended pushes are paused, as the engine started with a new, empty store. If you "
            f"have just set tabops up, run {resume}. If a store was lost, so were its holds: "
            "restore a backup, or revoke those people again, before you resume."
        )
    if pause.cause == "rollback":
        return (
            f"unattended pushes are paused since the rollback by {pause.by} at {pause.at}, as "
            f"the next would undo it. Mend the source, then run {resume}."
        )
    return f"unattended pushes were paused by {pause.by} at {pause.at}. Run {resume}."


async def pause(context: PushContext, by: str, call: PauseTargets) -> list[str]:
    names = list(chosen_targets(context, call.names))
    new = Pause(cause="hand", at=timestamp(), by=by, reason=call.reason)
    async with context.store.write(durable=True) as db:
        for name in names:
            old = await pauses.pause_of(db, name, is_scheduled=False)
            # The warning of a lost store must stay until somebody resumes the target.
            if not (old and old.cause == "new_store"):
                await pauses.pause(db, name, new)
    _announce(context, names, f"{by} paused")
    return names


async def resume(context: PushContext, by: str, call: ResumeTargets) -> list[str]:
    """Returns the targets that were paused."""
    names = []
    async with context.store.write(durable=True) as db:
        for name, target in chosen_targets(context, call.names).items():
            if await pauses.pause_of(db, name, is_scheduled=is_scheduled(target)):
                await pauses.resume(db, name)
                names.append(name)
    _announce(context, names, f"{by} resumed")
    return names


async def pause_beside_new_store(context: PushContext) -> None:
    """Targets that are older than the store may have had holds, which a push would now ignore."""
    settings = context.config.settings
    names = [*settings.targets, *(name for group, name in settings.broken if group == "targets")]
    new = Pause(cause="new_store", at=timestamp(), by=ENGINE)
    async with context.store.write(durable=True) as db:
        for name in names if await pauses.claim_new_store(db) else []:
            await pauses.pause(db, name, new)
            context.activity.log("warning", f"Target {name}: {explain(name, new)}")


def _announce(context: PushContext, names: list[str], what: str) -> None:
    for name in names:
        context.activity.log("info", f"{what} the target {name}")
    context.activity.changed("targets")
