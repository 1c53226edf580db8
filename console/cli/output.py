"""How commands print: results on stdout, everything else on stderr, and all of it as plain text."""

import json
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import TypeVar

import click
import msgspec

from console.errors import InputError
from console.export import to_json
from console.text import plain_block, plain_line

T = TypeVar("T")

CUT_SHORT = "INCOMPLETE: an error stopped this answer here."
_ROWS_AT_ONCE = 500
_LINES_ALIGNED = 10_000

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

# What is being done, how much of it is done, and out of how much.
Report = Callable[[str, float, float | None], None]


def say(text: str = "") -> None:
    click.echo(plain_block(text))


def note(text: str) -> None:
    click.echo(plain_block(text), err=True)


def print_json(value: object) -> None:
    click.echo(to_json(value))


def print_json_list(rows: Iterable[object], holder: object = None) -> None:
    """As `print_json`, some rows at a time. A list that is cut short is never closed.

    The rows are the whole answer, or fill the empty list that is the last field of `holder`.
    """
    start, _, end = to_json([] if holder is None else holder).rpartition("[]")
    margin = "\n" if holder is None else "\n  "
    lead = f"{start}["
    for batch in streamed(_batches(rows, _ROWS_AT_ONCE), f"\n{CUT_SHORT}"):
        sys.stdout.write(lead + _indented(batch)[1:-2].replace("\n", margin))
        lead = ","
    click.echo(f"{margin if lead == ',' else lead}]{end}")


def _indented(rows: list[object]) -> str:
    """The text of `to_json`. Python's own encoder is ten times slower when it indents."""
    try:
        return msgspec.json.format(json.dumps(msgspec.to_builtins(rows)), indent=2)
    except msgspec.DecodeError:
        # A file's name that is not UTF-8 holds half a surrogate pair, which msgspec refuses.
        return to_json(rows)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, one row a line, nothing cut off. Far down a long table they may widen."""
    lines = chain([[name.upper() for name in header]], (list(map(_cell, row)) for row in rows))
    widths = [0] * len(header)
    for batch in streamed(_batches(lines, _LINES_ALIGNED)):
        columns = zip(widths, zip(*batch, strict=True), strict=True)
        widths = [max(room, *map(_width, column)) for room, column in columns]
        sys.stdout.write("".join(_padded(line, widths) for line in batch))
    sys.stdout.flush()


def streamed(rows: Iterable[T], mark: str = CUT_SHORT) -> Iterator[T]:
    """For rows that are printed as they come, so that an error cannot pass for their end.

    An error before the first row is raised here, while nothing is printed yet.
    """
    rest = iter(rows)
    first = list(islice(rest, 1))

    def each() -> Iterator[T]:
        yield from first
        try:
            yield from rest
        except (Exception, KeyboardInterrupt):
            click.echo(mark)
            raise

    return each()


def _batches(rows: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(rows)
    return iter(lambda: list(islice(rest, size)), [])


def _padded(line: list[str], widths: list[int]) -> str:
    cells = (cell + " " * (room - _width(cell)) for cell, room in zip(line, widths, strict=True))
    return "  ".join(cells).rstrip() + "\n"


def has_terminal() -> bool:
    """Whether there is someone to ask."""
    return sys.stdin.isatty() and sys.stderr.isatty()


def confirm(question: str) -> bool:
    if not has_terminal():
        raise InputError("There is no terminal to confirm on. Add --yes to go ahead.")
    return click.confirm(plain_block(question), err=True)


@contextmanager
def progress() -> Iterator[Report]:
    """A progress bar on a terminal. In a pipe, one plain line for each new stage."""
    if not sys.stderr.isatty():
        stages: set[str] = set()

        def announce(stage: str, done: float, total: float | None) -> None:
            if stage not in stages:
                stages.add(stage)
                note(stage)

        yield announce
        return

    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[count]}"),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=5,
    ) as display:

        def draw(stage: str, done: float, total: float | None) -> None:
            if not display.tasks or display.tasks[0].description != plain_line(stage):
                for task in display.task_ids:
                    display.remove_task(task)
                display.add_task(plain_line(stage), total=total, count="")
            count = f"{done:,.0f}/{total:,.0f}" if total else f"{done:,.0f}" if done else ""
            display.update(display.task_ids[0], completed=done, total=total, count=count)

        yield draw


def _cell(value: object) -> str:
    return "-" if value is None else plain_line(str(value))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    letters = (letter for letter in text if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in letters)
