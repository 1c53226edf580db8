import os
import shutil
import signal
import sys
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from console.cli import output
from console.cli.options import Decorator, options, secret_options
from console.config.secrets import Secret, SecretRef
from console.config.target import column_map
from console.errors import InputError
from console.scratch import scratch_folder
from console.text import counted, decode
from console.units import format_bytes

if TYPE_CHECKING:
    from console.push.publish.build import Built, Input
    from console.push.publish.security import WantedSecurity

_TABLES = ("fact", "entitlement")
_WAYS = ("", "_query", "_query_file")
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_CHOICES = {"date_order": ("dmy", "mdy"), "decimal_mark": (".", ",")}


def _source_options(table: str) -> Decorator:
    return options(
        click.option(
            f"--{table}",
            type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path),
            help=f"CSV, xlsx, Parquet or .hyper file of {table} rows; - for stdin.",
        ),
        click.option(f"--{table}-query", metavar="SQL", help="Or a SELECT."),
        click.option(f"--{table}-query-file", type=_FILE, help="Or a file that holds one."),
    )


def _reading_option(flag: str, value: str, meaning: str) -> Decorator:
    return click.option(flag, metavar=f"[TABLE=]{value}", multiple=True, help=meaning)


@click.command("build")
@options(*map(_source_options, _TABLES))
@secret_options("source-url", "the queries' SQLAlchemy URL")
@secret_options("entitlement-url", "another URL for the entitlement query")
@_reading_option("--sheet", "NAME", "Sheet of an xlsx file.")
@_reading_option("--source-table", "NAME", "Table of a .hyper file.")
@_reading_option("--encoding", "NAME", "Encoding of a CSV. Default: detected.")
@_reading_option("--date-order", "dmy|mdy", "How to read 01/02/2026.")
@_reading_option("--decimal-mark", ".|,", "How to read 1.234.")
@click.option(
    "--type",
    "types",
    metavar="TABLE.COLUMN=TYPE",
    multiple=True,
    help="A column's type, as in Fact.amount=double. A CSV's other columns are text.",
)
@click.option(
    "--map",
    metavar="[TABLE.]SOURCE=TARGET",
    multiple=True,
    help="Read a header of a source as this column. Repeatable.",
)
@click.option("--allow-extra-columns", is_flag=True, help="Skip columns that the model lacks.")
@click.option("--secure", is_flag=True, help="Write the model too: the join and the user filter.")
@click.option(
    "--on",
    metavar="COLUMN",
    multiple=True,
    help="What --secure joins on, or FACT_COLUMN=ENTITLEMENT_COLUMN. Repeatable.",
)
@click.option("--user-column", metavar="COLUMN", help="Who a row lets in. Default: username.")
@click.option("--into", type=_FILE, metavar="MODEL.tdsx", help="Swap the data of this model.")
@click.option(
    "--facts-only", is_flag=True, help="With --into: the publish keeps the server's entitlements."
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write: a .tdsx with --secure or --into, else a .hyper.",
)
@click.option("--allow-empty", is_flag=True, help="Accept an empty source, or an empty key column.")
@output.json_option
def command(
    into: Path | None, out: Path | None, allow_empty: bool, as_json: bool, **given: Any
) -> None:
    """Make the Fact + Entitlement data from files or queries.

    With --secure it writes a data source that shows each user their own rows. With --into it puts
    fresh rows under a saved model, in the model's own types. With neither, it writes a .hyper file
    to model in Tableau Desktop. TABLE is Fact or Entitlement. It needs no engine, and a failure
    leaves every file as it was.

    \b
    Examples:
      tabops build --fact orders.csv --entitlement access.csv --secure --on region --out sales.tdsx
      tabops build --into sales.tdsx --source-url-env WAREHOUSE_URL \\
        --fact-query 'SELECT * FROM orders' --entitlement-query 'SELECT * FROM access'
    """
    from console.push.publish.build import build
    from console.push.sources import SchemaMismatchError

    secure = _security(into, given)
    out = _destination(into, out, given)
    # A cron job's timeout or a closed terminal must not leave gigabytes of scratch files.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is not signal.SIG_IGN:
            signal.signal(ending, signal.default_int_handler)
    with ExitStack() as stack:
        fact = _input("fact", given, stack)
        entitlement = None if given["facts_only"] else _input("entitlement", given, stack)
        try:
            with output.progress() as report:
                built = build(
                    fact,
                    entitlement,
                    out,
                    report,
                    into=into,
                    secure=secure,
                    allow_empty=allow_empty,
                )
        except SchemaMismatchError as error:
            if error.missing:
                raise
            raise InputError(f"{error} To leave those out, add --allow-extra-columns.") from None
    for note in built.notes:
        output.note(note)
    if as_json:
        output.print_json(built)
    else:
        _describe(built, is_model=bool(into or secure))


def _security(into: Path | None, given: dict[str, Any]) -> "WantedSecurity | None":
    from console.push.publish.security import WantedSecurity

    if into and (given["secure"] or given["on"] or given["user_column"]):
        raise InputError(
            "The model has its own join and filter. Leave out --secure, --on and --user-column, "
            "or make a new model without --into."
        )
    if given["secure"] and not given["on"]:
        raise InputError("Say which column grants access to the facts, as in --on region.")
    if not given["secure"] and (given["on"] or given["user_column"]):
        raise InputError("--on and --user-column describe the model. Add --secure to write one.")
    return WantedSecurity(given["on"], given["user_column"]) if given["secure"] else None


