"""Dates and times as people write them. Day and month are never told apart by a guess."""

import re
from collections.abc import Mapping
from datetime import date, time

from console.push.sources.spelling import MisfitError, Spelling, matches

DATE_KINDS = ("DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ")

_ISO_DATE = "[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}"
_ISO_TIME = r"([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{1,6})?"
_PLAIN = {
    "DATE": _ISO_DATE,
    "TIME": _ISO_TIME,
    "TIMESTAMP": f"{_ISO_DATE}([ T]{_ISO_TIME})?",
    "TIMESTAMPTZ": f"{_ISO_DATE}([ T]{_ISO_TIME}(Z|[+-](0[0-9]|1[0-4])(:[0-5][0-9])?)?)?",
}
_NO_MONTH = "(1[3-9]|2[0-9]|3[01])"
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first"}

_CLOCK = re.compile(
    r"(?:^|,? (?:at )?|(?<=\d)t)(?P<hour>\d\d?):(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?(?: ?(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<zone>z|utc|gmt|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)?$",
    re.ASCII,
)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_DATE_FORMS = [
    re.compile(form, re.ASCII)
    for form in (
        r"(?P<year>\d{4})[-./](?P<month>\d\d?|[a-z]+)[-./](?P<day>\d\d?)",
        r"(?P<year>(?:19|2\d|99)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        r"(?P<first>\d\d?)[-./] ?(?P<second>\d\d?)[-./] ?(?P<year>\d{4}|\d\d)",
        rf"{_DAY}[-./ ]*(?P<month>[a-z]+)[-.,/ ]*(?P<year>\d{{4}}|\d\d)",
        rf"(?P<month>[a-z]+)[-./ ]+{_DAY}[-,/ ]+(?P<year>\d{{4}}|\d\d)",
    )
]
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}


class DateSpelling(Spelling):
    proofs: Mapping[str, str] = {
        "dmy": f"{_NO_MONTH}[-./] ?[0-9]{{1,2}}[-./] ?[0-9]{{4}}.*",
        "mdy": f"[0-9]{{1,2}}[-./] ?{_NO_MONTH}[-./] ?[0-9]{{4}}.*",
    }

    def plain(self, value: str) -> str:
        return f"({matches(value, _PLAIN[self.column.kind])} AND {self._castable(value)})"

    def read(self, text: str) -> str:
        text = " ".join(text.lower().split())
        clock = _CLOCK.search(text)
        day_text = text[: clock.start()] if clock else text
        at = _time_of_day(clock) if clock else time()
        offset = _offset(clock["zone"] if clock else None)
        if self.column.kind == "TIMESTAMPTZ":
            return f"{self._day(day_text)} {at}{offset or '+00'}"
        if offset:
            raise MisfitError(f"has a time zone, which a {self.column.type} does not keep")
        if self.column.kind == "TIME":
            if day_text or not clock:
                raise MisfitError("is not a time of day. Write it like 17:30:00")
            return str(at)
        day = self._day(day_text)
        if self.column.kind == "TIMESTAMP":
            return f"{day} {at}"
        if at != time():
            raise MisfitError("has a time of day, which a DATE does not keep")
        return str(day)

    def _day(self, text: str) -> date:
        text = _WEEKDAY.sub("", text)
        form = next(filter(None, (form.fullmatch(text) for form in _DATE_FORMS)), None)
        if not form:
            raise MisfitError("is not a date. Write it like 2026-01-31")
        parts = form.groupdict()
        if len(parts["year"]) < 4:
            raise MisfitError("does not say its century. Write the year with four digits")
        order = ""
        if "first" in parts:
            day, month = self._day_and_month(int(parts["first"]), int(parts["second"]))
            order = f", read {_ORDER_NAMES[self.way]}{self._because()}" if self.way else ""
        else:
            day, month = int(parts["day"]), _month(parts["month"])
        try:
            return date(int(parts["year"]), month, day)
        except ValueError:
            raise MisfitError(f"is not a day of the calendar{order}") from None

    def _day_and_month(self, first: int, second: int) -> tuple[int, int]:
        if self.way is None and first != second and max(first, second) <= 12:
            raise MisfitError(
                "could be day first or month first. Say which with --date-order dmy or mdy "
                "(date_order in a target)",
                remedy=["date_order"],
            )
        return (second, first) if self.way == "mdy" else (first, second)


def _month(name: str) -> int:
    if not name.isdigit() and name not in _MONTH_NUMBERS:
        raise MisfitError("has no English month name. Write it like 2026-01-31")
    return _MONTH_NUMBERS.get(name) or int(name)


def _time_of_day(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    elif clock["half"]:
        raise MisfitError("has an hour above 12 before AM or PM")
    fraction = (clock["fraction"] or "").rstrip("0")
    if len(fraction) > 6:
        raise MisfitError("is finer than the microseconds that Hyper keeps")
    try:
        return time(
            hour, int(clock["minute"]), int(clock["second"] or 0), int(fraction.ljust(6, "0"))
        )
    except ValueError:
        raise MisfitError("has a time that no clock shows") from None


def _offset(zone: str | None) -> str:
    """`+01:00`, or nothing for UTC and for no zone at all."""
    if not zone or not zone.strip("+-0:zutcgm"):
        return ""
    digits = zone.replace(":", "").ljust(5, "0")
    return f"{digits[:3]}:{digits[3:]}"
