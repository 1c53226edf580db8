"""Paged lists. The library's own iterators stop quietly at an error, and repeat shifted records."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from console.kinds import KINDS
from console.tableau import replies
from console.tableau.address import site_page
from console.tableau.errors import (
    ForbiddenError,
    PassingError,
    SetupError,
    TableauError,
    unless_refused,
)
from console.tableau.link import Channel
from console.tableau.lookups import require_kind
from console.tableau.records import (
    Inventory,
    ServerAsset,
    ServerListing,
    ServerRevision,
    Site,
    User,
)
from console.tableau.replies import ListingPage, Reader
from console.tableau.wire import HttpAttempt

T = TypeVar("T")
Progress = Callable[[int, int], None]

PAGE_SIZE = 1000
_PAST_THE_END = "400006"
_BAD_FILTER = "400065"
# No value in a filter can hold these, however they are encoded.
_NOT_IN_FILTERS = set(",&:[]*")


class Pages:
    """Lists through one channel, and adds up the progress of all its lists."""

    def __init__(self, channel: Channel, progress: Progress | None = None) -> None:
        self._channel = channel
        self._progress = progress
        self._counts: dict[str, tuple[int, int]] = {}
        # The server's clock at the first page.
        self.server_time = ""

    async def all(
        self, tag: str, read: Reader[T | None], *path: str, key: str = "id", **query: str
    ) -> ServerListing[T]:
        """Every `tag` of the site, or at `path` in it. Raises only if the first page fails."""

        path = path or (f"{tag}s",)

        def fetch(number: int, call: HttpAttempt) -> ListingPage[T]:
            url = call.api("sites") if tag == "site" else call.on_site(*path)
            paging = {"pageSize": PAGE_SIZE, "pageNumber": number}
            body = call.send("GET", url, params=query | paging).content
            self.server_time = self.server_time or call.server_time
            return replies.page(body, tag, read, key)

        page = await self._channel.call(partial(fetch, 1))
        found, totals, number, reason = dict(page.items), {page.total}, 1, None
        self._report(tag, len(found), page.total)
        while page.items and number * page.size < page.total:
            number += 1
            try:
                page = await self._channel.call(partial(fetch, number))
            except SetupError:
                raise
            except TableauError as error:
                if error.code != _PAST_THE_END:
                    reason = f"page {number} of the {tag}s failed: {error.cause}"
                break
            found.update(page.items)
            totals.add(page.total)
            self._report(tag, len(found), page.total)
        items = [item for item in found.values() if item is not None]
        return ServerListing(items, reason or _doubt(tag, len(found), totals))

    async def assets(self, kind: str, server: str) -> ServerListing[ServerAsset]:
        page = site_page(server, self._channel.site)
        return await self.of_kind(kind, replies.asset_reader(kind, page))

    async def of_kind(self, kind: str, read: Reader[T]) -> ServerListing[T]:
        path, only, tag = KINDS[kind].rest_path, KINDS[kind].list_filter, KINDS[kind].tag
        if KINDS[kind].is_optional:
            await self._channel.call(partial(require_kind, kind))
        if only:
            # Some servers refuse the filter.
            try:
                return await self.all(tag, read, path, filter=only)
            except TableauError as error:
                if error.code != _BAD_FILTER:
                    raise
        return await self.all(tag, read, path)

    def _report(self, tag: str, done: int, total: int) -> None:
        if self._progress and tag.lower() in KINDS:
            self._counts[tag] = done, max(done, total)
            self._progress(*map(sum, zip(*self._counts.values(), strict=True)))


def _doubt(tag: str, count: int, totals: set[int]) -> str | None:
    if len(totals) > 1:
        return f"the {tag}s changed while they were listed"
    if count != (total := max(totals)):
        return f"the server counts {total:,} {tag}s but listed {count:,}"
    return None


async def inventory(
    channel: Channel, server: str, site: Site, progress: Progress | None
) -> Inventory:
    pages = Pages(channel, progress)
    assets, refused = {}, {}
    for kind in KINDS:
        try:
            assets[kind] = await pages.assets(kind, server)
        except (PassingError, SetupError):
            raise
        except TableauError as error:
            if not KINDS[kind].is_optional:
                raise
            refused[kind] = error.problem
    # Projects are listed after the assets, so that a brand-new asset's project is among them.
    projects = await pages.all("project", replies.project)
    if any(a.owner_id and not a.owner for listed in assets.values() for a in listed.items):
        with suppress(ForbiddenError):
            users: ServerListing[User] = await pages.all("user", replies.user)
            assets = {kind: _with_owners(listed, users.items) for kind, listed in assets.items()}
    return Inventory(site, projects, assets, pages.server_time, refused)


def _with_owners(
    assets: ServerListing[ServerAsset], users: list[User]
) -> ServerListing[ServerAsset]:
    names = {user.id: user.name for user in users}
    items = [replace(a, owner=a.owner or names.get(a.owner_id or "")) for a in assets.items]
    return ServerListing(items, assets.reason)


async def size_mb(channel: Channel, asset: ServerAsset) -> int | None:
    """One data source's own record may lack its size, which the list has. Lists lag a publish."""
    if asset.size_mb is not None:
        return asset.size_mb
    query = {} if _NOT_IN_FILTERS & set(asset.name) else {"filter": f"name:eq:{asset.name}"}
    read = replies.asset_reader(asset.kind, "")
    with unless_refused():
        listed = await Pages(channel).all(asset.kind, read, KINDS[asset.kind].rest_path, **query)
        return next((each.size_mb for each in listed.items if each.id == asset.id), None)
    return None


async def latest_revision(channel: Channel, kind: str, asset_id: str) -> ServerRevision | None:
    with unless_refused():
        if channel.link.environment.sign_in == "jwt":
            await channel.call(HttpAttempt.require_new_scopes)
        revisions: ServerListing[ServerRevision] = await Pages(channel).all(
            "revision",
            replies.revision,
            KINDS[kind].rest_path,
            asset_id,
            "revisions",
            key="revisionNumber",
        )
        return max(revisions.items, key=lambda revision: revision.number, default=None)
    return None
