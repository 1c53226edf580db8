"""How each target stands. Viewers read all of this, so it never quotes a push's message."""

from pathlib import PurePath

from msgspec.structs import replace

from console.client.audit import PushRecord
from console.client.holds import Verification
from console.client.targets import TargetState
from console.config.target import Target
from console.push.context import PushContext
from console.push.targets import pausing
from console.store import holds, pushes, verifications
from console.text import counted
from console.units import format_duration, parse_duration, seconds_since


def without_names(record: PushRecord) -> PushRecord:
    """The record less every field that could name a user or quote a row."""
    texts = dict.fromkeys(("message", "reason", "approval_reason", "user", "source"))
    return replace(record, settings={}, **texts)


def without_reason(state: TargetState) -> TargetState:
    """The reason for a pause is free text, which may name a user."""
    return replace(state, paused=state.paused and replace(state.paused, reason=None))


def awaits_approval(record: PushRecord) -> bool:
    return record.state == "refused" and record.guards == ["approval"]


def trouble(record: PushRecord, *, were_revocations_sent: bool = False) -> str:
    what = f"push {record.id}" if record.kind == "push" else f"{record.kind} (push {record.id})"
    if awaits_approval(record):
        return f"{what} waits for approval. See `tabops approve`."
    if record.state == "refused":
        by_guard = f" by a guard ({', '.join(record.guards)})" if record.guards else ""
        text = f"{what} was refused{by_guard}"
    elif record.state == "unverified":
        text = f"{what} could not be verified"
    else:
        text = f"{what} failed" if record.applied != "unknown" else f"{what} has an unknown outcome"
    if were_revocations_sent:
        text += ", and only revocations have been sent since"
    elif record.removed and record.applied == "no":
        text += f", so revocations of {counted(record.removed, 'row')} are waiting"
    return f"{text}. See `tabops pushes`."


def overdue(target: Target, last_good: PushRecord | None) -> str | None:
    if target.max_age is None:
        return None
    limit = parse_duration(target.max_age)
    if not last_good:
        return "it has a max_age and has never been pushed."
    if (age := seconds_since(last_good.finished_at or last_good.started_at)) <= limit:
        return None
    return f"its last good push was {format_duration(age)} ago; max_age is {target.max_age}."


def is_drift(result: Verification) -> bool:
    """Whether the rows or the filter are wrong. Another way in is only a warning."""
    return bool(result.added or result.removed or result.lost_filter)


def _findings(results: list[Verification]) -> tuple[list[str], list[str]]:
    """The problems and the warnings in a target's last verification."""
    problems, warnings = [], []
    for result in results:
        text = f"{result.table}, as of {result.at}: {result.message}"
        if is_drift(result):
            problems.append(text)
        elif result.exit_code or result.state == "unknown":
            warnings.append(text)
    return problems, warnings


def _feeds(target: Target) -> list[str]:
    """A source that is given with --from is on record without its folder."""
    files = [name for path in target.sources for name in (path, PurePath(path).name)]
    return [*files, "query"]


async def target_state(context: PushContext, name: str, target: Target) -> TargetState:
    async with context.store.read() as db:
        standing = await pushes.standing(db, name, target.effective_mode, _feeds(target))
        table = next(iter(await pushes.tables_of(db, name)), None)
        held = {hold.user for hold in await holds.covering(db, table, [name])}
        drift, warnings = _findings(await verifications.standing(db, name))
    record, were_sent = standing.trouble, standing.were_revocations_sent
    problems = [
        trouble(record, were_revocations_sent=were_sent) if record else None,
        *drift,
        context.file_problems.get(name),
        overdue(target, standing.last_good),
    ]
    if (past := standing.before_rollback) and past.applied == "no":
        warnings.append(
            f"the rows of push {past.id} never went in, and the table was rolled back afterwards. "
            "If they are still wanted, push them again. See `tabops pushes`."
        )
    if pause := await pausing.pause_of(context, name, target):
        is_urgent = pause.cause == "new_store" and pausing.is_scheduled(target)
        if is_urgent:
            problems.insert(0, pausing.explain(name, pause))
        else:
            warnings.insert(0, pausing.explain(name, pause))
    environment = context.config.settings.environments.get(target.environment)
    schedule = ["watching"] if target.watch else []
    if target.period:
        schedule.append(f"every {target.period}")
    return TargetState(
        name=name,
        environment=target.environment,
        datasource=standing.last.datasource
        if standing.last and standing.last.datasource_id == target.datasource
        else target.datasource,
        table=".".join(filter(None, (target.schema, target.table))) or None,
        other_tables=list(target.tables),
        mode=target.effective_mode,
        source=target.source or (target.query and "query"),
        schedule=", ".join(schedule) or None,
        production=bool(environment and environment.production),
        read_only=bool(environment and environment.read_only),
        stage=context.writes.stages.get(name),
        last_push=standing.last and without_names(standing.last),
        last_good_push_at=standing.last_good.finished_at if standing.last_good else None,
        holds=len(held),
        paused=pause,
        warnings=warnings,
        problem=(" Also, ".join(filter(None, problems)) or None)
        if environment
        else f"its environment, {target.environment}, is not configured. Add it.",
    )
