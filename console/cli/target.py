import os
from pathlib import Path
from typing import Any

import click

from console.cli import output
from console.cli.engine import engine
from console.cli.options import options
from console.cli.table_options import (
    as_settings,
    is_guard,
    place_options,
    read_back_option,
    table_options,
)
from console.cli.target_tables import add_table, remove_table
from console.client.targets import (
    Candidate,
    GetTarget,
    ListCandidates,
    ListTargets,
    PauseTargets,
    RemoveTarget,
    ResumeTargets,
    SaveTarget,
    TargetState,
)

_target_options = options(
    place_options,
    table_options,
    read_back_option,
    click.option("--require-verified", is_flag=True, help="Count an unverified push as failed."),
    click.option("--require-baseline", is_flag=True, help="Refuse a push that has no baseline."),
    click.option("--require-approval", is_flag=True, help="Have a second pusher approve a push."),
    click.option("--period", metavar="15m", help="Push this often."),
    click.option("--watch", is_flag=True, help="Push whenever the file has changed."),
    click.option("--max-age", metavar="1d", help="Fail `status` without a good push this recent."),
    click.option("--verify-period", metavar="1h", help="Compare with the server this often."),
    click.option("--webhook-env", metavar="VAR", help="Holds a URL to call on trouble."),
    click.option("--webhook-file", metavar="FILE", help="The same, in a private file."),
    click.option("--webhook-command", metavar="COMMAND", help="The same, from a command."),
    output.json_option,
)


@click.group("target")
def command() -> None:
    """Add, list, change, pause and remove push targets.

    \b
    Example:
      tabops target list
    """


command.add_command(add_table)
command.add_command(remove_table)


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
        output.print_table((*header, "problem"), map(_target_line, states))
    else:
        output.say("There is no target yet. Add one with `tabops target add`.")


def _target_line(state: TargetState) -> tuple[str | None, ...]:
    schedule = f"{state.schedule or 'manual'} (paused)" if state.paused else state.schedule
    place = state.name, state.environment, state.datasource, state.all_tables
    return *place, schedule, state.last_good_push_at, state.problem


_which_targets = options(
    click.argument("names", nargs=-1, metavar="[NAME]..."),
    click.option("--all", "everything", is_flag=True, help="Every target."),
    output.json_option,
)


@command.command()
@_which_targets
@click.option("--reason", metavar="TEXT", help="Why, for whoever finds it paused.")
def pause(names: tuple[str, ...], everything: bool, as_json: bool, reason: str | None) -> None:
    """Stop a target's schedule and watch until it is resumed.

    Holds and pushes by hand still apply, and it still goes overdue.

    \b
    Example:
      tabops target pause entitlements --reason "HR feed is being migrated"
    """
    states = engine().call(PauseTargets(names=_chosen(names, everything), reason=reason))
    if as_json:
        output.print_json(states)
        return
    for state in states:
        output.say(f"Paused {state.name}. Resume it with `tabops target resume {state.name}`.")
    if not states:
        output.say("There is no target to pause.")


@command.command()
@_which_targets
def resume(names: tuple[str, ...], everything: bool, as_json: bool) -> None:
    """Let a paused target push unattended again.

    A push that is due goes at once, and may undo a rollback.

    \b
    Example:
      tabops target resume entitlements
    """
    states = engine().call(ResumeTargets(names=_chosen(names, everything)))
    if as_json:
        output.print_json(states)
    elif states:
        output.say(f"Resumed {', '.join(state.name for state in states)}.")
    else:
        output.say("Nothing was paused.")


def _chosen(names: tuple[str, ...], everything: bool) -> list[str]:
    if bool(names) == everything:
        raise click.UsageError("Give either NAME or --all. See `tabops target list`.")
    return list(names)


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
