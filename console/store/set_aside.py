"""The record of assets that are set aside, and what a site's failures then leave in doubt."""

from collections.abc import Collection
from typing import NamedTuple

from console.client.set_aside import SetAsideAsset
from console.store import scope
from console.store.database import Connection
from console.store.scope import PLACED, SET_ASIDE_STATE
from console.store.sql import EACH, array, records
from console.text import counted


class Readers(NamedTuple):
    """How well the readers of a site's data sources are known."""

    # Why one of them might be missing.
    gap: str | None
    set_aside: int = 0
    has_failures: bool = False

    @property
    def caveat(self) -> str:
        """For the end of the reason for a verdict."""
        count = counted(self.set_aside, "asset")
        return f", leaving out {count} set aside" if self.set_aside else ""


async def readers_in(db: Connection, site_key: int, environment: str) -> Readers:
    found = await scope.coverage(db, [site_key], [environment])
    gap = None
    if found.unlisted:
        gap = "its site has not been listed in full"
    elif unread := found.failed - found.set_aside + found.queued:
        gap = f"{counted(unread, 'asset')} in its site failed or queued"
    elif "flow" in await scope.uncovered_kinds(db, [site_key], only_refused=True):
        gap = "the flows of its site could not be listed"
    return Readers(gap, found.set_aside, found.failed > found.set_aside)


async def listed(
    db: Connection, environment: str | None = None, keys: Collection[int] | None = None
) -> list[SetAsideAsset]:
    return await records(
        db,
        SetAsideAsset,
        f"""SELECT {PLACED}, s.number, {SET_ASIDE_STATE}, s.at, s.by, s.reason,
                   s.taken_back_at, s.taken_back_by
        FROM set_aside s CROSS JOIN placed_assets a ON a.key = s.asset
        WHERE a.environment = ifnull(?, a.environment) AND (? OR a.key IN {EACH})
        ORDER BY s.number DESC""",
        *(environment, keys is None, array(keys or ())),
    )


async def add(db: Connection, keys: Collection[int], at: str, by: str, reason: str) -> None:
    await db.execute(
        f"""INSERT INTO set_aside (asset, updated_at, content_version, at, by, reason)
        SELECT key, updated_at, content_version, ?, ?, ? FROM assets WHERE key IN {EACH}""",
        (at, by, reason, array(keys)),
    )


async def take_back(db: Connection, numbers: Collection[int], at: str, by: str) -> None:
    await db.execute(
        f"UPDATE set_aside SET taken_back_at = ?, taken_back_by = ? WHERE number IN {EACH}",
        (at, by, array(numbers)),
    )
