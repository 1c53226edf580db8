"""What filters test and answers are ranked by, held in memory for every live asset.

SQLite takes ten times as long to scan 100,000 names. The catalogue follows `asset_log`, so a
change costs only its own asset.
"""

import asyncio
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from msgspec import Struct

from console.client.estate import AssetFilter
from console.filters import parse_filter
from console.store import filter_text
from console.store.database import Connection
from console.store.sql import EACH, array, column, gathered, rows

V = TypeVar("V", bound=Hashable)

# The columns that `filter_text` tests for these keys of a filter.
_STATE_KEYS = ("status", "kind", "has", "site", "env")
_STATE = ("site_key", "kind", "last_result", "queued", "is_running", "is_recent", "findings")
# It sorts the most viewed first. The rest are data sources, then workbooks, by name.
_RANK = """iif(
    views > 0,
    printf('%015d%d%011d', 1e14 - views, is_workbook, 1e10 - ifnull(unixepoch(last_viewed), 0)),
    kind || char(1) || folded_name
) || printf('%c%09d', char(1), key)"""
# The event loop gets a turn after this many assets.
_AT_ONCE = 2000


class _Entry(Struct, array_like=True, gc=False):
    key: int
    name: str
    rank: str
    views: int | None
    state: tuple[int, str, str | None, int, int, int, int]
    project: tuple[int, str, str]
    owner: tuple[int, str | None, str | None, str]


class _Ranks(dict[int, str]):
    def __missing__(self, key: int) -> str:
        """An asset can be deleted while a question about it is being answered."""
        return "~"


class Groups(Generic[V]):
    """Assets by a value that many of them share."""

    def __init__(self) -> None:
        self.keys: dict[V, set[int]] = {}
        # For each asset, its value and that value's set, in a pair that the whole set shares.
        self._homes: dict[int, tuple[V, set[int]]] = {}
        self._pairs: dict[V, tuple[V, set[int]]] = {}

    def put(self, key: int, value: V) -> None:
        if (pair := self._pairs.get(value)) is None:
            pair = self._pairs[value] = value, self.keys.setdefault(value, set())
        pair[1].add(key)
        self._homes[key] = pair

    def drop(self, key: int) -> None:
        value, keys = self._homes.pop(key)
        keys.remove(key)
        if not keys:
            del self.keys[value], self._pairs[value]

    def where(self, test: Callable[[V], bool]) -> set[int]:
        return set[int]().union(*(keys for value, keys in self.keys.items() if test(value)))


class Catalogue:
    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        # The last row of `asset_log` that was followed.
        self._followed: int | None = None
        self.names: dict[int, str] = {}
        # The assets by each word of their name. There are far fewer words to scan than names.
        self._by_word: dict[str, set[int]] = {}
        self._ranks = _Ranks()
        # A key function that puts the most viewed first.
        self.rank = self._ranks.__getitem__
        self.views: dict[int, int] = {}
        self._states = Groups[tuple[object, ...]]()
        # By site, project id and folded path.
        self.projects = Groups[tuple[int, str, str]]()
        # By site, user id, name and folded name.
        self.owners = Groups[tuple[int, str | None, str | None, str]]()

    async def catch_up(self, db: Connection) -> None:
        async with self._lock:
            ((newest,),) = await rows(db, "SELECT ifnull(max(number), 0) FROM asset_log")
            if newest == self._followed:
                return
            sql = "SELECT asset AS value FROM asset_log WHERE number > ?1 AND number <= ?2"
            keys = await column(db, sql, self._followed, newest)
            if self._followed is None or len(keys) < newest - self._followed:
                keys = [*self.names, *await column(db, "SELECT key AS value FROM assets")]
            keys = sorted(set(keys))
            for start in range(0, len(keys), _AT_ONCE):
                await self._read(db, keys[start : start + _AT_ONCE])
            self._followed = newest

    async def _read(self, db: Connection, keys: list[int]) -> None:
        state = ", ".join(_STATE).replace("site_key", "a.site_key")
        entries = await gathered(
            db,
            list[_Entry],
            f"""json_array(
                key, folded_name, {_RANK}, views, json_array({state} > 0),
                json_array(a.site_key, project_id, folded_project),
                json_array(a.site_key, owner_id, owner, folded_owner))""",
            f"""FROM assets a LEFT JOIN usage ON asset = key
                WHERE key IN {EACH} AND +deleted_at IS NULL""",
            array(keys),
        )
        for key in self.names.keys() & keys:
            for word in set(self.names.pop(key).split()):
                self._by_word[word].remove(key)
                if not self._by_word[word]:
                    del self._by_word[word]
            del self._ranks[key]
            self.views.pop(key, None)
            for groups in (self._states, self.projects, self.owners):
                groups.drop(key)
        for each in entries:
            key = each.key
            self.names[key], self._ranks[key] = each.name, each.rank
            for word in each.name.split():
                self._by_word.setdefault(word, set()).add(key)
            if each.views is not None:
                self.views[key] = each.views
            self._states.put(key, each.state)
            self.projects.put(key, each.project)
            self.owners.put(key, each.owner)

    async def matching(
        self, db: Connection, text: str, sites: filter_text.Sites, among: set[int] | None = None
    ) -> set[int]:
        """The assets that a typed filter selects, as `filter_text.on_assets` would."""
        typed = parse_filter(text, AssetFilter.filter_keys)
        found = among
        for field, options, is_negated in typed.terms:
            held: set[int] = set()
            for option in options:
                keys = await self._holding(db, field, option, sites)
                held = held | keys if held else keys
                await asyncio.sleep(0)
            if is_negated:
                found = self._or_all(found) - held
            else:
                found = held if found is None else found & held
        return (
            self._or_all(among) - self._or_all(found) if typed.is_inverted else self._or_all(found)
        )

    def named(self, text: str) -> set[int]:
        """The assets with this in their folded name."""
        longest = max(text.split(), key=len, default="")
        found = set[int]().union(*[keys for word, keys in self._by_word.items() if longest in word])
        return found if longest == text else {key for key in found if text in self.names[key]}

    def _or_all(self, keys: set[int] | None) -> set[int]:
        return set(self.names) if keys is None else keys

    async def _holding(
        self, db: Connection, field: str | None, value: str, sites: filter_text.Sites
    ) -> set[int]:
        if field in _STATE_KEYS:
            return await self._in_state(db, filter_text.match(field, value, sites))
        if field not in (None, "name", "project", "owner") or filter_text.may_be_id(field, value):
            test = filter_text.match(field, value, sites)
            sql = f"""SELECT key AS value FROM assets INDEXED BY assets_to_filter
                WHERE deleted_at IS NULL AND ({test.sql})"""
            return set(await column(db, sql, *test.values))
        found = self.named(value) if field in (None, "name") else set()
        if field in (None, "project"):
            found |= self.projects.where(lambda project: value in project[-1])
        if field in (None, "owner"):
            found |= self.owners.where(lambda owner: value in owner[-1])
        return found

    async def _in_state(self, db: Connection, test: filter_text.SqlFilter) -> set[int]:
        """SQLite tests each distinct state once, so that a key means the same here as there."""
        states = list(self._states.keys)
        cells = ", ".join(f"value ->> {at} AS {name}" for at, name in enumerate(_STATE))
        sql = f"SELECT key AS value FROM (SELECT key, {cells} FROM json_each(?)) WHERE {test.sql}"
        passing = {states[at] for at in await column(db, sql, array(states), *test.values)}
        return self._states.where(passing.__contains__)
