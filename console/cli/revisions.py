import click

from console.cli import answers, output
from console.cli.engine import engine
from console.cli.table import print_answer
from console.client.history import DiffRevisions, ListKeptRevisions
from console.client.insight import Change
from console.client.tables.history import REVISIONS
from console.text import plain_line


@click.command("revisions")
@click.argument("asset")
@click.option(
    "--diff",
    "pair",
    type=click.IntRange(1, 10**9),
    nargs=2,
    metavar="OLD NEW",
    help="Show what changed in meaning between two of them.",
)
@answers.environment_option
@answers.format_options
def command(
    asset: str, pair: tuple[int, int] | None, environment: str | None, form: answers.Format
) -> None:
    """List or compare an asset's revisions on the server.

    ASSET is an ID, a name or PROJECT/NAME. `tabops download` saves a revision.

    \b
    Examples:
      tabops revisions 'Price Book'
      tabops revisions 'Price Book' --diff 1 2
    """
    if not pair:
        print_answer(REVISIONS, ListKeptRevisions(asset=asset, environment=environment), form)
        return
    call = DiffRevisions(asset=asset, environment=environment, old=pair[0], new=pair[1])
    found = engine().call(call)
    if form != "text":
        answers.print_rows(form, found.changes, Change.__struct_fields__)
    elif not found.changes:
        output.say("Nothing of meaning changed.")
    else:
        for change in found.changes:
            answers.say_line(str(change))
            answers.print_difference(change.before, change.after, "  ")
    for finding in found.findings:
        output.note(plain_line(f"Security: {finding}"))
