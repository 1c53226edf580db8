"""Plans the batch that puts back another."""

from msgspec.structs import replace

from console.client.writes import Step, WriteRow
from console.errors import RefusedError
from console.store import trail
from console.writes.actions import Batch, marked


async def plan_undo(write: WriteRow, batch: Batch) -> str:
    """The last step is put back first."""
    async with batch.context.store.read() as db:
        steps = await trail.steps_of(db, write.number)
    batch.steps = [_undo(batch, s) for s in reversed(steps) if s.state in ("done", "unknown")]
    if not batch.steps:
        raise RefusedError(f"Write {write.number} ({write.kind}) has no step to undo.")
    return title_of_undo(write)


def title_of_undo(write: WriteRow) -> str:
    return f"write {write.number} ({write.kind}: {write.title})"


def _undo(batch: Batch, step: Step) -> Step:
    step = replace(step, state="planned", note=None, todo=None, sent_at=None)
    back = batch.context.actions[step.action].undo(step)
    if isinstance(back, str):
        return marked(replace(step, before=None, after=None), "skipped", back)
    return replace(back, before=step.after, after=step.before)
