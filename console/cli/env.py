from typing import Any

import click

from console.cli.engine import engine
from console.cli.env_options import environment_options, save_call
from console.cli.env_rehearse import rehearse
from console.cli.output import confirm, json_option, note, print_json, print_table, say
from console.cli.status import describe_age
from console.client.admin import Check, CheckEnvironment, RemoveEnvironment, SaveEnvironment
from console.client.pulls import EnvironmentState, ListEnvironments
from console.errors import InputError, TabopsError
from console.text import plain_line


@click.group("env")
def command() -> None:
    """Add, test, rehearse and manage Tableau environments.

    \b
    Example:
      tabops env list
    """


@command.command()
@click.argument("name")
@environment_options
@json_option
def add(name: str, as_json: bool, **options: Any) -> None:
    """Test the sign-in, save the environment and start its initial pull.

    \b
    Example:
      tabops env add prod --url https://tableau.example.com --site finance \\
        --token-name tabops --token-file ~/.tableau-token
    """
    if not options["url"]:
        raise InputError("Say where the server is with --url.")
    if not (options["token_name"] or options["username"]):
        raise InputError("Say how to sign in: --token-name, or --username.")
    _save(save_call(name, options, update=False), as_json, f"Added {name}. Its pull has started.")


@command.command()
@click.argument("name")
@environment_options
@json_option
def update(name: str, as_json: bool, **options: Any) -> None:
    """Test and apply new settings, such as a rotated token.

    History and targets stay, and the engine keeps running. With no option, it reads the secret
    again from where it lives.

    \b
    Example:
      tabops env update prod --token-name tabops-2 --token-file ~/.new-token
    """
    _save(save_call(name, options, update=True), as_json, f"Updated {name}.")


@command.command("list")
@json_option
def list_environments(as_json: bool) -> None:
    """List the environments.

    \b
    Example:
      tabops env list --json
    """
    states = engine().call(ListEnvironments())
    if as_json:
        print_json(states)
    elif not states:
        say("There is no environment yet. Add one with `tabops env add`.")
    else:
        header = ("name", "url", "health", "assets", "last good pull", "marked")
        print_table(header, map(_line, states))
        for state in states:
            if state.problem:
                note(plain_line(f"{state.name}: {state.problem}"))


def _line(state: EnvironmentState) -> tuple[object, ...]:
    marks = {"production": state.production, "read-only": state.read_only}
    marked = " ".join(mark for mark, is_set in marks.items() if is_set)
    age = describe_age(state.last_good_pull_at)
    return (
        state.name,
        state.url or None,
        state.health,
        f"{state.counts.assets:,}",
        age,
        marked or None,
    )


@command.command("test")
@click.argument("name")
@json_option
def check(name: str, as_json: bool) -> None:
    """Check everything from the address to the push targets, with a fix for each failure.

    \b
    Example:
      tabops env test prod
    """
    diagnosis = engine().call(CheckEnvironment(name=name))
    if as_json:
        print_json(diagnosis)
    else:
        _print_checks(diagnosis.checks)
    if not diagnosis.ok:
        raise SystemExit(TabopsError.exit_code)


command.add_command(rehearse)


@command.command()
@click.argument("name")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
def remove(name: str, yes: bool) -> None:
    """Forget an environment, its targets and what was pulled from it.

    The audit trail stays, and nothing changes on the server.

    \b
    Example:
      tabops env remove staging --yes
    """
    if not (yes or confirm(f"Forget {name}, its push targets and its change history?")):
        raise click.Abort
    engine().call(RemoveEnvironment(name=name))
    say(f"Removed {name}.")


def _save(call: SaveEnvironment, as_json: bool, success: str) -> None:
    diagnosis = engine().call(call)
    if as_json:
        print_json(diagnosis)
    if not diagnosis.ok:
        failure = next(check for check in diagnosis.checks if check.outcome == "failed")
        raise InputError(f"{call.name} was not saved. {failure.detail} {failure.fix or ''}")
    if not as_json:
        _print_checks([check for check in diagnosis.checks if check.outcome != "ok"])
        say(success)


def _print_checks(checks: list[Check]) -> None:
    room = max((len(check.name) for check in checks), default=0)
    for check in checks:
        say(f"{check.outcome:8} {check.name:{room}}  {check.detail}")
        if check.fix:
            say(f"{'':8} {'':{room}}  Fix: {check.fix}")
