import click

from console.cli import answers, output
from console.cli.engine import engine
from console.client.insight import Chain, Dependent, FindUses, Impact
from console.client.paging import PAGE, pages
from console.client.reports import STEP, USE_COLUMNS, use_rows
from console.text import counted, plain_line


@click.command("uses")
@click.argument("name", metavar="TABLE[.COLUMN]")
@answers.environment_option
@answers.format_options
def command(name: str, environment: str | None, form: answers.Format) -> None:
    """Show everything that depends on a table or column.

    Lists each data source, workbook, sheet and push target with the chain that leads to it. Any
    letter case will do, and a database and a schema may come first. How many assets the answer
    could not see goes to stderr.

    \b
    Examples:
      tabops uses orders.amount
      tabops uses '[sales].[Order Lines]' --csv > impact.csv
    """
    found: dict[int, Dependent] = {}
    call = FindUses(name=name, environment=environment, limit=PAGE, chains=True)
    for impact in pages(engine().call, call):
        found |= {each.key: each for each in impact.dependents}
    if form == "text":
        _print(list(found.values()), impact)
    else:
        answers.print_rows(form, use_rows(found.values(), impact.targets), USE_COLUMNS)
    if not found and not impact.targets:
        output.note(plain_line(impact.explain_nothing(name)))
    elif impact.hint:
        output.note(plain_line(impact.hint))
    elif len(impact.tables) > 1:
        output.note(f"The name fits {counted(len(impact.tables), 'table')}:")
        for table in impact.tables:
            output.note(plain_line(f"  {table}"))
    output.note(plain_line(str(impact.coverage)))


def _print(dependents: list[Dependent], impact: Impact) -> None:
    has_servers = impact.needs_servers
    for each in dependents:
        failed = "; its last deep pull failed" if each.last_result == "FAILURE" else ""
        views = "" if each.views is None else f"; {counted(each.views, 'view')}"
        answers.say_line(f"{answers.heading(each)}  {each.id}{views}{failed}", bold=True)
        for chain in each.chains:
            _print_chain(chain, has_servers)
    for target in impact.targets:
        answers.say_line(f"{target.name} (push target in {target.environment})", bold=True)
        _print_chain(target.chain, has_servers)


def _print_chain(chain: Chain, has_servers: bool) -> None:
    is_sure = chain.certainty == "uses"
    server = f"{chain.server}: " if has_servers and chain.server else ""
    way = f"  [{chain.way or 'no sheet'}]" if chain.way or not chain.sheet else ""
    text = f"  {'' if is_sure else 'may use: '}{server}{STEP.join(chain.path)}{way}"
    answers.say_line(text, None if is_sure else "yellow")
