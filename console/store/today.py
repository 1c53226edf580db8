"""What needs a person, as it was last stored, and the questions that only Today asks."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct

from console.client.today import Severity, TodayItem
from console.store.database import Connection
from console.store.findings import IS_OPEN
from console.store.scope import SET_ASIDE_STATE
from console.store.sql import EACH, array, gathered, rows

_MOST_MARKS = 10_000
_PUSH_KINDS = "('push', 'rollback', 'revoke', 'publish')"
# Only a good write of the same kind and title makes up for one of these. Others go step by step.
_DONE_WHOLE = "('offboard', 'rehearsal')"
_STEPS = "SELECT step ->> 'action', step ->> 'id' FROM write_steps"


class Told(Struct, frozen=True):
    """What a receiver was last told of an item. A stored format."""

    at: str
    severity: Severity
    revision: int


class TodayEntry(Struct, frozen=True, kw_only=True):
    """A stored format."""

    # The name of the look that found it.
    source: str
    item: TodayItem
    # A checksum of each thing that it consists of. A new part makes it worse.
    parts: frozenset[int]
    # How often it has got worse.
    revision: int = 0
    # Alerts wait until then, as it may well pass by itself.
    alert_at: str = ""
    told: dict[str, Told] = {}


class Subject(Struct, frozen=True, array_like=True, gc=False):
    """A live asset that has something wrong with it."""

    key: int
    id: str
    name: str
    environment: str


class OpenFinding(Subject, frozen=True, array_like=True, gc=False):
    number: int
    kind: str
    at: str
    message: str


class FailingRefresh(Subject, frozen=True, array_like=True, gc=False):
    cause: str
    failures: int
    suspended: Literal["yes", "probably"] | None


class UnfinishedWrite(NamedTuple):
    number: int
    kind: str
    state: str
    applied: str
    environment: str
    by: str


_SUBJECT = "a.key, a.id, a.name, s.environment"
_LIVE = "CROSS JOIN sites s ON s.key = a.site_key WHERE a.deleted_at IS NULL AND NOT s.is_retired"


async def entries(db: Connection) -> dict[str, TodayEntry]:
    found = await rows(db, "SELECT key, entry FROM today ORDER BY rowid")
    return {key: msgspec.json.decode(entry, type=TodayEntry) for key, entry in found}


async def save(db: Connection, changed: dict[str, TodayEntry], gone: Iterable[str]) -> None:
    await db.execute(f"DELETE FROM today WHERE key IN {EACH}", (array(gone),))
    await db.executemany(
        "INSERT INTO today VALUES (?, ?) ON CONFLICT DO UPDATE SET entry = excluded.entry",
        [(key, msgspec.json.encode(entry).decode()) for key, entry in changed.items()],
    )


async def add_marks(db: Connection, items: list[TodayItem]) -> None:
    await db.execute(f"INSERT INTO today_marks (item) SELECT * FROM {EACH}", (array(items),))


async def marks(db: Connection) -> list[TodayItem]:
    found = await rows(db, "SELECT item FROM today_marks ORDER BY number DESC LIMIT ?", _MOST_MARKS)
    return [msgspec.json.decode(item, type=TodayItem) for (item,) in found]


async def open_findings(db: Connection) -> list[OpenFinding]:
    return await gathered(
        db,
        list[OpenFinding],
        f"json_array({_SUBJECT}, f.number, f.kind, f.at, f.message)",
        f"FROM findings f CROSS JOIN assets a ON a.key = f.asset {_LIVE} AND {IS_OPEN}",
    )


async def failing_refreshes(db: Connection) -> list[FailingRefresh]:
    """The most viewed first, as the index has them."""
    return await gathered(
        db,
        list[FailingRefresh],
        f"json_array({_SUBJECT}, r.cause, r.failures, r.suspended)",
        f"""FROM refreshes r INDEXED BY refreshes_worst_first
        CROSS JOIN assets a ON a.key = r.asset {_LIVE} AND r.urgency = 0 AND r.asset IS NOT NULL""",
    )


async def subjects(db: Connection, keys: Iterable[int]) -> dict[int, Subject]:
    rest = f"FROM assets a {_LIVE} AND a.key IN {EACH}"
    found = await gathered(db, list[Subject], f"json_array({_SUBJECT})", rest, array(keys))
    return {each.key: each for each in found}


async def failed_deep_pulls(db: Connection) -> list[Subject]:
    return await gathered(
        db,
        list[Subject],
        f"json_array({_SUBJECT})",
        f"""FROM projects p CROSS JOIN assets a INDEXED BY assets_by_place
            ON a.site_key = p.site_key AND a.project_id = p.id
        {_LIVE} AND p.failed AND a.last_result = 'FAILURE' AND NOT EXISTS (
            SELECT 1 FROM set_aside s WHERE s.asset = a.key AND {SET_ASIDE_STATE} = 'set aside'
        )""",
    )


async def unfinished_writes(db: Connection) -> list[UnfinishedWrite]:
    """Those of no target that stopped half way, and that no later write has made up for."""
    found = await rows(
        db,
        f"""SELECT id, kind, state, applied, environment, record ->> 'by'
        FROM writes w WHERE target IS NULL AND exit_code <> 0 AND record ->> 'part_of' IS NULL
          AND (applied <> 'no' OR state IN ('partial', 'sending')
               OR state = 'failed' AND kind IN ('revoke', 'offboard') AND exit_code = 1)
          AND NOT EXISTS (
              SELECT 1 FROM writes later WHERE pushed_table = w.pushed_table AND id > w.id
                AND exit_code = 0 AND kind IN {_PUSH_KINDS})
          AND NOT EXISTS (
              SELECT 1 FROM writes later WHERE target IS NULL AND id > w.id AND exit_code = 0 AND (
                  record ->> 'undoes' = w.id
                  OR kind = w.kind AND kind IN {_DONE_WHOLE} AND environment = w.environment
                     AND record ->> 'title' IS w.record ->> 'title'))
          AND (kind IN {_DONE_WHOLE} OR NOT EXISTS ({_STEPS} WHERE write = w.id) OR EXISTS (
              {_STEPS} WHERE write = w.id EXCEPT
              {_STEPS} WHERE write >= w.id AND step ->> 'state' IN ('done', 'unchanged')))
        ORDER BY id""",
    )
    return [UnfinishedWrite(*row) for row in found]
