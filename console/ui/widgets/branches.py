"""The lines of Impact's tree: an asset, or the fields, sheets and dashboards inside one."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace
from rich.text import Text

from console.client.insight import Chain, Dependent, TargetUse
from console.client.reports import STEP
from console.ui.kit.text import MUTED, WARNING, joined, line


class Branch(NamedTuple):
    # The asset's key, or for a line inside it a tuple that starts with that.
    id: Hashable
    # For each level down to its own: whether a later sibling follows there.
    branches: tuple[bool, ...]
    name: str
    kind: str
    asset: Dependent | None = None
    is_sure: bool = True
    # How the column is used there, such as `filter`.
    way: str | None = None
    # None for a line that cannot be opened.
    is_open: bool | None = None

    @property
    def guides(self) -> str:
        if not self.branches:
            return ""
        *outer, own = self.branches
        return "".join("│ " if each else "  " for each in outer) + ("├─" if own else "└─")

    def in_full(self) -> Text:
        """With its kind and its doubt, for where there are no columns."""
        return joined(
            line(self.guides, MUTED) + line(f" {self.kind}" if self.kind else "", MUTED),
            self.name,
            self.way and line(f"({self.way})", MUTED),
            not self.is_sure and line("may use", WARNING),
            by=" ",
        )


@dataclass
class _Step:
    is_sure: bool = False
    way: str | None = None
    # By name and kind.
    following: dict[tuple[str, str], "_Step"] = field(default_factory=dict)

    def then(self, name: str, kind: str, chain: Chain) -> "_Step":
        step = self.following.setdefault((name, kind), _Step())
        step.is_sure |= chain.certainty == "uses"
        return step


def asset_branch(asset: Dependent, *, is_open: bool) -> Branch:
    is_sure = asset.certainty == "uses"
    place = tuple(asset.branches)
    return Branch(asset.key, place, asset.name, asset.kind, asset, is_sure, None, is_open)


def target_branch(target: TargetUse, *, is_last: bool) -> Branch:
    is_sure = target.chain.certainty == "uses"
    return Branch((None, target.name), (not is_last,), target.name, "target", None, is_sure)


def inside(asset: Dependent, chains: list[Chain], *, names_table: bool) -> list[Branch]:
    """The lines under an asset. The assets that read it follow them, at the same level."""
    root = _merged(chains, lambda chain: 0 if names_table and chain.above == 1 else chain.above)
    lines = list(_lines(root, tuple(asset.branches), has_more=asset.below > 0))
    if not (lines or asset.below):
        lines = [
            Branch(0, (*asset.branches, False), "no sheet or calculation was seen to use it", "")
        ]
    return [each._replace(id=(asset.key, number), asset=asset) for number, each in enumerate(lines)]


def from_the_column(chains: list[Chain], *, names_server: bool) -> list[Branch]:
    """The whole way to one asset's dashboards, with a line for each step."""
    if names_server:
        chains = [
            replace(c, path=[f"{c.server}: {c.path[0]}", *c.path[1:]]) if c.server and c.path else c
            for c in chains
        ]
    root = _merged(chains, lambda chain: 0)
    return [
        branch._replace(branches=branch.branches[1:])
        for branch in _lines(root, (), has_more=False, joins=False)
    ]


def _merged(chains: list[Chain], start: Callable[[Chain], int]) -> _Step:
    root = _Step()
    for chain in chains:
        step, names = root, chain.path[start(chain) :]
        for name in names[:-1] if chain.sheet else names:
            step = step.then(name, "", chain)
        if chain.sheet:
            step = step.then(chain.sheet, "sheet", chain)
        elif step is root and chain.way not in (None, "offered"):
            step = step.then("as a whole", "", chain)
        step.way = step.way or chain.way
        for name in chain.dashboards:
            step.then(name, "dashboard", chain)
    return root


def _lines(
    root: _Step, branches: tuple[bool, ...], *, has_more: bool, joins: bool = True
) -> Iterator[Branch]:
    """With `joins`, fields that only lead to one another share a line."""

    def below(step: _Step, at: tuple[bool, ...], has_more: bool) -> list[_Waiting]:
        found = list(step.following.items())
        places = ((*at, has_more or n < len(found) - 1) for n in range(len(found)))
        return [(place, *each) for place, each in zip(places, found, strict=True)][::-1]

    # A stack, as calculations can be nested more deeply than Python recurses.
    waiting = below(root, branches, has_more)
    while waiting:
        place, (name, kind), step = waiting.pop()
        while joins and not (kind or step.way) and len(step.following) == 1:
            (((next_name, next_kind), following),) = step.following.items()
            if next_kind:
                break
            name, step = f"{name}{STEP}{next_name}", following
        yield Branch(0, place, name, kind, None, step.is_sure, step.way)
        waiting += below(step, place, False)


_Waiting = tuple[tuple[bool, ...], tuple[str, str], _Step]
