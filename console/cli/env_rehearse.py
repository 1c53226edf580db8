import os
import secrets
from pathlib import Path

import click

from console.cli import output
from console.cli.engine import engine
from console.client.protocol import Event
from console.client.pushes import PushProgress
from console.client.rehearsal import GetRehearsal, PreviewRehearsal, RehearsalRecord, RunRehearsal
from console.errors import InputError, TabopsError


@click.command()
@click.argument("name")
@click.option("--project", metavar="PATH", help="Where the throwaway data sources go.")
@click.option("--site", metavar="CONTENT_URL", help="Default: the environment's first site.")
@click.option("--last", is_flag=True, help="Show the last rehearsal, and run none.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also write the results with no names, hosts or secrets.",
)
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@output.json_option
def rehearse(
    name: str,
    project: str | None,
    site: str | None,
    last: bool,
    report: Path | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Try what tabops relies on, on throwaway data sources.

    It publishes, updates, reads and deletes them in one project, and touches nothing else. The
    engine goes by what it learns until the server is upgraded.

    \b
    Example:
      tabops env rehearse prod --project Scratch --report rehearsal.txt
    """
    if last == bool(project):
        raise InputError("Give --project to run a rehearsal there, or --last to see the last one.")
    if report and not os.access(report.parent, os.W_OK):
        raise InputError(f"Cannot write in {report.parent}. Choose another place for the report.")
    record = _run(name, project, site, yes) if project else _last(name)
    if as_json:
        output.print_json(record.checks)
    else:
        _print(record)
    if not record.checks:
        output.note(record.message or "The rehearsal has not ended yet.")
    elif report:
        _write(report, record.report)
    raise SystemExit(TabopsError.exit_code if record.exit_code is None else record.exit_code)


def _run(name: str, project: str, site: str | None, yes: bool) -> RehearsalRecord:
    client, ticket = engine(), secrets.token_hex(8)
    preview = client.call(PreviewRehearsal(environment=name, project=project, site=site))
    output.note(preview.description)
    if not (yes or output.confirm("Go ahead?")):
        raise click.Abort
    with output.progress() as show:

        def follow(event: Event) -> None:
            if isinstance(event, PushProgress) and event.ticket == ticket and event.done:
                show("Running the checks", event.done, None)

        with client.watching(follow):
            return client.call(RunRehearsal(preview=preview.id, ticket=ticket))


def _last(name: str) -> RehearsalRecord:
    if not (record := engine().call(GetRehearsal(environment=name))):
        raise InputError(f"{name} has had no rehearsal. Run one with --project.")
    return record


def _print(record: RehearsalRecord) -> None:
    if not record.checks:
        return
    output.say(f"Tableau {record.release}, at {record.started_at}\n")
    room = max(len(each.check) for each in record.checks)
    for each in record.checks:
        output.say(f"{each.result:11}  {each.check:{room}}  {each.detail}")
    output.say(f"\n{record.message}")


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Choose another place, with --last."
        ) from None
