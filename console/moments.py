"""Reads a time as people type it: a date or a time in UTC, or a while ago."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from console.errors import InputError
from console.units import parse_duration


def start_of(text: str, flag: str) -> datetime:
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text.strip())
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    # A bare number could be a year, days or seconds.
    if not text.strip().isdigit():
        with suppress(InputError, OverflowError):
            return datetime.now(UTC) - timedelta(seconds=parse_duration(text))
    raise InputError(f"{flag} {text!r} is not a time. Write it like 12h, 7d or 2026-01-31.")


def end_of(text: str, flag: str) -> datetime:
    """The last instant of the day or the second that is named, which must have begun."""
    start = start_of(text, flag)
    if start > datetime.now(UTC):
        raise InputError(f"{flag} {text!r} is in the future. Times without a zone are in UTC.")
    with suppress(ValueError):
        date.fromisoformat(text.strip())
        return start + timedelta(days=1, microseconds=-1)
    return start if start.microsecond else start + timedelta(seconds=1, microseconds=-1)
