"""The problems of targets, revocations, approvals and other writes."""

import re
from collections.abc import Collection

from console.client.targets import TargetState
from console.engine.today.problems import Look, Problem, few, grouped, sentences, split_by
from console.push.operation import PushOperation
from console.push.service import PushService
from console.push.targets import health, pausing
from console.store import pushes, today, verifications
from console.store.database import Store
from console.store.today import UnfinishedWrite
from console.text import counted

_MOST_TARGETS, _MOST_WRITES = 20, 5
# A revocation is unfinished from the moment that it is asked for, and most end within seconds.
_REVOCATION_PATIENCE = 60


async def look_at_targets(service: PushService, known: Collection[str]) -> Look:
    problems = _approvals(service)
    waiting = {each.write for each in problems}
    for text in await service.revocations.problems():
        name = "unfinished revocation"
        problems.append(
            Problem(
                *("revocation", "critical", "revocation", name, text),
                parts=[text],
                patience=_REVOCATION_PATIENCE,
            )
        )
    found = [
        p for state in await service.states() for p in await _of_target(service, state, waiting)
    ]

    def describe(rest: list[Problem]) -> tuple[str, str]:
        text = f"{few(each.name for each in rest)}: see `tabops status`. The first: {rest[0].text}"
        return counted(len(rest), "target"), text

    for same in split_by(found, lambda each: (each.severity, each.environment)):
        key = f"targets {same[0].severity} {same[0].environment}"
        problems += grouped(same, known, key, _MOST_TARGETS, describe)
    broken = {name for group, name in service.context.config.settings.broken if group == "targets"}
    return Look(problems, kept=[key for key in known if key.partition(" ")[2] in broken])


async def look_at_writes(store: Store, known: Collection[str]) -> Look:
    async with store.read() as db:
        unfinished = await today.unfinished_writes(db)

    def describe(rest: list[Problem]) -> tuple[str, str]:
        text = f"These did not finish: {few(each.name for each in rest)}. See `tabops writes`."
        return counted(len(rest), "write"), text

    problems = []
    for same in split_by(map(_of_write, unfinished), lambda p: (p.severity, p.environment)):
        key = f"writes {same[0].severity} {same[0].environment}"
        problems += grouped(same, known, key, _MOST_WRITES, describe)
    return Look(problems)


def _approvals(service: PushService) -> list[Problem]:
    problems = []
    for number, operation in service.context.writes.approvals.of_type(PushOperation).items():
        record, preview = operation.record, operation.preview
        place = preview.target or preview.datasource
        text = (
            f"Push {number} by {record.by} waits for a second person's approval. "
            "See `tabops approve`."
        )
        problems.append(
            Problem(
                f"approval {preview.environment} {place} {record.kind} {record.by}",
                *("warning", "approval", place, text, preview.environment),
                parts=[record.source_hash or ""],
                target=preview.target,
                write=number,
            )
        )
    return problems


async def _of_target(
    service: PushService, state: TargetState, waiting: Collection[int | None]
) -> list[Problem]:
    name, environment, problems = state.name, state.environment, []
    pause = state.paused and pausing.explain(name, state.paused)
    for key, texts in (
        ("paused", [each for each in state.warnings if each == pause]),
        ("doubted", [each for each in state.warnings if each != pause]),
    ):
        if text := " ".join(texts):
            about = name, _capitalised(text), environment
            problems.append(Problem(f"{key} {name}", "warning", "target", *about, target=name))
    if not state.problem:
        return problems
    target = service.context.config.settings.targets.get(name)
    async with service.context.store.read() as db:
        feeds = [*target.sources, "query"] if target else []
        last = (await pushes.standing(db, name, state.mode, feeds)).trouble
        drifts = list(filter(health.is_drift, await verifications.standing(db, name)))
    text = state.problem
    if last and health.awaits_approval(last):
        # While the plan is kept, the approval is an item of its own.
        lapsed = f"push {last.id} was not approved, and no longer waits. Push again."
        text = text.replace(health.trouble(last), "" if last.id in waiting else lapsed)
        if not (text := text.removeprefix(" Also, ")):
            return problems
    is_not_taken_away = (
        last
        and last.id not in waiting
        and (last.kind == "revoke" or last.removed)
        and last.applied != "yes"
    )
    exposes_rows = is_not_taken_away or any(each.added or each.lost_filter for each in drifts)
    parts = [*sentences(text), *(f"{d.table} +{d.added} -{d.removed}" for d in drifts)]
    return [
        *problems,
        Problem(
            f"target {name}",
            "critical" if exposes_rows else "error",
            *("target", name, _capitalised(text), environment),
            parts=[*parts, (last and last.source_hash) or ""],
            target=name,
        ),
    ]


def _of_write(write: UnfinishedWrite) -> Problem:
    if write.applied == "unknown" or write.state in ("sending", "unverified"):
        how = "may or may not have been applied"
    else:
        how = "was only partly done" if write.state == "partial" else "failed"
    takes_access = write.kind in ("revoke", "offboard")
    risk = ", so someone may still have access" if takes_access else ""
    return Problem(
        f"write {write.number}",
        "critical" if takes_access else "error",
        *("write", f"{write.kind} {write.number}"),
        f"This {write.kind} by {write.by} {how}{risk}. See `tabops steps {write.number}`.",
        write.environment or None,
        write=write.number,
    )


def _capitalised(text: str) -> str:
    """A result of `verify` starts with a table's name, which keeps its letter case."""
    return text if re.match(r"[^:]*, as of ", text) else text[:1].upper() + text[1:]
