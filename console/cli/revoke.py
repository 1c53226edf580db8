import sys

import click
from msgspec.structs import replace

from console.cli import output, push_report, pushing
from console.cli.engine import engine
from console.client.blocking import Client
from console.client.holds import Revocation, Revoke
from console.client.pushes import PushResult
from console.errors import RefusedError
from console.text import counted, plain_line


@click.command("revoke")
@click.argument("user")
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@pushing.send_options
def command(user: str, targets: tuple[str, ...], flags: pushing.Flags) -> None:
    """Take a user's rows away now, and hold them out of later pushes.

    Without TARGET it covers every table. It asks first on a terminal; elsewhere it goes ahead.
    --force holds out a name that no known row has.

    \b
    Examples:
      tabops revoke ana.silva --reason "left on Friday"
      tabops revoke 'CORP\\ana' entitlements
    """
    with pushing.reporting(flags):
        client = engine()
        call = Revoke(user=user, targets=list(targets), options=flags.options)
        is_asked = output.has_terminal() and not (flags.yes or flags.dry_run)
        revocation = _call(client, replace(call, dry_run=flags.dry_run or is_asked))
        if is_asked and revocation.results:
            _confirm(revocation)
            revocation = _call(client, call)
    if flags.as_json:
        output.print_json(revocation)
    else:
        _show(revocation)
    if revocation.exit_code or not flags.as_json:
        (output.note if revocation.exit_code else output.say)(revocation.message)
    sys.exit(revocation.exit_code)


def _call(client: Client, call: Revoke) -> Revocation:
    with pushing.following(client) as ticket:
        return client.call(replace(call, ticket=ticket))


def _confirm(revocation: Revocation) -> None:
    for result in revocation.results:
        output.note(_heading(result))
    previews = [result.preview for result in revocation.results if result.preview]
    production = sorted({each.environment for each in previews if each.production})
    if not pushing.agrees(f"Revoke {revocation.user}?", production):
        raise RefusedError("It was not confirmed, so nothing was sent and no hold was placed.")


def _heading(result: PushResult) -> str:
    if not (preview := result.preview):
        return plain_line(f"{result.target or 'A table'}: {result.state}")
    rows = "any rows" if result.removed is None else counted(result.removed, "row")
    where = f"{preview.table} of {preview.datasource} ({preview.environment})"
    return plain_line(f"{result.target or 'No target'}: {rows} of the user in {where}")


def _show(revocation: Revocation) -> None:
    for result in revocation.results:
        output.say(_heading(result))
        if result.preview:
            output.say(plain_line(f"Baseline: {result.preview.baseline.description}"))
            for warning in result.preview.warnings:
                output.say(plain_line(f"Warning: {warning}"))
        push_report.show_result(result)
    if revocation.results and revocation.near_matches:
        names = ", ".join(f'"{name}"' for name in revocation.near_matches)
        output.say(plain_line(f"Warning: these similar names were left alone: {names}"))
