"""The feed of changes. A deleted asset keeps its place in it."""

import zlib

import msgspec

from console.client.insight import Change, ListRevisions, Revision, RevisionPage
from console.filters import parse_filter
from console.store.database import Connection
from console.store.filter_text import ASSET_TEXTS, SqlFilter, all_of, as_sql
from console.store.findings import IS_OPEN, findings_of_revisions
from console.store.scope import PLACED
from console.store.sql import EACH, array, folded, records, rows

_FROM = "FROM revisions r CROSS JOIN placed_assets a ON a.key = r.asset"
_OF_ASSETS = f"""r.number IN (
    WITH wanted AS {EACH}
    SELECT number FROM revisions WHERE asset IN wanted
    UNION SELECT revision FROM revision_assets WHERE asset IN wanted
)"""
_FINDING_WORDS = """ifnull((
    SELECT group_concat(replace(kind, '_', ' ')) FROM findings WHERE revision = r.number), '')"""
# A word without a key may stand in any of these.
_ANYWHERE = {
    **ASSET_TEXTS,
    "publisher": folded("ifnull(r.publisher, '')"),
    "summary": f"{folded('r.summary')} || ' ' || {_FINDING_WORDS}",
    "column": "r.folded_names",
    "env": folded("a.environment"),
    "site": folded("a.site"),
}
_TEXTS = _ANYWHERE | {"kind": "a.kind", "when": "replace(r.at, 'T', ' ')"}
# The titles of the screen's columns, and other words that people try.
_SYNONYMS = {"asset": "name", "by": "publisher", "change": "summary", "field": "column"}


async def list_revisions(
    db: Connection, call: ListRevisions, *, sees_names: bool = False
) -> RevisionPage:
    """Without their changes, which `packed_changes` has."""
    where = _selection(call)
    ((total, newer, is_there),) = await rows(
        db,
        f"SELECT count(*), sum(r.number > ?1), max(r.number = ?1) {_FROM} WHERE {where.sql}",
        *(call.locate, *where.values),
    )
    page = await records(
        db,
        Revision,
        f"""SELECT {PLACED}, r.number, r.at, r.publisher, r.summary, r.approximate,
                   a.deleted_at, r.change_count
            {_FROM} WHERE {where.sql} ORDER BY r.number DESC LIMIT ? OFFSET ?""",
        *(*where.values, call.limit, call.offset),
    )
    by_number: dict[int | None, Revision] = {each.number: each for each in page}
    numbers = [each.number for each in page]
    for finding in reversed(await findings_of_revisions(db, numbers, sees_names=sees_names)):
        by_number[finding.revision].findings.append(finding)
    return RevisionPage(total=total, revisions=page, located=newer if is_there else None)


async def add(
    db: Connection, asset: int, also: list[int], at: str, summary: str, count: int, changes: bytes
) -> None:
    """A change that nobody published. It stands under `asset`, and in the history of the others."""
    ((number,),) = await rows(
        db,
        """INSERT INTO revisions (asset, at, summary, approximate, change_count, changes)
        VALUES (?, ?, ?, false, ?, ?) RETURNING number""",
        *(asset, at, summary, count, changes),
    )
    await db.execute(
        "INSERT INTO revision_assets SELECT value, ? FROM json_each(?)", (number, array(also))
    )


async def packed_changes(db: Connection, revisions: list[int]) -> dict[int, bytes]:
    sql = f"SELECT number, changes FROM revisions WHERE number IN {EACH}"
    return dict(await rows(db, sql, array(revisions)))


def unpack_changes(packed: bytes) -> list[Change]:
    return msgspec.msgpack.decode(zlib.decompress(packed), type=list[Change])


def changed_names(packed: bytes) -> str:
    """The columns, fields, sheets and the like that a revision changed, folded for a filter."""
    changes = unpack_changes(packed) if packed else []
    inside = (change for change in changes if change.object not in ("access", "asset"))
    names = (name for change in inside for name in (change.label, change.name, change.within))
    return "\x1f".join(dict.fromkeys(filter(None, names))).casefold()


def _selection(call: ListRevisions) -> SqlFilter:
    by_value = {
        _OF_ASSETS: None if call.keys is None else array(call.keys),
        "a.environment = ?": call.environment,
        "r.at >= ?": call.since,
        "r.number < ?": call.before,
    }
    tests = [SqlFilter(sql, (value,)) for sql, value in by_value.items() if value is not None]
    if call.open_findings:
        tests.append(SqlFilter(f"r.number IN (SELECT revision FROM findings f WHERE {IS_OPEN})"))
        tests.append(SqlFilter("a.deleted_at IS NULL"))
    return all_of([*tests, as_sql(parse_filter(call.text, call.filter_keys), _holding)])


def _holding(key: str | None, word: str) -> SqlFilter:
    texts = [_TEXTS[_SYNONYMS.get(key, key)]] if key else _ANYWHERE.values()
    return SqlFilter(" OR ".join(f"instr({text}, ?)" for text in texts), (word,) * len(texts))
