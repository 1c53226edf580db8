"""Puts the life of an asset into the feed: deleted, restored, moved, renamed, and a new owner."""

from collections.abc import Mapping, Sequence
from functools import partial

from console.client.insight import Change
from console.documents.examination import pack
from console.store import listings, revisions
from console.store.database import Connection
from console.store.listings import Difference, Known, Listed
from console.store.sql import EACH, among, array, rows


async def record_differences(
    db: Connection,
    entries: Sequence[Difference],
    known: Mapping[str, Known],
    paths: Mapping[str, str],
    at: str,
) -> bool:
    """Call it before the entries are saved. True if the feed has grown."""
    pairs = [(known[e.listed.id], e.listed) for e in entries if e.news and e.listed.id in known]
    sql = f"SELECT key, project FROM assets WHERE key IN {EACH}"
    old_paths = dict(await rows(db, sql, array(was.key for was, _ in pairs)))
    has_grown = False
    for was, new in pairs:
        changes = _changes(was.listed, new, old_paths[was.key], paths.get(new.project_id, ""))
        if was.is_deleted:
            changes.insert(0, Change(change="restored", object="asset", name=new.name))
        if changes:
            await _add(db, was.key, [], changes, at)
            has_grown = True
    return has_grown


async def save_place(
    db: Connection, key: int, project_id: str, owner: tuple[str | None, str | None], at: str
) -> bool:
    """As `listings.save_place`, and tells the feed. True if that has grown."""

    async def stored() -> list[tuple[Listed, str]]:
        sql = f"SELECT {', '.join(Listed.__struct_fields__)}, project FROM assets WHERE key = ?"
        return [(Listed(*row[:-1]), row[-1]) for row in await rows(db, sql, key)]

    before = await stored()
    await listings.save_place(db, key, project_id, owner)
    for (old, old_path), (new, new_path) in zip(before, await stored(), strict=True):
        # Without a project, its place had never been read.
        if old.project_id and (changes := _changes(old, new, old_path, new_path)):
            await _add(db, key, [], changes, at)
            return True
    return False


async def delete(db: Connection, keys: Sequence[int], at: str) -> int:
    """Mark these assets as deleted, and return how many were live."""
    sql = f"SELECT key, name FROM assets WHERE key IN {EACH} AND +deleted_at IS NULL"
    for key, name in await rows(db, sql, array(keys)):
        await _add(db, key, [], [Change(change="deleted", object="asset", name=name)], at)
    deleted = await listings.mark_deleted(db, keys, at)
    if deleted:
        await record_returns(db, keys, at)
    return deleted


async def record_returns(db: Connection, keys: Sequence[int], at: str) -> bool:
    """The Recycle Bin may give an asset a new LUID, so it is known by its name and URL name.

    `keys` have just been added or deleted: a pull may learn of either first.
    """
    found = await db.execute_fetchall(
        f"""SELECT new.key, max(old.key), new.name, old.id, new.id
        FROM assets old INDEXED BY assets_deleted CROSS JOIN assets new INDEXED BY assets_by_name
          ON new.folded_name = old.folded_name AND new.key > old.key AND new.deleted_at IS NULL
         AND (new.site_key, new.kind, new.content_url) = (old.site_key, old.kind, old.content_url)
        WHERE old.deleted_at IS NOT NULL
          AND (+old.key IN {among("keys")} OR +new.key IN {among("keys")})
        GROUP BY new.key""",
        {"keys": array(keys)},
    )
    for key, old_key, name, old_id, new_id in found:
        change = Change(
            change="restored", object="asset", name=name, aspect="id", before=old_id, after=new_id
        )
        await _add(db, key, [old_key], [change], at)
    return bool(found)


def _changes(old: Listed, new: Listed, old_path: str, new_path: str) -> list[Change]:
    event, found = partial(Change, object="asset", name=new.name), []
    if old.name != new.name:
        found.append(event(change="renamed", aspect="name", before=old.name, after=new.name))
    # REST and the Repository may give a Personal Space different ids, but neither gives it a path.
    if old.project_id != new.project_id and old_path != new_path:
        before, after = (path or "no visible project" for path in (old_path, new_path))
        found.append(event(change="moved", aspect="project", before=before, after=after))
    if old.owner_id and new.owner_id and old.owner_id != new.owner_id:
        before, after = old.owner or old.owner_id, new.owner or new.owner_id
        found.append(event(change="owner", aspect="owner", before=before, after=after))
    return found


async def _add(db: Connection, key: int, also: list[int], changes: list[Change], at: str) -> None:
    summary = ", ".join(map(str, changes))
    await revisions.add(db, key, also, at, summary, len(changes), pack(changes))
