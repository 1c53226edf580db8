import os
from operator import attrgetter
from pathlib import Path
from typing import Any

import click

from console.cli import output
from console.cli.engine import engine
from console.cli.options import options
from console.cli.table_options import as_settings, is_guard, place_options, reading_options
from console.client.targets import (
    Candidate,
    GetTarget,
    ListCandidates,
    ListTargets,
    RemoveTarget,
    SaveTarget,
)

_SHARE, _COUNT = click.FloatRange(0), click.IntRange(0)
_target_options = options(
    place_options,
    click.option("--from", "source", metavar="FILE", help="A file that the engine can read."),
    click.option("--query", metavar="SQL", help="A query to push the rows of."),
    click.option("--source-url-env", metavar="VAR", help="Holds the query's SQLAlchemy URL."),
    click.option("--source-url-file", metavar="FILE", help="The same, in a private file."),
    click.option("--source-url-command", metavar="COMMAND", help="The same, from a command."),
    reading_options,
    click.option("--max-revoked-percent", type=_SHARE, metavar="N", help="Default: 20."),
    click.option("--max-granted-percent", type=_SHARE, metavar="N", help="Default: 50."),
    click.option("--max-duplicate-keys", type=_COUNT, metavar="N", help="Default: 0."),
    click.option("--max-blank-users", type=_COUNT, metavar="N", help="Default: 0."),
    click.option("--require-verified", is_flag=True, help="Count an unverified push as failed."),
    click.option("--period", metavar="15m", help="Push this often."),
    click.option("--watch", is_flag=True, help="Push whenever the file has changed."),
    click.option("--max-age", metavar="1d", help="Fail `status` without a good push this recent."),
    click.option("--webhook-env", metavar="VAR", help="Holds a URL to call on trouble."),
    click.option("--webhook-file", metavar="FILE", help="The same, in a private file."),
    click.option("--webhook-command", metavar="COMMAND", help="The same, from a command."),
    output.json_option,
)


@click.group("target")
def command() -> None:
    """Add, list, change and remove push targets.

    \b
    Example:
      tabops target list
    """


@command.command()
@click.argument("name")
@_target_options
def add(name: str, as_json: bool, **given: Any) -> None:
    """Check a target against the server, and save it.

    \b
    Example:
      tabops target add entitlements --env prod --datasource Sales \\
        --table Extract.Entitlement --from /srv/hr/entitlements.csv --watch
    """
    if not (given["environment"] and given["datasource"]):
        raise click.UsageError("Give --env and --datasource. See `tabops target candidates`.")
    _save(name, as_settings(given), as_json, update=False)


@command.command()
@click.argument("name")
@_target_options
@click.option("--unset", multiple=True, metavar="KEY", help="Remove a setting. Repeatable.")
def update(name: str, as_json: bool, unset: tuple[str, ...], **given: Any) -> None:
    """Change some of a target's settings.

    \b
    Example:
      tabops target update entitlements --period 15m --unset watch
    """
    settings = as_settings(given)
    for key in (key.replace("-", "_") for key in unset):
        table = settings.setdefault("guards", {}) if is_guard(key) else settings
        table.setdefault(key, None)
    _save(name, settings, as_json, update=True)


@command.command("list")
@output.json_option
def list_targets(as_json: bool) -> None:
    """List the targets and how they stand.

    \b
    Example:
      tabops target list
    """
    states = engine().call(ListTargets())
    if as_json:
        output.print_json(states)
    elif states:
        header = ("name", "environment", "data source", "table", "schedule", "last good push")
        fields = ("name", "environment", "datasource", "table", "schedule", "last_good_push_at")
        output.print_table((*header, "problem"), map(attrgetter(*fields, "problem"), states))
    else:
        output.say("There is no target yet. Add one with `tabops target add`.")


@command.command()
@click.argument("name")
def show(name: str) -> None:
    """Print a target's settings as JSON.

    \b
    Example:
      tabops target show entitlements
    """
    output.print_json(engine().call(GetTarget(name=name)))


@command.command()
@click.argument("environment", required=False, metavar="[ENV]")
@output.json_option
def candidates(environment: str | None, as_json: bool) -> None:
    """List the data sources that could be a target, and why others cannot.

    \b
    Example:
      tabops target candidates prod
    """
    found = engine().call(ListCandidates(environment=environment))
    if as_json:
        output.print_json(found)
        return
    header = ("environment", "data source", "tables, or why it is refused")
    output.print_table(header, map(_candidate_line, found))


def _candidate_line(each: Candidate) -> tuple[str, ...]:
    tables = ", ".join(f"{table.schema}.{table.name}" for table in each.tables)
    return each.environment, f"{each.project}/{each.name}", each.refusal or tables


@command.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a target. Its audit trail, versions and holds stay.

    \b
    Example:
      tabops target remove entitlements
    """
    engine().call(RemoveTarget(name=name))
    output.say(f"Removed {name}.")


def _save(name: str, settings: dict[str, Any], as_json: bool, *, update: bool) -> None:
    for key in ("source", "source_url_file", "webhook_file"):
        if settings.get(key):
            settings[key] = str(Path(settings[key]).expanduser().absolute())
    named = filter(None, (settings.get("source_url_env"), settings.get("webhook_env")))
    variables = {variable: os.environ[variable] for variable in named if variable in os.environ}
    call = SaveTarget(name=name, settings=settings, update=update, variables=variables)
    state = engine().call(call)
    if as_json:
        output.print_json(state)
    else:
        output.say(f"Saved {name}. Preview it with `tabops push {name} --dry-run`.")
