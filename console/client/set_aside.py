"""Assets that cannot be inspected, and that an operator has left out of the verdicts."""

from typing import ClassVar, Literal

from console.client.insight import Placed
from console.client.protocol import Call, Role
from console.client.pushes import Number


class SetAsideAsset(Placed, frozen=True, kw_only=True):
    number: int
    # Only the first is left out of verdicts.
    state: Literal["set aside", "taken back", "published anew", "inspected", "deleted"]
    at: str
    by: str
    reason: str
    taken_back_at: str | None
    taken_back_by: str | None


class ListSetAside(Call[list[SetAsideAsset]], frozen=True, kw_only=True):
    """Newest first."""

    role: ClassVar[Role] = "viewer"
    environment: str | None = None
    # Those that count again, too.
    all: bool = False


class _OnAssets(Call[list[SetAsideAsset]], frozen=True, kw_only=True):
    """Replies with the records of these assets."""

    role: ClassVar[Role] = "operator"
    # Each as a LUID, a name or PROJECT/NAME; or by the store's keys.
    assets: list[str] = []
    keys: list[Number] = []
    environment: str | None = None


class SetAside(_OnAssets, frozen=True, kw_only=True):
    """It holds for as long as the asset fails, and is not published anew."""

    reason: str


class TakeBackSetAside(_OnAssets, frozen=True, kw_only=True):
    """The assets count again."""
