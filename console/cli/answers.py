"""What the commands that answer questions have in common."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import wraps
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import click

from console.cli import output
from console.client.blocking import Client
from console.errors import InputError
from console.export import write_csv
from console.filters import unknown_key_note
from console.text import plain_line

if TYPE_CHECKING:
    from console.client.insight import Placed

T = TypeVar("T")
Format = Literal["text", "json", "csv"]

# The quote is never closed, so a strict reader of CSV fails too.
CSV_CUT_SHORT = f'"{output.CUT_SHORT}'
_COLOURS = {"-": "red", "+": "green"}

environment_option = click.option(
    "--env", "environment", metavar="ENV", help="Only this environment."
)


def format_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --json and --csv, which reach the command as `form`."""

    @output.json_option
    @click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
    @wraps(command)
    def with_form(as_json: bool, as_csv: bool, **arguments: Any) -> None:
        if as_json and as_csv:
            raise InputError("Choose either --json or --csv.")
        command(form="json" if as_json else "csv" if as_csv else "text", **arguments)

    return with_form


def print_rows(form: Format, rows: Iterable[object], columns: Sequence[str]) -> None:
    if form == "json":
        output.print_json_list(rows)
    else:
        write_csv(sys.stdout, output.streamed(rows, CSV_CUT_SHORT), columns)


def unless_empty(rows: Iterable[T]) -> Iterator[T] | None:
    """The same rows, of which only the first has been read."""
    rest = iter(rows)
    return next((chain([first], rest) for first in rest), None)


def note_unknown_key(text: str, keys: Sequence[str]) -> None:
    if note := unknown_key_note(text, keys):
        output.note(plain_line(note))


def say_line(text: str, colour: str | None = None, *, bold: bool = False) -> None:
    if os.environ.get("NO_COLOR"):
        colour = None
    click.secho(plain_line(text).rstrip(), fg=colour, bold=bold or None)


def print_difference(before: str | None, after: str | None, indent: str) -> None:
    from console.linediff import changed_lines

    for mark, text, _ in changed_lines(before, after):
        say_line(f"{indent}{mark} {text}", _COLOURS.get(mark))


def where(asset: "Placed") -> str:
    return "/".join(filter(None, (asset.environment, asset.site, asset.project)))


def heading(asset: "Placed") -> str:
    owner = f", owner {asset.owner}" if asset.owner else ""
    return f"{asset.name} ({asset.kind} in {where(asset)}{owner})"


def asset_keys(client: Client, name: str | None, environment: str | None) -> list[int] | None:
    """The keys of the assets that `name` fits. None, which means every asset, without a name."""
    from console.client.insight import FindAssets

    if not name:
        return None
    return [each.key for each in client.call(FindAssets(name=name, environment=environment))]
