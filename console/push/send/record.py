"""A push's line in the audit trail, and the result that is made from it."""

from collections.abc import Sequence

from msgspec.structs import replace

from console.client.audit import PushRecord
from console.client.pushes import PushResult, SendOptions, totals
from console.push.plan.draft import Draft
from console.push.request import CheckedRequest

_MOST_NAMED_USERS = 5


def new_record(request: CheckedRequest, options: SendOptions, draft: Draft | None) -> PushRecord:
    # Only the draft's request knows which version a rollback has chosen.
    request = draft.request if draft else request
    target = request.target
    record = PushRecord(
        started_at=request.at,
        by=request.by,
        trigger=request.trigger,
        kind=request.kind,
        mode=request.mode,
        target=request.name,
        environment=target.environment,
        datasource=target.datasource,
        table=target.table or "",
        state="sending",
        reason=options.reason,
        user=_users_label(request.users),
        source=request.source_label,
        source_hash=request.file_hash,
        forced=options.force or bool(request.overrides.get("guards")),
        revocations_only=options.revocations_only,
        settings=request.overrides,
    )
    if not draft:
        return record
    return replace(
        record,
        datasource=draft.located.name,
        datasource_id=draft.located.id or None,
        table=draft.layout.label,
        source_hash=draft.source_hash or request.file_hash,
        baseline=draft.baseline.summary.kind,
        rows=draft.rows,
        added=draft.added,
        removed=draft.removed,
        held_rows=draft.held_rows,
    )


def _users_label(users: tuple[str, ...]) -> str | None:
    """The holds and the record's changed rows name everyone in a long list."""
    named, more = ", ".join(users[:_MOST_NAMED_USERS]), len(users) - _MOST_NAMED_USERS
    return f"{named} and {more:,} more" if more > 0 else named or None


def result_of(record: PushRecord, parts: Sequence[PushRecord] = ()) -> PushResult:
    """The counts are of all tables together."""
    return PushResult(
        state="failed" if record.state == "sending" else record.state,
        **totals([record, *parts]),
        message=record.message or "",
        exit_code=1 if record.exit_code is None else record.exit_code,
        applied=record.applied,
        target=record.target,
        push=record.id,
        job_id=record.job_id,
    )
