"""An answer of Impact as rows: the most viewed first, or as a tree from the table downwards."""

import heapq
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from console.engine.insight.reach import TABLE, Handed, Reach

Rank = Callable[[int], str]


class Line(NamedTuple):
    asset: int
    # For each level down to its own, whether a later sibling follows there.
    branches: tuple[bool, ...] = ()
    below: int = 0


def ranked(assets: Collection[int], rank: Rank, offset: int, limit: int) -> list[int]:
    return heapq.nsmallest(offset + limit, assets, key=rank)[offset:]


class ImpactTree:
    """Each asset stands once, under the first of the parents that make it surest.

    `shown` are the assets to list. Those above them are listed too.
    """

    def __init__(self, reach: Reach, shown: set[int], rank: Rank) -> None:
        self._rank = rank
        self._children = _children(reach)
        # How many rows stand below each parent.
        self._below: dict[int, int] = {}
        is_whole, parents = len(shown) == len(reach.found), set[int]()
        # A parent comes before its children there, so this meets the children first.
        for parent, children in reversed(self._children.items()):
            inner = parents & children
            if not is_whole:
                children &= shown
                children |= inner
            if children:
                parents.add(parent)
                deeper = sum(map(self._below.__getitem__, inner)) if inner else 0
                self._below[parent] = len(children) + deeper

    def __len__(self) -> int:
        return self._below.get(TABLE, 0)

    def lines(self, offset: int, limit: int) -> list[Line]:
        found: list[Line] = []
        levels = [self._lines_under(Line(TABLE), offset, limit)]
        while levels and len(found) < limit:
            if (step := next(levels[-1], None)) is None:
                levels.pop()
                continue
            line, skipped = step
            if not skipped:
                found.append(line)
            if line.below:
                levels.append(self._lines_under(line, max(skipped - 1, 0), limit - len(found)))
        return found

    def _lines_under(self, parent: Line, skip: int, limit: int) -> Iterator[tuple[Line, int]]:
        """The children that reach past `skip` rows, each with how many of its rows are skipped."""
        children = self._children.get(parent.asset, set())
        inner, left = self._below.keys() & children, len(children)
        for asset in sorted(inner, key=self._rank):
            left -= 1
            if skip <= (below := self._below[asset]):
                yield Line(asset, (*parent.branches, left > 0), below), skip
            skip = max(skip - below - 1, 0)
        for at, asset in enumerate(ranked(children - inner, self._rank, skip, limit), skip + 1):
            yield Line(asset, (*parent.branches, at < left)), 0


def _children(reach: Reach) -> dict[int, set[int]]:
    """Sources can read each other, so the tree grows from the table, by the sure links first."""
    children: dict[int, set[int]] = {}
    homeless = set(reach.found)
    parents, handing = [TABLE], {*reach.sure, *reach.unsure}
    for links in (reach.sure, _merged(reach.sure, reach.unsure)) if reach.unsure else (reach.sure,):
        # The list grows as the loop finds the parents of the next level.
        for parent in parents:
            if new := homeless.intersection(links.get(parent, ())):
                homeless -= new
                children[parent] = children[parent] | new if parent in children else new
                if not handing.isdisjoint(new):
                    parents += sorted(handing & new)
    # While a changed source waits for its readers to be closed again, they have no parent.
    children[TABLE] = children.get(TABLE, set()) | homeless
    return {parent: children[parent] for parent in parents if parent in children}


def _merged(one: Handed, other: Handed) -> Handed:
    return one | {parent: [*one.get(parent, ()), *assets] for parent, assets in other.items()}
