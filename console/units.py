"""Durations, sizes and times, as people type and read them."""

import re
from datetime import UTC, datetime

from console.errors import InputError

_SECONDS = {
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1.0),
    "ms": 0.001,
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60.0),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600.0),
    **dict.fromkeys(("d", "day", "days"), 86400.0),
    **dict.fromkeys(("w", "week", "weeks"), 604800.0),
}
_PART = re.compile(r"(\d+(?:\.\d+)?)\s*([a-z]*)\s*")


def parse_duration(value: str | float) -> float:
    """Seconds in `10m`, `1h 30m` or `90 seconds`. A bare number counts seconds."""
    text = str(value).strip().lower()
    parts = _PART.findall(text)
    has_bare_part = len(parts) > 1 and any(not unit for _, unit in parts)
    if (
        not parts
        or _PART.sub("", text)
        or has_bare_part
        or any(u not in _SECONDS for _, u in parts)
    ):
        raise InputError(f"{value!r} is not a duration. Write it like 30s, 10m, 2h or 7d.")
    return sum(float(number) * _SECONDS[unit] for number, unit in parts)


def format_duration(seconds: float) -> str:
    """`0.4s`, `12s`, `3m05s`, `2h10m`, `4d`."""
    if seconds < 9.95:
        return f"{max(seconds, 0):.1f}s"
    minutes, whole_seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24}d"
    if hours:
        return f"{hours}h{minutes:02}m"
    return f"{minutes}m{whole_seconds:02}s" if minutes else f"{whole_seconds}s"


def format_bytes(size: float) -> str:
    """`512 B`, `1.5 kB`, `8.0 GB`."""
    if size < 1000:
        return f"{size:.0f} B"
    for unit in ("kB", "MB", "GB"):
        size /= 1000
        if size < 999.95:
            return f"{size:.1f} {unit}"
    return f"{size / 1000:.1f} TB"


def timestamp(moment: datetime | None = None) -> str:
    """A moment (default: now) as Tableau, the store and JSON write it: `2026-01-31T08:00:00Z`."""
    return (moment or datetime.now(UTC)).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def unix_timestamp(seconds: float) -> str:
    return timestamp(datetime.fromtimestamp(seconds, UTC))


def seconds_since(stamp: str) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(stamp)).total_seconds()
