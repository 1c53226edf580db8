"""An answer of Impact as rows: the most viewed first, or as a tree from the table downwards."""

import heapq
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from console.engine.insight.reach import TABLE, Reach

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
        is_whole = len(shown) == len(reach.found)
        # A parent comes before its children there, so this meets the children first.
        for parent in reversed(list(self._children)):
            children = self._children[parent]
            inner = self._below.keys() & children
            if not is_whole:
                children = self._children[parent] = (children & shown) | inner
            if children:
                self._below[parent] = len(children) + sum(map(self._below.__getitem__, inner))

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
    parents, handing = [TABLE], reach.sure.keys() | reach.unsure.keys()
    for links in ([reach.sure], [reach.sure, reach.unsure]):
        # The list grows as the loop finds the parents of the next level.
        for parent in parents if homeless else ():
            for handed in links:
                if new := homeless.intersection(handed.get(parent, ())):
                    homeless -= new
                    children.setdefault(parent, set()).update(new)
                    parents += sorted(new & handing)
    # While a changed source waits for its readers to be closed again, they have no parent.
    children.setdefault(TABLE, set()).update(homeless)
    return {parent: children[parent] for parent in parents if parent in children}
