"""Reads a time as people type it: a date, a named day, or a while ago. Days are those of UTC."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from console.errors import InputError
from console.units import parse_duration

# For help texts and placeholders.
EXAMPLES = "12h, 7d, yesterday, monday, 'last week' or 2026-01-31"

_DAY, _SECOND, _INSTANT = timedelta(days=1), timedelta(seconds=1), timedelta(microseconds=1)
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_LONG_UNITS = {"mo": 30, "month": 30, "months": 30, "y": 365, "year": 365, "years": 365}
_NAMED_DAY = re.compile(r"(last )?([a-z]+)(?: (?:at )?(\d\d?):(\d\d))?")
_A_WHILE = re.compile(r"(?:(?:last|past) (?=\d)|((?:last|past|an?) ))?(.+?)(?: ago)?")


def span_of(text: str, flag: str, now: datetime | None = None) -> tuple[datetime, datetime]:
    """The first and last instant of the day or the second that is named.

    `flag` is what an error calls the text.
    """
    now, words = now or datetime.now(UTC), " ".join(text.lower().split()).strip("'\"")
    for read in (_written_out, _named_day, _a_while_ago):
        with suppress(ValueError, OverflowError, InputError):
            start, length = read(words, now)
            return start, start if start.microsecond else start + (length - _INSTANT)
    raise InputError(f"{flag} {text!r} is not a time. Write it like {EXAMPLES}.")


def start_of(text: str, flag: str) -> datetime:
    return span_of(text, flag)[0]


def end_of(text: str, flag: str) -> datetime:
    """The last instant of the day or the second that is named, which must have begun."""
    start, end = span_of(text, flag)
    if start > datetime.now(UTC):
        raise InputError(f"{flag} {text!r} is in the future. Times without a zone are in UTC.")
    return end


def _written_out(words: str, _now: datetime) -> tuple[datetime, timedelta]:
    # The console shows times with this ending, so people paste it.
    text = words.upper().removesuffix(" UTC")
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), time(), UTC), _DAY
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC), _SECOND


def _named_day(words: str, now: datetime) -> tuple[datetime, timedelta]:
    """A weekday is the latest one. With `last` it is never today."""
    if words == "now":
        return now, _SECOND
    if not (match := _NAMED_DAY.fullmatch(words)):
        raise ValueError(words)
    last, name, hour, minute = match.groups()
    if name in ("today", "yesterday") and not last:
        days_back = 0 if name == "today" else 1
    else:
        (weekday,) = (n for n, day in enumerate(_WEEKDAYS) if day.startswith(name) and name[2:])
        days_back = (now.weekday() - weekday) % 7 or (7 if last else 0)
    day = now.date() - days_back * _DAY
    start = datetime.combine(day, time(int(hour or 0), int(minute or 0)), UTC)
    return start, _SECOND if hour else _DAY


def _a_while_ago(words: str, now: datetime) -> tuple[datetime, timedelta]:
    """`last week` and `a week ago` both mean seven days before now."""
    match = _A_WHILE.fullmatch(words)
    # A bare number could be a year, days or seconds.
    if not match or not match[2][-1].isalpha():
        raise ValueError(words)
    length = f"1 {match[2]}" if match[1] else match[2]
    number, unit = re.split(r" ?(?=[a-z])", length, maxsplit=1)
    if unit in _LONG_UNITS:
        length = f"{int(number) * _LONG_UNITS[unit]}d"
    return now - timedelta(seconds=parse_duration(length)), _SECOND
