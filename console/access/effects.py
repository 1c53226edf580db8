"""What a change of roles, memberships, owners, places or rules did: who gained and lost what."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from console.access.audience import Audience, Directory
from console.access.content import Content, Item, capabilities_of, noun
from console.access.evaluator import Likeness, Policy, who_holds
from console.documents.model import DocumentChange
from console.tableau.capabilities import SHOWN_AS, shown_name
from console.text import counted

_MOST_PEOPLE = 50
_MOST_ITEMS = 3
_ORDER = {name: place for place, name in enumerate(SHOWN_AS)}

# A capability, whether it was gained, and by whom.
_Shift = tuple[str, bool, int]


class SiteState(NamedTuple):
    directory: Directory
    content: Content


@dataclass
class Effect:
    """Each of the people gained, or lost, the capability on at least one of the items."""

    is_gain: bool
    kind: str
    capability: str
    user_ids: set[str] = field(default_factory=set)
    items: list[Item] = field(default_factory=list)
    # The items that changed themselves, and not only the people around them.
    changed_items: list[Item] = field(default_factory=list)


class FeedEntry(NamedTuple):
    summary: str
    changes: list[DocumentChange]
    # The entry stands under the first of these that a pull has found.
    asset_ids: list[str]
    # It stands in the history of each of these.
    changed_ids: list[str]


def effects(before: SiteState, after: SiteState) -> list[Effect]:
    """On the items that both have. What is unknown on either side is no change."""
    old, new = _settled(before.directory), _settled(after.directory)
    changed, unchanged = [], []
    for was, now in _pairs(before.content, after.content):
        if (was.policy, was.owner_id) == (now.policy, now.owner_id):
            unchanged.append(now)
        else:
            changed.append((was, now))
    found: dict[tuple[bool, str, str], Effect] = {}

    def add(audience: Audience, shifts: list[_Shift], items: list[Item], *, own: bool) -> None:
        for capability, is_gain, bits in shifts:
            key = is_gain, items[0].kind, capability
            effect = found.setdefault(key, Effect(*key))
            effect.items += items
            effect.changed_items += items if own else []
            reached[key, audience] |= bits

    reached: defaultdict[tuple[tuple[bool, str, str], Audience], int] = defaultdict(int)
    everyone = sorted({*old.users, *new.users})
    pair = Audience(old, everyone), Audience(new, everyone)
    alike: defaultdict[object, list[tuple[Item, Item]]] = defaultdict(list)
    for was, now in changed:
        alike[was.policy, was.owner_id, now.policy, now.owner_id].append((was, now))
    for pairs in alike.values():
        add(pair[1], _shifts(*pair, *pairs[0]), [now for _, now in pairs], own=True)

    if moved := _changed_people(old, new, everyone):
        pair = Audience(old, moved), Audience(new, moved)
        for items in _treated_alike(unchanged, pair, after.content.named):
            add(pair[1], _shifts(*pair, items[0], items[0]), items, own=False)
    for (key, audience), bits in reached.items():
        found[key].user_ids.update(audience.ids_in(bits))
    return sorted(found.values(), key=lambda effect: _ORDER.get(effect.capability, len(_ORDER)))


def _settled(directory: Directory) -> Directory:
    """Somebody whose groups have yet to be read counts as joining when they have been."""
    if directory.groups_doubt:
        return directory
    users = {key: user for key, user in directory.users.items() if key in directory.memberships}
    return replace(directory, users=users)


def _pairs(before: Content, after: Content) -> Iterator[tuple[Item, Item]]:
    """A view is compared where it has rules of its own on either side."""
    earlier = {item.id: item for item in before.items}
    for now in after.items:
        if now.workbook_id or (was := earlier.get(now.id)) is None:
            continue
        yield was, now
        if own := {view.id for side in (before, after) for view in side.views.get(now.id, ())}:
            views = {v.id: v for v in before.tree.views(was, before.assets[now.id], every=True)}
            for view in after.tree.views(now, after.assets[now.id], every=True):
                if view.id in own and view.id in views:
                    yield views[view.id], view


def _changed_people(old: Directory, new: Directory, everyone: list[str]) -> list[str]:
    if any(new.group_sets.get(key, was) != was for key, was in old.group_sets.items()):
        return everyone

    def standing(directory: Directory, key: str) -> object:
        user = directory.users.get(key)
        return user and (user.role, directory.memberships.get(key))

    return [key for key in everyone if standing(old, key) != standing(new, key)]


def _treated_alike(
    items: list[Item], audiences: Iterable[Audience], named: set[str]
) -> Iterable[list[Item]]:
    ids = {key for audience in audiences for key in audience.grantee_ids(named)}
    likeness, alike = Likeness(ids), defaultdict(list)
    keys: dict[Policy, object] = {}
    for item in items:
        if item.policy not in keys:
            keys[item.policy] = likeness.key(item.policy), *capabilities_of(item.policy)
        alike[keys[item.policy], item.owner_id in ids and item.owner_id].append(item)
    return alike.values()


def _shifts(old: Audience, new: Audience, was: Item, now: Item) -> list[_Shift]:
    found = []
    for capability in {*capabilities_of(was.policy), *capabilities_of(now.policy)}:
        before = who_holds(old, was.policy, was.owner_id, capability)
        after = who_holds(new, now.policy, now.owner_id, capability)
        differing = (before.allowed ^ after.allowed) & ~(before.unknown | after.unknown)
        sides = (True, differing & after.allowed), (False, differing & before.allowed)
        found += [(capability, is_gain, bits) for is_gain, bits in sides if bits]
    return found


def feed_entries(before: SiteState, after: SiteState) -> list[FeedEntry]:
    """One for the gains and one for the losses on each kind of item."""
    users = {**before.directory.users, **after.directory.users}
    grouped = defaultdict(list)
    for effect in effects(before, after):
        grouped[effect.is_gain, effect.kind].append(effect)

    def change(effect: Effect) -> DocumentChange:
        names = _some(sorted(users[key].name for key in effect.user_ids), _MOST_PEOPLE, "\n")
        return DocumentChange(
            "added" if effect.is_gain else "removed",
            "access",
            effect.capability,
            label=_sentence(effect),
            within=_some(sorted(item.name for item in effect.items), _MOST_ITEMS, ", "),
            aspect="people",
            before=None if effect.is_gain else names,
            after=names if effect.is_gain else None,
        )

    def entry(first: Effect, *others: Effect) -> FeedEntry:
        more = counted(len(others), "other capability", "other capabilities")
        changed = [item for each in (first, *others) for item in each.changed_items]
        return FeedEntry(
            _sentence(first) + (f", and {more} changed" if others else ""),
            [change(each) for each in (first, *others)],
            _asset_ids(first.changed_items) + _asset_ids(first.items),
            _asset_ids(changed),
        )

    return [entry(*grouped[key]) for key in sorted(grouped)]


def _sentence(effect: Effect) -> str:
    people = counted(len(effect.user_ids), "person", "people")
    verb, items = (
        "gained" if effect.is_gain else "lost",
        counted(len(effect.items), noun(effect.kind)),
    )
    return f"{people} {verb} {shown_name(effect.capability)} on {items}"


def _some(names: list[str], most: int, between: str) -> str:
    rest = [f"and {len(names) - most:,} more"] if len(names) > most else []
    return between.join(names[:most] + rest)


def _asset_ids(items: list[Item]) -> list[str]:
    ordered = sorted(items, key=lambda item: item.name)
    return list(dict.fromkeys(item.workbook_id or item.id for item in ordered))
