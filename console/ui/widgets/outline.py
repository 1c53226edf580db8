"""Numbers the lines of Impact's tree: push targets, then assets with the lines of the open ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from console.client.insight import Chain, Impact
from console.ui.kit.rows import Window
from console.ui.widgets.branches import Branch, asset_branch, inside, target_branch


@dataclass
class OpenAsset:
    # Its number among the assets, when it was last on a page.
    place: int
    # None until it has been traced.
    chains: list[Chain] | None = None
    lines: Sequence[Branch] = ()


class Outline:
    """The engine pages by assets, and the screen by lines."""

    def __init__(self) -> None:
        self.opened: dict[int, OpenAsset] = {}
        self._targets = 0

    def open(self, key: int, place: int) -> None:
        self.opened.setdefault(key, OpenAsset(place))

    def asset_at(self, line: int) -> int:
        """The number of the asset that holds a line."""
        place = max(line - self._targets, 0)
        for each in sorted(self.opened.values(), key=lambda each: each.place):
            if place > each.place:
                place = max(each.place, place - len(each.lines))
        return place

    def window(self, impact: Impact, first: int) -> Window[Branch]:
        """The lines of a page that starts with the asset of that number."""
        self._targets = len(impact.targets)
        places = {each.key: n for n, each in enumerate(impact.dependents, first)}
        for key, opened in list(self.opened.items()):
            if key in places:
                opened.place = places[key]
            elif first <= opened.place < first + len(places) or opened.place >= impact.total:
                del self.opened[key]
        last = None if impact.total else self._targets - 1
        targets = enumerate(() if first else impact.targets)
        rows = [target_branch(each, is_last=n == last) for n, each in targets]
        for asset in impact.dependents:
            rows.append(asset_branch(asset, is_open=asset.key in self.opened))
            if (each := self.opened.get(asset.key)) and each.chains is not None:
                each.lines = inside(asset, each.chains, names_table=len(impact.tables) > 1)
                rows += each.lines
        before = sum(len(each.lines) for each in self.opened.values() if each.place < first)
        inner = sum(len(each.lines) for each in self.opened.values())
        start = self._targets + first + before if first else 0
        return Window(rows, start, self._targets + impact.total + inner)
