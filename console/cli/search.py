import click

from console.cli import answers, output
from console.cli.engine import engine
from console.client.insight import Hit, Search
from console.client.paging import PAGE, pages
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
    found: dict[int, Hit] = {}
    call = Search(text=text, environment=environment, limit=min(limit or PAGE, PAGE), matches=True)
    for page in pages(client.call, call):
        found |= {hit.key: hit for hit in page.hits[: limit - len(found) if limit else None]}
        if len(found) == limit:
            break
    if form == "text":
        for hit in found.values():
            _print(hit)
    else:
        answers.print_rows(form, hit_rows(found.values()), HIT_COLUMNS)
    if not found:
        output.note(plain_line(f"No asset holds {text}."))
    elif len(found) < page.total:
        output.note(f"These are {len(found):,} of {page.total:,} assets.")
    output.note(plain_line(str(page.coverage)))


def _print(hit: Hit) -> None:
    answers.say_line(f"{answers.heading(hit)}  {hit.id}", bold=True)
    for match in hit.matches:
        answers.say_line(f"  {match}: {match.excerpt}" if match.excerpt else f"  {match}")
