"""The deep pull status table."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, ClassVar

from msgspec.structs import replace
from rich.text import Text

from console.client.estate import Asset, AssetFilter, ListAssetKeys, ListAssets
from console.client.pulls import Reprocess
from console.kinds import KINDS
from console.text import counted
from console.ui.kit.dialogs import confirm
from console.ui.kit.grid import Grid
from console.ui.kit.keys import Key
from console.ui.kit.rows import TableColumn, View, Window
from console.ui.kit.text import ACCENT, MUTED, WARNING, joined, line, state
from console.ui.kit.times import clock
from console.ui.widgets.links import AssetRows

# Reprocessing more than this asks first, as it costs the server a download each.
_MANY = 50
RESTARTED = "UNKNOWN since the engine started, which is no fault"
_EXPORTED = (
    *("id", "kind", "name", "environment", "site", "project", "owner", "updated_at"),
    *("deep_status", "last_result", "last_pulled_at", "queued", "error", "findings", "url"),
    *("views", "last_viewed"),
)


def _status(asset: Asset) -> Text:
    """Every asset is UNKNOWN after a restart, so the result from before says more."""
    if asset.queued and "PROCESSING" not in asset.deep_status:
        return line("queued", ACCENT)
    if asset.deep_status == "UNKNOWN" and asset.last_result:
        return line("was ", MUTED) + state(asset.last_result)
    return state(asset.deep_status)


def _name(asset: Asset) -> object:
    return line("! ", WARNING) + line(asset.name) if asset.findings else asset.name


def _changed(asset: Asset) -> str:
    return clock.ago(asset.updated_at) if asset.updated_at else ""


def _note(asset: Asset) -> Text:
    return joined(
        asset.last_result == "FAILURE" and line(asset.cause or asset.error, "red"),
        asset.findings and line(counted(asset.findings, "security finding"), WARNING),
        by=", ",
    )


COLUMNS: list[TableColumn[Asset]] = [
    TableColumn("Name", _name, 22, grow=3, most=60, sort="name"),
    TableColumn("Status", _status, 12, sort="status"),
    TableColumn("Kind", lambda a: KINDS[a.kind].short, 10, drop=3, sort="kind"),
    TableColumn("Project", lambda a: a.project, 14, grow=2, most=40, drop=1, sort="project"),
    TableColumn("Changed", _changed, 8, drop=2, right=True, sort="updated"),
    TableColumn("Owner", lambda a: a.owner, 14, grow=1, most=24, drop=4, sort="owner"),
    TableColumn("Env", lambda a: a.environment, 10, grow=1, most=16, drop=5),
    TableColumn("Note", _note, 20, grow=2, drop=6),
]


class AssetTable(AssetRows[Asset]):
    KEYS: ClassVar[list[Key]] = [
        Key("enter a", "asset", "Properties of this asset, with the full error", "open"),
        Key("r", "reprocess", "Reprocess the marks, else this row", "reprocess", "operator"),
        Key("y", "copy", "Copy the asset's ID"),
        Key("", "retry", "Reprocess every failure in view", "retry", "operator", common=True),
        Key("", "copy_url", "Copy the asset's URL", "url", common=True, words="link address"),
    ]
    FILTER_WORDS = (
        ("sales 2026", "Each word is in the name, project, owner or ID"),
        ('"net sales"', "A phrase"),
        ("status:failure", "Or success, unknown, (re)processing, queued"),
        ("kind:workbook", "Or datasource"),
        ("owner:ana,ben", "Either; also name: project: site: env:"),
        ("error:timeout", "In the error; also cause:"),
        ("has:findings", "With open security findings, shown by a !"),
        ("-draft", "Without this term"),
    )
    topic = "Assets"
    filter_keys = AssetFilter.filter_keys

    def __init__(
        self,
        title: str,
        scope: AssetFilter | None = None,
        on_move: Callable[[Asset | None], None] = lambda asset: None,
    ) -> None:
        super().__init__(
            title, COLUMNS, lambda a: a.key, source=self._read, topics=["assets"], on_move=on_move
        )
        self.with_marks().with_copy(lambda asset: asset.id).with_export("assets", _EXPORTED)
        self.scope = scope or AssetFilter()
        self.view = View(sort=COLUMNS[0])

    def set_scope(self, scope: AssetFilter, *, find: int | None = None) -> None:
        if scope != self.scope or find is not None:
            self.scope, self._range_start = scope, None
            self.reload(rewind=True, find=find)

    async def all_ids(self) -> Sequence[Hashable]:
        return await self.app.client.call(ListAssetKeys(**self._order(self.view)))

    async def count_hidden(self, marks: set[Any]) -> int:
        wanted = replace(self.scope, text=self.view.text, keys=list(marks))
        return len(marks) - (await self.app.client.call(ListAssets(filter=wanted, limit=1))).total

    async def _read(self, view: View, offset: int, limit: int, locate: Any) -> Window[Asset]:
        question = ListAssets(**self._order(view), offset=offset, limit=limit)
        page = await self.app.client.call(question)
        # Locating costs the engine a pass over every match, and the row is nearly always here.
        if locate is not None and all(asset.key != locate for asset in page.assets):
            page = await self.app.client.call(replace(question, locate=locate))
        return Window(page.assets, page.offset, page.total, page.located)

    def _order(self, view: View) -> dict[str, Any]:
        wanted, sort = replace(self.scope, text=view.text), view.sort.sort if view.sort else "name"
        return {"filter": wanted, "sort": sort, "descending": view.descending}

    def why_not(self, action: str) -> str | None:
        needs_row = action == "copy_url" or (action == "reprocess" and not self.marks)
        return "There is no asset under the cursor." if needs_row and not self.total else None

    def bottom_notes(self) -> tuple[Text, Text]:
        left, right = super().bottom_notes()
        if not left and (asset := self.current):
            site = asset.site and f"site {asset.site}"
            was = _status(asset).plain.startswith("was") and "UNKNOWN since the restart"
            place = joined(asset.environment, site, asset.owner, was, by=" · ")
            left = _note(asset) or line(place.plain, MUTED)
        return left, right

    async def action_asset(self) -> None:
        self.app.open("properties", asset=self.current)

    def action_copy_url(self) -> None:
        if self.current and self.current.url:
            self.app.copy(self.current.url)
        else:
            self.app.complain("The server gave no URL for this asset. y copies its ID.")

    async def action_reprocess(self) -> None:
        keys = await self.selected_ids()
        if not keys:
            return
        if self.hidden_marks or len(keys) > _MANY:
            question = f"Download and inspect {counted(len(keys), 'asset')} again?"
            if self.hidden_marks:
                question += f" This view hides {self.hidden_marks:,} of them."
            if not await confirm(self.app, "Reprocess", question, verb="reprocess"):
                return
        with self.holding_keys():
            await reprocess(self, AssetFilter(keys=keys))
            self.clear_marks()

    async def action_retry(self) -> None:
        wanted = replace(self.scope, text=self.view.text, failed=True)
        await ask_and_reprocess(self, wanted, "failed asset", "in this view")


async def reprocess(widget: Grid[Any], wanted: AssetFilter) -> None:
    queued = await widget.app.client.call(Reprocess(filter=wanted))
    widget.app.say(f"Queued {counted(queued.queued, 'asset')} to reprocess.")


async def ask_and_reprocess(widget: Grid[Any], wanted: AssetFilter, noun: str, where: str) -> None:
    # A `y` typed ahead is meant for the question.
    with widget.holding_keys():
        total = (await widget.app.client.call(ListAssets(filter=wanted, limit=1))).total
    if not total:
        widget.app.say(f"There is no {noun} {where}.", WARNING)
        return
    question = f"Download and inspect {counted(total, noun)} {where} again?"
    if await confirm(widget.app, "Reprocess", question, verb="reprocess"):
        await reprocess(widget, wanted)
