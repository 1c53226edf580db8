"""Calls about who can see what."""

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
from console.engine.access.who import who
from console.engine.core import Engine
from console.engine.handlers import handler


@handler
async def list_holders(engine: Engine, caller: Caller, call: ListHolders) -> TablePage[Holder]:
    _require(engine, call.environment)
    return await who(engine.access, call, sees_names=caller.holds(SEES_NAMES))


@handler
async def list_openings(engine: Engine, caller: Caller, call: ListOpenings) -> TablePage[Opening]:
    _require(engine, call.environment)
    return (await openings(engine.access, call, sees_names=caller.holds(SEES_NAMES))).page


@handler
async def list_accounts(engine: Engine, caller: Caller, call: ListAccounts) -> TablePage[Account]:
    _require(engine, call.environment)
    return await accounts(engine.access, call, sees_names=caller.holds(SEES_NAMES))


def _require(engine: Engine, environment: str | None) -> None:
    if environment is not None:
        engine.pulls.require(environment)
