"""What is said of a push as a whole, whether it has one table or several."""

from msgspec.structs import replace

from console.client.pushes import Guard, Preview, SendOptions, totals
from console.push.context import PushContext
from console.push.plan.draft import Draft, Plan
from console.push.plan.guards import unguarded_note
from console.text import counted

# The messages of the other guards say for themselves what to do.
_FIRST_STEPS = {
    "revoked": "Check that the source is whole.",
    "granted": "Check that the source is the right one.",
    "duplicate_keys": "Mend the source.",
    "blank_users": "Mend the source.",
    "appended": "Push the next file instead.",
    "no_match": "Check the spelling.",
}
_REVOCATIONS_NOTE = "Only the revocations were sent. Nothing was granted."
_CACHE_NOTE = (
    "Tableau's cache can lag: a dashboard may show the old rows until its data is refreshed "
    "(add ?:refresh=yes to its address)."
)


def labelled(drafts: list[Draft], stops: list[list[Guard]]) -> list[Guard]:
    """The guards of each draft in one list. Where there are several tables, each names its own."""
    if len(drafts) == 1:
        return stops[0]
    return [
        replace(guard, message=f"{draft.layout.label}: {guard.message}")
        for draft, guards in zip(drafts, stops, strict=True)
        for guard in guards
    ]


def preview(plans: list[Plan]) -> Preview:
    first, *others = (plan.preview for plan in plans)
    if not others:
        return first
    can_send_revocations = any(each.can_send_revocations for each in (first, *others))
    return replace(
        first,
        can_send_revocations=can_send_revocations and all(p.draft.has_baseline for p in plans),
        other_tables=[
            replace(
                each,
                guards=[],
                downstream=[],
                warnings=[warning for warning in each.warnings if warning not in first.warnings],
            )
            for each in others
        ],
    )


def notes(context: PushContext, drafts: list[Draft], options: SendOptions) -> list[str]:
    """What to know once the change is in."""
    found = list(filter(None, map(unguarded_note, drafts)))
    if options.revocations_only and not any(draft.removal_may_grant for draft in drafts):
        found.append(_REVOCATIONS_NOTE)
    request = drafts[0].request
    saved = context.config.settings.targets.get(request.name or "")
    if request.kind == "rollback" and saved and (saved.period or saved.watch):
        found.append(
            f"Unattended pushes of {request.name} are paused, as the next would undo this. "
            f"Resume with `tabops target resume {request.name}`."
        )
    return [*found, _CACHE_NOTE]


def refusal_message(preview: Preview, stops: list[Guard], options: SendOptions) -> str:
    """The causes, then the safe next step, and only then the way past the guards."""
    parts = [*(guard.message for guard in stops), "Nothing was sent."]
    steps = [_FIRST_STEPS[guard.name] for guard in stops if guard.name in _FIRST_STEPS]
    if steps and preview.kind == "rollback":
        steps = ["Check the version with `tabops rollback --list`."]
    parts += steps[:1]
    if preview.can_send_revocations and not options.revocations_only:
        removed = counted(totals(preview.each_table)["removed"] or 0, "row")
        parts.append(
            f"Revocations of {removed} are waiting: "
            "--revocations-only applies them without any grant."
        )
    if all(guard.can_force for guard in stops):
        parts.append("If this is meant, add --force.")
    return " ".join(parts)
