import click

from console.cli import output
from console.cli.answers import Format, format_options, print_rows
from console.cli.engine import engine
from console.client.holds import Hold, ListHolds, Release
from console.text import counted

_COLUMNS = Hold.__struct_fields__


@click.command("release")
@click.argument("user", required=False)
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
@click.option("--reason", metavar="TEXT", help="Why, for the audit trail.")
@click.option("--list", "listing", is_flag=True, help="List the holds instead.")
@click.option("--all", "everything", is_flag=True, help="With --list: released holds too.")
@format_options
def command(
    user: str | None,
    targets: tuple[str, ...],
    reason: str | None,
    listing: bool,
    everything: bool,
    form: Format,
) -> None:
    """Lift the hold on a revoked user.

    Their rows come back with the next push that has them.

    \b
    Examples:
      tabops release ana.silva --reason "rehired"
      tabops release --list
    """
    if listing == bool(user):
        raise click.UsageError("Give either USER or --list.")
    if user:
        holds = engine().call(Release(user=user, targets=list(targets), reason=reason))
    else:
        holds = engine().call(ListHolds(include_released=everything))
    if form != "text":
        print_rows(form, holds, _COLUMNS)
    elif user:
        lifted = counted(len(holds), "hold")
        output.say(f"Lifted {lifted}. The rows come back with the next push that has them.")
    elif holds:
        output.print_table(
            ("user", "target", "placed", "by", "released", "reason"),
            (
                (h.user, h.target or "(all)", h.placed_at, h.placed_by, h.released_at, h.reason)
                for h in holds
            ),
        )
    else:
        output.say("Nobody is on hold.")
