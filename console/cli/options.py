"""Builds the groups of options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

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
