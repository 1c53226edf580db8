import click

from console.cli import answers, output
from console.cli.engine import engine
from console.client.insight import AcknowledgeFindings, ListFindingGaps, ListFindings
from console.client.reports import FINDING_COLUMNS, without_key
from console.errors import InputError
from console.text import counted


@click.command("findings")
@click.argument("asset", metavar="[ID]", required=False)
@answers.environment_option
@click.option("--all", "closed", is_flag=True, help="Also acknowledged and resolved ones.")
@click.option(
    "--acknowledge",
    "numbers",
    type=int,
    multiple=True,
    metavar="NUMBER",
    help="First close this finding under your name. Can be repeated.",
)
@answers.format_options
def command(
    asset: str | None,
    environment: str | None,
    closed: bool,
    numbers: tuple[int, ...],
    form: answers.Format,
) -> None:
    """List open security findings, or acknowledge one.

    A security filter that was removed or changed, and a connection that moved, stay open until
    they are put back or acknowledged. Those about access follow the sweeps: who can get round a
    row filter, secured rows that are exposed, and entitlements that do not fit the site's people.

    \b
    Examples:
      tabops findings
      tabops findings --acknowledge 12
    """
    client = engine()
    keys = answers.asset_keys(client, asset, environment)
    if numbers:
        known = client.call(ListFindings(keys=keys, environment=environment, closed=True))
        if unknown := set(numbers) - {each.number for each in known}:
            raise InputError(f"There is no finding {min(unknown)}. `tabops findings` lists them.")
        count = client.call(AcknowledgeFindings(numbers=list(numbers)))
        output.note(f"Acknowledged {counted(count, 'open finding')}.")
    found = client.call(ListFindings(keys=keys, environment=environment, closed=closed))
    for gap in client.call(ListFindingGaps(environment=environment)):
        output.note(f"Warning: {gap}")
    if form != "text":
        answers.print_rows(form, map(without_key, found), FINDING_COLUMNS)
    elif found:
        output.print_table(
            ("number", "state", "at", "asset", "publisher", "finding"),
            ((f.number, f.state, f.at, f.name, f.publisher, f.message) for f in found),
        )
    else:
        output.note("There are no findings." if closed else "There are no open findings.")
