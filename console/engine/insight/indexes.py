"""Keeps the catalogue and the closed lineage up with the store, so that no pull has to."""

import asyncio
from collections.abc import Collection
from contextlib import suppress

from console.activity import logger
from console.engine.insight.closing import above, close
from console.store import closures
from console.store.catalogue import Catalogue
from console.store.database import Connection, Store, StoreError
from console.store.selection import remember_orders

_PAUSE_SECONDS = 0.5
_ASSETS_AT_ONCE = 200


class Indexes:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._catalogue = Catalogue()
        self._closing = asyncio.Lock()

    async def start(self) -> None:
        self._task = asyncio.create_task(self._follow())

    async def stop(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def catalogue(self, db: Connection) -> Catalogue:
        await self._catalogue.catch_up(db)
        return self._catalogue

    async def close_lineage(self, *, may_lag: bool = False) -> None:
        """Close all that is owed or, if it `may_lag`, all but the last moment's results.

        Do not hold a connection meanwhile.
        """
        async with self._store.read() as db:
            owed = len(await closures.owed(db, _ASSETS_AT_ONCE))
        if owed >= (_ASSETS_AT_ONCE if may_lag else 1):
            await self._close_all()

    async def _follow(self) -> None:
        seen = None
        while True:
            if seen != self._store.commits:
                seen = self._store.commits
                try:
                    # A full disk is reported by the pulls, and by the next question.
                    with suppress(StoreError):
                        async with self._store.read() as db:
                            await self.catalogue(db)
                            await remember_orders(db)
                        await self._close_all()
                except Exception:
                    logger.exception("the indexes could not follow the store")
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _close_all(self) -> None:
        async with self._closing:
            while await self._close_some():
                pass

    async def _close_some(self) -> bool:
        """Whether more may be owed."""
        async with self._store.read() as db:
            if not (owed := await closures.owed(db, _ASSETS_AT_ONCE)):
                return False
            keys = {asset for _, asset in owed}
            assets = await _with_all_above(db, keys)
            keys.update(assets)
            before = await closures.stored(db, keys)
        after, tables = await asyncio.to_thread(close, assets)
        was, now = ({key: each.digest for key, each in side.items()} for side in (before, after))
        changed = [key for key in keys if was.get(key) != now.get(key)]
        async with self._store.write() as db:
            await closures.save(db, before, after, tables)
            is_more_owed = await closures.settle(db, max(owed)[0], changed, keys)
        return is_more_owed or len(owed) == _ASSETS_AT_ONCE


async def _with_all_above(db: Connection, keys: Collection[int]) -> dict[int, closures.LiveAsset]:
    found: dict[int, closures.LiveAsset] = {}
    while keys:
        layer = await closures.live_assets(db, keys)
        found |= {asset.key: asset for asset in layer}
        keys = {key for asset in layer for key in above(asset)} - found.keys()
    return found
