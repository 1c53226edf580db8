"""The commands that give a target further tables, and take them away."""

import os
from pathlib import Path
from typing import Any

import click

from console.cli import output
from console.cli.engine import engine
from console.cli.table_options import as_settings, table_options
from console.client.targets import GetTarget, SaveTarget
from console.errors import InputError


@click.command("add-table")
@click.argument("name")
@click.argument("table")
@table_options
def add_table(name: str, table: str, **given: Any) -> None:
    """Add a table that changes in one batch with the target's others, or change its settings.

    \b
    Example:
      tabops target add-table access Extract.RoleRegion --from /srv/hr/roles.csv
    """
    settings = as_settings(given)
    for key in ("source", "source_url_file"):
        if key in settings:
            settings[key] = str(Path(settings[key]).expanduser().absolute())
    variable = settings.get("source_url_env", "")
    variables = {variable: os.environ[variable]} if variable in os.environ else {}
    tables = {_further(name, table) or table: settings}
    engine().call(
        SaveTarget(name=name, settings={"tables": tables}, update=True, variables=variables)
    )
    output.say(f"Saved {table} in {name}. Preview it with `tabops push {name} --dry-run`.")


@click.command("remove-table")
@click.argument("name")
@click.argument("table")
def remove_table(name: str, table: str) -> None:
    """Take a further table out of a target. Its audit trail and versions stay.

    \b
    Example:
      tabops target remove-table access Extract.RoleRegion
    """
    if not (saved := _further(name, table)):
        raise InputError(
            f"{table} is not a further table of {name}. See `tabops target show {name}`."
        )
    engine().call(SaveTarget(name=name, settings={"tables": {saved: None}}, update=True))
    output.say(f"Removed {saved} from {name}.")


def _further(name: str, typed: str) -> str | None:
    """How the target spells this further table, if it has it."""
    tables: dict[str, Any] = engine().call(GetTarget(name=name)).get("tables", {})
    wanted = typed.casefold()
    found = [t for t in tables if wanted in (t.casefold(), t.casefold().partition(".")[2])]
    return found[0] if len(found) == 1 else None
