"""What one look finds, and how a mass of problems becomes a few items."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from msgspec import Struct

from console.client.today import WORST_FIRST, Severity, What
from console.text import some

T = TypeVar("T")

_MOST_NAMES = 3


class Problem(Struct, frozen=True, gc=False):
    # What tells it from every other, from one look to the next.
    key: str
    severity: Severity
    what: What
    name: str
    text: str
    environment: str | None = None
    # What it consists of. Without any, that is its sentences.
    parts: Collection[str] = ()
    count: int = 1
    asset: str | None = None
    target: str | None = None
    write: int | None = None
    cause: str | None = None
    # How long it may last before an alert is sent, as it often passes by itself.
    patience: float = 0
    is_group: bool = False


class Look(NamedTuple):
    problems: Sequence[Problem] = ()
    # What could not be seen, in whole sentences.
    unknowns: Sequence[str] = ()
    # The keys of earlier problems that could not be judged this time, and so stay.
    kept: Collection[str] = ()


def sentences(text: str) -> list[str]:
    """Without figures, so that a growing age or a newer push's number is nothing new."""
    return [re.sub(r"\d[\w.,:-]*", "", each) for each in text.rstrip(".").split(". ")]


def few(names: Iterable[str]) -> str:
    every = list(names)
    return some(every[:_MOST_NAMES], len(every))


def split_by(things: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return list(groups.values())


def grouped(
    problems: list[Problem],
    known: Collection[str],
    key: str,
    most: int,
    describe: Callable[[list[Problem]], tuple[str, str]],
) -> list[Problem]:
    """Past `most`, the new problems become one under `key`. `describe` gives its name and text.

    Nothing moves into or out of a group, as its old item would then be reported as cleared.
    """
    apart = [each for each in problems if each.key in known]
    rest = [each for each in problems if each.key not in known]
    if not rest or (key not in known and len(problems) <= most):
        return problems
    first, causes = rest[0], {each.cause for each in rest}
    group = Problem(
        key,
        min((each.severity for each in rest), key=WORST_FIRST.index),
        first.what,
        *describe(rest),
        first.environment,
        parts=[part for each in rest for part in _parts_in_a_group(each)],
        count=total(rest),
        cause=first.cause if len(causes) == 1 else None,
        patience=first.patience,
        is_group=True,
    )
    return [*apart, group]


def total(problems: list[Problem]) -> int:
    return sum(each.count for each in problems)


def _parts_in_a_group(problem: Problem) -> Collection[str]:
    """The parts of an inner group already say whose they are."""
    if problem.is_group:
        return problem.parts
    return [f"{problem.key} {part}" for part in problem.parts or [""]]
