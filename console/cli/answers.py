"""What the commands that answer questions have in common."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, Literal

import click

from console.cli import output
from console.client.blocking import Client
from console.client.insight import FindAssets, Placed
from console.errors import InputError
from console.export import write_csv
from console.filters import unknown_key_note
from console.linediff import changed_lines
from console.text import plain_line

Format = Literal["text", "json", "csv"]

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
        output.print_json(list(rows))
    else:
        write_csv(sys.stdout, rows, columns)


def note_unknown_key(text: str, keys: Sequence[str]) -> None:
    if note := unknown_key_note(text, keys):
        output.note(plain_line(note))


def say_line(text: str, colour: str | None = None, *, bold: bool = False) -> None:
    if os.environ.get("NO_COLOR"):
        colour = None
    click.secho(plain_line(text).rstrip(), fg=colour, bold=bold or None)


def print_difference(before: str | None, after: str | None, indent: str) -> None:
    for mark, text, _ in changed_lines(before, after):
        say_line(f"{indent}{mark} {text}", _COLOURS.get(mark))


def where(asset: Placed) -> str:
    return "/".join(filter(None, (asset.environment, asset.site, asset.project)))


def heading(asset: Placed) -> str:
    owner = f", owner {asset.owner}" if asset.owner else ""
    return f"{asset.name} ({asset.kind} in {where(asset)}{owner})"


def asset_keys(client: Client, name: str | None, environment: str | None) -> list[int] | None:
    """The keys of the assets that `name` fits. None, which means every asset, without a name."""
    if not name:
        return None
    return [each.key for each in client.call(FindAssets(name=name, environment=environment))]
