"""The alerts that wait for their receivers, and how the last tries went."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from console.client.alerts import Alert
from console.store.database import Connection
from console.store.sql import EACH, array, rows


class StoredReceiver(NamedTuple):
    last_sent_at: str | None = None
    digest_at: str | None = None
    failures: int = 0
    problem: str | None = None


async def add(db: Connection, alerts: Iterable[tuple[str, Alert]]) -> None:
    await db.executemany(
        "INSERT INTO outbox (receiver, alert) VALUES (?, ?)",
        [(receiver, msgspec.json.encode(alert).decode()) for receiver, alert in alerts],
    )


async def waiting(
    db: Connection, receiver: str, *, only_digests: bool = False, limit: int = -1
) -> dict[int, Alert]:
    """By number, oldest first."""
    sql = """SELECT number, alert FROM outbox
        WHERE receiver = ? AND (NOT ? OR alert ->> 'event' = 'digest') ORDER BY number LIMIT ?"""
    found = await rows(db, sql, receiver, only_digests, limit)
    return {number: msgspec.json.decode(alert, type=Alert) for number, alert in found}


async def backlogs(db: Connection) -> dict[str, tuple[int, str]]:
    """How many alerts wait for each receiver, and since when."""
    found = await rows(db, "SELECT receiver, count(*), min(alert ->> 'at') FROM outbox GROUP BY 1")
    return {receiver: (count, since) for receiver, count, since in found}


async def remove(db: Connection, numbers: Iterable[int]) -> None:
    await db.execute(f"DELETE FROM outbox WHERE number IN {EACH}", (array(numbers),))


async def forget_others(db: Connection, receivers: Iterable[str], before: str) -> None:
    """Drop the old alerts of receivers that are no longer in the settings."""
    sql = f"DELETE FROM outbox WHERE receiver NOT IN {EACH} AND alert ->> 'at' < ?"
    await db.execute(sql, (array(receivers), before))


async def receivers(db: Connection) -> dict[str, StoredReceiver]:
    found = await rows(db, f"SELECT name, {', '.join(StoredReceiver._fields)} FROM receivers")
    return {name: StoredReceiver(*rest) for name, *rest in found}


async def note_sent(db: Connection, receiver: str, at: str) -> None:
    await db.execute(
        """INSERT INTO receivers (name, last_sent_at) VALUES (?1, ?2)
        ON CONFLICT DO UPDATE SET last_sent_at = ?2, failures = 0, problem = NULL""",
        (receiver, at),
    )


async def note_failure(db: Connection, receiver: str, problem: str) -> None:
    await db.execute(
        """INSERT INTO receivers (name, failures, problem) VALUES (?1, 1, ?2)
        ON CONFLICT DO UPDATE SET failures = failures + 1, problem = ?2""",
        (receiver, problem),
    )


async def note_digest(db: Connection, receiver: str, at: str) -> None:
    await db.execute(
        """INSERT INTO receivers (name, digest_at) VALUES (?1, ?2)
        ON CONFLICT DO UPDATE SET digest_at = ?2""",
        (receiver, at),
    )
