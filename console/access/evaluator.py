"""Tableau's order of decision, for many people at once. Nothing here reads or writes.

A set of people is an integer with one bit for each. Where something is not known, a step holds
for some people only `maybe`; their answer is unknown unless it is the same either way.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from console.access.audience import Audience
from console.tableau.capabilities import LEADER
from console.tableau.permissions import Rule, Rules

ROLE, ADMINISTRATOR, PROJECT, OWNER, NO_RULE = 1, 2, 3, 4, 10
# A step that stands for rules which could not be read.
UNREAD = 0
# By the kind of grantee and whether the rule allows.
_RULE_STEPS = {
    ("user", False): 5,
    ("user", True): 6,
    ("group", False): 7,
    ("group", True): 8,
    ("groupSet", False): 9,
    ("groupSet", True): 9,
}
_SET_AGAINST_GROUP = "Tableau does not say whether a group set's Deny overrules a group's Allow."
_LEADER_DENIED = "Tableau does not say what a denied Project Leader does beside an allowed one."


class Leadership(Struct, frozen=True, cache_hash=True):
    """Who has the run of one project and of all that is in it."""

    path: str
    owner_id: str | None
    # Only the rules that name leaders.
    rules: Rules
    doubt: str | None


class Policy(Struct, frozen=True, cache_hash=True):
    """All that decides an item's permissions but its owner. Many items share one."""

    kind: str
    # Its project, then that one's ancestors.
    projects: tuple[Leadership, ...]
    rules: Rules
    # Where the rules live, as in "on the workbook".
    place: str
    is_locked: bool = False
    # Why the rules that apply are not known.
    doubt: str | None = None


class Step(NamedTuple):
    # Its place in the order of decision, from 1 to 10, or `UNREAD`.
    number: int
    allows: bool
    people: int
    maybe: int = 0
    # Why it is only `maybe` for them.
    doubt: str | None = None
    rule: Rule | None = None
    # The path of the project that gives it.
    project: str = ""


class Holders(NamedTuple):
    allowed: int
    unknown: int

    def verdict(self, person: int) -> bool | None:
        return None if self.unknown & person else bool(self.allowed & person)


def steps(
    audience: Audience, policy: Policy, owner_id: str | None, capability: str
) -> Iterator[Step]:
    """Every step in order. For each person the first that holds decides."""
    everyone = audience.everyone
    if audience.doubt:
        yield Step(UNREAD, False, 0, everyone, audience.doubt)
        yield Step(UNREAD, True, 0, everyone, audience.doubt)
    yield Step(ROLE, False, *audience.barred_from(capability))
    yield Step(ADMINISTRATOR, True, *audience.administrators)
    for project in policy.projects:
        yield from _project_steps(audience, project)
    if policy.doubt and capability == "ChangePermissions":
        yield Step(UNREAD, False, 0, everyone, policy.doubt)
    keeps_control = not (policy.is_locked and capability == "ChangePermissions")
    yield Step(OWNER, keeps_control, audience.user(owner_id))
    if policy.doubt:
        yield Step(UNREAD, True, 0, everyone, policy.doubt)
    else:
        yield from _rule_steps(audience, policy.rules, capability)
    yield Step(NO_RULE, False, everyone)


def _project_steps(audience: Audience, project: Leadership) -> Iterator[Step]:
    yield Step(PROJECT, True, audience.user(project.owner_id), project=project.path)
    if project.doubt:
        yield Step(UNREAD, True, 0, audience.everyone, project.doubt)
        return
    denied = 0
    for rule in project.rules:
        if rule.says(LEADER, False):
            people, maybe, _ = audience.grantee(rule)
            denied |= people | maybe
    for rule in project.rules:
        if rule.says(LEADER, True):
            people, maybe, doubt = audience.grantee(rule)
            sure, doubtful = people & ~denied, maybe | people & denied
            yield Step(PROJECT, True, sure, doubtful, doubt or _LEADER_DENIED, rule, project.path)


def _rule_steps(audience: Audience, rules: Rules, capability: str) -> Iterator[Step]:
    found = [
        Step(_RULE_STEPS[rule.grantee_kind, allows], allows, *audience.grantee(rule), rule)
        for rule in rules
        for allows in (False, True)
        if rule.says(capability, allows)
    ]
    # A group set's Deny may come before a group's Allow, or only after it.
    found += [
        Step(8, False, 0, step.people | step.maybe, step.doubt or _SET_AGAINST_GROUP, step.rule)
        for step in found
        if (step.number, step.allows) == (9, False)
    ]
    return iter(sorted(found, key=lambda step: (step.number, step.allows)))


def holders(in_order: Iterable[Step]) -> Holders:
    undecided, may_hold, may_lack = -1, 0, 0
    for step in in_order:
        if reached := (step.people | step.maybe) & undecided:
            if step.allows:
                may_hold |= reached
            else:
                may_lack |= reached
            undecided &= ~step.people
    return Holders(may_hold & ~may_lack, may_hold & may_lack)


def who_holds(audience: Audience, policy: Policy, owner_id: str | None, capability: str) -> Holders:
    return holders(steps(audience, policy, owner_id, capability))


class Likeness:
    """Gives equal keys to policies that treat an audience alike, so that one answer serves all."""

    def __init__(self, grantee_ids: set[str]) -> None:
        """`grantee_ids` are all that could stand for somebody in the audience."""
        self._ids = grantee_ids
        self._projects: dict[int, object] = {}

    def key(self, policy: Policy) -> object:
        ids, chain = self._ids, id(policy.projects)
        if chain not in self._projects:
            self._projects[chain] = frozenset(
                (each.owner_id in ids and each.owner_id, self._bearing(each.rules), each.doubt)
                for each in policy.projects
            )
        rules = self._bearing(policy.rules)
        return policy.kind, policy.is_locked, policy.doubt, self._projects[chain], rules

    def _bearing(self, rules: Rules) -> Rules:
        return tuple([rule for rule in rules if rule.grantee_id in self._ids])
