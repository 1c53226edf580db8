import os
import sys

import click
from msgspec.structs import replace

from console.cli import output, push_report, pushing
from console.cli.engine import engine
from console.cli.user_list import read_users
from console.client.blocking import Client
from console.client.holds import Revocation, Revoke, TableRevocation
from console.errors import RefusedError
from console.text import counted, plain_line

_MOST_NOT_CHECKED = 20


@click.command("revoke")
@click.argument("user", required=False)
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option("--users-from", metavar="FILE", help="Instead of USER: one name a line; - for stdin.")
@pushing.send_options
def command(
    user: str | None, targets: tuple[str, ...], users_from: str | None, flags: pushing.Flags
) -> None:
    """Take a user's rows away now, and hold them out of later pushes.

    Without TARGET it covers every secured live-to-Hyper source. It exits 1 if any access remains
    or is unknown. It asks first on a terminal; elsewhere it goes ahead. --force holds out a name
    that no known row has.

    \b
    Examples:
      tabops revoke ana.silva --reason "left on Friday"
      tabops revoke 'CORP\\ana' entitlements
      tabops revoke --users-from leavers.txt
    """
    with pushing.reporting(flags):
        if users_from is not None:
            named = [*targets] if user is None else [user, *targets]
            call = Revoke(users=read_users(users_from), targets=named, options=flags.options)
        elif user is not None:
            call = Revoke(user=user, targets=list(targets), options=flags.options)
        else:
            raise click.UsageError("Give USER, or --users-from FILE.")
        client = engine()
        is_asked = output.has_terminal() and not (flags.yes or flags.dry_run)
        revocation = _call(client, replace(call, dry_run=flags.dry_run or is_asked))
        if is_asked and revocation.unmatched != revocation.users:
            _confirm(revocation)
            revocation = _call(client, call)
    if revocation.exit_code:
        output.note(revocation.message)
    if flags.as_json:
        output.print_json(revocation)
    else:
        _show(revocation)
    sys.exit(revocation.exit_code)


def _call(client: Client, call: Revoke) -> Revocation:
    with pushing.following(client) as ticket:
        return client.call(replace(call, ticket=ticket))


def _confirm(revocation: Revocation) -> None:
    output.note(revocation.message)
    for result in revocation.results:
        output.note(_heading(result, revocation))
    previews = [result.preview for result in revocation.results if result.preview]
    production = sorted({each.environment for each in previews if each.production})
    users = [user for user in revocation.users if user not in revocation.unmatched]
    who = counted(len(users), "user") if users[1:] else users[0]
    if not pushing.agrees(plain_line(f"Revoke {who}?"), production):
        raise RefusedError("It was not confirmed, so nothing was sent and no hold was placed.")


def _heading(result: TableRevocation, revocation: Revocation) -> str:
    if not (preview := result.preview):
        return plain_line(f"{result.target or 'A table'}: {result.state}")
    rows = "any rows" if result.user_rows is None else counted(result.user_rows, "row")
    whose = "the users" if revocation.users[1:] else "the user"
    where = f"{preview.table} of {preview.datasource} ({preview.environment})"
    return plain_line(f"{result.target or 'No target'}: {rows} of {whose} in {where}")


def _show(revocation: Revocation) -> None:
    if revocation.remaining and not os.path.sameopenfile(1, 2):
        # Whoever keeps only stdout must not read "Verified" and nothing else.
        output.say(revocation.message)
    for result in revocation.results:
        output.say(_heading(result, revocation))
        if result.preview:
            output.say(plain_line(f"Baseline: {result.preview.baseline.description}"))
            for warning in result.preview.warnings:
                output.say(plain_line(f"Warning: {warning}"))
        push_report.show_result(replace(result, notes=[]))
    for note in dict.fromkeys(note for result in revocation.results for note in result.notes):
        output.say(plain_line(note))
    if revocation.results and revocation.near_matches:
        names = ", ".join(f'"{name}"' for name in revocation.near_matches)
        output.say(plain_line(f"Warning: these similar names were left alone: {names}"))
    for each in revocation.not_checked[:_MOST_NOT_CHECKED]:
        output.say(plain_line(f"Not checked: {each.sentence}"))
    if more := revocation.not_checked[_MOST_NOT_CHECKED:]:
        output.say(f"Not checked: {len(more):,} more; --json lists all.")
    if not revocation.exit_code:
        output.say(revocation.message)
