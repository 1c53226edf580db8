"""The flags that name a table and say how to read rows for it. Each is a key of a target."""

from typing import Any

import click

from console.cli.options import options
from console.config.target import column_map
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
_reading_options = options(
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
    click.option("--allow-empty", is_flag=True, help="Accept a source with no rows."),
    click.option("--allow-extra-columns", is_flag=True, help="Skip columns that the table lacks."),
)  # fmt: skip
read_back_option = click.option(
    "--read-back-mb", type=click.FloatRange(0), metavar="MB",
    help="Download the data source, to compare and verify, up to this size. Default: 20.",
)  # fmt: skip
reading_options = options(_reading_options, read_back_option)
_SHARE, _COUNT = click.FloatRange(0), click.IntRange(0)
# What each table of a saved target sets for itself.
table_options = options(
    click.option("--from", "source", metavar="FILE", help="A file that the engine can read."),
    click.option("--query", metavar="SQL", help="A query to push the rows of."),
    click.option("--source-url-env", metavar="VAR", help="Holds the query's SQLAlchemy URL."),
    click.option("--source-url-file", metavar="FILE", help="The same, in a private file."),
    click.option("--source-url-command", metavar="COMMAND", help="The same, from a command."),
    _reading_options,
    click.option("--max-revoked-percent", type=_SHARE, metavar="N", help="Default: 20."),
    click.option("--max-granted-percent", type=_SHARE, metavar="N", help="Default: 50."),
    click.option("--max-duplicate-keys", type=_COUNT, metavar="N", help="Default: 0."),
    click.option("--max-blank-users", type=_COUNT, metavar="N", help="Default: 0."),
)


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


def is_guard(key: str) -> bool:
    return key.startswith(("allow_", "max_")) and key != "max_age"


def _column_type(text: str) -> tuple[str, str]:
    name, _, kind = text.rpartition("=")
    if not (name and kind):
        raise InputError(
            f"--type {text} names no column and type. Write it like region_id=integer."
        )
    return name, kind
