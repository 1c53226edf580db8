"""The index of closed lineage: for each column, every asset that depends on it at any depth.

A term is letters and digits. It joins what is read with the id of its table, as in `616dz0f3az`,
which is called its subject. `SURE` or `UNSURE` follows, and then the key of the source or flow
that hands the column on, unless the asset reads the table itself.
"""

import hashlib
import zlib
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from console.documents.model import PhysicalTable
from console.store.database import Connection
from console.store.flows import WRITES_SOURCE
from console.store.scope import CAN_BE_READ
from console.store.sql import EACH, array, column, gathered, rows

SURE, UNSURE = "s", "m"
# In place of a column: the table as such, and a column that unresolved SQL leaves unnamed.
WHOLE_TABLE, UNNAMED_COLUMN = "w", "o"
# Before a subject: the table has the column, whether or not the asset uses it.
HAS_COLUMN = "k"
# Before a key: the asset's lineage was closed over that source or flow.
RESTS_ON = "u"

_READS = "d.published = 1 AND d.name = s.folded_url AND d.site = s.site_key"
_IS_SOURCE = f"+s.kind IN {CAN_BE_READ} AND s.deleted_at IS NULL"


class StoredRow(Struct, array_like=True, gc=False):
    """A row of `dependencies`. Only a workbook's `detail`, which is in hex, is left out."""

    published: int
    table: tuple[str, str, str, str]
    label: str
    opaque: int
    used: str
    doubtful: str
    idle: str
    detail: str
    # The live sources that it reads or, for a flow's output, writes.
    sources: list[int]


class LiveAsset(Struct, array_like=True, gc=False):
    key: int
    site: int
    kind: str
    url_name: str
    unresolved: int
    rows: list[StoredRow]
    # The flows that write it.
    writers: list[int]


class Closure(NamedTuple):
    site: int
    unresolved: bool
    digest: bytes | None
    terms: bytes


class ReadTable(Struct, array_like=True, gc=False):
    id: str
    site: int
    server: str
    database: str
    schema: str
    name: str
    label: str

    @property
    def table(self) -> PhysicalTable:
        return PhysicalTable(self.server, self.database, self.schema, self.name)


def table_id(site: int, table: Sequence[str]) -> str:
    """A digest, so that terms can be made before their table is stored."""
    return hashlib.blake2b(msgspec.msgpack.encode((site, table)), digest_size=8).hexdigest()


def subject(what: str, table: str) -> str:
    """`what` is a `column_code`, `WHOLE_TABLE` or `UNNAMED_COLUMN`."""
    return f"{what}z{table}z"


def split_term(term: str) -> tuple[str, bool, int]:
    """Its subject, whether it is sure, and the key of what hands it on or else 0."""
    end = term.rindex("z") + 1
    return term[:end], term[end] == SURE, int(term[end + 1 :] or 0)


def column_code(name: str) -> str:
    return name.encode().hex()


def pack_terms(terms: Iterable[str]) -> bytes:
    return zlib.compress(" ".join(sorted(terms)).encode(), 1)


async def owed(db: Connection, most: int) -> list[tuple[int, int]]:
    """The oldest entries, each a number and an asset."""
    rest = "FROM (SELECT * FROM closure_owed ORDER BY number LIMIT ?)"
    return await gathered(db, list[tuple[int, int]], "json_array(number, asset)", rest, most)


async def live_assets(db: Connection, keys: Collection[int]) -> list[LiveAsset]:
    sources = f"""CASE d.published
        WHEN 0 THEN '[]'
        WHEN 1 THEN (SELECT json_group_array(s.key) FROM assets s INDEXED BY assets_by_url_name
                     WHERE {_READS} AND {_IS_SOURCE})
        ELSE (SELECT json_group_array(s.key) FROM assets s WHERE {WRITES_SOURCE}) END"""
    own_rows = f"""SELECT json_group_array(json_array(
            published, json_array(server, database, schema, name), label, opaque,
            used, doubtful, idle, iif(offered, hex(detail), ''), json({sources})))
        FROM dependencies d INDEXED BY dependencies_by_asset WHERE d.asset = a.key"""
    writers = f"""SELECT json_group_array(DISTINCT d.asset)
        FROM assets s CROSS JOIN dependencies d INDEXED BY flow_outputs
        WHERE s.key = a.key AND {WRITES_SOURCE.replace("s.kind", "+s.kind")}"""
    return await gathered(
        db,
        list[LiveAsset],
        f"""json_array(
            key, site_key, kind, folded_url,
            ifnull((SELECT unresolved FROM inspections WHERE asset = a.key), 0),
            json(({own_rows})), json(iif(kind = 'datasource', ({writers}), '[]')))""",
        f"FROM assets a WHERE key IN {EACH} AND +deleted_at IS NULL",
        array(keys),
    )


async def stored(db: Connection, keys: Collection[int]) -> dict[int, Closure]:
    sql = f"SELECT asset, site, unresolved, digest, terms FROM closures WHERE asset IN {EACH}"
    return {row[0]: Closure(*row[1:]) for row in await rows(db, sql, array(keys))}


