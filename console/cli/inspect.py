import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from console.cli import output
from console.cli.answers import Format, format_options, print_rows
from console.errors import InputError
from console.text import counted, plain_line

Report = dict[str, Any]

_CSV_COLUMNS = ("file", "server", "database", "schema", "table", "column", "ways", "usage")
_STATES = {
    "enforced": "enforced on the data source",
    "sheet": "applied only to {}",
    "table": "restricts its own logical table only",
    "unused": "defined, but nothing filters on it",
}


@click.command("inspect")
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(readable=False)
)
@click.option("--fields", is_flag=True, help="Also list every field, formula and custom SQL query.")
@format_options
def command(files: tuple[str, ...], fields: bool, form: Format) -> None:
    """Show what is inside local workbooks, data sources and flows.

    Reads .twb, .twbx, .tds, .tdsx, .tfl and .tflx files, and needs no engine. A file that cannot
    be read is reported, the others are still shown, and the exit code is 2. CSV lists the columns
    used.

    \b
    Examples:
      tabops inspect Sales.twbx
      tabops inspect *.twb --csv > columns.csv
    """
    reports = [_inspect(file) for file in files]
    if form == "json":
        output.print_json(reports)
    elif form == "csv":
        print_rows(form, (row for each in reports for row in _csv_rows(each)), _CSV_COLUMNS)
    else:
        for number, each in enumerate(each for each in reports if not each["error"]):
            if number:
                output.say()
            _show(each, fields)
    failed = [each for each in reports if each["error"]]
    for each in failed:
        output.note(plain_line(f"Error: {each['file']}: {each['error']}"))
    if failed:
        raise SystemExit(InputError.exit_code)


def _inspect(file: str) -> Report:
    from console.documents import report
    from console.documents.inspector import inspect_file

    name = os.fsencode(file).decode(errors="replace")
    try:
        return report.report(name, inspect_file(Path(file)))
    except InputError as error:
        return report.failure(name, str(error))


def _csv_rows(report: Report) -> Iterable[Report]:
    file = {"file": report["file"]}
    yield from (file | each for each in report["used_columns"])
    yield from (file | each | {"usage": "unresolved"} for each in report["unresolved"])


def _show(report: Report, fields: bool) -> None:
    output.say(plain_line(f"{report['file']}: {report['kind']}"))
    sheets = [
        each["name"] + (" (hidden)" if each["hidden"] else "") for each in report["worksheets"]
    ]
    _section("Sheets", sheets)
    _section("Dashboards", [each["name"] for each in report["dashboards"]])
    _section("Stories", [each["name"] for each in report["stories"]])
    _section("Parameters", [each["caption"] or each["name"] for each in report["parameters"]])
    for source in report["datasources"]:
        _show_source(source, fields)
    _section("Steps", [_step(each) for each in report["steps"]])
    for each in report["outputs"]:
        made = [f"{c['name']}: {', '.join(c['from']) or 'no column'}" for c in each["columns"]]
        _print(f"Output {each['name']} ({each['kind']})", made)
    is_reader = report["kind"] in ("workbook", "flow")
    title = "Columns used" if is_reader else "Columns offered to workbooks"
    _section(
        title, [f"{_column(each)}  ({', '.join(each['ways'])})" for each in report["used_columns"]]
    )
    published = [f"{each['published']}.{each['field']}" for each in report["published_fields"]]
    _section("Fields of published sources", published)
    _section("Unresolved", _unresolved(report["unresolved"]))
    rules = [
        f"{rule.label}: {_STATES[rule.state].format(', '.join(rule.sheets))}"
        for rule in report["security"]
    ]
    _section("Row-level security", rules)
    _section("Warnings", report["warnings"])


def _show_source(source: Report, fields: bool) -> None:
    lines = [
        " ".join(part for part in ("connection:", each.kind, each.server, each.database) if part)
        for each in source["connections"]
    ]
    lines += ["extract: in use"] if source["extract"] else []
    lines += [f"table: {table.label}" for table in source["tables"]]
    lines += [
        f"{join.name} ({join.kind}): {' '.join(join.condition.split())}" for join in source["joins"]
    ]
    lines += [f"filter: {each['field']} keeps {each['rule']}" for each in source["filters"]]
    for query in source["custom_sql"]:
        cause = f" (unresolved: {query['unresolved']})" if query["unresolved"] else ""
        lines.append(f"custom SQL: {query['name']}{cause}")
        lines += _indented(query["sql"]) if fields else []
    calculated = sum(each["kind"] == "calculation" for each in source["fields"])
    unused = sum(each["usage"] == "unused" for each in source["fields"])
    counts = f"{counted(len(source['fields']), 'field')}, {calculated:,} calculated"
    lines.append(f"{counts}, {unused:,} unused" if unused else counts)
    for each in source["fields"] if fields else ():
        lines.append(f"  {each['caption'] or each['name']} ({each['kind']}, {each['usage']})")
        lines += _indented(each["formula"] or "")
    _print(f"Data source {source['caption'] or source['name']}", lines)


def _step(step: Report) -> str:
    return f"{step['name']} ({step['kind']})  {' '.join(step['definition'].split())}"


def _indented(text: str) -> list[str]:
    return [f"    {line.expandtabs(4)}" for line in text.splitlines()]


def _column(entry: Report) -> str:
    return ".".join(entry[key] for key in ("database", "schema", "table", "column") if entry[key])


def _unresolved(entries: list[Report]) -> list[str]:
    """One line a name and cause, with the tables that may hold it."""
    tables: dict[str, list[str]] = {}
    for each in entries:
        line = f"{each['column'] or 'any column'}: {each['cause']}"
        tables.setdefault(line, []).extend([each["table"]] if each["table"] else [])
    return [f"{line} ({', '.join(names)})" if names else line for line, names in tables.items()]


def _section(title: str, lines: Sequence[str]) -> None:
    if lines:
        _print(f"{title} ({len(lines):,})", lines)


def _print(title: str, lines: Sequence[str]) -> None:
    body = (f"  {plain_line(line).rstrip()}" for line in lines)
    output.say("\n".join(["", plain_line(title), *body]))
