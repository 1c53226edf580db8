"""Tables whose rows stand for assets: their usual columns, and the keys that act on the asset."""

from typing import Any, ClassVar, TypeVar

from console.client.estate import AssetFilter, GetAsset
from console.client.insight import Placed
from console.client.pulls import Reprocess
from console.text import counted
from console.ui.kit.keys import Key
from console.ui.kit.rows import TableColumn
from console.ui.widgets.access_keys import AssetRows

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
        Key("enter", "inspect", "Open the asset's Properties", "properties"),
        Key("o", "jump", "Go to the asset in the main table", "go to"),
        Key("r", "reprocess", "Reprocess the marks, else this asset", "reprocess", role="operator"),
    ]

    # Off where the table is inside that asset's Properties.
    leads_away = True

    def offers(self, action: str) -> bool:
        if action in ("inspect", "jump", "reprocess"):
            return self.leads_away and not self.is_typing and self.current is not None
        return super().offers(action)

    async def action_inspect(self) -> None:
        if row := self.current:
            with self.holding_keys():
                asset = await self.app.client.call(GetAsset(key=row.key))
            self.app.open("properties", asset=asset)

    def action_jump(self) -> None:
        if row := self.current:
            self.app.jump_to(row.key)

    async def action_reprocess(self) -> None:
        """Only a table whose row ids are asset keys has marks."""
        under_cursor = [self.current.key] if self.current else []
        keys = await self.selected_ids() if self.offers("mark") else under_cursor
        queued = await self.app.client.call(Reprocess(filter=AssetFilter(keys=keys)))
        self.clear_marks()
        self.app.say(f"Queued {counted(queued.queued, 'asset')} for a deep pull.")
