"""The flags that name a table and say how to read rows for it. Each is a key of a target."""

from collections.abc import Iterable
from typing import Any

import click

from console.cli.options import options
from console.errors import InputError

_MODES = ("replace", "append", "upsert", "update", "delete")
place_options = options(
    click.option("--env", "environment", metavar="ENV", help="The environment."),
    click.option("--datasource", metavar="NAME_OR_ID", help="The data source."),
    click.option("--site", metavar="CONTENT_URL", help="Its site, to tell namesakes apart."),
    click.option("--connection", metavar="NAME_OR_ID", help="One of its several connections."),
    click.option("--table", metavar="SCHEMA.TABLE", help="The table. Default: the only one."),
)
map_option = click.option(
    "--map", multiple=True, metavar="SOURCE=TARGET",
    help="Read a header of the source as this column of the table. Repeatable.",
)  # fmt: skip
reading_options = options(
    click.option("--mode", type=click.Choice(_MODES, False), help="Default: replace."),
    click.option("--key", multiple=True, metavar="COLUMN", help="Identifies a row. Repeatable."),
    click.option("--user-column", metavar="COLUMN", help="Default: the security filter's."),
    click.option("--window", metavar="12mo", help="Delete older rows in the same batch."),
    click.option("--date-column", metavar="COLUMN", help="The date that --window goes by."),
    click.option("--sheet", metavar="NAME", help="The sheet of an xlsx file."),
    click.option("--source-table", metavar="SCHEMA.TABLE", help="The table of a .hyper file."),
    click.option("--encoding", metavar="NAME", help="Of a CSV. Default: detected."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="For dates like 1/2/26."),
    click.option("--decimal-mark", type=click.Choice([".", ","]), help="For numbers like 1,234."),
    map_option,
    click.option(
        "--type", "columns", multiple=True, metavar="COLUMN=TYPE",
        help="A column's Hyper type, for a data source too large to read it from. Repeatable.",
    ),
    click.option(
        "--read-back-mb", type=click.FloatRange(0), metavar="MB",
        help="Download the data source, to compare and verify, up to this size. Default: 20.",
    ),
    click.option("--allow-empty", is_flag=True, help="Accept a source with no rows."),
    click.option("--allow-extra-columns", is_flag=True, help="Skip columns that the table lacks."),
)  # fmt: skip


def as_settings(given: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, as `[targets.NAME]` would have them."""
    settings = {
        name: value
        for name, value in given.items()
        if value is not None and value is not False and value != ()
    }
    if "key" in settings:
        settings["key"] = [part.strip() for key in settings["key"] for part in key.split(",")]
    if "columns" in settings:
        settings["columns"] = dict(map(_column_type, settings["columns"]))
    if "map" in settings:
        settings["map"] = column_map(settings["map"])
    if guards := list(filter(is_guard, settings)):
        settings["guards"] = {name: settings.pop(name) for name in guards}
    return settings


def column_map(pairs: Iterable[str]) -> dict[str, str]:
    """The table's column for each header that `--map` names."""
    found: dict[str, str] = {}
    for pair in pairs:
        header, _, column = (part.strip() for part in pair.rpartition("="))
        if not (header and column):
            raise InputError(f"--map {pair} names no pair. Write it like 'Login Name=username'.")
        if found.setdefault(header, column) != column:
            raise InputError(f"--map gives {header} two columns. Keep one.")
    return found


def is_guard(key: str) -> bool:
    return key.startswith(("allow_", "max_")) and key != "max_age"


def _column_type(text: str) -> tuple[str, str]:
    name, _, kind = text.rpartition("=")
    if not (name and kind):
        raise InputError(
            f"--type {text} names no column and type. Write it like region_id=integer."
        )
    return name, kind
