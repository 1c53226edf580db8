"""The screen that the console opens on: the tree, the status table and the log."""

from typing import ClassVar

from msgspec.structs import replace
from textual.app import ComposeResult

from console.client.estate import Asset, AssetFilter, GetAsset
from console.client.protocol import Event
from console.errors import InputError
from console.ui.kit.canvas import Pane
from console.ui.kit.keys import Key
from console.ui.kit.live import StatusRead
from console.ui.kit.split import WIDE
from console.ui.widgets.asset_detail import AssetDetail
from console.ui.widgets.assets import AssetTable
from console.ui.widgets.log import LogPane
from console.ui.widgets.pulls import PullPage
from console.ui.widgets.tree import EstateTree, Node, Place


class MainScreen(PullPage):
    TITLE = "Assets"
    AUTO_FOCUS = "AssetTable"
    shows_problems = True
    opened_as = "assets"
    KEYS: ClassVar[list[Key]] = [
        Key("1", "go_to", "Go to the environment tree", arguments=(0,)),
        Key("2", "go_to", "Go to the status table", arguments=(1,)),
        Key("3", "go_to", "Go to the log", arguments=(2,)),
        Key("enter", "enter_node", "Go to the assets of this node of the tree", "assets"),
        Key("f", "narrow", "Show failures only, or everything again", "failures", common=True),
        Key("+", "enlarge", "Enlarge this pane, or restore it"),
        Key("escape", "back", "Restore the panes, then show all assets", "back"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.estate = EstateTree(self._on_node)
        self._detail = AssetDetail()
        self.table = AssetTable("2 Assets", on_move=self._detail.follow)
        self.log_pane = LogPane()
        self._panes: list[Pane] = [self.estate, self.table, self.log_pane]
        self._place = Place()
        self._is_first_status = True

    def body(self) -> ComposeResult:
        self._show_detail()
        yield from (self.table, self._detail, self.estate, self.log_pane)

    def on_resize(self) -> None:
        self._show_detail()

    def on_mount(self) -> None:
        self.app.subscribe(self, self._on_engine_event)

    def on_screen_resume(self) -> None:
        self.estate.redraw(afresh=True)
        if self.log_pane.window:
            self.log_pane.flush()

    def offers(self, action: str) -> bool:
        if action == "back":
            scope = self.table.scope
            return self.has_class("enlarged") or scope.failed or self._place != Place()
        return action != "enter_node" or self.focused is self.estate

    async def show_asset(self, asset: Asset | int) -> None:
        """Put the cursor on an asset, whatever was selected or filtered."""
        if isinstance(asset, int):
            asset = await self.call(GetAsset(key=asset))
        if asset.deleted_at:
            raise InputError(f"{asset.name} was deleted, so it is not in the table.")
        self.estate.move_to(0)
        self.table.is_typing = False
        self.table.set_filter("")
        self._narrow(failed=False, find=asset.key)
        self.action_go_to(1)

    def action_go_to(self, index: int) -> None:
        self._arrange(self._panes[index], enlarged=self.has_class("enlarged"))

    def action_enter_node(self) -> None:
        self.action_go_to(1)

    def action_next_pane(self) -> None:
        self.action_go_to((self._focused_index + 1) % len(self._panes))

    def action_previous_pane(self) -> None:
        self.action_go_to(self._focused_index - 1)

    def action_enlarge(self) -> None:
        self._arrange(self._panes[self._focused_index], enlarged=not self.has_class("enlarged"))

    def action_narrow(self) -> None:
        self._narrow(failed=not self.table.scope.failed)

    def action_back(self) -> None:
        if self.has_class("enlarged"):
            self.action_enlarge()
        elif self.table.scope.failed:
            self.action_narrow()
        else:
            self.estate.move_to(0)

    @property
    def _focused_index(self) -> int:
        return next((i for i, pane in enumerate(self._panes) if pane is self.focused), 1)

    def _arrange(self, chosen: Pane, *, enlarged: bool) -> None:
        self.set_class(enlarged, "enlarged")
        self.set_class(chosen is self.estate and not self.has_class("-wide"), "choosing")
        for pane in self._panes:
            # Setting it at all lays the screen out again, which sends the terminal all of it.
            if pane.display != (is_shown := pane is chosen or not enlarged):
                pane.display = is_shown
        self._show_detail()
        self.set_focus(chosen, scroll_visible=False)

    def _show_detail(self) -> None:
        wanted = self.app.size.width >= WIDE and not self.has_class("enlarged")
        if wanted != self._detail.display:
            self._detail.display = wanted

    def _narrow(self, *, failed: bool, find: int | None = None) -> None:
        self.table.heading = "2 Failures" if failed else "2 Assets"
        self.table.set_scope(replace(self._place.scope, failed=failed), find=find)
        self._describe()

    def _on_node(self, node: Node | None) -> None:
        if node:
            self._place, self.subject = node.place, " / ".join(node.path)
            self._narrow(failed=self.table.scope.failed)

    @property
    def scope(self) -> AssetFilter:
        """What the environment tree has selected."""
        return self._place.scope

    def _on_engine_event(self, event: Event) -> None:
        if not isinstance(event, StatusRead):
            return
        self._describe()
        if self._is_first_status and not self.app.environments and self.is_active:
            self.app.open("environments")
        self._is_first_status = False

    def _describe(self) -> None:
        names = [state.name for state in self.app.environments]
        self.environment = self._place.environment or (names[0] if len(names) == 1 else None)
        if self.app.status and not names:
            empty = "No environment yet. Press E to connect a Tableau server."
        elif self.table.scope.failed:
            empty = "No failures here. Press f to see every asset."
        elif any(state.shallow for state in self.states):
            empty = "The server is being listed. Assets appear here as they are found."
        elif (node := self.estate.current) and node.counts.assets:
            # The tree counts new assets a moment before the table has read them.
            empty = "Loading…"
        else:
            empty = "No workbooks or data sources here. Press p to pull now."
        if empty != self.table.empty:
            self.table.empty = empty
            self.table.redraw()
