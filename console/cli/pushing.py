"""What the commands that change a table share: their flags, and preview, confirm, send."""

import functools
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, NoReturn

import click
from msgspec.structs import replace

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
    totals,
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
            output.print_json(failure(error))
        raise


def failure(error: TabopsError) -> PushResult:
    return PushResult(
        state="refused" if isinstance(error, RefusedError) else "failed",
        message=str(error),
        exit_code=error.exit_code,
        # An engine that stops in the middle of a call may have sent the change.
        applied="unknown" if isinstance(error, EngineUnreachableError) else "no",
    )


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
            output.note("\nWhatever the engine was asked to send goes on. See `tabops writes`.")
            raise


def push(client: Client, request: PushRequest, flags: Flags) -> NoReturn:
    finish(outcome(client, request, flags), flags)


def outcome(client: Client, request: PushRequest, flags: Flags) -> PushResult:
    if flags.yes and not flags.dry_run:
        with following(client) as ticket:
            result = client.call(RunPush(request=request, options=flags.options, ticket=ticket))
        if result.preview and not flags.as_json:
            for table in _unrefused(result.preview, flags.options).each_table:
                push_report.show_preview(table, output.say)
            push_report.show_lost_access(result)
        return result
    with following(client) as ticket:
        preview = client.call(PreviewPush(request=request, ticket=ticket))
    return _decide(client, preview, flags)


def conclude(client: Client, preview: Preview, flags: Flags) -> NoReturn:
    """Show a preview, ask, send it, and exit as the result says."""
    finish(_decide(client, preview, flags), flags)


def _decide(client: Client, preview: Preview, flags: Flags) -> PushResult:
    stops = preview.stops(flags.options)
    is_asked = not (flags.yes or flags.dry_run or stops or preview.read_only)
    try:
        if not flags.as_json or (is_asked and output.has_terminal()):
            shown = _unrefused(preview, flags.options)
            show_in_full(client, shown, flags, with_users=flags.dry_run or not stops)
        if flags.dry_run:
            return with_every_user(client, _dry_result(preview, flags), flags)
        will_wait = preview.needs_approval and not flags.revocations_only
        if is_asked and (
            declined := ask(preview, "Ask for approval to send" if will_wait else "Send")
        ):
            return declined
        with following(client) as ticket:
            return client.call(SendPush(preview=preview.id, options=flags.options, ticket=ticket))
    finally:
        with suppress(EngineUnreachableError):
            client.call(DiscardPreview(preview=preview.id))


def with_every_user(client: Client, result: PushResult, flags: Flags) -> PushResult:
    """The JSON of a dry run lists all who gain and lose."""
    if not (flags.as_json and result.preview):
        return result
    pages = (
        client.call(ListUserChanges(preview=each.id, search=flags.search or "", limit=_ALL))
        for each in result.preview.each_table
    )
    return replace(result, users=[user for page in pages for user in page.users])


def _unrefused(preview: Preview, options: SendOptions) -> Preview:
    """Without the guards that stop it, as the refusal will name those."""
    return replace(preview, guards=[guard for guard in preview.guards if not guard.stops(options)])


def show_in_full(client: Client, preview: Preview, flags: Flags, *, with_users: bool) -> None:
    say = output.note if flags.as_json else output.say
    for table in preview.each_table:
        push_report.show_preview(table, say)
        if with_users:
            wanted = ListUserChanges(preview=table.id, search=flags.search or "", limit=20)
            push_report.show_users(client.call(wanted), say)
        if table.unknown_users:
            wanted = ListUserChanges(preview=table.id, only="unknown", limit=10)
            push_report.show_unknown(client.call(wanted), say)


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
    show(result, flags)
    sys.exit(result.exit_code)


def show(result: PushResult, flags: Flags) -> None:
    if not flags.as_json:
        push_report.show_result(result)
    elif result.exit_code:
        output.note(f"{result.state.capitalize()}: {result.message}")


def unsent(preview: Preview, message: str, exit_code: int = 0) -> PushResult:
    return PushResult(
        state="refused" if exit_code == RefusedError.exit_code else "previewed",
        **totals(preview.each_table),
        message=message,
        exit_code=exit_code,
        target=preview.target,
        preview=preview,
    )


def _dry_result(preview: Preview, flags: Flags) -> PushResult:
    if stops := preview.stops(flags.options):
        reasons = " ".join(guard.message for guard in stops)
        return unsent(preview, f"{reasons} This push would be refused.", RefusedError.exit_code)
    result = unsent(preview, "Nothing was sent.")
    if flags.revocations_only and result.added:
        return replace(result, added=0)
    return result


def ask(preview: Preview, verb: str) -> PushResult | None:
    """None if the person agrees."""
    if not output.has_terminal():
        message = "Nothing was sent, as there is no terminal to confirm on. Add --yes to send."
        return unsent(preview, message, InputError.exit_code)
    question = f"{verb} this to {preview.datasource} in {preview.environment}?"
    if agrees(question, [preview.environment] if preview.production else []):
        return None
    return unsent(preview, "It was not confirmed, so nothing was sent.", RefusedError.exit_code)
