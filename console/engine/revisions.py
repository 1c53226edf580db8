"""Reads one asset's revisions from the server: their list, their files and their differences."""

import asyncio
import shutil
from dataclasses import dataclass
from pathlib import Path

import msgspec

from console.client.estate import Asset
from console.client.history import KeptRevision, RevisionDiff
from console.client.insight import Change
from console.documents.revision_diff import diff_revisions
from console.documents.without_data import remove_data
from console.engine.core import Engine
from console.errors import InputError, TabopsError
from console.kinds import KINDS
from console.names import asset_spellings, resolve
from console.store import assets
from console.tableau import downloads
from console.tableau.errors import TooLargeError, unless_refused
from console.tableau.link import Channel
from console.tableau.records import Priority, ServerListing
from console.tableau.revisions import kept_revisions
from console.units import format_bytes

_MOST_CHOICES = 10


@dataclass
class AssetRevisions:
    engine: Engine
    asset: Asset
    channel: Channel

    @classmethod
    async def of(cls, engine: Engine, typed: str, environment: str | None) -> "AssetRevisions":
        settings = engine.config.settings
        if environment is not None:
            settings.environment(environment)
        async with engine.store.read() as db:
            found = await assets.find(db, typed, environment)
        found = resolve(typed, found, lambda a: asset_spellings(a.id, a.name, a.project)) or found
        if not found:
            raise InputError(f"No asset has the ID or name {typed!r}. `tabops assets` lists them.")
        if (asset := found[0]).deleted_at:
            raise InputError(
                f"{asset.name} was deleted, and its revisions with it. "
                "Restore it from Tableau's Recycle Bin, if the site has one."
            )
        if len(found) > 1:
            choices = (f"{a.environment}: {a.project}/{a.name} ({a.kind} {a.id})" for a in found)
            listed = "\n".join(list(choices)[:_MOST_CHOICES])
            raise InputError(f"{typed!r} fits several assets. Give an ID, or --env:\n{listed}")
        if asset.kind == "virtualconnection":
            raise InputError("A virtual connection has no file. `tabops changes` has its history.")
        if asset.kind == "flow":
            raise InputError(
                "tabops does not hand out a flow's file or revisions, as its scripts can hold "
                "passwords. Get it from Tableau; `tabops changes` has its history."
            )
        gateway = engine.gateways.get(settings.environment(asset.environment))
        return cls(engine, asset, gateway.channel(asset.site, priority=Priority.SHALLOW))

    async def listed(self) -> ServerListing[KeptRevision]:
        return await kept_revisions(self.channel, self.asset.kind, self.asset.id)

    async def current(self) -> int | None:
        """None where the server does not say."""
        with unless_refused():
            return next((each.number for each in (await self.listed()).items if each.current), None)
        return None

    async def require(self, *numbers: int) -> int | None:
        """Check that these can be downloaded, and return the current one."""
        listed = await self.listed()
        kept = {each.number: each for each in listed.items}
        for number in numbers:
            if number not in kept:
                advice = listed.doubt or "`tabops revisions` lists them."
                raise InputError(f"{self.asset.name} has no revision {number} listed. {advice}")
            if kept[number].deleted:
                raise InputError(f"Tableau has deleted revision {number}. Choose a kept one.")
        return next((each.number for each in listed.items if each.current), None)

    async def require_still(self, current: int | None) -> None:
        """The current revision is not fetched by number, so a publish may have replaced it."""
        if current is not None and await self.current() != current:
            raise TabopsError(f"{self.asset.name} was published again meanwhile. Try again.")

    async def diff(self, old: int, new: int) -> RevisionDiff:
        current = await self.require(old, new)
        documents = [await self._document(None if n == current else n) for n in (old, new)]
        await self.require_still(current if current in (old, new) else None)
        changes, findings = await self.engine.pulls.parsers.run(diff_revisions, *documents)
        return RevisionDiff(
            changes=msgspec.convert(changes, list[Change], from_attributes=True), findings=findings
        )

    async def save(
        self, path: Path, earlier: int | None, *, extract: bool
    ) -> tuple[str, list[str]]:
        """Returns the file's suffix, and the data files that were taken out of it here."""
        kind, suffix = self.asset.kind, KINDS[self.asset.kind].extensions[0]
        # A live-to-Hyper source may come with all its rows, and its document can be had alone.
        if kind == "datasource" and not extract:
            await asyncio.to_thread(path.write_bytes, await self._document(earlier))
            return suffix, []
        # The store is on the same disk, and the client's copy may be too.
        room = shutil.disk_usage(path.parent).free // 3
        place = downloads.content_path(kind, self.asset.id, earlier)
        try:
            await self.channel.call(
                lambda call: downloads.whole_file(call, place, path, room, extract=extract)
            )
        except TooLargeError:
            raise TabopsError(
                f"The file is larger than {format_bytes(room)}, a third of the free space in "
                f"{path.parent}. Free some space there."
            ) from None
        with path.open("rb") as file:
            start = file.read(8)
        if not start.startswith(b"PK"):
            if not extract and b"<" not in start:
                raise TabopsError(
                    "The server's file is no Tableau document, and may be data. "
                    "Download it with its extract to get it as it is."
                )
            return suffix, []
        return f"{suffix}x", [] if extract else await asyncio.to_thread(remove_data, path)

    async def _document(self, earlier: int | None) -> bytes:
        cap = self.channel.link.environment.download_cap_mb * 1_000_000
        found = await downloads.document(self.channel, self.asset.kind, self.asset.id, cap, earlier)
        return found.content
