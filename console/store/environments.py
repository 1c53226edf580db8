"""Environments and their sites."""

from typing import NamedTuple

from console.store.database import Connection
from console.store.sql import column, rows


class StoredEnvironment(NamedTuple):
    paused: bool
    is_settled: bool
    last_good_pull_at: str | None


class StoredSite(NamedTuple):
    key: int
    id: str
    content_url: str
    name: str
    server: str
    is_retired: bool


async def names(db: Connection) -> list[str]:
    return await column(db, "SELECT name AS value FROM environments ORDER BY name")


async def ensure(db: Connection, name: str) -> StoredEnvironment:
    await db.execute("INSERT OR IGNORE INTO environments (name) VALUES (?)", (name,))
    ((paused, is_settled, last_good),) = await rows(
        db, "SELECT paused, is_settled, last_good_pull_at FROM environments WHERE name = ?", name
    )
    return StoredEnvironment(bool(paused), bool(is_settled), last_good)


async def last_good_pull_at(db: Connection, name: str) -> str | None:
    sql = "SELECT last_good_pull_at AS value FROM environments WHERE name = ?"
    return next(iter(await column(db, sql, name)), None)


async def update(db: Connection, name: str, **changes: object) -> None:
    """`changes` are fields of `StoredEnvironment`."""
    for field, value in changes.items():
        await db.execute(f"UPDATE environments SET {field} = ? WHERE name = ?", (value, name))


async def forget_some(db: Connection, name: str, limit: int = 500) -> bool:
    """Delete part of an environment, so that other writers get their turn. True once it is gone."""
    deleted = await db.execute(
        """DELETE FROM assets WHERE key IN (
            SELECT assets.key FROM sites JOIN assets ON site_key = sites.key
            WHERE environment = ? LIMIT ?)""",
        (name, limit),
    )
    if deleted.rowcount:
        return False
    await db.execute("DELETE FROM environments WHERE name = ?", (name,))
    return True


async def all_sites(db: Connection) -> list[tuple[str, StoredSite]]:
    """Each site with the name of its environment."""
    found = await rows(db, f"SELECT environment, {', '.join(StoredSite._fields)} FROM sites")
    return [(row[0], StoredSite(*row[1:])) for row in found]


async def live_sites(db: Connection, environment: str | None) -> list[tuple[str, StoredSite]]:
    """The sites that are pulled, of one environment or of all."""
    found = await all_sites(db)
    return [(name, s) for name, s in found if environment in (None, name) and not s.is_retired]


async def site_at(db: Connection, environment: str, server: str, url: str) -> StoredSite | None:
    """The site with this content URL: the one that is pulled, else the newest."""
    fitting = (
        site
        for name, site in await all_sites(db)
        if (name, site.server, site.content_url.lower()) == (environment, server, url.lower())
    )
    return max(fitting, key=lambda site: (not site.is_retired, site.key), default=None)


async def note_site(
    db: Connection, environment: str, site_id: str, content_url: str, server: str
) -> StoredSite:
    """A site that no pull has found counts as retired, so that its first pull is still that."""
    await ensure(db, environment)
    (row,) = await rows(
        db,
        f"""INSERT INTO sites (environment, id, content_url, name, server, is_retired)
        VALUES (?, ?, ?, ?, ?, 1) ON CONFLICT DO UPDATE SET id = id
        RETURNING {", ".join(StoredSite._fields)}""",
        *(environment, site_id, content_url, content_url or "Default", server),
    )
    return StoredSite(*row)


async def save_site(
    db: Connection, environment: str, site_id: str, content_url: str, name: str, server: str
) -> int:
    ((key,),) = await rows(
        db,
        """INSERT INTO sites (environment, id, content_url, name, server) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET
            content_url = excluded.content_url, name = excluded.name, server = excluded.server,
            is_retired = 0
        RETURNING key""",
        *(environment, site_id, content_url, name, server),
    )
    return int(key)


async def retire_site(db: Connection, key: int, at: str) -> None:
    await db.execute("UPDATE sites SET is_retired = 1 WHERE key = ?", (key,))
    await db.execute("DELETE FROM deep_queue WHERE site_key = ?", (key,))
    await db.execute(
        "UPDATE assets SET deleted_at = ? WHERE site_key = ? AND deleted_at IS NULL", (at, key)
    )
