"""Stores the results of deep pulls, and logs them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from console.documents import model
from console.pull.context import PullContext
from console.pull.deep.asset import DeepResult
from console.store import asset_events, broken, inspections, queue
from console.store.database import Connection
from console.store.sql import is_fault_of_the_store
from console.units import timestamp


class StoredResults(NamedTuple):
    # The assets that have left the queue, by key.
    unqueued: set[int]
    # Whether the feed of changes or the findings have moved.
    has_news: bool


class UnstorableError(Exception):
    """One result could not be stored, and is now a failure. Roll back and store them again."""


async def store_results(db: Connection, results: Sequence[DeepResult]) -> StoredResults:
    if not results:
        return StoredResults(set(), False)
    now = timestamp()
    has_news = False
    await _save_inspections(db, [result for result in results if result.examination])
    for result in results:
        if record := result.record:
            place = record.project_id or "", (record.owner_id, record.owner)
            has_news |= await asset_events.save_place(db, result.job.key, *place, now)
        has_news |= await _record(db, result, now)
    if inspected := [result.job.key for result in results if result.examination]:
        await broken.check_fields(db, inspected)
    gone = [result.job.key for result in results if result.is_gone]
    if gone:
        has_news |= bool(await asset_events.delete(db, gone, now))
    await queue.set_running(db, (r.job.key for r in results if r.is_gone or r.obstacle), False)
    finished = [r for r in results if not r.is_gone and not r.obstacle]
    unqueued = await queue.finish(db, finished, now, model.INSPECTOR_VERSION)
    return StoredResults(unqueued.union(gone), has_news)


async def _save_inspections(db: Connection, results: list[DeepResult]) -> None:
    """All at once or, if that fails, one by one to find the result that is to blame."""
    examinations = {each.job.key: each.examination for each in results if each.examination}
    try:
        if examinations:
            await inspections.save_inspections(db, examinations)
    except Exception as error:
        if is_fault_of_the_store(error):
            raise
        for result in results:
            with _blamed(result):
                key = result.job.key
                await inspections.save_inspections(db, {key: examinations[key]})


async def _record(db: Connection, result: DeepResult, now: str) -> bool:
    examination, revision = result.examination, result.revision
    if examination is None:
        return False
    publisher = revision.publisher if revision else None
    at = (revision.published_at if revision else None) or now
    with _blamed(result):
        if result.job.kind == "datasource":
            await broken.save_fields(db, result.job.key, examination.offered_fields)
        return await inspections.record_changes(db, result.job.key, examination, publisher, at)


@contextmanager
def _blamed(result: DeepResult) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_fault_of_the_store(error):
            raise
        result.fail(error)
        raise UnstorableError from error


def log_result(context: PullContext, result: DeepResult) -> None:
    name, examination = result.job.name, result.examination
    if result.is_gone:
        context.log("info", "deleted", name)
    elif result.retry_at:
        context.log("warning", f"{result.cause}; it will be tried again", name)
    elif result.error:
        context.log("error", f"FAILURE: {result.error}", name)
    elif examination and examination.changed:
        publisher = result.revision.publisher if result.revision else None
        by = f" by {publisher}" if publisher else ""
        context.log("info", f"SUCCESS: {examination.summary}{by}", name)
    else:
        context.log("info", f"SUCCESS{': no change' if result.job.last_result else ''}", name)
    for finding, _ in examination.raised if examination else ():
        context.log("warning", finding.message, name)
