"""Decides which receiver is told of which change, and in what words."""

import secrets
from collections.abc import Mapping
from typing import Literal

from msgspec.structs import replace

from console.client.alerts import Alert
from console.client.today import ALL_WELL, NOT_ALL_KNOWN, WORST_FIRST, Severity, TodayItem
from console.store.today import TodayEntry, Told
from console.text import counted
from console.units import seconds_since, timestamp

Change = Literal["appeared", "worsened", "cleared"]
Entries = dict[str, TodayEntry]

# An item that keeps growing, as during a first pull, is told of no more often than this.
_REPEAT_SECONDS = 900


def due(
    saved: Entries, entries: Entries, receivers: Mapping[str, Severity]
) -> tuple[Entries, list[tuple[str, Alert]]]:
    """`entries` as they stand once the alerts are sent, and each alert with its receiver."""
    now, updated = timestamp(), {}
    alerts = [
        (name, _alert("cleared", entry.item))
        for key, entry in saved.items()
        for name in entry.told
        if key not in entries and name in receivers
    ]
    for key, entry in entries.items():
        told = dict(saved[key].told) if key in saved else {}
        for name, least in receivers.items():
            is_wanted = is_for(entry.item, name, least) and entry.alert_at <= now
            if is_wanted and (change := _news(entry, told.get(name))):
                told[name] = Told(now, entry.item.severity, entry.revision)
                alerts.append((name, _alert(change, entry.item)))
        updated[key] = replace(entry, told=told)
    return updated, sorted(alerts, key=lambda each: _rank(each[1]))


def is_for(item: TodayItem, receiver: str, least: Severity) -> bool:
    """A receiver cannot be told that it is failing."""
    is_bad_enough = WORST_FIRST.index(item.severity) <= WORST_FIRST.index(least)
    return item.state == "open" and is_bad_enough and (item.what, item.name) != ("alerts", receiver)


def digest(
    wanted: list[TodayItem], others: int, cleared: list[TodayItem], unknowns: list[str]
) -> Alert:
    """`others` counts the items that are hidden, or too slight for this receiver."""
    words = [f"{counted(len(wanted), 'item needs', 'items need')} a person."] if wanted else []
    if others:
        words.append(f"This leaves out {counted(others, 'hidden or lesser item')}.")
    if unknowns:
        words.append(f"{NOT_ALL_KNOWN}. {unknowns[0]}")
    text = f"Daily digest. {' '.join(words) or ALL_WELL}"
    return Alert(
        id=new_id("digest"),
        event="digest",
        at=timestamp(),
        text=text,
        items=wanted,
        cleared=cleared,
    )


def headline(item: TodayItem, change: Change = "appeared") -> str:
    level = item.severity.capitalize()
    start = {"appeared": level, "worsened": f"{level}, now worse", "cleared": "Cleared"}[change]
    is_placed = item.environment and item.environment != item.name.partition("/")[0]
    return f"{start}: {item.what} {item.name}{f' in {item.environment}' if is_placed else ''}"


def new_id(prefix: str) -> str:
    return f"{prefix}-{secrets.token_hex(6)}"


def _news(entry: TodayEntry, told: Told | None) -> Change | None:
    if told is None:
        return "appeared"
    if WORST_FIRST.index(entry.item.severity) < WORST_FIRST.index(told.severity):
        return "worsened"
    has_grown = entry.revision != told.revision
    return "worsened" if has_grown and seconds_since(told.at) >= _REPEAT_SECONDS else None


def _alert(change: Change, item: TodayItem) -> Alert:
    text = f"{headline(item, change)}. {'It was: ' if change == 'cleared' else ''}{item.text}"
    return Alert(id=new_id(item.id), event=change, at=timestamp(), text=text, item=item)


def _rank(alert: Alert) -> tuple[bool, int]:
    return alert.event == "cleared", WORST_FIRST.index(alert.item.severity) if alert.item else 0
