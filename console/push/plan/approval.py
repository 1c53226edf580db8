"""Which pushes need a second person, and who may be that person."""

import pwd
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from console.client.audit import PushRecord
from console.client.pushes import Preview, SendOptions
from console.errors import RefusedError
from console.push.context import PushContext
from console.push.plan.draft import Draft
from console.push.plan.locate import targets_of, targets_on
from console.store.database import Connection
from console.writes.outcome import Outcome


def is_needed(context: PushContext, drafts: list[Draft]) -> bool:
    """A table without a target of its own, and a publish, go by every target on the source."""
    if drafts[0].request.kind == "revoke" or all(draft.is_unchanged for draft in drafts):
        return False
    for draft in drafts:
        request, located = draft.request, draft.located
        own = {} if request.publication else targets_of(context, located, draft.place)
        targets = [request.target, *(own or targets_on(context, located)).values()]
        if any(target.require_approval for target in targets):
            return True
    return False


def can_be_skipped(drafts: list[Draft]) -> bool:
    """Whether sending only the revocations is sure to grant nothing."""
    return not any(draft.removal_may_grant for draft in drafts)


def fingerprint(drafts: list[Draft], options: SendOptions) -> object:
    """Equal for two plans that would make the same change."""
    if drafts[0].request.publication:
        # The hash is of the data alone, and the model may differ.
        return object()
    return options, [
        (
            *(draft.request.by, draft.request.kind, draft.request.name, draft.request.overrides),
            *(draft.request.where, draft.request.version, draft.source_hash, draft.holds),
            *(draft.located.id, draft.layout.label, draft.added, draft.removed),
            *(draft.baseline.last_change, draft.baseline.digest),
        )
        for draft in drafts
    ]


def waiting(drafts: list[Draft], preview: Preview, same_as: int | None) -> Outcome:
    """The outcome of a push that has to wait. `same_as` is an equal one that waits already."""

    offers_revocations = preview.can_send_revocations and can_be_skipped(drafts)

    async def name_number(db: Connection, record: PushRecord) -> PushRecord:
        message = (
            "This needs approval, so nothing was sent yet. Ask another pusher to run "
            f"`tabops approve {same_as or record.id} --reason TEXT`, which sends it."
        )
        if offers_revocations:
            message += " Revocations need not wait: --revocations-only applies them now."
        return replace(record, message=message)

    code = RefusedError.exit_code
    return Outcome("refused", "no", "", code, also_store=name_number, awaits_approval=not same_as)


def why_not(drafts: list[Draft], approver: str) -> str | None:
    """Why this person is no second person."""
    if approver == drafts[0].request.by:
        return "You asked for this push, so another pusher has to approve it."
    for request in (draft.request for draft in drafts):
        source = request.target.source
        if request.trigger != "manual" and source and approver == _owner(source):
            return (
                f"You own {source}, which set off this push, so another pusher has to approve it."
            )
    return None


def _owner(path: str) -> str | None:
    with suppress(OSError, KeyError):
        return pwd.getpwuid(Path(path).expanduser().stat().st_uid).pw_name
    return None
