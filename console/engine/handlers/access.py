"""Calls about who can see what."""

from typing import Any, TypeVar

from msgspec.structs import replace

from console.client.access import (
    SEES_NAMES,
    Account,
    Holder,
    ListAccounts,
    ListHolders,
    ListOpenings,
    Opening,
)
from console.client.protocol import Caller
from console.client.table_page import TablePage
from console.engine.access.accounts import accounts
from console.engine.access.person import openings
from console.engine.access.row_keys import with_keys
from console.engine.access.who import who
from console.engine.core import Engine
from console.engine.handlers import handler
from console.store import environments

Page = TypeVar("Page", bound=TablePage[Any])


@handler
async def list_holders(engine: Engine, caller: Caller, call: ListHolders) -> TablePage[Holder]:
    _require(engine, call.environment)
    return await who(engine.access, call, sees_names=caller.holds(SEES_NAMES))


@handler
async def list_openings(engine: Engine, caller: Caller, call: ListOpenings) -> TablePage[Opening]:
    _require(engine, call.environment)
    answer = await openings(engine.access, call, sees_names=caller.holds(SEES_NAMES))
    withheld = None
    if not caller.holds("pusher"):
        withheld = "Seeing them needs the pusher role."
    elif call.at:
        withheld = "`tabops pushes --user --at` has the rows of that time."
    rows = await with_keys(engine.pushes.context, answer, withheld)
    return await _with_unpulled(engine, call.environment, replace(answer.page, rows=rows))


@handler
async def list_accounts(engine: Engine, caller: Caller, call: ListAccounts) -> TablePage[Account]:
    _require(engine, call.environment)
    page = await accounts(engine.access, call, sees_names=caller.holds(SEES_NAMES))
    return await _with_unpulled(engine, call.environment, page)


async def _with_unpulled(engine: Engine, environment: str | None, page: Page) -> Page:
    async with engine.store.read() as db:
        pulled = {name for name, _ in await environments.live_sites(db, environment)}
    names = [environment] if environment else engine.config.settings.environment_names
    notes = [f"{name} is left out: no pull has reached it." for name in names if name not in pulled]
    return replace(page, notes=page.notes + notes)


def _require(engine: Engine, environment: str | None) -> None:
    if environment is not None:
        engine.pulls.require(environment)
