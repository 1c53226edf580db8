"""The keys that lead from a row to what it names. They are the same on every screen."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

from console.client.estate import AssetFilter, GetAsset, ListAssets
from console.client.tables.spec import Named
from console.errors import InputError
from console.ui.kit.host import Host
from console.ui.kit.keys import Key
from console.ui.kit.rows import Row
from console.ui.kit.table import Table

# The field of `Named` without which each action is not offered.
_NEEDS = {
    "owner": "person",
    "impact": "table",
    "host": "host",
    "target": "target",
    **dict.fromkeys(("asset", "who", "revisions", "chown", "move"), "asset"),
}


async def open_asset(app: Host, named: Named) -> None:
    if named.key is not None:
        found = [await app.client.call(GetAsset(key=named.key))]
    else:
        wanted = AssetFilter(ids=[named.asset or ""], environment=named.environment)
        found = (await app.client.call(ListAssets(filter=wanted, limit=1))).assets
    if not found:
        raise InputError("It has no Properties: it was deleted, or it is a project or a view.")
    app.open("properties", asset=found[0])


class Links:
    """For a screen or a widget, which lists it before its other bases and defines `named`."""

    app: Host
    KEYS: ClassVar[list[Key]] = [
        Key("a", "asset", "Open this asset's Properties", "asset", common=True),
        Key("t", "target", "Go to this push target", "target", common=True),
        Key("d", "host", "Every connection to this database host", "database", common=True),
        Key("i", "impact", "Impact of this table or column", "impact", common=True),
        Key("w", "who", "Who can see this asset, and why", "who", common=True, words="access"),
        Key("o", "owner", "What this person, or the owner, can open", "owner", common=True),
        Key("", "revisions", "Compare or download this asset's revisions", "revisions",
            common=True, words="versions restore diff"),
        Key("", "chown", "Hand the marks, else this asset, to a new owner", "chown", "admin",
            common=True, words="change transfer over"),
        Key("", "move", "Move the marks, else this asset, to a project", "move", "admin",
            common=True),
    ]  # fmt: skip

    def named(self) -> Named:
        raise NotImplementedError

    async def marked_keys(self) -> list[int]:
        """The assets to act on instead of the one that is named."""
        return []

    def offers(self, action: str) -> bool:
        if action in _NEEDS:
            return bool(getattr(self.named(), _NEEDS[action]))
        inherited = getattr(super(), "offers", None)
        return inherited(action) if inherited else True

    async def action_asset(self) -> None:
        await open_asset(self.app, self.named())

    def action_owner(self) -> None:
        self.app.open("access", user=self.named().person, **self._scope())

    def action_who(self) -> None:
        self.app.open("who", asset=self.named().asset, **self._scope())

    def action_impact(self) -> None:
        self.app.open("impact", asking=self.named().table)

    def action_host(self) -> None:
        self.app.open("connections", host=self.named().host)

    def action_target(self) -> None:
        self.app.open("push", target=self.named().target)

    def action_revisions(self) -> None:
        named = self.named()
        self.app.open("revisions", asset=named.asset, environment=named.environment)

    async def action_chown(self) -> None:
        await self._open_form("chown")

    async def action_move(self) -> None:
        await self._open_form("move")

    async def _open_form(self, name: str) -> None:
        named = self.named()
        if keys := await self.marked_keys():
            self.app.open(name, keys=keys)
        else:
            self.app.open(name, assets=[named.asset], environment=named.environment)

    def _scope(self) -> dict[str, str]:
        named = self.named()
        known = {"environment": named.environment, "at": named.at}
        return {name: value for name, value in known.items() if value}


class LinkedTable(Links, Table[Row]):
    app: Host  # type: ignore[assignment]
    _naming: Callable[[Row], Named] | None = None

    def with_names(self, names: Callable[[Row], Named] | None) -> Self:
        self._naming = names
        return self

    def names_of(self, row: Row) -> Named:
        """What every row of this class of table names. `with_names` adds to it."""
        return Named(environment=getattr(row, "environment", None))

    def named(self) -> Named:
        if (row := self.current) is None:
            return Named()
        own = self._naming(row)._asdict() if self._naming else {}
        return self.names_of(row)._replace(**{name: each for name, each in own.items() if each})

    async def marked_keys(self) -> list[int]:
        """Only a table whose row ids are asset keys has marks."""
        return await self.selected_ids() if self.offers("mark") else []

    async def action_asset(self) -> None:
        with self.holding_keys():
            await super().action_asset()


class AssetRows(LinkedTable[Row]):
    """Each row has the `key`, `id`, `owner` and `environment` of an asset."""

    def names_of(self, row: Any) -> Named:
        return Named(asset=row.id, key=row.key, person=row.owner, environment=row.environment)
