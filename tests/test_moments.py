from datetime import UTC, datetime

import pytest

from console.errors import InputError
from console.moments import end_of, span_of

# A Wednesday.
NOW = datetime(2026, 3, 4, 10, 30, tzinfo=UTC)


def span(text):
    return [moment.strftime("%m-%d %H:%M:%S") for moment in span_of(text, "--at", NOW)]


@pytest.mark.parametrize(
    ("day", "spellings"),
    [
        ("03-04", ["today", " Today ", "wednesday", "wed", "2026-03-04", "20260304"]),
        ("03-03", ["yesterday", "YESTERDAY", "tues", "last tuesday"]),
        ("02-26", ["Thursday", "last  thu"]),
        ("02-25", ["last wednesday"]),
    ],
)
def test_a_day_runs_from_midnight_to_midnight(day, spellings):
    for text in spellings:
        assert span(text) == [f"{day} 00:00:00", f"{day} 23:59:59"], text


@pytest.mark.parametrize(
    ("moment", "spellings"),
    [
        ("03-04 10:30:00", ["now", "2026-03-04T10:30", "2026-03-04 10:30:00 UTC"]),
        ("03-04 10:30:00", ["2026-03-04T12:30+02:00", "2026-03-04T10:30:00Z"]),
        ("03-04 09:00:00", ["1h 30m", "90 minutes ago", "today 9:00", "wed at 09:00"]),
        ("03-04 09:30:00", ["an hour ago", "last hour"]),
        ("03-03 18:00:00", ["yesterday 18:00"]),
        ("03-02 10:30:00", ["2d", "2 days ago", "last 2 days", "48h ago"]),
        ("02-25 10:30:00", ["last week", "'last week'", "a week ago", "past week", "1w"]),
        ("02-02 10:30:00", ["last month", "1 month ago", "1mo"]),
    ],
)
def test_a_moment_is_one_second(moment, spellings):
    for text in spellings:
        assert span(text) == [moment, moment], text


@pytest.mark.parametrize(
    "text",
    [
        *("", "2026", "7", "7 ago", "t", "week", "ago", "tomorrow", "last today", "03/04/2026"),
        *("today 25:00", "2026-02-30", "-2d", "-1 month", "99999999999 years ago", "last 2", "é"),
    ],
)
def test_anything_else_is_refused_with_examples(text):
    with pytest.raises(InputError, match=r"--at .* is not a time. Write it like 12h, 7d, yester"):
        span(text)


def test_nothing_can_be_said_of_a_day_that_has_not_begun():
    with pytest.raises(InputError, match="in the future"):
        end_of("2999-01-01", "--at")
