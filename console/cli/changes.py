from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import islice

import click

from console.cli import answers, output
from console.cli.engine import engine
from console.client.insight import APPROXIMATE, ListRevisions, Revision
from console.client.paging import PAGE, pages
from console.client.reports import CHANGE_COLUMNS, change_rows
from console.errors import InputError
from console.units import parse_duration, timestamp


@click.command("changes")
@click.argument("asset", metavar="[ID]", required=False)
@answers.environment_option
@click.option("--since", metavar="WHEN", help="A time ago, such as 12h, or a date in UTC.")
@click.option("--limit", type=click.IntRange(min=1), help="At most this many revisions.")
@answers.format_options
def command(
    asset: str | None,
    environment: str | None,
    since: str | None,
    limit: int | None,
    form: answers.Format,
) -> None:
    """Show recorded changes, newest first.

    For the whole estate, or for one asset by its ID or name. Each revision says who published it,
    what changed in meaning, and any security finding.

    \b
    Examples:
      tabops changes --since 24h
      tabops changes 'Sales Overview' --csv
    """
    start, client = _moment(since) if since else None, engine()
    keys = answers.asset_keys(client, asset, environment)
    size = min(limit or PAGE, PAGE)
    call = ListRevisions(keys=keys, environment=environment, since=start, limit=size, changes=True)
    found = (revision for page in pages(client.call, call) for revision in page.revisions)
    revisions = islice(found, limit)
    if form != "text":
        answers.print_rows(form, change_rows(revisions), CHANGE_COLUMNS)
        return
    shown = 0
    for shown, revision in enumerate(revisions, 1):
        if shown > 1:
            output.say()
        _print(revision)
    if not shown:
        output.note("No changes are recorded. They appear when a deep pull finds an edit.")


def _moment(text: str) -> str:
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text.strip())
        return timestamp(moment.replace(tzinfo=moment.tzinfo or UTC))
    # A bare number could be a year, days or seconds.
    if not text.strip().isdigit():
        with suppress(InputError, OverflowError):
            return timestamp(datetime.now(UTC) - timedelta(seconds=parse_duration(text)))
    raise InputError(f"--since {text!r} is not a time. Write it like 12h, 7d or 2026-01-31.")


def _print(revision: Revision) -> None:
    by = f", published by {revision.publisher}" if revision.publisher else ""
    answers.say_line(f"{revision.at}  {answers.heading(revision)}{by}", bold=True)
    for finding in revision.findings:
        colour = "red" if finding.state == "open" else None
        answers.say_line(
            f"  ! Finding {finding.number} ({finding.state}): {finding.message}", colour
        )
    if revision.approximate:
        answers.say_line(f"  {APPROXIMATE}", "yellow")
    if not revision.changes and not revision.findings:
        answers.say_line(f"  {revision.summary}")
    for change in revision.changes:
        answers.say_line(f"  {change}")
        answers.print_difference(change.before, change.after, "    ")
