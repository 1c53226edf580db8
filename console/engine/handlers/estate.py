"""Calls that read the tree and the assets."""

from console.client.estate import (
    Asset,
    AssetFilter,
    AssetPage,
    FailureGroup,
    GetAsset,
    ListAssetKeys,
    ListAssets,
    ListFailures,
    ListTree,
    TreeNode,
)
from console.client.protocol import Caller
from console.engine.core import Engine
from console.engine.handlers import handler
from console.errors import InputError
from console.store import assets, projects, usage


def require_environment(engine: Engine, wanted: AssetFilter) -> None:
    if wanted.environment is not None:
        engine.pulls.require(wanted.environment)


@handler
async def list_assets(engine: Engine, caller: Caller, call: ListAssets) -> AssetPage:
    require_environment(engine, call.filter)
    if call.offset < 0 or call.limit < 0:
        raise InputError("The offset and the limit cannot be negative.")
    await usage.catch_up(engine.store)
    async with engine.store.read() as db:
        return await assets.page(db, engine.indexes.catalogue, call)


@handler
async def list_asset_keys(engine: Engine, caller: Caller, call: ListAssetKeys) -> list[int]:
    require_environment(engine, call.filter)
    async with engine.store.read() as db:
        return await assets.keys(db, call.filter, call.sort, call.descending)


@handler
async def get_asset(engine: Engine, caller: Caller, call: GetAsset) -> Asset:
    async with engine.store.read() as db:
        asset = await assets.get(db, call.key)
    if asset is None:
        raise InputError("That asset is no longer in the store. Its environment may be removed.")
    return asset


@handler
async def list_tree(engine: Engine, caller: Caller, call: ListTree) -> list[TreeNode]:
    async with engine.store.read() as db:
        if call.site is None:
            return await projects.site_nodes(db, call.environment)
        return await projects.project_nodes(db, call.environment, call.site, call.project)


@handler
async def list_failures(engine: Engine, caller: Caller, call: ListFailures) -> list[FailureGroup]:
    require_environment(engine, call.filter)
    async with engine.store.read() as db:
        return await assets.failures(db, call.filter)
