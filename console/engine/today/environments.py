"""The problems of the settings, the pulls, the tokens and the sweeps."""

import time
from collections.abc import Collection

from console.client.pulls import EnvironmentState
from console.client.today import Severity
from console.config.environment import Environment
from console.config.file import ConfigFile
from console.engine.findings.review import AccessReview
from console.engine.sweeps import SWEEPS
from console.engine.today.problems import Look, Problem, few, grouped, split_by
from console.pull.service import PullService
from console.refreshes.sweep import REFRESH_SWEEP
from console.store import environments, runs, sweeps
from console.store.database import Connection, Store
from console.store.environments import StoredSite
from console.tableau.session import token_warning
from console.text import counted
from console.units import format_duration, parse_duration, seconds_since

_URGENT_TOKEN_SECONDS = 3 * 86400
_MOST_SITES = 3
# A sweep is out of date after this many periods, and an hour in which it may give way to pulls.
_LATE_PERIODS, _LATE_SECONDS = 3, 3600
# After a stop, pulls and sweeps need a while to catch up.
_CATCH_UP_SECONDS = 120


async def look_at_settings(config: ConfigFile, known: Collection[str]) -> Look:
    places = {text: place for place, text in config.settings.broken.items()}
    problems = []
    for text in dict.fromkeys([*config.problems, *places]):
        group, name = places.get(text, ("file", config.path.name))
        problems.append(Problem(f"config {group} {name}", "error", "config", name, text))
    return Look(problems)


async def look_at_pulls(config: ConfigFile, pulls: PullService, known: Collection[str]) -> Look:
    problems, unknowns, kept = [], [], []
    states = await pulls.states()
    if not states:
        unknowns.append("No environment is watched. Start with `tabops env add`.")
    for state in states:
        name, settings = state.name, config.settings.environments.get(state.name)
        if ("environments", name) in config.settings.broken:
            kept += [f"pull {name}", f"token {name}"]
            continue
        problems += _of_environment(state, is_set=bool(settings))
        # Only a sign-in tells when a token ends, and a new engine may not have made one.
        if settings and settings.sign_in == "token" and not state.token_expires_at:
            kept.append(f"token {name}")
        if settings and not state.last_good_pull_at:
            unknowns.append(f"The first pull of {name} has not finished.")
        elif state.counts.queued:
            waiting = counted(state.counts.queued, "asset awaits", "assets await")
            unknowns.append(f"In {name}, {waiting} a deep pull.")
    return Look(problems, unknowns, kept)


async def look_at_sweeps(
    config: ConfigFile, store: Store, review: AccessReview, known: Collection[str]
) -> Look:
    found: list[Problem] = []
    unknowns: list[str] = []
    async with store.read() as db:
        for name, site in await environments.live_sites(db, None):
            if settings := config.settings.environments.get(name):
                look = await _look_at_site(db, name, settings, site)
                found += look.problems
                unknowns += look.unknowns

    def describe(rest: list[Problem]) -> tuple[str, str]:
        text = f"On {few(each.name for each in rest)}. The first: {rest[0].text}"
        return counted(len(rest), "site"), text

    problems = []
    for same in split_by(found, lambda each: (each.environment, each.cause)):
        key = f"sweep {same[0].environment} {same[0].cause}"
        problems += grouped(same, known, key, _MOST_SITES, describe)
    broken = {name for group, name in config.settings.broken if group == "environments"}
    kept = [key for key in known if key.split(" ")[1] in broken]
    return Look(problems, [*unknowns, *await review.gaps(None)], kept)


def _of_environment(state: EnvironmentState, *, is_set: bool) -> list[Problem]:
    name, text, problems = state.name, state.problem or "", []
    if state.token_expires_at and (warning := token_warning(state.token_expires_at)):
        is_urgent = -seconds_since(state.token_expires_at) < _URGENT_TOKEN_SECONDS
        severity: Severity = "error" if is_urgent else "warning"
        problems.append(Problem(f"token {name}", severity, "token", name, warning, name))
        text = " ".join(text.replace(warning, "").split())
    is_failing = state.health in ("failed", "stale") or not is_set
    if state.health == "failed":
        text = f"Pulls are failing. {text}".strip()
    if text:
        problems.append(
            Problem(
                *(f"pull {name}", "error" if is_failing else "warning", "pull", name, text, name),
                patience=_CATCH_UP_SECONDS if state.health == "stale" else 0,
            )
        )
    return problems


async def _look_at_site(db: Connection, name: str, settings: Environment, site: StoredSite) -> Look:
    label = "/".join(filter(None, (name, site.content_url)))
    refused, late, unknowns = {}, {}, []
    for sweep in SWEEPS:
        last = await sweeps.last_ended(db, site.key, sweep.name)
        allowed = _LATE_PERIODS * parse_duration(getattr(settings, sweep.period)) + _LATE_SECONDS
        if last and last.state == "refused":
            refused[sweep.name] = " ".join((last.note or "").splitlines())
        elif last and (age := time.time() - (last.ended_at or 0)) > allowed:
            late[sweep.name] = age
        elif sweep is REFRESH_SWEEP and not last:
            unknowns.append(f"No sweep has read the refreshes of {label} yet.")
        elif sweep is REFRESH_SWEEP and last and last.note:
            note = last.note.splitlines()[0]
            unknowns.append(f"The refreshes of {label} were read only in part. {note}")
    count, _ = await runs.unplaced_failures(db, site.key)
    if count:
        unknowns.append(
            f"In {label}, {counted(count, 'failed run')} could not be tied to an asset."
        )
    problems = []

    def add(how: str, names: Collection[str], text: str, patience: float = 0) -> None:
        key, parts = f"sweep {name} {how} {site.key}", [f"{site.key} {each}" for each in names]
        about = label, text, name, parts
        problems.append(Problem(key, "warning", "sweep", *about, cause=how, patience=patience))

    if refused:
        why = next(iter(refused.values()))
        text = f"Tableau refused the sweep of {', '.join(refused)}, so problems there are unknown."
        add("refused", refused, f"{text} {why}")
    if late:
        text = (
            f"No sweep of {', '.join(late)} has ended for {format_duration(min(late.values()))}, "
            f"so newer problems are unknown. Run `tabops pull {name} --sweep`."
        )
        add("late", late, text, _CATCH_UP_SECONDS)
    return Look(problems, unknowns)
