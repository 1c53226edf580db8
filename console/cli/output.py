"""How commands print: results on stdout, everything else on stderr, and all of it as plain text."""

import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from console.errors import InputError
from console.export import to_json
from console.text import plain_block, plain_line

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")

# What is being done, how much of it is done, and out of how much.
Report = Callable[[str, float, float | None], None]


def say(text: str = "") -> None:
    click.echo(plain_block(text))


def note(text: str) -> None:
    click.echo(plain_block(text), err=True)


def print_json(value: object) -> None:
    click.echo(to_json(value))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, one row a line, nothing cut off."""
    lines = [[name.upper() for name in header], *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell + " " * (room - _width(cell)) for cell, room in zip(line, widths, strict=True)
        )
        sys.stdout.write("  ".join(cells).rstrip() + "\n")
    sys.stdout.flush()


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
