"""Calls that revoke users, lift holds and verify targets."""

from console.client.holds import Hold, ListHolds, Release, Revocation, Revoke, Verification, Verify
from console.client.protocol import Caller
from console.engine.core import Engine
from console.engine.handlers import handler
from console.store import holds


@handler
async def revoke(engine: Engine, caller: Caller, call: Revoke) -> Revocation:
    return await engine.pushes.revocations.revoke(caller.name, call)


@handler
async def release(engine: Engine, caller: Caller, call: Release) -> list[Hold]:
    return await engine.pushes.revocations.release(caller.name, call)


@handler
async def list_holds(engine: Engine, caller: Caller, call: ListHolds) -> list[Hold]:
    async with engine.store.read() as db:
        return await holds.listed(db, include_released=call.include_released)


@handler
async def verify(engine: Engine, caller: Caller, call: Verify) -> list[Verification]:
    return await engine.pushes.verifier.verify(caller.name, call)
