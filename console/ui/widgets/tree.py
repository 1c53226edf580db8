"""The environment tree: environment > site > project. Only open nodes are read."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

from rich.text import Text

from console.client.estate import AssetFilter, Counts, ListTree, TreeNode
from console.client.protocol import Event
from console.client.pulls import ListEnvironments
from console.ui.kit.grid import Grid
from console.ui.kit.keys import Key
from console.ui.kit.live import StatusRead
from console.ui.kit.rows import TableColumn, Window
from console.ui.kit.text import BAD, MUTED, STRONG, WARNING, joined, line, production
from console.ui.widgets.assets import ask_and_reprocess
from console.ui.widgets.pulls import activity, health


class Place(NamedTuple):
    environment: str | None = None
    site: str | None = None
    project: str | None = None

    @property
    def scope(self) -> AssetFilter:
        return AssetFilter(environment=self.environment, site=self.site, project=self.project)


class Node(NamedTuple):
    place: Place
    path: tuple[str, ...]
    counts: Counts
    # None for a node without children.
    is_open: bool | None = None
    # The line under an environment, with its health. The cursor steps over it.
    is_note: bool = False

    @property
    def name(self) -> str:
        return self.path[-1] if self.path else "All assets"


class EstateTree(Grid[Node]):
    KEYS: ClassVar[list[Key]] = [
        Key("l right", "expand", "Expand", "expand", movement=True),
        Key("h left", "collapse", "Collapse, or go to the parent", movement=True),
        Key("space", "toggle_node", "Expand or collapse"),
        Key("r", "reprocess", "Reprocess everything in this node", "reprocess", "operator"),
        Key("", "retry", "Reprocess the failures in this node", "retry", "operator", common=True),
    ]
    topic = "Tree"
    has_titles = False
    pause = 1

    def __init__(self, on_move: Callable[[Node | None], None]) -> None:
        super().__init__(
            "1 Environments",
            [TableColumn("Name", self._cell, 10, grow=1)],
            lambda node: (node.place, node.is_note),
            load=self._read,
            topics=["environments", "projects", "assets", "changes"],
            on_move=on_move,
        )
        # What the operator opened or closed.
        self._chosen: dict[Place, bool] = {}
        self._all = Counts()

    def on_mount(self) -> None:
        self.app.subscribe(self, self._on_engine_event)

    def bottom_notes(self) -> tuple[Text, Text]:
        legend = joined(
            self._all.failed and line("x", BAD) + line(" failed", MUTED),
            self._all.findings and line("!", WARNING) + line(" findings", MUTED),
        )
        return legend, line("")

    def move_to(self, index: int) -> None:
        index = max(0, min(index, self.total - 1))
        if self.window and (node := self.window.at(index)) and node.is_note:
            index += 1 if self.cursor < index < self.total - 1 else -1
        super().move_to(index)

    def action_expand(self) -> None:
        if (node := self.current) and node.is_open:
            self.action_step(1)
        else:
            self.action_toggle_node()

    def action_collapse(self) -> None:
        if not (node := self.current) or not self.window:
            return
        if node.is_open:
            self._set_open(node, False)
            return
        above = enumerate(self.window.rows[: self.cursor])
        parents = [i for i, row in above if len(row.path) < len(node.path) and not row.is_note]
        self.move_to(parents[-1] if parents else 0)

    def action_toggle_node(self) -> None:
        if (node := self.current) and node.is_open is not None:
            self._set_open(node, not node.is_open)

    async def action_reprocess(self) -> None:
        if node := self.current:
            await ask_and_reprocess(self, node.place.scope, "asset", _within(node))

    async def action_retry(self) -> None:
        if node := self.current:
            wanted = AssetFilter(**node.place._asdict(), failed=True)
            await ask_and_reprocess(self, wanted, "failed asset", _within(node))

    def _accept(self, window: Window[Node]) -> None:
        super()._accept(window)
        # A node that has gone can leave the cursor on a note.
        self.move_to(self.cursor)

    def _set_open(self, node: Node, is_open: bool) -> None:
        self._chosen[node.place] = is_open
        self.reload()

    def _on_engine_event(self, event: Event) -> None:
        if isinstance(event, StatusRead) and self.screen.is_active:
            for state in self.app.environments:
                for is_note in (False, True):
                    self._drawn.pop((Place(state.name), is_note), None)
            self.redraw()

    async def _read(self) -> list[Node]:
        states = await self.app.client.call(ListEnvironments())
        names = Counts.__struct_fields__
        total = Counts(**{name: sum(getattr(s.counts, name) for s in states) for name in names})
        nodes = [Node(Place(), (), total)]
        for state in states:
            place = Place(state.name)
            node = Node(place, (state.name,), state.counts, self._chosen.get(place, True))
            nodes += [node, node._replace(is_note=True), *await self._below(node)]
        if len(f"{total.assets:,}") != len(f"{self._all.assets:,}"):
            self.forget()
        self._all = total
        return nodes

    async def _below(self, parent: Node) -> list[Node]:
        if not parent.is_open:
            return []
        environment, site, project = parent.place
        children = await self.app.client.call(
            ListTree(environment=environment or "", site=site, project=project)
        )
        nodes = []
        for child in children:
            node = self._node(child, parent, is_only_site=site is None and len(children) == 1)
            nodes += [node, *await self._below(node)]
        return nodes

    def _node(self, child: TreeNode, parent: Node, *, is_only_site: bool) -> Node:
        place = Place(child.environment, child.site, child.project)
        is_open = self._chosen.get(place, is_only_site) if child.has_children else None
        return Node(place, (*parent.path, child.name), child.counts, is_open)

    def _cell(self, node: Node) -> Text:
        state = self.app.environment(node.place.environment)
        if node.is_note:
            return (
                line("  ") + joined(health(state), activity(state), by=" ") if state else line("")
            )
        counts, width = node.counts, self.size.width - 4
        figures = joined(
            counts.failed and line(f"x{counts.failed:,}", BAD),
            counts.findings and line(f"!{counts.findings:,}", WARNING),
            line(f"{counts.assets:,}".rjust(len(f"{self._all.assets:,}")), MUTED),
            by=" ",
        )
        twist = {True: "- ", False: "+ ", None: "  " if node.path else ""}[node.is_open]
        indent = " " * min(max(len(node.path) - 1, 0), width // 3)
        name = line(node.name, STRONG if len(node.path) < 2 else "")
        if len(node.path) == 1 and state and state.production:
            name = production(node.name)
        name = line(indent + twist, MUTED) + name
        room = max(width - figures.cell_len - 1, 1)
        name.truncate(room, overflow="ellipsis")
        return name + line(" " * (room - name.cell_len + 1)) + figures


def _within(node: Node) -> str:
    return f"in {' / '.join(node.path)}" if node.path else "in all environments"
