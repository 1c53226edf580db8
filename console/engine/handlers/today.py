"""Calls about Today and its alerts."""

from console.client.alerts import ListReceivers, ReceiverState, ReceiverTrial, TryReceivers
from console.client.protocol import Caller
from console.client.table_page import TablePage
from console.client.today import (
    CountToday,
    ListToday,
    ListTodayGaps,
    ListTodayMarks,
    MarkToday,
    TodayCount,
    TodayItem,
)
from console.engine.core import Engine
from console.engine.handlers import handler
from console.engine.today.answers import page_of
from console.store import today

# A pull this long would outdate a scan of the estate at once, so the last one has to do. The
# answer then says that assets await their deep pull.
_LONG_QUEUE = 100


@handler
async def list_today(engine: Engine, caller: Caller, call: ListToday) -> TablePage[TodayItem]:
    if not call.stored:
        states = await engine.pulls.states()
        is_busy = any(each.deep and each.counts.queued > _LONG_QUEUE for each in states)
        await engine.today.catch_up(with_scans=not is_busy)
    elif engine.today.is_behind:
        await engine.today.catch_up(with_scans=False)
    return page_of(call, engine.today.items, engine.today.unknowns)


@handler
async def count_today(engine: Engine, caller: Caller, call: CountToday) -> TodayCount:
    return engine.today.count()


@handler
async def list_gaps(engine: Engine, caller: Caller, call: ListTodayGaps) -> list[str]:
    await engine.today.catch_up(with_scans=False)
    return engine.today.unknowns


@handler
async def mark_today(engine: Engine, caller: Caller, call: MarkToday) -> list[TodayItem]:
    return await engine.today.mark(caller.name, call)


@handler
async def list_marks(engine: Engine, caller: Caller, call: ListTodayMarks) -> list[TodayItem]:
    async with engine.store.read() as db:
        return await today.marks(db)


@handler
async def list_receivers(
    engine: Engine, caller: Caller, call: ListReceivers
) -> list[ReceiverState]:
    return await engine.today.alerts.states()


@handler
async def try_receivers(engine: Engine, caller: Caller, call: TryReceivers) -> list[ReceiverTrial]:
    return await engine.today.alerts.try_each(caller.name, call.names)