def _destination(into: Path | None, out: Path | None, given: dict[str, Any]) -> Path:
    suffix = ".tdsx" if into or given["secure"] else ".hyper"
    if not (out := out or into):
        raise InputError(f"Say where the data goes: --out FILE{suffix}, or --into MODEL.tdsx.")
    if out.suffix.lower() != suffix:
        other = ", or add --secure" if out.suffix.lower() == ".tdsx" else ""
        raise InputError(
            f"{out} cannot take this data. Give a file whose name ends in {suffix}{other}."
        )
    if into and given["types"]:
        raise InputError("The model has its own types. Leave out --type, or make a new model.")
    if given["facts_only"] and (not into or any(given["entitlement" + way] for way in _WAYS)):
        raise InputError(
            "--facts-only reloads a model and keeps the server's entitlements. Give it --into "
            "MODEL.tdsx, and no source of entitlements."
        )
    files = [given[table] for table in _TABLES if given[table]]
    if files.count(Path("-")) > 1:
        raise InputError("Only one source can come from stdin. Put the other in a file.")
    if any(file.resolve() == out.resolve() for file in files):
        raise InputError(f"{out} is also a source. Give --out another name.")
    return out


def _input(table: str, given: dict[str, Any], stack: ExitStack) -> "Input":
    from console.push.publish.build import Input
    from console.push.sources import FileSource, QuerySource, ReadOptions

    file, query, query_file = (given[table + way] for way in _WAYS)
    if sum(way is not None for way in (file, query, query_file)) != 1:
        raise InputError(f"Give one of --{table}, --{table}-query and --{table}-query-file.")
    reading = ReadOptions(
        sheet=_setting(table, "sheet", given),
        table=_setting(table, "source_table", given),
        encoding=_setting(table, "encoding", given),
        date_order=_setting(table, "date_order", given),
        decimal_mark=_setting(table, "decimal_mark", given),
        column_map=_column_map(table, given["map"]),
    )
    settings = _types(table, given["types"]), given["allow_extra_columns"]
    if file is None:
        sql = _read_query(query_file) if query_file else query
        return Input(QuerySource(_url(table, given), sql, f"the {table} query", reading), *settings)
    is_stdin = file == Path("-")
    path = file if file.is_file() and not is_stdin else _spooled(None if is_stdin else file, stack)
    return Input(FileSource(path, "stdin" if is_stdin else str(file), reading), *settings)


def _spooled(pipe: Path | None, stack: ExitStack) -> Path:
    """A pipe's bytes as a file, since a source is read more than once."""
    path = stack.enter_context(scratch_folder()) / "piped"
    with path.open("wb") as spool:
        shutil.copyfileobj(
            stack.enter_context(pipe.open("rb")) if pipe else sys.stdin.buffer, spool
        )
    return path


def _read_query(path: Path) -> str:
    try:
        return decode(path.read_bytes())
    except UnicodeError:
        raise InputError(f"{path} is not text. Save it as UTF-8.") from None


def _setting(table: str, key: str, given: dict[str, Any]) -> Any:
    """An option's value for one table: that after `TABLE=`, else the one for both."""
    values: dict[str | None, str] = {}
    for text in given[key]:
        prefix, _, rest = text.partition("=")
        is_for_one = prefix.lower() in _TABLES and rest
        values[prefix.lower() if is_for_one else None] = rest if is_for_one else text
    value = values.get(table, values.get(None))
    if value is not None and key in _CHOICES and value not in _CHOICES[key]:
        first, second = _CHOICES[key]
        raise InputError(f"--{key.replace('_', '-')} is {first!r} or {second!r}, not {value!r}.")
    return value


def _column_map(table: str, given: Collection[str]) -> dict[str, str]:
    pairs = []
    for text in given:
        prefix, _, rest = text.partition(".")
        if prefix.lower() not in _TABLES:
            pairs.append(text)
        elif prefix.lower() == table:
            pairs.append(rest)
    return column_map(pairs)


def _types(table: str, given: Collection[str]) -> dict[str, str]:
    from console.push.sources import parse_type

    types = {}
    for text in given:
        prefix, _, rest = text.partition(".")
        column, _, kind = rest.rpartition("=")
        if prefix.lower() not in _TABLES or not column:
            raise InputError(
                f"Write --type {text} like Fact.amount=double or Entitlement.level=integer."
            )
        if prefix.lower() == table:
            types[column] = parse_type(kind)
    return types


def _url(table: str, given: dict[str, Any]) -> Secret:
    for key in (f"{table}_url", "source_url"):
        ways = [given.get(f"{key}_{way}") for way in ("env", "file", "command")]
        if not (reference := SecretRef(key, *ways)):
            continue
        flag = "--" + key.replace("_", "-")
        if sum(map(bool, ways)) > 1:
            raise InputError(f"Give only one of {flag}-env, {flag}-file and {flag}-command.")
        # Neither message repeats the option's value: it may be the URL itself.
        if "://" in (reference.env or reference.file or ""):
            raise InputError(
                f"Keep the URL off the command line. Give {flag}-env a variable's name."
            )
        if reference.env and reference.env not in os.environ:
            raise InputError(f"The variable that {flag}-env names is not set. Export it.")
        return reference.read()
    raise InputError(
        f"The {table} query needs a database. Put its URL in a variable and name that with "
        "--source-url-env."
    )


def _describe(built: "Built", *, is_model: bool) -> None:
    for table in built.tables:
        columns = ", ".join(f"{name} {kind}" for name, kind in table.columns.items())
        output.say(f"{table.table}: {counted(table.rows, 'row')} ({columns})")
    then = (
        "Send it to Tableau with `tabops publish`."
        if is_model
        else "Open it in Tableau Desktop, add the join and the filter, and save it as a .tdsx."
    )
    output.say(f"Wrote {built.file} ({format_bytes(built.bytes)}). {then}")
