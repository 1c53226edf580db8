"""Calls that leave an asset which cannot be inspected out of the verdicts, or count it again."""

from console.client.protocol import Caller
from console.client.set_aside import ListSetAside, SetAside, SetAsideAsset, TakeBackSetAside
from console.content.items import chosen_assets
from console.engine.core import Engine
from console.engine.handlers import handler
from console.errors import InputError
from console.store import set_aside
from console.store.database import Connection
from console.units import timestamp

_LONGEST_REASON = 500


@handler
async def list_set_aside(engine: Engine, caller: Caller, call: ListSetAside) -> list[SetAsideAsset]:
    _require(engine, call.environment)
    async with engine.store.read() as db:
        found = await set_aside.listed(db, call.environment)
    return [each for each in found if call.all or each.state == "set aside"]


@handler
async def put_aside(engine: Engine, caller: Caller, call: SetAside) -> list[SetAsideAsset]:
    _require(engine, call.environment)
    if not 0 < len(reason := call.reason.strip()) <= _LONGEST_REASON:
        raise InputError(f"Say why with --reason, in at most {_LONGEST_REASON} characters.")
    async with engine.store.write(durable=True) as db:
        chosen = await chosen_assets(db, call.assets, call.keys, call.environment)
        for asset in chosen:
            if asset.deleted_at or asset.last_result != "FAILURE":
                raise InputError(
                    f"{asset.name} is no failure, so nothing was set aside. "
                    "`tabops assets --failed` lists those that can be."
                )
        keys = {asset.key for asset in chosen}
        new = keys - {each.key for each in await _standing(db, keys)}
        await set_aside.add(db, new, timestamp(), caller.name, reason)
        found = await _standing(db, keys)
    _announce(engine, [e for e in found if e.key in new], f"{caller.name} set it aside: {reason}")
    return found


@handler
async def take_back(engine: Engine, caller: Caller, call: TakeBackSetAside) -> list[SetAsideAsset]:
    _require(engine, call.environment)
    async with engine.store.write(durable=True) as db:
        keys = {a.key for a in await chosen_assets(db, call.assets, call.keys, call.environment)}
        if not (numbers := {each.number for each in await _standing(db, keys)}):
            raise InputError("That is not set aside. `tabops set-aside` lists what is.")
        await set_aside.take_back(db, numbers, timestamp(), caller.name)
        found = [each for each in await set_aside.listed(db, keys=keys) if each.number in numbers]
    _announce(engine, found, f"{caller.name} made it count again")
    return found


async def _standing(db: Connection, keys: set[int]) -> list[SetAsideAsset]:
    return [each for each in await set_aside.listed(db, keys=keys) if each.state == "set aside"]


def _require(engine: Engine, environment: str | None) -> None:
    if environment is not None:
        engine.pulls.require(environment)


def _announce(engine: Engine, changed: list[SetAsideAsset], message: str) -> None:
    for each in changed:
        engine.activity.log("info", message, each.environment, each.name)
        engine.activity.changed("assets", each.environment)
        engine.activity.changed("pulls", each.environment)
