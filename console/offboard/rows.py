"""The step that revokes a leaver's entitlement rows and holds them out, and its undo."""

from functools import partial

from msgspec.structs import replace

from console.client.holds import Release, Revocation, Revoke
from console.client.pushes import SendOptions
from console.client.writes import Step
from console.errors import TabopsError
from console.offboard.accounts import offboard_again
from console.push.revoke.service import Revocations
from console.store import holds
from console.text import counted
from console.writes.actions import Action, Batch, marked


def row_actions(revocations: Revocations) -> dict[str, Action]:
    return {
        "revoke": Action(_look_at_revocation, partial(_revoke, revocations), _undo_revocation),
        "release": Action(_look_at_release, partial(_release, revocations), offboard_again),
    }


async def revocation_step(
    revocations: Revocations, batch: Batch, name: str, environment: str | None
) -> Step | None:
    """With `environment`, only its targets are covered. None if it has none."""
    known = batch.context.config.settings.targets
    targets = [key for key, target in known.items() if target.environment == environment]
    if environment and not targets:
        return None
    step = Step(
        action="revoke",
        environment=environment or "",
        kind="rows of",
        id=name,
        name=name,
        after="on hold",
        values={"targets": "\n".join(targets)},
    )
    missing = await _missing_holds(batch, step)
    step = replace(step, values=step.values | {"placed": "\n".join(t or "*" for t in missing)})
    try:
        trial = await revocations.revoke(batch.by, replace(_call(batch, step), dry_run=True))
    except TabopsError as error:
        return replace(step, note=str(error))
    known_rows = sum(result.removed or 0 for result in trial.results)
    unseen = [result for result in trial.results if result.removed is None]
    if not (missing or known_rows or unseen):
        return replace(step, state="unchanged", todo=_caveats(trial))
    notes = [f"{r.target or 'A table'} could not be read, and may have more." for r in unseen]
    return replace(step, before=counted(known_rows, "known row"), note=" ".join(notes) or None)


def _call(batch: Batch, step: Step) -> Revoke:
    # The server has vouched for the name, so it is held even where no row has it.
    options = SendOptions(force=True, reason=batch.reason or "Offboarding")
    return Revoke(users=[step.id], targets=step.values["targets"].splitlines(), options=options)


async def _missing_holds(batch: Batch, step: Step) -> list[str | None]:
    """None stands for the hold on every table."""
    async with batch.context.store.read() as db:
        held = {hold.target for hold in await holds.listed(db) if hold.user == step.id}
    wanted: list[str | None] = [*step.values["targets"].splitlines()] or [None]
    return [] if None in held else [target for target in wanted if target not in held]


async def _look_at_revocation(batch: Batch, step: Step) -> Step:
    """A revocation reads the tables itself, and may be sent twice."""
    return step


async def _revoke(revocations: Revocations, batch: Batch, step: Step) -> Step:
    revocation = await revocations.revoke(batch.by, _call(batch, step))
    step = replace(
        step, note=None, todo=" ".join(filter(None, [step.todo, _caveats(revocation)])) or None
    )
    unconfirmed = [r for r in revocation.results if r.state not in ("verified", "unchanged")]
    note = " ".join(f"{r.target or 'A table'}: {r.message}" for r in unconfirmed)
    if any(result.state != "unverified" for result in unconfirmed):
        return marked(step, "failed", note)
    if revocation.not_checked:
        count = counted(len(revocation.not_checked), "other item")
        note += f" {count} could not be checked for their rows: see `tabops revoke --dry-run`."
    return marked(step, "unknown" if unconfirmed else "done", note.strip())


def _caveats(revocation: Revocation) -> str | None:
    lines = [each.sentence for each in revocation.remaining]
    if revocation.near_matches:
        lines.append(f"Rows of these like names stay: {', '.join(revocation.near_matches)}.")
    return " ".join(["While they have a licence:", *lines]) if lines else None


def _undo_revocation(step: Step) -> Step | str:
    if not step.values["placed"]:
        return "They were on hold before. Lift that with `tabops release`, then push their rows."
    todo = "The rows are not put back. They return with the next push that has them."
    return replace(step, action="release", todo=todo)


async def _placed_holds(batch: Batch, step: Step) -> list[str | None]:
    """Those that the offboarding placed, and that still stand."""
    placed = step.values["placed"].splitlines()
    async with batch.context.store.read() as db:
        standing = [hold.target for hold in await holds.listed(db) if hold.user == step.id]
    return [target for target in standing if (target or "*") in placed]


async def _look_at_release(batch: Batch, step: Step) -> Step:
    return replace(
        step, after="released", state=step.state if await _placed_holds(batch, step) else "done"
    )


async def _release(revocations: Revocations, batch: Batch, step: Step) -> None:
    targets = [target for target in await _placed_holds(batch, step) if target]
    await revocations.release(batch.by, Release(user=step.id, targets=targets, reason=batch.reason))
