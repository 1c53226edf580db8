"""What a listed record means, given the one in the store."""

from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from console.kinds import KINDS
from console.store.listings import Difference, Known, Listed
from console.tableau.records import ServerAsset

# A timestamp up to this far ahead of the server's clock is waited for; a later one is just wrong.
_LONGEST_WAIT_SECONDS = 3
_MARGIN_SECONDS = 0.02
_PARTLY_GIVEN = ("project_id", "owner_id", "updated_at", "url")


def difference(asset: ServerAsset, known: Known | None) -> Difference | None:
    """None if the store is right as it is."""
    new = Listed(
        *(asset.id, asset.kind, asset.name, asset.project_id or "", asset.owner_id, asset.owner),
        *(asset.updated_at, asset.content_url, asset.url, asset.content_version),
    )
    if known is None:
        return Difference(new, "new", True)
    old = known.listed
    if not KINDS[asset.kind].has_file:
        # Its listing and its own record each lack something.
        lacking = [name for name in _PARTLY_GIVEN if not getattr(new, name)]
        new = replace(new, **{name: getattr(old, name) for name in lacking})
    if new.owner is None and new.owner_id == old.owner_id:
        new = replace(new, owner=old.owner)
    if new.content_version is None and new.updated_at == old.updated_at:
        new = replace(new, content_version=old.content_version)
    if known.is_deleted:
        return Difference(new, "restored", True)
    if new == old:
        return None
    has_versions = new.content_version is not None and old.content_version is not None
    is_edited = (
        new.content_version != old.content_version
        if has_versions
        else new.updated_at != old.updated_at
    )
    news = _news(old, new, is_edited)
    # A move or a new owner may bring the permission that a failed download lacked.
    has_moved = new.project_id != old.project_id or new.owner_id != old.owner_id
    return Difference(new, news, is_edited or (has_moved and bool(known.has_failed)))


def may_be_stale(asset: ServerAsset, known: Known | None) -> bool:
    """Whether a search index that lags would list just this: a deleted asset, or an older one."""
    if known is None:
        return False
    listed_at, stored_at = asset.updated_at, known.listed.updated_at
    is_older = bool(listed_at and stored_at and listed_at < stored_at)
    return bool(known.is_deleted) or (is_older and asset.content_version is None)


class ServerClock(NamedTuple):
    """The server's time, read at some moment between two of ours (Unix times)."""

    server_time: str
    asked_at: float
    answered_at: float

    def safe_from(self, updated_at: str | None) -> float:
        """When a download will hold every edit made in the second `updated_at`, or 0 if now.

        A second edit within that second leaves the timestamp alone, so no later listing shows it.
        """
        if updated_at is None or updated_at < self.server_time:
            return 0
        now = datetime.fromisoformat(self.server_time).timestamp()
        over = datetime.fromisoformat(updated_at).timestamp() + 1 + _MARGIN_SECONDS
        if over - now > _LONGEST_WAIT_SECONDS + 1:
            return 0
        clocks_agree = self.asked_at - 1 < now <= self.answered_at
        return over if clocks_agree else self.answered_at + over - now


def _news(old: Listed, new: Listed, is_edited: bool) -> str:
    events = {
        f"renamed from {old.name}": new.name != old.name,
        "moved": new.project_id != old.project_id,
        f"now owned by {new.owner or 'someone else'}": new.owner_id != old.owner_id,
    }
    told = ", ".join(event for event, has_happened in events.items() if has_happened)
    if told or is_edited:
        return told or "updated"
    return "refreshed" if new.updated_at != old.updated_at else ""
