"""A site's people as the evaluator needs them: each set of people is an integer of bits."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import and_
from typing import NamedTuple

from console.names import fold
from console.tableau.capabilities import CAPABILITIES
from console.tableau.people import Group
from console.tableau.permissions import GroupSet, Rule
from console.tableau.records import User

_ADMINISTRATORS = {"ServerAdministrator", "SiteAdministratorCreator", "SiteAdministratorExplorer"}
_VIEWER = {"Read", "Filter", "ViewComments", "AddComment", "ExportImage", "ExportData", "Connect"}
# What the roles that have a ceiling can hold, of the capabilities whose ceilings are published.
_CEILINGS = {
    "Viewer": _VIEWER,
    "Explorer": {*_VIEWER, "ViewUnderlyingData", "ShareView", "WebAuthoring", "ExportXml"},
}
_PUBLISHED = {name for names in CAPABILITIES.values() for name in names}
_KNOWN_ROLES = {*_ADMINISTRATORS, *_CEILINGS, "Creator", "ExplorerCanPublish", "Unlicensed"}
_UNKNOWN_CEILING = "Tableau does not say what this site role can hold."


class Reached(NamedTuple):
    people: int
    maybe: int = 0
    doubt: str | None = None


@dataclass(frozen=True)
class Directory:
    """A site's users and groups, each by id."""

    users: Mapping[str, User]
    groups: Mapping[str, Group] = field(default_factory=dict)
    # A user who is not here came after the groups were read.
    memberships: Mapping[str, Sequence[str]] = field(default_factory=dict)
    group_sets: Mapping[str, GroupSet] = field(default_factory=dict)
    # Why nothing can be told at all.
    doubt: str | None = None
    # Why no membership is known.
    groups_doubt: str | None = None

    def named(self, typed: str) -> list[User]:
        """Those whose id, name or DOMAIN\\NAME it is, in any letter case."""
        return self._by_spelling.get(fold(typed), [])

    @cached_property
    def _by_spelling(self) -> dict[str, list[User]]:
        found: dict[str, list[User]] = {}
        for user in self.users.values():
            name = fold(user.name)
            for spelling in (user.id, name, f"{(user.domain or '').casefold()}\\{name}"):
                found.setdefault(spelling, []).append(user)
        return found

    def groups_of(self, user_id: str) -> list[Group]:
        return [self.groups[key] for key in self.memberships.get(user_id, ()) if key in self.groups]

    def grantee_name(self, rule: Rule) -> str:
        key = rule.grantee_id
        found = self.users.get(key) or self.groups.get(key) or self.group_sets.get(key)
        return found.name if found else key


class Audience:
    def __init__(self, directory: Directory, user_ids: Sequence[str] | None = None) -> None:
        """Bit N stands for `user_ids[N]`, which by default are everyone's, in order of name."""
        users = directory.users
        if user_ids is None:
            user_ids = sorted(users, key=lambda key: (users[key].name.casefold(), key))
        self.directory = directory
        self.doubt = directory.doubt
        self.user_ids = user_ids
        self._places = {key: place for place, key in enumerate(user_ids) if key in users}
        self.everyone = self._bits(self._places.values())
        roles = defaultdict(list)
        for key, place in self._places.items():
            roles[users[key].role].append(place)
        self._roles = {role: self._bits(places) for role, places in roles.items()}
        self._odd_roles = self.with_roles(self._roles.keys() - _KNOWN_ROLES)
        self.administrators = Reached(
            self.with_roles(_ADMINISTRATORS), self._odd_roles, _UNKNOWN_CEILING
        )
        self._grantees: dict[str, Reached] = {}

    def user(self, user_id: str | None) -> int:
        place = self._places.get(user_id or "")
        return 0 if place is None else 1 << place

    def ids_in(self, people: int) -> list[str]:
        bits = reversed(f"{people:b}")
        return [key for key, bit in zip(self.user_ids, bits, strict=False) if bit == "1"]

    def with_roles(self, roles: Iterable[str]) -> int:
        return sum(self._roles.get(role, 0) for role in roles)

    def barred_from(self, capability: str) -> Reached:
        """Whose site role cannot hold it."""
        unlicensed = self._roles.get("Unlicensed", 0)
        capped = self.with_roles(role for role, most in _CEILINGS.items() if capability not in most)
        if capability in _PUBLISHED:
            return Reached(unlicensed | capped, self._odd_roles, _UNKNOWN_CEILING)
        return Reached(unlicensed, capped | self._odd_roles, _UNKNOWN_CEILING)

    def grantee(self, rule: Rule) -> Reached:
        if rule.grantee_kind == "user":
            return Reached(self.user(rule.grantee_id))
        if rule.grantee_kind == "group":
            return self.group(rule.grantee_id)
        return self._group_set(rule.grantee_id)

    def group(self, group_id: str) -> Reached:
        if group_id not in self._grantees:
            self._grantees[group_id] = self._group(group_id)
        return self._grantees[group_id]

    def grantee_ids(self, named: Iterable[str]) -> set[str]:
        """The audience's own ids, and those of the `named` groups and sets that may hold one."""
        directory = self.directory

        def may_hold_one(key: str) -> bool:
            if key in directory.users:
                return False
            reached = self._group_set(key) if key in directory.group_sets else self.group(key)
            return bool(reached.people | reached.maybe)

        return {*self._places, *filter(may_hold_one, named)}

    def _group(self, group_id: str) -> Reached:
        group = self.directory.groups.get(group_id)
        if doubt := self.directory.groups_doubt or (group and group.doubt):
            return Reached(0, self.everyone, f"The group's members are not known. {doubt}")
        if group is None:
            return Reached(0, self.everyone, "The group came after the groups were read.")
        if group.is_everyone:
            return Reached(self.everyone)
        members, newcomers = self._members
        doubt = "The user came after the groups were read."
        return Reached(self._bits(members.get(group_id, ())), newcomers, doubt)

    def _group_set(self, set_id: str) -> Reached:
        found = self.directory.group_sets.get(set_id)
        if found is None or found.doubt:
            why = found.doubt if found else "It has not been read."
            return Reached(0, self.everyone, f"The group set's groups are not known. {why}")
        groups = [self.group(key) for key in found.group_ids] or [Reached(0)]
        people = reduce(and_, (each.people for each in groups))
        possibly = reduce(and_, (each.people | each.maybe for each in groups))
        return Reached(people, possibly & ~people, next((g.doubt for g in groups if g.maybe), None))

    @cached_property
    def _members(self) -> tuple[dict[str, list[int]], int]:
        """The places of each group's members, and the people whose groups were not read."""
        members, memberships = defaultdict(list), self.directory.memberships
        for key, place in self._places.items():
            for group_id in memberships.get(key, ()):
                members[group_id].append(place)
        return members, self._bits(p for key, p in self._places.items() if key not in memberships)

    def _bits(self, places: Iterable[int]) -> int:
        bits = bytearray(len(self.user_ids) // 8 + 1)
        for place in places:
            bits[place >> 3] |= 1 << (place & 7)
        return int.from_bytes(bits, "little")
