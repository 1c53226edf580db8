"""Says how a batch ended, and what is left of it."""

from console.client.pushes import Applied
from console.client.writes import Step, WriteReport, tally
from console.errors import InputError, RefusedError
from console.store import trail
from console.store.database import Store
from console.writes.actions import Batch
from console.writes.outcome import Outcome


def applied(steps: list[Step]) -> Applied:
    states = {step.state for step in steps}
    return "yes" if "done" in states else "unknown" if states & {"unknown", "sending"} else "no"


async def by_its_steps(batch: Batch) -> Outcome:
    """The outcome of a batch in which every step matters alike."""
    steps = batch.steps
    unfinished, was_applied = {s.state for s in steps if not s.is_finished}, applied(steps)
    if not unfinished and was_applied == "no":
        return Outcome("unchanged", "no", "It is so already, and nothing was sent.", 0)
    if not unfinished:
        return Outcome("verified", "yes", f"Seen on the server. Steps: {tally(steps)}.", 0)
    if was_applied == "yes" or ("left" in unfinished and "failed" not in unfinished):
        return Outcome("partial", was_applied, f"Not all is done. Steps: {tally(steps)}.")
    if unfinished == {"skipped"}:
        message = f"Nothing was sent. Steps: {tally(steps)}."
        return Outcome("refused", "no", message, RefusedError.exit_code)
    return Outcome(
        "failed", was_applied, f"No change was seen on the server. Steps: {tally(steps)}."
    )


def left_to_do(steps: list[Step]) -> list[str]:
    def line(step: Step, text: str | None) -> str:
        return f"{step.item}{f' ({step.place})' if step.place else ''}: {text}"

    unfinished = (s for s in steps if not s.is_finished and s.state not in ("planned", "sending"))
    return [
        *(line(step, f"{step.action} {step.state}. {step.note}") for step in unfinished),
        *(line(step, step.todo) for step in steps if step.todo),
    ]


async def stored_report(store: Store, number: int) -> WriteReport:
    async with store.read() as db:
        row, steps = await trail.get(db, number), await trail.steps_of(db, number)
    if not row:
        raise InputError(f"There is no write {number}. See `tabops writes`.")
    return WriteReport(
        number=number,
        kind=row.kind,
        title=row.title or "",
        state=row.state,
        applied=applied(steps) if row.state == "sending" else row.applied,
        message=row.message or "It is still going on.",
        exit_code=row.exit_code or 0,
        steps=steps,
        left=left_to_do(steps),
    )
