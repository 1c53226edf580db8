"""The sweep of connections. Its cursor is the Unix time of the Repository's last whole reading."""

import time
from collections.abc import AsyncGenerator
from functools import partial
from typing import NamedTuple

from console.kinds import CORE_KINDS
from console.pull.sweeps import Batch, Sweep, SweepRun
from console.store import connections, placements
from console.store.connections import AssetReading, StoredLogin
from console.store.database import Connection
from console.tableau import edits
from console.tableau.edits import ConnectionLogin
from console.tableau.errors import TableauError
from console.tableau.wire import HttpAttempt

# REST takes a request for each asset, so a pass reads this many of a site's, the stalest first.
_MOST_IN_A_SWEEP = 10_000
_REST_BATCH = 100
_REPOSITORY_BATCH = 1000


class _ReadConnections(NamedTuple):
    by_asset: dict[int, AssetReading]
    at: float
    is_by_rest: bool = False


def connection_sweep(most_requests: int = _MOST_IN_A_SWEEP) -> Sweep:
    return Sweep(
        "connections", "sweep_period", "connections", partial(_fetch, most_requests), _save
    )


async def _fetch(most: int, run: SweepRun) -> AsyncGenerator[Batch[_ReadConnections], None]:
    started_at, cursor, whole = time.time(), run.cursor, None
    async with run.store.read() as db:
        listing = await placements.version(db)
    is_unchanged = await run.is_unchanged(listing)
    async with run.store.read() as db:
        others = await placements.of_optional_kinds(db, run.site.key) if is_unchanged else []
        if is_unchanged and len(others) <= most:
            assets, cursor = [(each.key, each.kind, each.id) for each in others], str(started_at)
        else:
            assets, is_unchanged = await connections.stalest(db, run.site.key), False
    if run.gateway.environment.repository and not is_unchanged:
        from console.tableau.repository_connections import site_connections

        whole = await run.from_repository(site_connections)
    if whole is not None:
        listed = [(key, whole[luid]) for key, _, luid in assets if luid in whole]
        for start in range(0, len(listed), _REPOSITORY_BATCH):
            found = {
                key: reading_of(each) for key, each in listed[start : start + _REPOSITORY_BATCH]
            }
            yield Batch(_ReadConnections(found, started_at), cursor=cursor, is_last=False)
        assets = [asset for asset in assets if asset[2] not in whole]
        if any(kind in CORE_KINDS for _, kind, _ in assets):
            # The Repository lacks it, and so cannot tell when it changes.
            run.basis = None
        # The time may only stand for the whole site if REST now reads all the rest.
        cursor = str(started_at) if len(assets) <= most else cursor
    if assets := assets[:most]:
        await run.channel.call(HttpAttempt.require_new_scopes)
    for start in range(0, len(assets), _REST_BATCH):
        some, asked_at = assets[start : start + _REST_BATCH], time.time()
        answers = await run.each(some, lambda a: edits.connection_logins(run.channel, *a[1:]))
        found = {asset[0]: reading_of(answer) for asset, answer in zip(some, answers, strict=True)}
        failure = next((each for each in answers if isinstance(each, TableauError)), None)
        doubt = f"Some connections were not read: {failure.cause}." if failure else None
        yield Batch(_ReadConnections(found, asked_at, True), doubt, run.cursor, is_last=False)
    yield Batch(_ReadConnections({}, started_at), cursor=cursor)


def reading_of(answer: list[ConnectionLogin] | TableauError) -> AssetReading:
    if isinstance(answer, TableauError):
        return AssetReading([], f"Not read: {answer.cause}.")
    return AssetReading(
        [
            StoredLogin(
                *(each.id, each.type, each.server or None),
                int(each.port) if each.port.isdecimal() and len(each.port) <= 5 else None,
                *(each.user or None, each.is_embedded),
            )
            for each in answer
        ]
    )


async def _save(db: Connection, site_key: int, batch: Batch[_ReadConnections]) -> bool:
    found, at, is_by_rest = batch.items
    return await connections.save(db, site_key, found, at, dated=is_by_rest)
