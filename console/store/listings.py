"""What a shallow pull reads from and writes to `assets`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from console.documents.index import fold
from console.kinds import KINDS
from console.store.database import Connection
from console.store.sql import EACH, array, column, gathered, rows


class Listed(Struct, frozen=True, array_like=True, gc=False):
    """The part of an asset that comes from a listing."""

    id: str
    kind: str
    name: str
    project_id: str
    owner_id: str | None
    owner: str | None
    updated_at: str | None
    content_url: str
    url: str | None
    content_version: str | None


class Known(Struct, frozen=True, array_like=True, gc=False):
    key: int
    is_deleted: int
    has_failed: int
    listed: Listed


class Difference(NamedTuple):
    listed: Listed
    # What happened, for the log. Empty when only a detail that nobody sees has moved.
    news: str
    needs_deep_pull: bool


_COLUMNS = Listed.__struct_fields__
_WRITTEN = (*_COLUMNS, "project", "folded_name", "folded_project", "folded_owner", "folded_url")


async def known(db: Connection, site_key: int, kind: str, ids: Iterable[str]) -> dict[str, Known]:
    """The stored assets among `ids`, deleted ones included."""
    found = await gathered(
        db,
        list[Known],
        f"""json_array(
            assets.key, deleted_at IS NOT NULL, last_result IS 'FAILURE',
            json_array({", ".join(f"assets.{name}" for name in _COLUMNS)})
        )""",
        """FROM json_each(?) CROSS JOIN assets
        ON assets.id = value AND site_key = ? AND kind = ?""",
        *(array(ids), site_key, kind),
    )
    return {row.listed.id: row for row in found}


async def live_ids(db: Connection, site_key: int, kind: str) -> list[str]:
    return await column(
        db,
        """SELECT id AS value FROM assets INDEXED BY assets_by_place
        WHERE site_key = ? AND kind = ? AND deleted_at IS NULL""",
        *(site_key, kind),
    )


async def save(
    db: Connection, site_key: int, entries: Sequence[Difference], paths: Mapping[str, str]
) -> dict[str, int]:
    """Add or update live assets, and return their keys by LUID.

    `paths` are the projects'. Only an entry that needs a deep pull brings a deleted asset back.
    """
    values = []
    for listed, _, needs_deep_pull in entries:
        project = paths.get(listed.project_id, "")
        folded = (text.casefold() for text in (listed.name, project, listed.owner or ""))
        url_name = fold(listed.content_url if KINDS[listed.kind].has_file else listed.id)
        values.append((*astuple(listed), project, *folded, url_name, needs_deep_pull))
    cells = ", ".join(f"json_extract(value, '$[{at}]')" for at in range(len(_WRITTEN) + 1))
    await db.execute(
        f"""INSERT INTO assets (site_key, {", ".join(_WRITTEN)}, is_owed)
        SELECT ?, {cells} FROM json_each(?) WHERE true
        ON CONFLICT DO UPDATE SET
            {", ".join(f"{name} = excluded.{name}" for name in _WRITTEN[2:])},
            is_owed = max(is_owed, excluded.is_owed),
            deleted_at = iif(excluded.is_owed, NULL, deleted_at)""",
        (site_key, array(values)),
    )
    ((saved,),) = await rows(
        db,
        f"SELECT json_group_object(id, key) FROM assets WHERE id IN {EACH} AND +site_key = ?",
        *(array(entry.listed.id for entry in entries), site_key),
    )
    return msgspec.json.decode(saved, type=dict[str, int])


async def save_place(
    db: Connection, key: int, project_id: str, owner: tuple[str | None, str | None]
) -> None:
    """For a kind whose listing names neither its project nor its owner."""
    sql = """SELECT path FROM projects JOIN assets USING (site_key)
             WHERE key = ? AND projects.id = ?"""
    path = next((row[0] for row in await rows(db, sql, key, project_id)), "")
    await db.execute(
        """UPDATE assets SET project_id = ?, project = ?, folded_project = ?,
                             owner_id = ?, owner = ?, folded_owner = ? WHERE key = ?""",
        (project_id, path, path.casefold(), *owner, (owner[1] or "").casefold(), key),
    )


async def save_refusals(db: Connection, site_key: int, refused: Mapping[str, str]) -> None:
    await db.execute(
        "UPDATE sites SET refused_kinds = ?1 WHERE key = ?2 AND refused_kinds IS NOT ?1",
        (msgspec.json.encode(refused).decode(), site_key),
    )


async def mark_deleted(db: Connection, keys: Iterable[int], at: str) -> int:
    """Returns how many of them were live. `asset_events.delete` also tells the feed."""
    chosen = array(keys)
    await db.execute(f"DELETE FROM deep_queue WHERE asset_key IN {EACH}", (chosen,))
    marked = await db.execute(
        f"UPDATE assets SET deleted_at = ? WHERE key IN {EACH} AND +deleted_at IS NULL",
        (at, chosen),
    )
    return marked.rowcount
