from itertools import chain, islice

import click

from console.cli import answers, output
from console.cli.engine import engine
from console.client.insight import Hit, Search
from console.client.paging import PAGE, distinct, pages
from console.client.reports import HIT_COLUMNS, hit_rows
from console.text import plain_line


@click.command("search")
@click.argument("words", nargs=-1, required=True)
@answers.environment_option
@click.option("--limit", type=click.IntRange(min=1), help="At most this many assets.")
@answers.format_options
def command(
    words: tuple[str, ...], environment: str | None, limit: int | None, form: answers.Format
) -> None:
    """Search the names, formulas, SQL and hosts of every asset.

    Finds the assets that hold the start of every word, in any letter case. Punctuation only
    separates words.

    \b
    Examples:
      tabops search ismemberof finance
      tabops search 'net_amount' --json
    """
    client, text = engine(), " ".join(words)
    call = Search(text=text, environment=environment, limit=min(limit or PAGE, PAGE), matches=True)
    replies = pages(client.call, call)
    first = next(replies)
    hits = islice(distinct(hit for page in chain([first], replies) for hit in page.hits), limit)
    if form == "text":
        for hit in output.streamed(hits):
            _print(hit)
    else:
        answers.print_rows(form, hit_rows(hits), HIT_COLUMNS)
    if not first.total:
        output.note(plain_line(f"No asset holds {text}."))
    elif limit and limit < first.total:
        output.note(f"These are {limit:,} of {first.total:,} assets.")
    output.note(plain_line(str(first.coverage)))


def _print(hit: Hit) -> None:
    answers.say_line(f"{answers.heading(hit)}  {hit.id}", bold=True)
    for match in hit.matches:
        answers.say_line(f"  {match}: {match.excerpt}" if match.excerpt else f"  {match}")
