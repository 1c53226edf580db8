"""What nobody opens."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from console.client.estate import AssetFilter
from console.client.insight import Placed
from console.client.protocol import Call, Role
from console.client.pushes import Number
from console.client.table_page import TablePage


class StaleAsset(Placed, frozen=True, kw_only=True):
    verdict: Literal["unopened", "unknown"]
    # It has a refresh task that is not known to be suspended. None if the tasks were not read.
    refreshed: bool | None
    views: int | None
    last_viewed: str | None
    # Where the counts come from, and the span in which they show no visit.
    source: Literal["rest", "repository"] | None
    since: str | None
    until: str | None
    why: str


class ListStale(Call[TablePage[StaleAsset]], frozen=True, kw_only=True):
    """By owner."""

    role: ClassVar[Role] = "viewer"
    filter_keys: ClassVar[tuple[str, ...]] = AssetFilter.filter_keys
    environment: str | None = None
    days: Annotated[int, Meta(ge=1)] = 90
    refreshed: bool = False
    # Those of which it cannot be told, instead.
    unknown: bool = False
    text: str = ""
    offset: Number = 0
    limit: Number = 200