async def save(
    db: Connection,
    before: dict[int, Closure],
    after: dict[int, Closure],
    tables: Iterable[ReadTable],
) -> None:
    """Replace the closures `before`. An asset that `after` lacks is no longer live."""
    gone = before.keys() - after.keys()
    changed = {key: each for key, each in after.items() if each != before.get(key)}
    # The index writes a segment whenever keys do not ascend, so the assets go in order.
    entries: list[tuple[str | None, int, str]] = []
    for key in sorted(gone | changed.keys()):
        for command, side in (("delete", before), (None, after)):
            if key in side:
                entries.append((command, key, zlib.decompress(side[key].terms).decode()))
    await db.execute(
        """INSERT INTO closure_index (closure_index, rowid, text)
        SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(?)""",
        (array(entries),),
    )
    if gone:
        await db.execute(f"DELETE FROM closures WHERE asset IN {EACH}", (array(gone),))
    await db.executemany(
        "REPLACE INTO closures VALUES (?, ?, ?, ?, ?)",
        [(key, *each) for key, each in changed.items()],
    )
    cells = ", ".join(f"value ->> {at}" for at in range(len(ReadTable.__struct_fields__)))
    await db.execute(
        f"""INSERT OR IGNORE INTO read_tables SELECT {cells} FROM json_each(?)
        WHERE value ->> 1 IN (SELECT key FROM sites)""",
        (array(tables),),
    )


async def settle(db: Connection, up_to: int, changed: Iterable[int], done: Iterable[int]) -> bool:
    """Strike off what was owed, and owe what rests on the `changed` assets. True if any does."""
    await db.execute("DELETE FROM closure_owed WHERE number <= ?", (up_to,))
    added = await db.execute(
        f"""INSERT INTO closure_owed (asset)
        WITH changed (key) AS (SELECT value FROM json_each(?))
        SELECT doc FROM changed CROSS JOIN closure_entries ON term = '{RESTS_ON}' || changed.key
        UNION SELECT d.asset FROM changed CROSS JOIN assets s USING (key)
            CROSS JOIN dependencies d ON {_READS} WHERE {_IS_SOURCE}
        UNION SELECT s.key FROM changed
            CROSS JOIN dependencies d INDEXED BY dependencies_by_asset ON d.asset = changed.key
            CROSS JOIN assets s WHERE {WRITES_SOURCE}
        EXCEPT SELECT value FROM json_each(?)""",
        (array(changed), array(done)),
    )
    return added.rowcount > 0


async def columns_like(db: Connection, start: str) -> list[str]:
    """The folded names of the columns that start so."""
    codes = await column(
        db,
        """SELECT DISTINCT substr(term, 2, instr(term, 'z') - 2) AS value FROM closure_terms
        WHERE term >= ?1 AND term <= ?1 || '~'""",
        HAS_COLUMN + column_code(start),
    )
    return [bytes.fromhex(code).decode(errors="replace") for code in codes]


async def tables_named(db: Connection, sites: list[int], names: Iterable[str]) -> list[ReadTable]:
    return await _tables(db, sites, f"name IN {EACH}", array(names))


async def tables_with(db: Connection, sites: list[int], name: str) -> list[ReadTable]:
    """The tables in which some live asset shows a column of this folded name."""
    start = f"{HAS_COLUMN}{column_code(name)}z"
    ids = f"""SELECT rtrim(substr(term, {len(start) + 1}), 'z') FROM closure_terms
        WHERE term >= ?1 AND term <= ?1 || '~'"""
    return await _tables(db, sites, f"id IN ({ids})", start)


async def _tables(db: Connection, sites: list[int], test: str, value: str) -> list[ReadTable]:
    return await gathered(
        db,
        list[ReadTable],
        f"json_array({', '.join(ReadTable.__struct_fields__)})",
        f"""FROM (SELECT * FROM read_tables WHERE {test} AND +site IN {EACH}
            ORDER BY name, schema, database, server)""",
        *(value, array(sites)),
    )


async def present(db: Connection, terms: Iterable[str]) -> list[str]:
    sql = (
        "SELECT term AS value FROM json_each(?) CROSS JOIN closure_terms ON term = json_each.value"
    )
    return await column(db, sql, array(terms))


async def readers(db: Connection, subjects: list[str]) -> list[tuple[str, list[int]]]:
    """The terms that start with these subjects, each with its assets."""
    ((text,),) = await rows(
        db,
        """WITH ranges (low, high) AS MATERIALIZED (SELECT value, value || '~' FROM json_each(?))
        SELECT group_concat((SELECT group_concat(entry) FROM (
            SELECT '["' || term || '",[' || group_concat(doc) || ']]' AS entry
            FROM closure_entries WHERE term >= low AND term <= high GROUP BY term
        ))) FROM ranges""",
        array(subjects),
    )
    return msgspec.json.decode(f"[{text or ''}]", type=list[tuple[str, list[int]]])
