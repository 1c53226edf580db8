"""Says in words why somebody holds a capability or does not."""

from collections.abc import Sequence
from typing import NamedTuple

from console.access.audience import Audience
from console.access.content import Item, noun
from console.access.evaluator import ADMINISTRATOR, NO_RULE, OWNER, PROJECT, ROLE, Step
from console.tableau.capabilities import shown_name

# For those who may not see names.
STEP_TITLES = {
    1: "their site role cannot hold it",
    2: "administrators",
    3: "own or lead a project that holds it",
    4: "its owner",
    5: "a rule for the user denies it",
    6: "a rule for the user allows it",
    7: "a rule for one of their groups denies it",
    8: "a rule for one of their groups allows it",
    9: "a rule for a group set decides",
    10: "no rule gives it",
}
_GRANTEES = {"user": "user", "group": "group", "groupSet": "group set"}


class Reason(NamedTuple):
    allowed: bool | None
    # The step that decides, unless the answer is unknown.
    step: int | None
    why: str


def explain(
    audience: Audience, user_id: str, item: Item, capability: str, in_order: Sequence[Step]
) -> Reason:
    """`in_order` are the `steps` for this audience, item and capability."""
    person = audience.user(user_id)

    def words(step: Step) -> str:
        return _words(audience, user_id, item, capability, step)

    place = next(n for n, step in enumerate(in_order) if step.people & person)
    decider = in_order[place]
    against = (s for s in in_order[:place] if s.maybe & person and s.allows != decider.allows)
    if doubtful := next(against, None):
        rule = f"{_capital(words(doubtful))}. " if doubtful.rule else ""
        return Reason(None, None, f"Unknown. {rule}{doubtful.doubt}")
    later = [s for s in in_order[place + 1 :] if s.people & person and s.number != NO_RULE]
    parts = [f"{_capital(words(decider))} (step {decider.number})."]
    for title, agrees in (("Overrules", False), ("Also", True)):
        if listed := [words(step) for step in later if (step.allows == decider.allows) == agrees]:
            parts.append(f"{title}: {'; '.join(listed)}.")
    if audience.directory.users[user_id].role == "Unlicensed":
        parts += [
            f"Group {group.name} can make them a {group.minimum_role} when they sign in."
            for group in audience.directory.groups_of(user_id)
            if group.minimum_role
        ]
    return Reason(decider.allows, decider.number, " ".join(parts))


def _words(audience: Audience, user_id: str, item: Item, capability: str, step: Step) -> str:
    directory, name = audience.directory, shown_name(capability)
    role = directory.users[user_id].role
    if rule := step.rule:
        grantee = f"{_GRANTEES[rule.grantee_kind]} {directory.grantee_name(rule)}"
        if step.number == PROJECT:
            return f"{grantee} leads project {step.project}"
        return f"{grantee} is {'allowed' if step.allows else 'denied'} {name} {item.policy.place}"
    locked_out = "" if step.allows else f", but a lock keeps {name} from owners"
    return {
        ROLE: f"the site role {role} cannot hold {name}",
        ADMINISTRATOR: f"the site role {role} is an administrator's",
        PROJECT: f"owns project {step.project}",
        OWNER: f"owns the {'workbook' if item.workbook_id else noun(item.kind)}{locked_out}",
        NO_RULE: f"no rule {item.policy.place} gives them {name}",
    }[step.number]


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]
