from typing import Any

import click

from console.cli import output, pushing
from console.cli.engine import engine
from console.cli.table_options import as_settings, place_options
from console.client.audit import ListVersions
from console.client.pushes import PushRequest
from console.errors import InputError


@click.command("rollback")
@click.argument("target", required=False)
@click.option("--to", "version", type=int, metavar="VERSION", help="Default: undo the last push.")
@click.option("--list", "listing", is_flag=True, help="List TARGET's kept versions.")
@place_options
@pushing.revocations_option
@pushing.search_option
@pushing.send_options
def command(
    target: str | None, version: int | None, listing: bool, flags: pushing.Flags, **given: Any
) -> None:
    """Put a target's tables back, with the same preview and guards.

    Users on hold stay out.

    \b
    Examples:
      tabops rollback entitlements
      tabops rollback entitlements --list
      tabops rollback entitlements --to 12 --yes
    """
    if listing:
        _list_versions(target, flags.as_json)
        return
    with pushing.reporting(flags):
        settings = as_settings(given)
        request = PushRequest(target=target, settings=settings, rollback=True, version=version)
        pushing.push(engine(), request, flags)


def _list_versions(target: str | None, as_json: bool) -> None:
    if not target:
        raise InputError("--list needs a target. See `tabops target list`.")
    versions = engine().call(ListVersions(target=target))
    if as_json:
        output.print_json(versions)
    elif versions:
        width = 6 if len({version.table for version in versions}) > 1 else 5
        output.print_table(
            ("version", "at", "origin", "push", "rows", "table")[:width],
            ((v.id, v.at, v.origin, v.push, f"{v.rows:,}", v.table)[:width] for v in versions),
        )
    else:
        output.say(f"No version of {target} is kept yet. Its first push keeps one.")
