from contextlib import nullcontext
from typing import Any

import click

from console.cli import output
from console.cli.answers import note_unknown_key
from console.cli.engine import engine, following_pulls
from console.client.estate import AssetFilter
from console.client.pulls import Reprocess
from console.text import counted


@click.command("reprocess")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--failed", is_flag=True, help="Those whose last deep pull failed.")
@click.option("--cause", help="The failures with this cause, as in `tabops assets --causes`.")
@click.option("--project", metavar="PATH", help="This project and those inside it.")
@click.option("--filter", "text", default="", help="As after / in the console.")
@click.option("--all", "everything", is_flag=True, help="Every asset.")
@click.option("--env", "environment", metavar="ENV", help="Only in this environment.")
@click.option("--site", metavar="CONTENT_URL", help="Only on this site.")
@click.option("--wait", is_flag=True, help="Return when they have finished.")
@output.json_option
def command(ids: tuple[str, ...], everything: bool, wait: bool, as_json: bool, **by: Any) -> None:
    """Download and inspect assets again, ahead of the backlog.

    Options narrow one another. With --wait the exit code is 0 even if single assets failed.

    \b
    Examples:
      tabops reprocess --failed --wait
      tabops reprocess --project Finance/Reports --env prod
    """
    named = [part for typed in ids for part in typed.replace(",", " ").split()]
    wanted = AssetFilter(ids=named if ids else None, **by)
    is_narrowed = wanted.failed or wanted.cause or wanted.project or wanted.text.strip()
    if not (ids or everything or is_narrowed):
        raise click.UsageError("Name the assets: give ids, --failed, --project, --filter or --all.")
    note_unknown_key(wanted.text, wanted.filter_keys)
    client = engine()
    with following_pulls(client, wanted.environment) if wait else nullcontext():
        reply = client.call(Reprocess(filter=wanted, wait=wait))
    assets = counted(reply.queued, "asset")
    if as_json:
        output.print_json(reply)
    elif not reply.queued:
        output.say("No asset matches, so nothing was queued.")
    elif not wait:
        output.say(f"Queued {assets}.")
    elif reply.failed:
        output.say(f"Reprocessed {assets}. {reply.failed:,} failed: see `tabops assets --failed`.")
    else:
        output.say(f"Reprocessed {assets}.")
