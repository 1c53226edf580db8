"""Makes the command of a `TableSpec`."""

from collections.abc import Iterator
from typing import Any, get_args

import click
from msgspec.structs import FieldInfo, fields, replace

from console.cli import output
from console.cli.answers import (
    Format,
    environment_option,
    format_options,
    note_unknown_key,
    print_rows,
    unless_empty,
)
from console.cli.engine import engine
from console.cli.options import options
from console.client.paging import pages
from console.client.protocol import Call
from console.client.tables import TABLES
from console.client.tables.spec import TableSpec, as_page
from console.text import plain_line

_PAGE = 5000


def table_command(name: str) -> click.Command | None:
    if name not in TABLES or not (spec := TABLES[name]).section:
        return None
    known = {field.name: field for field in fields(spec.call)}
    arguments = (
        click.argument(field, metavar=shown, required=known[field].required)
        for field, shown in spec.arguments.items()
    )

    @click.command(name, help=spec.help)
    @options(*arguments, *(_flag(known[field], meaning) for field, meaning in spec.flags.items()))
    @format_options
    def command(form: Format, **given: Any) -> None:
        call = spec.call(**{field: value for field, value in given.items() if value is not None})
        print_answer(spec, call, form)

    return command


def print_answer(spec: TableSpec, call: Call[Any], form: Format) -> None:
    note_unknown_key(getattr(call, "text", ""), getattr(call, "filter_keys", ()))
    ask = engine().call
    replies = pages(ask, replace(call, limit=_PAGE)) if spec.is_paged else [ask(call)]
    notes: dict[str, None] = {}
    remarks: list[str] = []

    def rows() -> Iterator[Any]:
        for page in map(as_page, replies):
            notes.update(dict.fromkeys(page.notes))
            remarks[:] = page.remarks
            yield from page.rows

    if form != "text":
        names = spec.fields
        print_rows(form, ({name: getattr(row, name) for name in names} for row in rows()), names)
    elif found := unless_empty(rows()):
        lines = ([column.text(row) for column in spec.columns] for row in found)
        output.print_table([column.title for column in spec.columns], lines)
    # A note may say that the answer is unknown, which the words for "none" would contradict.
    elif not notes:
        output.note(spec.empty)
    for note in dict.fromkeys((*remarks, *notes)):
        output.note(plain_line(note))


def _flag(field: FieldInfo, meaning: str) -> Any:
    flag, types = f"--{field.name.replace('_', '-')}", (field.type, *get_args(field.type))
    if field.name == "environment":
        return environment_option
    if bool in types:
        return click.option(flag, is_flag=True, help=meaning)
    if int in types:
        return click.option(flag, type=click.IntRange(1, 10**9), metavar="N", help=meaning)
    return click.option(flag, help=meaning)
