"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from console.units import parse_duration

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def options(*group: Decorator) -> Decorator:
    """One decorator that adds all of these, in this order."""

    def add(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(group):
            command = option(command)
        return command

    return add


def secret_options(stem: str, what: str) -> Decorator:
    return options(
        click.option(f"--{stem}-env", metavar="VAR", help=f"Variable that holds {what}."),
        click.option(f"--{stem}-file", metavar="FILE", help="Or a private file that holds it."),
        click.option(f"--{stem}-command", metavar="CMD", help="Or a command that prints it."),
    )


# For `tabops sandbox` and `tabops demo`.
content_option = click.option(
    "--content",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    metavar="DIR",
    help="Serve this folder's workbooks and data sources. It is followed and never written to.",
)
assets_option = click.option(
    "--assets", type=click.IntRange(0), metavar="N", help="Generate this many assets."
)
fact_rows_option = click.option(
    "--fact-rows",
    type=click.IntRange(0),
    metavar="N",
    help="Rows in the fact table of the Fact + Entitlement data source.",
)
latency_option = click.option(
    "--latency",
    metavar="TIME",
    callback=lambda _context, _option, value: None if value is None else parse_duration(value),
    help="Delay every request, as in 100ms. A bare number counts seconds.",
)
