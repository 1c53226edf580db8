"""The latest inspection of each asset, and all that is written with it."""

import asyncio
from collections.abc import Iterable, Mapping

from console.documents.examination import Examination, OpenFinding, StoredAsset, unpack_document
from console.documents.model import Document
from console.store.database import Connection
from console.store.findings import recount_findings
from console.store.revisions import changed_names
from console.store.sql import EACH, array, rows
from console.store.trail import is_own_move


async def read_baseline(db: Connection, asset: int) -> StoredAsset | None:
    """What `examine` compares with. None before the asset's first good deep pull."""
    sql = "SELECT inspector_version, content_digest, document FROM inspections WHERE asset = ?"
    if not (inspected := await rows(db, sql, asset)):
        return None
    # An acknowledged change is left out, so that undoing it raises a finding of its own.
    found = await rows(
        db,
        """SELECT number, kind, source, name, earlier FROM findings
           WHERE asset = ? AND resolved_at IS NULL AND (acknowledged_at IS NULL OR earlier IS NULL)
             AND affected IS NULL
           ORDER BY number""",
        asset,
    )
    version, digest, document = inspected[0]
    standing = [OpenFinding(row[0], row[1:4], row[4]) for row in found]
    return StoredAsset(version, digest, document, standing)


async def save_inspections(db: Connection, results: Mapping[int, Examination]) -> None:
    """Store the documents and their index rows, by asset. To do so twice changes nothing."""
    sql = f"SELECT key, site_key FROM assets WHERE key IN {EACH}"
    sites = dict(await rows(db, sql, array(results)))
    await db.executemany(
        "INSERT OR REPLACE INTO inspections VALUES (?, ?, ?, ?, ?, ?)",
        [
            (key, sites[key], e.inspector_version, e.content_digest, e.unresolved, e.document)
            for key, e in results.items()
        ],
    )
    await db.execute_fetchall(f"DELETE FROM dependencies WHERE asset IN {EACH}", (array(results),))
    await db.executemany(
        "INSERT INTO dependencies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [(key, sites[key], *row) for key, each in results.items() for row in each.dependencies],
    )
    # The word index writes a new segment for each statement, and whenever the keys descend.
    await db.execute_fetchall(
        """INSERT OR REPLACE INTO words (rowid, text)
        SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(?)""",
        (array((key, results[key].words) for key in sorted(results)),),
    )


async def record_changes(
    db: Connection, asset: int, result: Examination, publisher: str | None, at: str
) -> bool:
    """Store what a result says has changed. True if the feed or the findings did."""
    result.raised = [
        (finding, earlier)
        for finding, earlier in result.raised
        if finding.kind != "connection_moved"
        or not await is_own_move(db, asset, finding.before or "", finding.after or "")
    ]
    if result.changed or result.raised:
        await _record_revision(db, asset, result, publisher, at)
    if result.resolved:
        await db.executemany(
            "UPDATE findings SET resolved_at = ?, earlier = NULL WHERE number = ?",
            [(at, number) for number in result.resolved],
        )
    if result.raised or result.resolved:
        await recount_findings(db, asset)
    return bool(result.changed or result.raised or result.resolved)


async def packed_documents(db: Connection, assets: Iterable[int]) -> dict[int, bytes]:
    sql = f"SELECT asset, document FROM inspections WHERE asset IN {EACH}"
    return dict(await rows(db, sql, array(assets)))


async def current_document(db: Connection, asset: int) -> Document | None:
    """The asset as its last good deep pull found it."""
    packed = (await packed_documents(db, [asset])).get(asset)
    return await asyncio.to_thread(unpack_document, packed) if packed else None


async def datasource_document(db: Connection, environment: str, luid: str) -> bytes | None:
    """A data source's packed Document, if a deep pull has seen it."""
    found = await rows(
        db,
        """SELECT document FROM sites JOIN assets ON site_key = sites.key
           JOIN inspections ON asset = assets.key WHERE environment = ? AND assets.id = ?""",
        environment,
        luid,
    )
    return bytes(found[0][0]) if found else None


async def _record_revision(
    db: Connection, asset: int, result: Examination, publisher: str | None, at: str
) -> None:
    ((revision,),) = await db.execute_fetchall(
        """INSERT INTO revisions
           (asset, at, publisher, summary, approximate, change_count, changes, folded_names)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING number""",
        (
            *(asset, at, publisher, result.summary or "found by inspection"),
            *(result.approximate, result.change_count, result.changes),
            changed_names(result.changes),
        ),
    )
    await db.executemany(
        """INSERT INTO findings
           (asset, revision, at, kind, source, name, message, before, after, earlier)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        [
            (asset, revision, at, f.kind, f.source, f.name, f.message, f.before, f.after, earlier)
            for f, earlier in result.raised
        ],
    )
