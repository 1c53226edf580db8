"""The findings that join permissions with row filters, and so follow the facts."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from msgspec import Struct

from console.store.database import Connection
from console.store.findings import FindingNames, recount_findings
from console.store.sql import EACH, array, column, rows

_SUMMARY = "found by a review of access"


class Affected(Struct, frozen=True):
    """People, as one bit for each place in `user_order`, or by name."""

    users: int = 0
    names: frozenset[str] = frozenset()

    def __or__(self, other: "Affected") -> "Affected":
        return Affected(self.users | other.users, self.names | other.names)


class AccessFinding(Struct, frozen=True):
    asset: int
    kind: str
    # What tells it from another of its kind on the same asset.
    name: str
    message: str
    names: FindingNames
    affected: Affected

    @property
    def identity(self) -> tuple[int, str, str]:
        return self.asset, self.kind, self.name


class StandingFinding(NamedTuple):
    """One that is open or acknowledged."""

    number: int
    finding: AccessFinding


async def user_order(db: Connection, site: int) -> list[str]:
    """The id of everyone whom the site ever had. Facts are kept for good, so no place changes."""
    sql = """SELECT id AS value FROM facts WHERE site_key = ? AND kind = 'user'
        GROUP BY id ORDER BY min(rowid)"""
    return await column(db, sql, site)


async def entitlements_version(db: Connection, tables: list[int]) -> object:
    """Differs whenever what is on record of these pushed tables does."""
    sql = f"""SELECT
        (SELECT id || ' ' || is_kept FROM table_versions WHERE pushed_table = t.value
         ORDER BY id DESC LIMIT 1),
        (SELECT json_array(id, state, applied) FROM pushes WHERE pushed_table = t.value
         ORDER BY id DESC LIMIT 1)
        FROM {EACH} AS t"""
    return await rows(db, sql, array(tables))


async def standing(db: Connection, site: int) -> list[StandingFinding]:
    """Those of live assets."""
    found = await rows(
        db,
        """SELECT number, asset, f.kind, f.name, message, names, affected
        FROM findings f INDEXED BY standing_access_findings CROSS JOIN assets a ON a.key = f.asset
        WHERE affected IS NOT NULL AND resolved_at IS NULL
          AND a.site_key = ? AND a.deleted_at IS NULL""",
        site,
    )
    decode = msgspec.json.Decoder(FindingNames).decode
    return [
        StandingFinding(number, AccessFinding(asset, kind, name, text, decode(names), _read(blob)))
        for number, asset, kind, name, text, names, blob in found
    ]


async def save(
    db: Connection, old: StandingFinding | None, new: AccessFinding | None, at: str
) -> bool:
    """Raise, update or (with no `new`) resolve one. True if it has opened, or opened again."""
    if old and not new:
        await db.execute("UPDATE findings SET resolved_at = ? WHERE number = ?", (at, old.number))
        await recount_findings(db, old.finding.asset)
    if new is None:
        return False
    values = new.message, msgspec.json.encode(new.names).decode(), _packed(new.affected)
    if old is None:
        written = await rows(
            db,
            """INSERT INTO findings (message, names, affected, asset, at, kind, source, name)
            SELECT ?, ?, ?, key, ?, ?, '', ? FROM assets WHERE key = ? RETURNING number""",
            *(*values, at, new.kind, new.name, new.asset),
        )
        opening = [number for (number,) in written]
    else:
        written = await rows(
            db,
            """UPDATE findings SET message = ?, names = ?, affected = ? WHERE number = ?
            RETURNING number, acknowledged_at""",
            *(*values, old.number),
        )
        has_grown = old.finding.affected | new.affected != old.finding.affected
        opening = [number for number, acknowledged in written if acknowledged and has_grown]
    await _open(db, opening, new.asset, at)
    return bool(opening)


async def _open(db: Connection, numbers: Iterable[int], asset: int, at: str) -> None:
    """A new entry puts the finding at the top of the feed."""
    for number in numbers:
        await db.execute(
            """INSERT INTO revisions (asset, at, summary, approximate, change_count, changes)
            VALUES (?, ?, ?, false, 0, x'')""",
            (asset, at, _SUMMARY),
        )
        await db.execute(
            """UPDATE findings SET revision = last_insert_rowid(), at = ?,
            acknowledged_at = NULL, acknowledged_by = NULL WHERE number = ?""",
            (at, number),
        )
        await recount_findings(db, asset)


def _packed(affected: Affected) -> bytes:
    return zlib.compress(msgspec.json.encode((f"{affected.users:x}", sorted(affected.names))), 1)


def _read(packed: bytes) -> Affected:
    bits, names = msgspec.json.decode(zlib.decompress(packed), type=tuple[str, frozenset[str]])
    return Affected(int(bits, 16), names)
