import click

from console.cli.output import json_option, print_json, print_table, say
from console.client.admin import GetStatus, Status
from console.client.blocking import Client
from console.client.pulls import EnvironmentState
from console.client.wire import EngineUnreachableError
from console.config.file import ConfigFile
from console.config.home import Home
from console.errors import InputError, TabopsError
from console.units import format_duration, seconds_since


@click.command("status")
@json_option
@click.option("--prometheus", is_flag=True, help="Print metrics for a textfile collector.")
def command(as_json: bool, prometheus: bool) -> None:
    """Report on the engine, its environments and its targets.

    Exits 0 when all is well; 1 when the engine is not running, an environment is failing or
    stale, a revocation is not finished, or a target is refused, failed, overdue or has drifted.
    With --prometheus the metrics say that, and the exit code is 0. It never starts the engine.

    \b
    Examples:
      tabops status --json
      tabops status --prometheus > tabops.prom.new && mv tabops.prom.new tabops.prom
    """
    status = _read_status(Home.from_environment())
    if prometheus:
        from console.cli.prometheus import metrics

        click.echo(metrics(status), nl=False)
        return
    if as_json:
        print_json(status)
    else:
        _print_status(status)
    if not status.healthy:
        raise SystemExit(TabopsError.exit_code)


def describe_age(stamp: str | None) -> str:
    return f"{format_duration(max(round(seconds_since(stamp)), 1))} ago" if stamp else "never"


def _read_status(home: Home) -> Status:
    try:
        return Client(home.socket).call(GetStatus())
    except EngineUnreachableError as error:
        problems = [str(error)]
    try:
        problems += ConfigFile(home.config_file).problems
    except InputError as error:
        problems.append(str(error))
    return Status(running=False, healthy=False, problems=problems)


def _print_status(status: Status) -> None:
    if status.running:
        started = describe_age(status.started_at)
        say(f"The engine is running: tabops {status.version}, pid {status.pid}, started {started}.")
    if status.environments:
        say()
        header = ("environment", "health", "assets", "queued", "failed", "last good pull", "now")
        print_table(header, map(_line, status.environments))
    if status.targets:
        say()
        print_table(
            ("target", "environment", "last good push"),
            ((t.name, t.environment, describe_age(t.last_good_push_at)) for t in status.targets),
        )
    if status.running and (status.problems or status.warnings):
        say()
    for problem in status.problems:
        say(f"Problem: {problem}")
    for warning in status.warnings:
        say(f"Warning: {warning}")


def _line(state: EnvironmentState) -> tuple[str, ...]:
    counts = (f"{n:,}" for n in (state.counts.assets, state.counts.queued, state.counts.failed))
    age = describe_age(state.last_good_pull_at)
    return state.name, state.health, *counts, age, _describe_work(state)


def _describe_work(state: EnvironmentState) -> str:
    if state.paused:
        return "paused"
    running = [
        f"{work.phase} {work.done:,}/{work.total:,}" if work.total else work.phase
        for work in (state.shallow, state.deep)
        if work
    ]
    return "; ".join(running) or "idle"
