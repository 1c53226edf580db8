from collections.abc import Iterable
from itertools import chain
from typing import Any

import click

from console.cli import answers, output
from console.cli.engine import engine
from console.client.insight import Chain, Dependent, FindUses, Impact, ListUseOwners, UseOwner
from console.client.paging import PAGE, distinct, pages
from console.client.reports import OWNER_COLUMNS, STEP, USE_COLUMNS, owner_rows, use_rows
from console.text import counted, plain_line

_MOST_TABLES = 20


@click.command("uses")
@click.argument("name", metavar="TABLE[.COLUMN]")
@answers.environment_option
@click.option("--site", metavar="CONTENT_URL", help="Only this site; '' is the default one.")
@click.option("--project", metavar="PATH", help="Only this project and those inside it.")
@click.option("--filter", "text", default="", help="As after / in the console.")
@click.option("--by-owner", is_flag=True, help="List the owners and their e-mail addresses.")
@answers.format_options
def command(by_owner: bool, form: answers.Format, **question: Any) -> None:
    """Show everything that depends on a table or column.

    Lists each data source, workbook, sheet and push target with the chain that leads to it. Any
    letter case will do, and a database and a schema may come first. A column alone means that
    column in every table. How many assets the answer could not see goes to stderr.

    \b
    Examples:
      tabops uses orders.amount
      tabops uses amount --project Finance --by-owner
      tabops uses '[sales].[Order Lines]' --csv > impact.csv
    """
    answers.note_unknown_key(question["text"], FindUses.filter_keys)
    client = engine()
    found = pages(client.call, FindUses(**question, limit=1 if by_owner else PAGE, chains=True))
    impact = next(found)
    dependents = distinct(each for page in chain([impact], found) for each in page.dependents)
    if by_owner:
        _print_owners(client.call(ListUseOwners(**question)).owners, impact, form)
    elif form == "text":
        _print(dependents, impact)
    else:
        answers.print_rows(form, use_rows(dependents, impact.targets), USE_COLUMNS)
    _explain(impact, question["name"])


def _explain(impact: Impact, name: str) -> None:
    if not (impact.total or impact.hidden or impact.targets):
        output.note(plain_line(impact.explain_nothing(name)))
    elif impact.hint:
        output.note(plain_line(impact.hint))
    elif len(impact.tables) > 1:
        output.note(f"The name fits {counted(len(impact.tables), 'table')}:")
        for table in impact.tables[:_MOST_TABLES]:
            output.note(plain_line(f"  {table}"))
        if (more := len(impact.tables) - _MOST_TABLES) > 0:
            output.note(f"  and {more:,} more")
    if impact.hidden:
        left_out = counted(impact.hidden, "asset")
        output.note(f"The site, project or filter leaves out {left_out} of the answer.")
    output.note(plain_line(str(impact.coverage)))


def _print_owners(owners: list[UseOwner], impact: Impact, form: answers.Format) -> None:
    if form != "text":
        answers.print_rows(form, owner_rows(owners), OWNER_COLUMNS)
    elif owners:
        output.print_table(
            ("owner", "name", "e-mail", "assets", "may use", "top views"),
            ((o.owner, o.full_name, o.email, o.assets, o.may_use, o.views) for o in owners),
        )
    if targets := ", ".join(each.name for each in impact.targets):
        output.note(plain_line(f"Push targets that read it too: {targets}."))


def _print(dependents: Iterable[Dependent], impact: Impact) -> None:
    has_servers = impact.needs_servers
    for each in output.streamed(dependents):
        failed = "; its last deep pull failed" if each.last_result == "FAILURE" else ""
        views = "" if each.views is None else f"; {counted(each.views, 'view')}"
        answers.say_line(f"{answers.heading(each)}  {each.id}{views}{failed}", bold=True)
        for found in each.chains:
            _print_chain(found, has_servers)
    for target in impact.targets:
        answers.say_line(f"{target.name} (push target in {target.environment})", bold=True)
        _print_chain(target.chain, has_servers)


def _print_chain(found: Chain, has_servers: bool) -> None:
    is_sure = found.certainty == "uses"
    server = f"{found.server}: " if has_servers and found.server else ""
    way = f"  [{found.way or 'no sheet'}]" if found.way or not found.sheet else ""
    path = STEP.join([*found.path, ", ".join(found.dashboards)] if found.dashboards else found.path)
    answers.say_line(
        f"  {'' if is_sure else 'may use: '}{server}{path}{way}", None if is_sure else "yellow"
    )
