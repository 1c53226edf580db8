"""A whole data source to publish, whose entitlement table passes the guards and the holds."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from console.config.target import Target
from console.documents.model import Document
from console.push.sources import FileSource
from console.tableau.records import ServerAsset


@dataclass(frozen=True, kw_only=True)
class Publication:
    target_name: str | None
    target: Target
    # The data source that it overwrites.
    existing: ServerAsset | None
    document: Document | None
    source: FileSource
    warnings: list[str]
    # Given a Hyper file whose `public.rows` is the table without held users, how many rows that
    # leaves out, and a function for the upload's progress.
    deliver: Callable[[Path, int, Callable[[int, int], None]], Awaitable[ServerAsset]]
    discard: Callable[[], None]
