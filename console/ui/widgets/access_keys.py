"""The keys that ask about, or act on, the asset or the person that a row names."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

from console.ui.kit.keys import Key
from console.ui.kit.rows import Row
from console.ui.kit.table import Table

# Gives the id or the name of what a row stands for, if it stands for one.
Naming = Callable[[Any], str | None]


class AccessTable(Table[Row]):
    KEYS: ClassVar[list[Key]] = [
        Key("w", "who", "Who can open this asset, and why"),
        Key("K", "revisions", "The revisions that Tableau keeps: compare or download one"),
        Key("O", "person", "What this person, or the asset's owner, can open"),
        Key("H", "chown", "Hand the marks, else this asset, to a new owner", role="admin"),
        Key("m", "move", "Move the marks, else this asset, to another project", role="admin"),
        Key("L", "offboard", "Offboard this person, or the asset's owner", role="admin"),
    ]

    _asset: Naming | None = None
    _person: Naming | None = None
    _at: Callable[[], str | None] | None = None

    def with_access(
        self,
        asset: Naming | None,
        person: Naming | None,
        at: Callable[[], str | None] | None = None,
    ) -> Self:
        """`at` gives the date that the table is about, which the next question keeps."""
        self._asset, self._person, self._at = asset, person, at
        return self

    def asset_of(self, row: Row) -> str | None:
        return self._asset(row) if self._asset else None

    def person_of(self, row: Row) -> str | None:
        return self._person(row) if self._person else None

    def offers(self, action: str) -> bool:
        if action not in ("who", "revisions", "chown", "move", "person", "offboard"):
            return super().offers(action)
        naming = self.person_of if action in ("person", "offboard") else self.asset_of
        return (row := self.current) is not None and naming(row) is not None

    def action_who(self) -> None:
        if (row := self.current) is not None:
            self.app.open("who", asset=self.asset_of(row), **self._scope(row))

    def action_revisions(self) -> None:
        if (row := self.current) is not None:
            environment = self._scope(row).get("environment")
            self.app.open("revisions", asset=self.asset_of(row), environment=environment)

    def action_person(self) -> None:
        if (row := self.current) is not None:
            self.app.open("access", user=self.person_of(row), **self._scope(row))

    async def action_chown(self) -> None:
        await self._open_form("chown")

    async def action_move(self) -> None:
        await self._open_form("move")

    async def _open_form(self, name: str) -> None:
        """Only a table whose row ids are asset keys has marks."""
        if keys := await self.selected_ids() if self.offers("mark") else []:
            self.app.open(name, keys=keys)
        elif (row := self.current) is not None:
            environment = self._scope(row).get("environment")
            self.app.open(name, assets=[self.asset_of(row)], environment=environment)

    def action_offboard(self) -> None:
        if (row := self.current) is not None:
            self.app.open("offboard", user=self.person_of(row))

    def _scope(self, row: Row) -> dict[str, str]:
        known = {"environment": getattr(row, "environment", None), "at": self._at and self._at()}
        return {name: value for name, value in known.items() if value}


class AssetRows(AccessTable[Row]):
    """Each row has the `id` and the `owner` of an asset."""

    def asset_of(self, row: Any) -> str | None:
        return super().asset_of(row) or row.id

    def person_of(self, row: Any) -> str | None:
        return super().person_of(row) or row.owner
