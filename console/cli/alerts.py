import click

from console.cli import output
from console.cli.engine import engine
from console.client.alerts import ListReceivers, TryReceivers
from console.errors import TabopsError


@click.group("alerts", invoke_without_command=True)
@output.json_option
@click.pass_context
def command(ctx: click.Context, as_json: bool) -> None:
    """List the receivers of alerts, or test them.

    Each is an [alerts.NAME] table in config.toml, and is told of what `tabops today` lists.

    \b
    Examples:
      tabops alerts
      tabops alerts test
    """
    ctx.obj = as_json
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_receivers)


@command.command("list")
@output.json_option
@click.pass_obj
def list_receivers(wants_json: bool, as_json: bool) -> None:
    """List the receivers, and what waits for each.

    \b
    Example:
      tabops alerts list --json
    """
    found = engine().call(ListReceivers())
    if as_json or wants_json:
        output.print_json(found)
    elif found:
        output.print_table(
            ("name", "kind", "when", "severity", "waiting", "last sent", "problem"),
            (
                (r.name, r.kind, r.when, r.severity, r.waiting, r.last_sent_at, r.problem)
                for r in found
            ),
        )
    else:
        output.note("There is no receiver. Add an [alerts.NAME] table to config.toml.")


@command.command("test")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@output.json_option
@click.pass_obj
def try_receivers(wants_json: bool, names: tuple[str, ...], as_json: bool) -> None:
    """Send a test message to each receiver. Exits 1 if one does not take it.

    \b
    Example:
      tabops alerts test oncall
    """
    trials = engine().call(TryReceivers(names=list(names)))
    if as_json or wants_json:
        output.print_json(trials)
    else:
        output.print_table(
            ("name", "kind", "result", "detail"),
            ((t.name, t.kind, "ok" if t.ok else "failed", t.detail) for t in trials),
        )
    if not all(each.ok for each in trials):
        raise SystemExit(TabopsError.exit_code)
