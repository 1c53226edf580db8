"""Turns the problems of a look into items, which remember what was known of them before."""

import hashlib
import time
from typing import get_args
from zlib import crc32

from msgspec.structs import replace

from console.client.today import WORST_FIRST, TodayItem, What
from console.config.secrets import mask
from console.engine.today.problems import Problem, sentences
from console.store.today import TodayEntry
from console.units import unix_timestamp

_ID_DIGITS = 8
_LONGEST_NAME, _LONGEST_TEXT = 200, 1000
_KINDS = get_args(What)


def entry_of(source: str, problem: Problem, old: TodayEntry | None) -> TodayEntry:
    now = time.time()
    item = TodayItem(
        id=hashlib.sha256(problem.key.encode()).hexdigest()[:_ID_DIGITS],
        severity=problem.severity,
        what=problem.what,
        name=_shortened(problem.name, _LONGEST_NAME),
        text=_shortened(mask(problem.text), _LONGEST_TEXT),
        environment=problem.environment,
        since=unix_timestamp(now),
        count=problem.count,
        asset=problem.asset,
        target=problem.target,
        write=problem.write,
        cause=problem.cause,
    )
    # A group can have a part for each asset of the estate, so only checksums are kept.
    parts = frozenset(crc32(part.encode()) for part in problem.parts or sentences(problem.text))
    alert_at = unix_timestamp(now + problem.patience) if problem.patience else ""
    if old is None:
        return TodayEntry(source=source, item=item, parts=parts, alert_at=alert_at)
    entry = replace(old, parts=parts, alert_at=min(alert_at, old.alert_at))
    was = old.item
    if WORST_FIRST.index(item.severity) < WORST_FIRST.index(was.severity) or parts - old.parts:
        return replace(entry, item=item, revision=old.revision + 1)
    return replace(entry, item=marked_like(replace(item, since=was.since), was))


def marked_like(item: TodayItem, other: TodayItem) -> TodayItem:
    names = ("state", "marked_by", "marked_at", "snoozed_until")
    return replace(item, **{name: getattr(other, name) for name in names})


def worst_first(item: TodayItem) -> tuple[object, ...]:
    ranks = WORST_FIRST.index(item.severity), _KINDS.index(item.what)
    return *ranks, -item.count, item.name.casefold(), item.id


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."
