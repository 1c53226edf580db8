import click

from console.cli import output
from console.cli.engine import engine, following_pulls
from console.client.pulls import ListEnvironments, Pull, StartPull
from console.text import counted


@click.command("pull")
@click.argument("environment", metavar="[ENV]", required=False)
@click.option(
    "--wait", is_flag=True, help="Return when the deep pulls and any sweep have finished."
)
@click.option("--sweep", is_flag=True, help="Also read users, groups and permissions again.")
@output.json_option
def command(environment: str | None, wait: bool, sweep: bool, as_json: bool) -> None:
    """Pull an environment now, or all of them.

    A fresh, full shallow pull finds what is new, changed or deleted, and queues the deep pulls.
    With --wait the exit code is 0 even if single assets failed.

    \b
    Examples:
      tabops pull prod --wait
      tabops pull prod --sweep --wait
      tabops pull
    """
    client = engine()
    call = StartPull(environment=environment, wait=wait, sweep=sweep)
    if not wait:
        client.call(call)
        if as_json:
            output.print_json([])
        tell = output.note if as_json else output.say
        tell(f"Pulling {environment or 'every environment'}. `tabops history` shows how it goes.")
        return
    with following_pulls(client, environment):
        pulls = client.call(call)
    for pull in pulls:
        if pull.note:
            output.note(f"Warning: {pull.environment}: {pull.note}")
    if as_json:
        output.print_json(pulls)
        return
    failures = {state.name: state.counts.failed for state in client.call(ListEnvironments())}
    for pull in pulls:
        output.say(_summary(pull, failures.get(pull.environment, 0)))


def _summary(pull: Pull, failures: int) -> str:
    found = (
        f"{pull.environment}: {counted(pull.seen, 'asset')}, {pull.new:,} new, "
        f"{pull.changed:,} changed, {pull.deleted:,} deleted."
    )
    advice = f" {failures:,} failed: see `tabops assets {pull.environment} --failed`."
    return found + advice if failures else found
