import click

from console.cli import output
from console.cli.answers import Format, format_options
from console.cli.engine import engine
from console.client.pulls import ListPulls, Pull
from console.units import format_bytes, format_duration

_HEADER = (
    *("started", "env", "kind", "trigger", "by", "state", "took", "seen", "new", "changed"),
    *("deleted", "failed", "requests", "bytes", "note"),
)


@click.command("history")
@click.argument("environment", metavar="[ENV]", required=False)
@click.option("--limit", type=click.IntRange(1, 10**9), metavar="N", help="Only the latest N.")
@format_options
def command(environment: str | None, limit: int | None, form: Format) -> None:
    """List the pulls and their metrics, newest first.

    \b
    Example:
      tabops history prod --limit 10
    """
    pulls = engine().call(ListPulls(environment=environment, limit=limit))
    if form == "json":
        output.print_json(pulls)
    elif form == "csv":
        output.print_csv(pulls, Pull.__struct_fields__)
    elif pulls:
        output.print_table(_HEADER, map(_row, pulls))
    else:
        output.note("Nothing has been pulled yet. Start with `tabops env add`.")


def _row(pull: Pull) -> tuple[object, ...]:
    kind = f"{pull.kind} (Repository)" if pull.source == "repository" else pull.kind
    figures = (pull.seen, pull.new, pull.changed, pull.deleted, pull.failed, pull.requests)
    return (
        *(pull.started_at, pull.environment, kind, pull.trigger, pull.by, pull.state),
        format_duration(pull.duration),
        *(f"{figure:,}" for figure in figures),
        *(format_bytes(pull.bytes), pull.note),
    )
