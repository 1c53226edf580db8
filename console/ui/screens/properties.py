"""One asset: its deep pull status, its contents and its history."""

import re
from collections.abc import Iterator
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult

from console.client.contents import Contents, GetContents
from console.client.estate import Asset, AssetFilter, GetAsset
from console.client.history import ListBroken
from console.client.insight import Finding, ListFindings, Placed
from console.client.paging import PAGE, async_pages
from console.client.pulls import Reprocess
from console.client.tables.spec import Named
from console.ui.kit import look
from console.ui.kit.host import Host
from console.ui.kit.keys import Key
from console.ui.kit.live import Follower
from console.ui.kit.reader import Fact, Paragraph, Reader, facts
from console.ui.kit.screen import Page
from console.ui.kit.split import WIDE, Split
from console.ui.kit.tabs import Tabs
from console.ui.kit.text import (
    ACCENT,
    BAD,
    GOOD,
    MUTED,
    STRONG,
    WARNING,
    as_text,
    block,
    joined,
    line,
    state,
)
from console.ui.kit.times import clock
from console.ui.widgets.contents import NOT_INSPECTED, listings
from console.ui.widgets.feed import Feed, describe_finding
from console.ui.widgets.links import Links, open_asset

_MOST_READERS = 50


class PropertiesScreen(Links, Page):
    app: Host  # type: ignore[assignment]
    TITLE = "Properties"
    CSS_PATH = look.stylesheet("properties")
    KEYS: ClassVar[list[Key]] = [
        Key("r", "reprocess", "Reprocess this asset", "reprocess", role="operator"),
        Key("", "jump", "Go to this asset in the main table", "find", common=True),
        Key("", "copy_id", "Copy this asset's ID", "id", common=True),
        Key("", "copy_url", "Copy this asset's URL", "url", common=True),
    ]

    def __init__(self, asset: Asset) -> None:
        super().__init__()
        self._asset = asset
        self._contents: Contents | None = None
        self._is_read = False
        self._broken: str | None = None
        self.own_keys: list[Key] = []
        self.subject, self.environment = asset.name, asset.environment
        self._facts = list(_status(asset, []))
        self._overview = Reader("Overview", self._facts)
        self._inside = Reader("What it reads", classes="inside")
        self._listings = listings()
        self._tabs = Tabs(
            {
                "Overview": Split(self._overview, self._inside),
                **self._listings,
                "History": Feed(asset.key),
            }
        )

    def body(self) -> ComposeResult:
        yield self._tabs

    def on_mount(self) -> None:
        Follower(self, self._read, "assets", "changes")

    def on_resize(self) -> None:
        self._show_overview()

    def offers(self, action: str) -> bool:
        if action == "source":
            return self._tabs.current == "Overview"
        return action != "asset" and super().offers(action)

    def named(self) -> Named:
        asset, sources = self._asset, self._contents.datasources if self._contents else []
        hosts = {c.server for s in sources for c in s.connections if c.kind != "sqlproxy"} - {""}
        return Named(
            asset=asset.id,
            key=asset.key,
            person=asset.owner,
            host=hosts.pop() if len(hosts) == 1 else None,
            environment=asset.environment,
        )

    def why_not(self, action: str) -> str | None:
        if action in ("reprocess", "jump") and self._asset.deleted_at:
            return "This asset was deleted."
        if action == "copy_url" and not self._asset.url:
            return "The server gave no URL for this asset."
        return None

    async def action_reprocess(self) -> None:
        await self.call(Reprocess(filter=AssetFilter(keys=[self._asset.key])))
        self.app.say("Queued for a deep pull.")

    async def action_source(self, key: int) -> None:
        await open_asset(self.app, Named(key=key))

    def action_jump(self) -> None:
        self.app.jump_to(self._asset)

    def action_copy_id(self) -> None:
        self.app.copy(self._asset.id)

    def action_copy_url(self) -> None:
        self.app.copy(self._asset.url or "")

    async def _read(self) -> None:
        before, asset = self._asset, await self.call(GetAsset(key=self._asset.key))
        findings = await self.call(ListFindings(keys=[asset.key]))
        # During a pull, events come for every asset but this one.
        is_quiet = not any(each.counts.queued for each in self.app.environments)
        if asset != before or is_quiet or not self._is_read:
            self._contents, self._is_read = await self.call(GetContents(key=asset.key)), True
            for name, listing in self._listings.items():
                rows = getattr(self._contents, name.lower(), None)
                listing.show(rows)
                self._tabs.note(name, None if rows is None else f"{len(rows):,}")
            self.own_keys = _keys_to(self._contents.upstream if self._contents else [])
            self._broken = await self._why_broken(asset)
        self._asset, self.subject = asset, asset.name
        title, *status = _status(asset, findings)
        broken = facts(Fact("Broken", self._broken and line(self._broken, BAD)))
        self._facts = [title, *broken, *status, *_outline(asset, self._contents)]
        self._show_overview()
        self.redraw_frame()

    async def _why_broken(self, asset: Asset) -> str | None:
        """Only what reads a published source or a virtual connection can be broken."""
        if not (self._contents and (self._contents.upstream or self._contents.warnings)):
            return None
        word = max(re.findall(r"\w+", asset.name), key=len, default="")
        call = ListBroken(environment=asset.environment, text=f"name:{word}", limit=PAGE)
        async for page in async_pages(self.call, call):
            if found := [each.cause for each in page.rows if each.key == asset.key]:
                return found[0]
        return None

    def _show_overview(self) -> None:
        """On a narrow terminal one pane holds both parts."""
        inside = list(_inside(self._contents)) if self._contents else []
        is_wide = self.app.size.width >= WIDE
        self._overview.show(self._facts if is_wide else [*self._facts, *inside])
        self._inside.show(inside[1:])


