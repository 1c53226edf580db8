"""Tables whose rows stand for assets: their usual columns, and the keys that act on the asset."""

from typing import Any, ClassVar, TypeVar

from console.client.estate import AssetFilter
from console.client.insight import Placed
from console.client.pulls import Reprocess
from console.text import counted
from console.ui.kit.keys import Key
from console.ui.kit.rows import TableColumn
from console.ui.widgets.links import AssetRows

Item = TypeVar("Item", bound=Placed)

NAME: TableColumn[Any] = TableColumn("Name", lambda row: row.name, 20, grow=3, most=60)
KIND: TableColumn[Any] = TableColumn("Kind", lambda row: row.kind, 10, drop=1)
OWNER: TableColumn[Any] = TableColumn("Owner", lambda row: row.owner, 12, grow=1, most=28)
PROJECT: TableColumn[Any] = TableColumn(
    "Project", lambda row: row.project, 12, grow=2, most=40, drop=2
)
ENVIRONMENT: TableColumn[Any] = TableColumn("Env", lambda row: row.environment, 12, drop=4)


class PlacedTable(AssetRows[Item]):
    KEYS: ClassVar[list[Key]] = [
        Key("enter a", "asset", "Open the asset's Properties", "open"),
        Key("r", "reprocess", "Reprocess the marks, else this asset", "reprocess", "operator",
            common=True),
        Key("", "jump", "Go to the asset in the main table", "find", common=True),
    ]  # fmt: skip

    # Off where the table is inside that asset's Properties.
    leads_away = True

    def offers(self, action: str) -> bool:
        if action in ("asset", "jump", "reprocess"):
            return self.leads_away and not self.is_typing and self.named().key is not None
        return super().offers(action)

    def action_jump(self) -> None:
        if (key := self.named().key) is not None:
            self.app.jump_to(key)

    async def action_reprocess(self) -> None:
        keys = await self.marked_keys() or list(filter(None, [self.named().key]))
        queued = await self.app.client.call(Reprocess(filter=AssetFilter(keys=keys)))
        self.clear_marks()
        self.app.say(f"Queued {counted(queued.queued, 'asset')} for a deep pull.")
