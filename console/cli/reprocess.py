from contextlib import nullcontext

import click

from console.cli import output
from console.cli.engine import engine
from console.cli.following import following_pulls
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
def command(
    ids: tuple[str, ...],
    failed: bool,
    cause: str | None,
    project: str | None,
    text: str,
    everything: bool,
    environment: str | None,
    site: str | None,
    wait: bool,
    as_json: bool,
) -> None:
    """Download and inspect assets again, ahead of the backlog.

    Options narrow one another. With --wait the exit code is 0 even if single assets failed.

    \b
    Examples:
      tabops reprocess --failed --wait
      tabops reprocess --project Finance/Reports --env prod
    """
    if not (ids or failed or cause or project or text.strip() or everything):
        raise click.UsageError("Name the assets: give ids, --failed, --project, --filter or --all.")
    wanted = AssetFilter(
        environment=environment,
        site=site,
        project=project,
        text=text,
        failed=failed,
        cause=cause,
        ids=[part for typed in ids for part in typed.replace(",", " ").split()] if ids else None,
    )
    client = engine()
    with following_pulls(client, environment) if wait else nullcontext():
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
