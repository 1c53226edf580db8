"""What the commands that write in several steps share: their flags, and preview, confirm, send."""

import functools
import json
import sys
from collections.abc import Callable
from typing import Any, BinaryIO

import click
from msgspec.structs import replace

from console.cli import output
from console.cli.engine import engine
from console.cli.options import options
from console.cli.pushing import agrees, following
from console.client.wire import EngineUnreachableError
from console.client.writes import DEFAULT_LIMIT, PreviewWrite, SendWrite, WriteReport
from console.errors import InputError, RefusedError, TabopsError
from console.text import counted, plain_line

_LONGEST_PASSWORD_FILE = 1 << 16

_flags = options(
    click.option("--dry-run", is_flag=True, help="List the steps and send nothing."),
    click.option("--yes", "-y", is_flag=True, help="Do not ask before sending."),
    click.option("--force", is_flag=True, help="Also take the steps that a guard would skip."),
    click.option(
        "--limit",
        type=click.IntRange(1, 10**9),
        default=DEFAULT_LIMIT,
        metavar="N",
        help=f"Change at most this many items of content. Default: {DEFAULT_LIMIT}.",
    ),
    click.option("--reason", metavar="TEXT", help="Why, for the audit trail."),
    output.json_option,
)


def _read_password(context: object, option: object, file: BinaryIO | None) -> str | None:
    if file is None:
        return None
    data = file.read(_LONGEST_PASSWORD_FILE)
    try:
        # chardet would take a random password for a binary format.
        return data.decode(json.detect_encoding(data)).strip("\r\n")
    except UnicodeError:
        raise click.BadParameter("It is not Unicode text. Save it as UTF-8.") from None


password_option = click.option(
    "--password-file",
    "password",
    type=click.File("rb"),
    callback=_read_password,
    metavar="FILE",
    help="Holds the database's password, which is stored nowhere. - is standard input.",
)


def write_command(make_call: Callable[..., PreviewWrite]) -> Callable[..., None]:
    """Turns a function that returns the call for a preview into the whole command."""

    @functools.wraps(make_call)
    def command(
        dry_run: bool, yes: bool, force: bool, limit: int, reason: str | None, as_json: bool,
        **arguments: Any,
    ) -> None:  # fmt: skip
        try:
            client = engine()
            with following(client) as ticket:
                call = replace(make_call(**arguments), force=force, limit=limit, ticket=ticket)
                report = client.call(call)
            if report.planned and not (yes or dry_run):
                report = _asked(report, as_json)
            is_declined = bool(report.exit_code)
            if not (dry_run or is_declined):
                with following(client) as ticket:
                    report = client.call(SendWrite(preview=report.id, reason=reason, ticket=ticket))
        except TabopsError as error:
            # With --json, an error too leaves one value on stdout.
            if as_json:
                output.print_json(_failure(error))
            raise
        if as_json:
            output.print_json(report)
        elif not is_declined:
            show(report, output.say)
        if is_declined or (as_json and report.exit_code):
            output.note(f"{report.state.capitalize()}: {report.message}")
        sys.exit(report.exit_code)

    return _flags(command)


def show(report: WriteReport, say: Callable[[str], None]) -> None:
    _show_steps(report, say)
    number = f" (write {report.number})" if report.number else ""
    say(f"\n{report.state.capitalize()}{number}: {report.message}")


def _show_steps(report: WriteReport, say: Callable[[str], None]) -> None:
    say(plain_line(f"{report.kind.capitalize()}: {report.title}"))
    place = None
    for step in report.steps:
        if step.place != place:
            place = step.place
            say("\n" + plain_line(f"On {place or 'every environment'}:"))
        change = f": {step.change}" if step.change else ""
        say(plain_line(f"  {step.state:<10}{step.action:<10}{step.item}{change}"))
        if step.note and step.state in ("planned", "done", "unchanged"):
            say(plain_line(f"{'':<22}{step.note}"))
    if report.left:
        say("\nLeft to do:" if report.number else "\nIt would leave to do:")
        for line in report.left:
            say(plain_line(f"  - {line}"))


def _asked(preview: WriteReport, as_json: bool) -> WriteReport:
    """The preview, with an exit code unless the person agrees."""
    if output.has_terminal() or not as_json:
        _show_steps(preview, output.note if as_json else output.say)
    if not output.has_terminal():
        message = "Nothing was sent, as there is no terminal to confirm on. Add --yes to send."
        return replace(preview, message=message, exit_code=InputError.exit_code)
    if agrees(f"\nTake {counted(preview.planned, 'step')}?", preview.production):
        return preview
    message = "It was not confirmed, so nothing was sent."
    return replace(preview, state="refused", message=message, exit_code=RefusedError.exit_code)


def _failure(error: TabopsError) -> WriteReport:
    return WriteReport(
        kind=click.get_current_context().command.name or "",
        state="refused" if isinstance(error, RefusedError) else "failed",
        # An engine that stops in the middle of a call may have sent some steps.
        applied="unknown" if isinstance(error, EngineUnreachableError) else "no",
        message=str(error),
        exit_code=error.exit_code,
    )
