import sys

import click
from msgspec.structs import replace

from console.cli import output, push_report
from console.cli.answers import CSV_CUT_SHORT, Format, format_options, print_rows, unless_empty
from console.cli.engine import engine
from console.client.audit import GetAccess, ListPushes, PushRecord
from console.client.pushes import ListUserChanges, RowChange
from console.client.reports import PUSH_COLUMNS
from console.client.row_export import ExportRowChanges, held_rows
from console.export import write_cells
from console.text import plain_line

_EVERYTHING = 2**31 - 1
_SHOWN = 50


@click.command("pushes")
@click.argument("target", required=False)
@click.option("--env", "environment", metavar="ENV", help="Only this environment's.")
@click.option("--limit", type=click.IntRange(1), help="Default: 50; all with --json or --csv.")
@click.option("--show", "push", type=int, metavar="PUSH", help="The rows that it gave and took.")
@click.option("--user", metavar="USER", help="What this user could see.")
@click.option("--at", metavar="DATE", help="With --user: on this day or at this time, in UTC.")
@format_options
def command(
    target: str | None,
    environment: str | None,
    limit: int | None,
    push: int | None,
    user: str | None,
    at: str | None,
    form: Format,
) -> None:
    """List the audit trail of pushes, newest first.

    \b
    Examples:
      tabops pushes entitlements
      tabops pushes --csv > audit.csv
      tabops pushes --show 41
      tabops pushes --user ana.silva --at 2026-01-31
    """
    if at and not user:
        raise click.UsageError("--at needs --user.")
    if push is not None:
        _show_changes(ExportRowChanges(push=push, user=user, limit=limit or _EVERYTHING), form)
    elif user:
        _show_access(GetAccess(user=user, at=at, target=target, environment=environment), form)
    else:
        limit = limit or (_SHOWN if form == "text" else _EVERYTHING)
        _show_trail(ListPushes(target=target, environment=environment, limit=limit), form)


def _show_trail(call: ListPushes, form: Format) -> None:
    page = engine().call(call)
    if form != "text":
        print_rows(form, page.pushes, PUSH_COLUMNS)
    elif page.pushes:
        header = ("push", "started", "by", "what", "target", "state", "applied", "change", "note")
        output.print_table(header, map(_line, page.pushes))
        if page.total > len(page.pushes):
            output.note(f"Showing {len(page.pushes):,} of {page.total:,}. See more with --limit.")
    else:
        output.say("No push is on record.")


def _line(record: PushRecord) -> tuple[object, ...]:
    what = record.mode if record.kind == "push" else f"{record.kind} {record.user or ''}".strip()
    what += ", forced" if record.forced else ""
    what += ", revocations only" if record.revocations_only else ""
    what += f", with push {record.part_of}" if record.part_of else ""
    change = None if record.added is None else f"+{record.added:,} -{record.removed:,}"
    approval = record.approved_by and f"approved by {record.approved_by}: {record.approval_reason}"
    note = filter(None, (record.reason, approval, record.message if record.exit_code else None))
    return (
        *(record.id, record.started_at, record.by, what),
        *(record.target or f"{record.datasource}/{record.table}", record.state, record.applied),
        *(change, " - ".join(note) or None),
    )


def _show_changes(call: ExportRowChanges, form: Format) -> None:
    client = engine()
    held = client.call(call)
    rows, header = held_rows(client, held), ["change", "count", *held.page.columns]

    def cells(row: RowChange) -> list[object]:
        return ["gained" if row.count > 0 else "lost", abs(row.count), *row.values]

    if form == "json":
        output.print_json_list(rows, held.page)
    elif form == "csv":
        write_cells(sys.stdout, header, map(cells, output.streamed(rows, CSV_CUT_SHORT)))
    elif found := unless_empty(rows):
        output.print_table(header, map(cells, found))
        users = ListUserChanges(push=call.push, limit=1)
        if not call.user and any(change.by_key for change in client.call(users).users):
            output.say("For people, that means:")
            push_report.show_users(client.call(replace(users, limit=call.limit)), output.say)
    else:
        output.say(f"No gains or losses are on record for push {call.push}.")


def _show_access(call: GetAccess, form: Format) -> None:
    answers = engine().call(call)
    if form == "json":
        output.print_json(answers)
    elif form == "csv":
        header = ["environment", "datasource", "table", "as_of", "caveat", "row"]
        lines: list[list[object]] = [
            [a.environment, a.datasource, a.table, a.as_of, a.caveat, row]
            for a in answers
            for row in [dict(zip(a.columns, r, strict=True)) for r in a.rows or []] or [{}]
        ]
        write_cells(sys.stdout, header, lines)
    elif not answers:
        output.say("No entitlement table is on record.")
    for answer in answers if form == "text" else []:
        as_of = f", as of {answer.as_of}" if answer.as_of else ""
        output.say(
            plain_line(f"{answer.table} of {answer.datasource} ({answer.environment}){as_of}")
        )
        if answer.rows:
            output.print_table(answer.columns, answer.rows)
        elif answer.rows is not None:
            output.say("No rows.")
        if answer.caveat:
            output.say(plain_line(answer.caveat))
