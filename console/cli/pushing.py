"""What the commands that change a table share: their flags, and preview, confirm, send."""

import functools
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, NoReturn

import click
import msgspec

from console.cli import output, push_report
from console.cli.options import options
from console.client.blocking import Client
from console.client.protocol import Event
from console.client.pushes import (
    STAGE_LABELS,
    DiscardPreview,
    ListUserChanges,
    Preview,
    PreviewPush,
    PushProgress,
    PushRequest,
    PushResult,
    RunPush,
    SendOptions,
    SendPush,
)
from console.client.wire import EngineUnreachableError
from console.errors import InputError, RefusedError, TabopsError
from console.text import plain_line

_ALL = 2**31 - 1


class Flags(NamedTuple):
    dry_run: bool
    yes: bool
    force: bool
    require_verified: bool
    reason: str | None
    as_json: bool
    revocations_only: bool = False
    search: str | None = None

    @property
    def options(self) -> SendOptions:
        return SendOptions(
            force=self.force,
            revocations_only=self.revocations_only,
            require_verified=self.require_verified,
            reason=self.reason,
        )


_send_options = options(
    click.option("--dry-run", is_flag=True, help="Show the preview and send nothing."),
    click.option("--yes", "-y", is_flag=True, help="Do not ask before sending."),
    click.option("--force", is_flag=True, help="Override the guards' thresholds, on record."),
    click.option("--require-verified", is_flag=True, help="Exit 1 unless the rows were checked."),
    click.option("--reason", metavar="TEXT", help="Why, for the audit trail."),
    output.json_option,
)
revocations_option = click.option(
    "--revocations-only", is_flag=True, help="Take away what would be revoked, and grant nothing."
)
search_option = click.option(
    "--search", metavar="TEXT", help="List only the users whose name or changes hold this."
)


def send_options(function: Callable[..., None]) -> Callable[..., None]:
    """Adds the flags of `Flags` to a command, and passes them as its `flags` argument."""

    @functools.wraps(function)
    def with_flags(**arguments: Any) -> None:
        flags = Flags(**{name: arguments.pop(name) for name in Flags._fields if name in arguments})
        function(flags=flags, **arguments)

    return _send_options(with_flags)


@contextmanager
def reporting(flags: Flags) -> Iterator[None]:
    """With --json, an error too leaves one value on stdout."""
    try:
        yield
    except TabopsError as error:
        if flags.as_json:
            # An engine that stops in the middle of a call may have sent the change.
            is_lost = isinstance(error, EngineUnreachableError)
            output.print_json(
                PushResult(
                    state="refused" if isinstance(error, RefusedError) else "failed",
                    message=str(error),
                    exit_code=error.exit_code,
                    applied="unknown" if is_lost else "no",
                )
            )
        raise


@contextmanager
def following(client: Client) -> Iterator[str]:
    """Shows the progress of the calls that are made with the ticket it yields."""
    ticket = os.urandom(8).hex()
    with output.progress() as report:

        def show(event: Event) -> None:
            if isinstance(event, PushProgress) and event.ticket == ticket and event.stage != "done":
                report(STAGE_LABELS[event.stage], event.done, event.total)

        try:
            with client.watching(show):
                yield ticket
        except KeyboardInterrupt:
            output.note("\nWhatever the engine was asked to send goes on. See `tabops pushes`.")
            raise


def push(client: Client, request: PushRequest, flags: Flags) -> NoReturn:
    if flags.yes and not flags.dry_run:
        with following(client) as ticket:
            result = client.call(RunPush(request=request, options=flags.options, ticket=ticket))
        if result.preview and not flags.as_json:
            push_report.show_preview(result.preview, output.say)
        finish(result, flags)
    with following(client) as ticket:
        preview = client.call(PreviewPush(request=request, ticket=ticket))
    conclude(client, preview, flags)


def conclude(client: Client, preview: Preview, flags: Flags) -> NoReturn:
    """Show a preview, ask, send it, and exit as the result says."""
    stops = preview.stops(flags.options)
    is_asked = not (flags.yes or flags.dry_run or stops or preview.read_only)
    try:
        if not flags.as_json or (is_asked and output.has_terminal()):
            say = output.note if flags.as_json else output.say
            push_report.show_preview(preview, say)
            if flags.dry_run or not stops:
                wanted = ListUserChanges(preview=preview.id, search=flags.search or "", limit=20)
                push_report.show_users(client.call(wanted), say)
            if preview.unknown_users:
                wanted = ListUserChanges(preview=preview.id, only="unknown", limit=10)
                push_report.show_unknown(client.call(wanted), say)
        if flags.dry_run:
            result = _dry_result(preview, flags)
            if flags.as_json:
                wanted = ListUserChanges(preview=preview.id, search=flags.search or "", limit=_ALL)
                result = msgspec.structs.replace(result, users=client.call(wanted).users)
        elif is_asked and (declined := _ask(preview)):
            result = declined
        else:
            with following(client) as ticket:
                call = SendPush(preview=preview.id, options=flags.options, ticket=ticket)
                result = client.call(call)
    finally:
        with suppress(EngineUnreachableError):
            client.call(DiscardPreview(preview=preview.id))
    finish(result, flags)


def agrees(question: str, production: list[str]) -> bool:
    """A production environment has to be named, so that habit cannot answer for it."""
    if not production:
        return output.confirm(question)
    output.note(question)
    for name in production:
        prompt = plain_line(f"{name} is a production environment. Type its name to go ahead")
        if click.prompt(prompt, default="", show_default=False, err=True).strip() != name:
            return False
    return True


def finish(result: PushResult, flags: Flags) -> NoReturn:
    if flags.as_json:
        output.print_json(result)
        if result.exit_code:
            output.note(f"{result.state.capitalize()}: {result.message}")
    else:
        push_report.show_result(result)
    sys.exit(result.exit_code)


def _unsent(preview: Preview, message: str, exit_code: int = 0) -> PushResult:
    return PushResult(
        state="refused" if exit_code == RefusedError.exit_code else "previewed",
        rows=preview.rows,
        added=preview.added,
        removed=preview.removed,
        message=message,
        exit_code=exit_code,
        target=preview.target,
        preview=preview,
    )


def _dry_result(preview: Preview, flags: Flags) -> PushResult:
    if stops := preview.stops(flags.options):
        reasons = " ".join(guard.message for guard in stops)
        return _unsent(preview, f"{reasons} This push would be refused.", RefusedError.exit_code)
    result = _unsent(preview, "Nothing was sent.")
    if flags.revocations_only and preview.added:
        return msgspec.structs.replace(result, added=0)
    return result


def _ask(preview: Preview) -> PushResult | None:
    """None if the person agrees."""
    if not output.has_terminal():
        message = "Nothing was sent, as there is no terminal to confirm on. Add --yes to send."
        return _unsent(preview, message, InputError.exit_code)
    question = f"Send this to {preview.datasource} in {preview.environment}?"
    if agrees(question, [preview.environment] if preview.production else []):
        return None
    return _unsent(preview, "It was not confirmed, so nothing was sent.", RefusedError.exit_code)
