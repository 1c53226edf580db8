from typing import Literal

import click

from console.cli import answers, output
from console.cli.engine import engine
from console.client.today import (
    NOT_ALL_KNOWN,
    ListToday,
    ListTodayGaps,
    ListTodayMarks,
    MarkToday,
    TodayItem,
)
from console.errors import InputError
from console.text import plain_line


@click.command("today")
@click.option("--since", metavar="WHEN", help="Only what is new or worse, as in 12h or yesterday.")
@click.option("--hidden", is_flag=True, help="List the acknowledged and snoozed items instead.")
@click.option("--gaps", is_flag=True, help="List what could not be seen, and may hide an item.")
@click.option("--marks", is_flag=True, help="List who acknowledged, snoozed or reopened what.")
@click.option("--acknowledge", multiple=True, metavar="ID", help="Hide it until it gets worse.")
@click.option("--snooze", multiple=True, metavar="ID", help="Hide it for a while.")
@click.option("--for", "duration", metavar="TIME", help="How long --snooze lasts. Default: 1d.")
@click.option("--reopen", multiple=True, metavar="ID", help="Show a hidden item again.")
@answers.format_options
def command(
    since: str | None,
    hidden: bool,
    gaps: bool,
    marks: bool,
    acknowledge: tuple[str, ...],
    snooze: tuple[str, ...],
    duration: str | None,
    reopen: tuple[str, ...],
    form: answers.Format,
) -> None:
    """List everything that needs a person, worst first.

    It covers targets, revocations, approvals, security findings, broken content, refreshes,
    pulls, tokens and alerts, and says what it could not see. It exits 0 whatever it lists.
    The flags that take an ID can be repeated.

    \b
    Examples:
      tabops today --since yesterday
      tabops today --snooze 3f9a01c2 --for 4h
    """
    wishes: dict[Literal["acknowledged", "snoozed", "open"], tuple[str, ...]]
    wishes = {"acknowledged": acknowledge, "snoozed": snooze, "open": reopen}
    if sum(map(bool, (*wishes.values(), gaps, marks, hidden or since is not None))) > 1:
        raise InputError(
            "Give only one of --acknowledge, --snooze, --reopen, --gaps and --marks, and none of "
            "them with --since or --hidden."
        )
    if duration is not None and not snooze:
        raise InputError("--for says how long a snooze lasts. Add --snooze ID.")
    client = engine()
    for state, ids in wishes.items():
        if ids:
            call = MarkToday(ids=list(ids), state=state, duration=duration or "1d")
            return _print(form, client.call(call), with_marks=True)
    if gaps:
        return _print_gaps(form, client.call(ListTodayGaps()))
    if marks:
        if not (marked := client.call(ListTodayMarks())):
            output.note("Nobody has acknowledged or snoozed anything.")
        return _print(form, marked, with_marks=True)
    page = client.call(ListToday(since=since, hidden=hidden))
    _print(form, page.rows, with_marks=hidden)
    # When there is nothing to list, the line that says so is the answer.
    tell = output.say if form == "text" and not page.rows else output.note
    for line in (*page.remarks, *page.notes):
        tell(plain_line(f"{line} See `tabops today --gaps`." if NOT_ALL_KNOWN in line else line))
    return None


def _print(form: answers.Format, items: list[TodayItem], *, with_marks: bool) -> None:
    if form != "text":
        answers.print_rows(form, items, TodayItem.__struct_fields__)
    elif items and with_marks:
        output.print_table(
            ("id", "state", "by", "at", "until", "what", "name", "problem"),
            (
                (i.id, i.state, i.marked_by, i.marked_at, i.snoozed_until, i.what, i.name, i.text)
                for i in items
            ),
        )
    elif items:
        output.print_table(
            ("id", "severity", "what", "env", "name", "problem"),
            ((i.id, i.severity, i.what, i.environment, i.name, i.text) for i in items),
        )


def _print_gaps(form: answers.Format, gaps: list[str]) -> None:
    if form != "text":
        answers.print_rows(form, [{"text": gap} for gap in gaps], ["text"])
    else:
        output.say("\n".join(map(plain_line, gaps)) or "Today has seen all that it looks at.")
