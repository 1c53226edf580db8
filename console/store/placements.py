"""Where the pulls last saw each asset, and whose it was."""

from collections.abc import Collection

from msgspec import Struct

from console.kinds import CORE_KINDS, KINDS
from console.store.database import Connection
from console.store.sql import EACH, array, gathered, rows


class Placement(Struct, frozen=True, array_like=True, gc=False):
    key: int
    id: str
    kind: str
    name: str
    project_id: str | None
    owner_id: str | None
    is_deleted: int


async def of_site(
    db: Connection, site_key: int, ids: Collection[str] | None = None
) -> dict[str, Placement]:
    """By LUID, deleted assets included."""
    which = "site_key = ?" if ids is None else f"+site_key = ? AND id IN {EACH}"
    values = (site_key,) if ids is None else (site_key, array(ids))
    return {each.id: each for each in await _placements(db, which, *values)}


async def of_optional_kinds(db: Connection, site_key: int) -> list[Placement]:
    """The live assets that are neither workbooks nor data sources."""
    kinds = array(KINDS.keys() - CORE_KINDS.keys())
    which = f"kind IN {EACH} AND +site_key = ? AND deleted_at IS NULL"
    return await _placements(db, which, kinds, site_key)


async def _placements(db: Connection, which: str, *values: object) -> list[Placement]:
    item = (
        "json_array(key, id, kind, name, nullif(project_id, ''), owner_id, deleted_at IS NOT NULL)"
    )
    return await gathered(db, list[Placement], item, f"FROM assets WHERE {which}", *values)


async def version(db: Connection) -> int:
    """New whenever an asset comes, goes, moves or changes hands."""
    ((number,),) = await rows(db, "SELECT version FROM listing")
    return int(number)


async def owned(db: Connection, site_key: int) -> dict[str, int]:
    """How many live assets each owner has, by the owner's LUID."""
    sql = (
        "SELECT owner_id, count(*) FROM assets WHERE site_key = ? AND deleted_at IS NULL GROUP BY 1"
    )
    return dict(await rows(db, sql, site_key))
