"""The people whom a row filter is meant to bind: all but administrators, leaders and owners."""

from collections.abc import Iterable
from functools import lru_cache

from console.access.audience import Audience
from console.access.content import Item
from console.access.evaluator import ADMINISTRATOR, PROJECT, Holders, Policy, holders, steps

_MOST_NAMED = 100
_KEPT_ANSWERS = 4096


class Subjects:
    def __init__(self, audience: Audience, *, is_whole: bool) -> None:
        """`is_whole` says that the audience lacks none of the site's users."""
        self.audience, self.is_whole = audience, is_whole
        self._by_rule = lru_cache(_KEPT_ANSWERS)(self._evaluate)
        self.names = lru_cache(_KEPT_ANSWERS)(self._names)

    def holding(self, items: Iterable[Item] | None, capability: str) -> Holders:
        """Who holds it on any of these. None stands for an asset that no sweep has seen."""
        if items is None:
            return Holders(0, self.audience.everyone)
        allowed = unknown = 0
        for item in items:
            found, others = (
                self._by_rule(item.policy, capability),
                ~self.audience.user(item.owner_id),
            )
            allowed |= found.allowed & others
            unknown |= found.unknown & others
        return Holders(allowed, unknown & ~allowed)

    def is_open_to_everyone(self, items: Iterable[Item] | None) -> bool | None:
        """Whether a rule lets All Users view any of these, or connect. None if that is unknown."""
        if items is None or self.audience.doubt:
            return None
        answers = {self._allows_everyone(item.policy) for item in items}
        return True if True in answers else None if None in answers else False

    def _allows_everyone(self, policy: Policy) -> bool | None:
        groups = [
            self.audience.directory.groups.get(rule.grantee_id)
            for rule in policy.rules
            if rule.grantee_kind == "group"
            and (rule.says("Read", True) or rule.says("Connect", True))
        ]
        if policy.doubt:
            return None
        if any(group and group.is_everyone for group in groups):
            return True
        return False if all(groups) else None

    def _evaluate(self, policy: Policy, capability: str) -> Holders:
        found = holders(
            step._replace(allows=False) if step.number in (ADMINISTRATOR, PROJECT) else step
            for step in steps(self.audience, policy, None, capability)
        )
        if any(project.doubt for project in policy.projects):
            # Any of them may be a leader.
            return Holders(0, found.allowed | found.unknown)
        return found

    def _names(self, people: int) -> tuple[str, ...]:
        """The first hundred, as a finding on a large site can affect tens of thousands."""
        users, ids, found = self.audience.directory.users, self.audience.user_ids, list[str]()
        while people and len(found) < _MOST_NAMED:
            lowest = people & -people
            found.append(users[ids[lowest.bit_length() - 1]].name)
            people ^= lowest
        return tuple(sorted(found))
