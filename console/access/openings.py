"""All that one person holds on a site."""

from itertools import compress
from typing import NamedTuple

from console.access.audience import Audience, Directory
from console.access.content import Content, Item, capabilities_of
from console.access.evaluator import Likeness, Policy, steps, who_holds
from console.access.reasons import explain


class Held(NamedTuple):
    capabilities: list[str]
    # Those of which it cannot be told.
    unknown: list[str]


class Openings:
    """`items` are those on which the person holds, or may hold, any capability."""

    def __init__(self, directory: Directory, content: Content, user_id: str) -> None:
        self._content, self._user_id = content, user_id
        self._audience = Audience(directory, [user_id])
        grantee_ids = self._audience.grantee_ids(content.named)
        self._likeness = Likeness(grantee_ids)
        self._held: dict[object, Held] = {}
        self._opens: dict[object, bool] = {}
        by_bare = [self._holds_any(policy, None) for policy in content.bare]
        by_policy = list(map(by_bare.__getitem__, content.bare_numbers))
        for number in {n for key in grantee_ids for n in content.naming.get(key, ())}:
            by_policy[number] = self._holds_any(content.policies[number], None)
        is_open = list(map(by_policy.__getitem__, content.policy_numbers))
        for place in content.owned.get(user_id, ()):
            is_open[place] = self._holds_any(content.items[place].policy, user_id)
        # A view has a row only where the person may hold more on it than on its workbook.
        for place in content.view_places:
            if is_open[place]:
                view = content.items[place]
                on_workbook = self.held(content.workbooks[view.workbook_id]).capabilities
                held = self.held(view)
                is_open[place] = not set(on_workbook) >= {*held.capabilities, *held.unknown}
        self.items = list(compress(content.items, is_open))

    def held(self, item: Item) -> Held:
        policy, owner_id = self._key(item)
        key = self._likeness.key(policy), owner_id, *capabilities_of(policy)
        if key not in self._held:
            verdicts = {
                name: who_holds(self._audience, policy, owner_id, name).verdict(1)
                for name in capabilities_of(policy)
            }
            self._held[key] = Held(
                [name for name, verdict in verdicts.items() if verdict],
                [name for name, verdict in verdicts.items() if verdict is None],
            )
        return self._held[key]

    def lacks(self, asset_id: str, capability: str) -> bool:
        """Whether they are known not to hold it."""
        if (asset := self._content.assets.get(asset_id)) is None:
            return False
        held = self.held(self._content.tree.asset(asset_id, asset))
        return capability not in (*held.capabilities, *held.unknown)

    def why(self, item: Item) -> str:
        """The reason for View, or for the first that they hold if they lack it."""
        held = self.held(item)
        capability = next(iter({"Read"} & set(held.unknown) or held.capabilities or held.unknown))
        in_order = list(steps(self._audience, item.policy, item.owner_id, capability))
        why = explain(self._audience, self._user_id, item, capability, in_order).why
        if capability != "Read":
            return f"Lacks View. {why}"
        views = self._content.views.get(item.id, ())
        closed = [view.name for view in views if "Read" not in self.held(view).capabilities]
        return f"{why} Not shown to hold View on: {', '.join(closed)}." if closed else why

    def _key(self, item: Item) -> tuple[Policy, str | None]:
        return item.policy, self._user_id if item.owner_id == self._user_id else None

    def _holds_any(self, policy: Policy, owner_id: str | None) -> bool:
        key = self._likeness.key(policy), owner_id
        if (found := self._opens.get(key)) is None:
            found = self._opens[key] = any(
                any(who_holds(self._audience, policy, owner_id, name))
                for name in capabilities_of(policy)
            )
        return found
