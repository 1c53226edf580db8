import click

from console.cli import output, pushing
from console.cli.engine import engine
from console.client.approvals import Approve, Decline, ListApprovals, WaitingPush
from console.client.blocking import Client
from console.client.pushes import PushResult, totals
from console.errors import InputError, RefusedError
from console.text import plain_line


@click.command("approve")
@click.argument("push", type=int, required=False)
@click.option("--list", "listing", is_flag=True, help="List what waits, as without PUSH.")
@click.option("--reason", metavar="TEXT", help="Why, for the audit trail. Required.")
@click.option("--decline", is_flag=True, help="Drop it instead, on record.")
@click.option("--dry-run", is_flag=True, help="Show the preview and send nothing.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before sending.")
@pushing.search_option
@output.json_option
def command(
    push: int | None,
    listing: bool,
    reason: str | None,
    decline: bool,
    dry_run: bool,
    yes: bool,
    search: str | None,
    as_json: bool,
) -> None:
    """Approve another person's push, or list those that wait.

    It asks first on a terminal, and goes ahead elsewhere.

    \b
    Examples:
      tabops approve
      tabops approve 41 --dry-run
      tabops approve 41 --reason "checked against ticket 1182"
    """
    client = engine()
    if listing or push is None:
        if reason or decline:
            raise InputError("Give the number of the push. `tabops approve` lists them.")
        _list(client.call(ListApprovals()), as_json)
        return
    flags = pushing.Flags(dry_run, yes, False, False, reason, as_json, search=search)
    with pushing.reporting(flags):
        if not (dry_run or (reason or "").strip()):
            raise InputError("The reason goes on record, so give one with --reason TEXT.")
        if decline and not dry_run:
            result = client.call(Decline(push=push, reason=reason or ""))
            if as_json:
                output.print_json(result)
            else:
                output.say(f"Declined push {push}. Nothing was sent.")
            return
        pushing.finish(_approve(client, push, flags), flags)


def _approve(client: Client, push: int, flags: pushing.Flags) -> PushResult:
    # The engine says why a push that is not in the list does not wait.
    if waiting := next((each for each in client.call(ListApprovals()) if each.push == push), None):
        preview = waiting.preview
        if waiting.refusal and not flags.dry_run:
            raise RefusedError(waiting.refusal)
        is_asked = output.has_terminal() and not (flags.yes or flags.dry_run)
        if is_asked or not flags.as_json:
            say = output.note if flags.as_json else output.say
            forced = ", overriding the guards below" if preview.guards else ""
            reason = f": {waiting.reason}" if waiting.reason else ""
            say(plain_line(f"Asked:     by {waiting.by} at {waiting.asked_at}{forced}{reason}"))
            pushing.show_in_full(client, preview, flags, with_users=True)
        if flags.dry_run:
            return pushing.with_every_user(
                client, pushing.unsent(preview, "Nothing was sent."), flags
            )
        if is_asked and (declined := pushing.ask(preview, "Approve and send")):
            return declined
    elif flags.dry_run:
        raise InputError(f"Push {push} is not waiting for approval. See `tabops approve`.")
    with pushing.following(client) as ticket:
        return client.call(Approve(push=push, reason=flags.reason or "", ticket=ticket))


def _list(waiting: list[WaitingPush], as_json: bool) -> None:
    if as_json:
        output.print_json(waiting)
    elif waiting:
        header = ("push", "asked at", "by", "kind", "target", "rows", "reason")
        output.print_table(header, map(_line, waiting))
    else:
        output.say("No push is waiting for approval.")


def _line(each: WaitingPush) -> tuple[object, ...]:
    preview, counts = each.preview, totals(each.preview.each_table)
    rows = "unknown" if counts["added"] is None else "+{added:,} -{removed:,}".format(**counts)
    kind = f"{preview.kind}, forced" if each.forced else preview.kind
    return each.push, each.asked_at, each.by, kind, each.place, rows, each.reason
