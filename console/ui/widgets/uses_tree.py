"""Impact's answer as a tree. The engine pages the assets, and one is traced when it is opened."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from functools import partial
from typing import Any, ClassVar

from rich.text import Text
from textual.strip import Strip

from console.client.insight import Chain, Dependent, FindUses, Impact
from console.client.tables.spec import Named
from console.text import counted
from console.ui.kit.canvas import strips
from console.ui.kit.keys import Key
from console.ui.kit.live import Follower
from console.ui.kit.rows import TableColumn, View, Window
from console.ui.kit.text import ACCENT, BAD, MUTED, WARNING, line
from console.ui.widgets.branches import Branch
from console.ui.widgets.outline import Outline
from console.ui.widgets.placed import PlacedTable

# An answer of up to this many assets is opened whole.
_FEW = 12


def _of_asset(cell: Callable[[Dependent], object]) -> Callable[[Branch], object]:
    return lambda row: cell(row.asset) if row.asset else None


def _name(row: Branch) -> object:
    twist = {True: "-", False: "+", None: "─"}[row.is_open]
    text = f"{row.guides}{twist} {row.name}"
    return line(text, MUTED) if row.asset and not row.asset.matches else text


def _note(row: Branch) -> Text | None:
    """Only what weakens the answer."""
    if not row.is_sure:
        return line("may use", WARNING)
    if row.asset and row.asset.last_result == "FAILURE":
        return line("failed", BAD)
    return line("queued", ACCENT) if row.asset and row.asset.queued else None


_COLUMNS: Sequence[TableColumn[Branch]] = (
    TableColumn("Name", _name, 30, grow=4, most=70),
    TableColumn("Kind", lambda row: row.kind.replace("virtualconnection", "connection"), 10),
    TableColumn("Owner", _of_asset(lambda asset: asset.owner), 12, grow=1, most=24),
    TableColumn("Project", _of_asset(lambda asset: asset.project), 14, grow=2, most=32, drop=2),
    TableColumn("Env", _of_asset(lambda asset: asset.environment), 10, drop=1),
    TableColumn(
        "Views", _of_asset(lambda a: None if a.views is None else f"{a.views:,}"), 7, right=True
    ),
    TableColumn("Doubt", _note, 7),
)


class UsesTree(PlacedTable[Any]):
    KEYS: ClassVar[list[Key]] = [
        Key("l right", "expand", "Show its fields, sheets and dashboards", "unfold", movement=True),
        Key("h left", "collapse", "Hide them, or go up a level", movement=True),
        Key("/", "filter", "Filter the assets; a leading ! inverts", "filter"),
    ]
    filter_keys = FindUses.filter_keys

    def __init__(
        self,
        ask: Callable[[str, int, int], Awaitable[Impact | None]],
        trace: Callable[[int], Awaitable[list[Chain]]],
        on_move: Callable[[Branch | None], None],
    ) -> None:
        """`ask` takes the filter, an offset and a limit. `trace` takes an asset's key."""
        super().__init__(
            "Depends on it",
            _COLUMNS,
            lambda row: row.id,
            source=self._read,
            topics=("assets", "targets"),
            on_move=on_move,
        )
        self._ask, self._trace = ask, trace
        self._outline = Outline()
        self._impact: Impact | None = None
        self._tracer: Follower | None = None
        self._is_new = True

    def on_mount(self) -> None:
        self._tracer = Follower(self, self._trace_opened, pause=0)
        Follower(self, partial(self._trace_opened, again=True), "changes", pause=5)

    def start_again(self) -> None:
        """The question is another."""
        self._forget()
        self.reload(rewind=True)

    def set_view(self, view: View, *, rewind: bool) -> None:
        self._forget()
        super().set_view(view, rewind=True)

    def offers(self, action: str) -> bool:
        return self.current is not None if action == "expand" else super().offers(action)

    def names_of(self, row: Branch) -> Named:
        return super().names_of(row.asset) if row.asset else Named(target=row.name)

    async def all_ids(self) -> Sequence[Hashable]:
        rows = await self._all_rows()
        return [row.id for row in rows if row.is_open is not None and row.asset.matches]

    async def selected_ids(self) -> list[Any]:
        """A line inside an asset stands for the asset."""
        ids = (
            each[0] if isinstance(each, tuple) else each for each in await super().selected_ids()
        )
        return [key for key in dict.fromkeys(ids) if key is not None]

    def top_note(self) -> Text:
        if not (self._impact and self._impact.total):
            return line("")
        return line(f"{counted(self._impact.matching, 'asset')}, line ", MUTED) + super().top_note()

    def action_expand(self) -> None:
        if (row := self.current) and row.is_open is False:
            self._open(row.asset.key, self._outline.asset_at(self.cursor))

    def action_collapse(self) -> None:
        if not (row := self.current) or not self.window:
            return
        if row.is_open is not False and row.asset:
            self._outline.opened.pop(row.asset.key, None)
            self.reload(find=row.asset.key)
            return
        above = list(enumerate(self.window.rows, self.window.offset))[
            : self.cursor - self.window.offset
        ]
        outer = [n for n, each in above if len(each.branches) < len(row.branches)]
        self.move_to(outer[-1] if outer else self.cursor)

    def _draw_row(self, row: Branch, mark: str, has_cursor: bool, width: int) -> Strip:
        if row.is_open is not None or not row.asset:
            return super()._draw_row(row, mark, has_cursor, width)
        # A line inside an asset has no owner or views of its own, so it takes the whole width.
        text = line(mark, f"bold {ACCENT}") + row.in_full()
        return strips([line(text.plain.ljust(width), "reverse") if has_cursor else text], width)[0]

    def _forget(self) -> None:
        # A mark that a new filter hid would be acted on unseen.
        self.clear_marks()
        self._outline, self._is_new = Outline(), True

    def _open(self, key: int, place: int) -> None:
        self._outline.open(key, place)
        if self._tracer:
            self._tracer.reload()

    async def _read(self, view: View, offset: int, limit: int, locate: Any) -> Window[Branch]:
        first = self._outline.asset_at(offset)
        self._impact = impact = await self._ask(view.text, first, limit + 1)
        if impact is None:
            return Window((), 0, 0)
        window = self._outline.window(impact, first)
        if self._is_new and impact.total <= _FEW:
            for place, asset in enumerate(impact.dependents, first):
                if asset.matches:
                    self._open(asset.key, place)
        self._is_new = False
        return window

    async def _trace_opened(self, *, again: bool = False) -> None:
        wanted = {
            key: each for key, each in self._outline.opened.items() if again or each.chains is None
        }
        for key, each in wanted.items():
            each.chains = await self._trace(key)
        if wanted:
            self.reload()
