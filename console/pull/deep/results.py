"""Stores the outcomes of deep pulls, and tells of them."""

from collections.abc import Sequence
from typing import NamedTuple

from console.documents import model
from console.pull.context import PullContext
from console.pull.deep.asset import DeepResult
from console.store import inspections, listings, queue
from console.store.database import Connection
from console.store.sql import is_fault_of_the_store
from console.units import timestamp


class Landed(NamedTuple):
    # The assets that have left the queue, by key.
    unqueued: set[int]
    # Whether the feed of changes or the findings have moved.
    has_news: bool


class UnstorableError(Exception):
    """One outcome could not be stored, and is now a failure. Roll back and store them again."""


async def store_results(db: Connection, outcomes: Sequence[DeepResult]) -> Landed:
    if not outcomes:
        return Landed(set(), False)
    now = timestamp()
    has_news = False
    for outcome in outcomes:
        has_news |= await _record(db, outcome, now)
    gone = [outcome.job.key for outcome in outcomes if outcome.is_gone]
    if gone:
        await listings.mark_deleted(db, gone, now)
    await queue.release(db, (o.job.key for o in outcomes if o.is_gone or o.obstacle))
    results = [o.result for o in outcomes if not o.is_gone and not o.obstacle]
    unqueued = await queue.finish(db, results, now, model.INSPECTOR_VERSION)
    return Landed(unqueued.union(gone), has_news)


async def _record(db: Connection, outcome: DeepResult, now: str) -> bool:
    examination, revision = outcome.examination, outcome.revision
    if examination is None:
        return False
    publisher = revision.publisher if revision else None
    at = (revision.published_at if revision else None) or now
    try:
        return await inspections.record_inspection(db, outcome.job.key, examination, publisher, at)
    except Exception as error:
        if is_fault_of_the_store(error):
            raise
        outcome.fail(error)
        raise UnstorableError from error


def tell(context: PullContext, outcome: DeepResult) -> None:
    name, examination = outcome.job.name, outcome.examination
    if outcome.is_gone:
        context.log("info", "deleted", name)
    elif outcome.retry_at:
        context.log("warning", f"{outcome.cause}; it will be tried again", name)
    elif outcome.error:
        context.log("error", f"FAILURE: {outcome.error}", name)
    elif examination and examination.changed:
        publisher = outcome.revision.publisher if outcome.revision else None
        by = f" by {publisher}" if publisher else ""
        context.log("info", f"SUCCESS: {examination.summary}{by}", name)
    else:
        context.log("info", f"SUCCESS{': no change' if outcome.job.last_result else ''}", name)
    for finding, _ in examination.raised if examination else ():
        context.log("warning", finding.message, name)
