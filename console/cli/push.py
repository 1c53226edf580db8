import sys
from pathlib import Path
from typing import Any, NoReturn

import click
from msgspec.structs import replace

from console.cli import output, pushing
from console.cli.engine import engine
from console.cli.table_options import as_settings, place_options, reading_options
from console.client.blocking import Client
from console.client.pushes import ListPushable, PushRequest, TableUpload
from console.errors import InputError, TabopsError
from console.text import plain_line


@click.command("push")
@click.argument("target", required=False)
@click.option("--all", "every_target", is_flag=True, help="Push every target that has a source.")
@click.option(
    "--from", "files", multiple=True, metavar="FILE",
    help="CSV, xlsx, Parquet or .hyper; - for stdin. For several tables, repeat it as TABLE=FILE.",
)  # fmt: skip
@place_options
@reading_options
@click.option(
    "--where",
    multiple=True,
    metavar="CONDITION",
    help="Rows to delete or update, as in 'region = EMEA'. Repeatable.",
)
@click.option(
    "--read-baseline", is_flag=True, help="Download the data source first, whatever its size."
)
@pushing.revocations_option
@pushing.search_option
@pushing.send_options
def command(
    target: str | None,
    every_target: bool,
    files: tuple[str, ...],
    where: tuple[str, ...],
    read_baseline: bool,
    flags: pushing.Flags,
    **given: Any,
) -> None:
    """Preview, guard, send and verify a change to a target's tables.

    The rows come from --from, or else from TARGET's own source. Exits 3 if a guard refuses.

    \b
    Examples:
      tabops push entitlements --dry-run
      tabops push entitlements --yes --reason "nightly HR feed"
      tabops push access --from Entitlement=users.csv --from RoleRegion=roles.csv
      tabops push --all --yes
      tabops push --env prod --datasource Sales --table Extract.Entitlement --from users.csv
    """
    with pushing.reporting(flags):
        settings, client = as_settings(given), engine()
        request = PushRequest(
            target=target, settings=settings, where=list(where), read_baseline=read_baseline
        )
        if not every_target:
            pushing.push(client, _with_files(client, request, files), flags)
        if target or files or where or settings:
            raise InputError("--all pushes each target as it is saved. Leave out the rest.")
        _push_all(client, request, flags)


def _with_files(client: Client, request: PushRequest, files: tuple[str, ...]) -> PushRequest:
    if not files:
        return request
    if len(files) == 1 and ("=" not in files[0] or Path(files[0]).exists()):
        upload, name = _upload(client, files[0])
        return replace(request, upload=upload, upload_name=name)
    uploads = []
    for text in files:
        table, _, file = text.partition("=")
        if not (table and file):
            raise InputError(f"Say which table {text} is for, as --from TABLE=FILE.")
        upload, name = _upload(client, str(Path(file).expanduser()))
        uploads.append(TableUpload(table=table, upload=upload, name=name))
    return replace(request, uploads=uploads)


def _upload(client: Client, file: str) -> tuple[str, str]:
    """The upload's id, and the name that messages give the file."""
    if file == "-":
        return client.upload(sys.stdin.buffer).id, "stdin"
    return client.upload_file(Path(file)).id, click.format_filename(file, shorten=True)


def _push_all(client: Client, request: PushRequest, flags: pushing.Flags) -> NoReturn:
    """One target's trouble stops no other. A failure decides the exit code before a refusal."""
    results, say = [], output.note if flags.as_json else output.say
    plan = client.call(ListPushable())
    for name, why in plan.skipped.items():
        say(plain_line(f"Skipped {name}: {why}"))
    if not plan.names:
        raise InputError("No target has a source to push. Give one with `tabops target update`.")
    for name in plan.names:
        say(plain_line(f"== {name}"))
        try:
            result = pushing.outcome(client, replace(request, target=name), flags)
        except TabopsError as error:
            result = replace(pushing.failure(error), target=name)
        pushing.show(result, flags)
        results.append(result)
    if flags.as_json:
        output.print_json(results)
    troubled = [result for result in results if result.exit_code]
    if troubled:
        names = ", ".join(result.target or "" for result in troubled)
        output.note(plain_line(f"{len(troubled)} of {len(results)} did not go through: {names}."))
    sys.exit(min((result.exit_code for result in troubled), default=0))