def _keys_to(sources: list[Placed]) -> list[Key]:
    """Enter opens the first, and the palette has the others."""
    return [
        Key("" if n else "enter", "source", f"Open {each.name}, which it reads", "source",
            arguments=(each.key,), common=n > 0)
        for n, each in enumerate(sources)
    ]  # fmt: skip


def _status(asset: Asset, findings: list[Finding]) -> Iterator[Paragraph]:
    status = joined(state(asset.deep_status), asset.queued and line("queued", ACCENT), by=", ")
    last = joined(state(asset.last_result), clock.second(asset.last_pulled_at), by=" at ")
    known = {
        "Name": joined(line(asset.name, STRONG), line(asset.kind, MUTED)),
        "Deleted": asset.deleted_at and line(clock.second(asset.deleted_at), WARNING),
        "Deep status": status,
        "Last result": last,
        "Error": asset.error and block(asset.error, BAD),
        "Place": " > ".join(filter(None, (asset.environment, asset.site, asset.project))),
        "Owner": asset.owner,
        "Updated": clock.second(asset.updated_at),
        "ID": asset.id,
        "URL": asset.url,
    }
    yield from (Fact(label, as_text(value)) for label, value in known.items() if value)
    yield from (Fact("Finding", describe_finding(each)) for each in findings)


def _outline(asset: Asset, contents: Contents | None) -> Iterator[Paragraph]:
    if contents is None:
        yield from ("", line(NOT_INSPECTED, MUTED))
        return
    if asset.last_result == "FAILURE":
        yield Fact("Contents", line("As the last good deep pull found them.", WARNING))
    for rule in contents.security:
        yield Fact(
            "Security", line(rule, GOOD if rule.state in ("enforced", "policy") else WARNING)
        )
    if not contents.security and asset.kind != "flow":
        yield Fact("Security", line("no filter on who is looking was found", MUTED))
    yield from (Fact("Warning", line(each, WARNING)) for each in contents.warnings)
    below = "Writes" if asset.kind == "flow" else "Read by"
    for label, assets in (("Reads", contents.upstream), (below, contents.downstream)):
        if assets:
            yield Fact(label, _names(assets))


def _inside(contents: Contents) -> Iterator[Paragraph]:
    if used := contents.used_columns():
        yield from ("", line("Columns used", f"bold {ACCENT}"))
        for table, names in used.items():
            yield joined(line(f"{table}:", MUTED), ", ".join(names), by=" ")
    if contents.steps:
        yield from ("", line("Steps", f"bold {ACCENT}"))
        yield from map(line, contents.steps)
    for source in contents.datasources:
        yield from ("", line(f"Data source {source.name}", f"bold {ACCENT}"))
        yield from (Fact(*fact) for fact in source.facts())


def _names(assets: list[Placed]) -> Text:
    more = len(assets) - _MOST_READERS
    names = [each.name for each in assets[:_MOST_READERS]]
    return line(", ".join(names) + (f" and {more:,} more" if more > 0 else ""))
