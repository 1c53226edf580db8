"""The assets of a site that have a row filter, or show the rows of one that does."""

from dataclasses import dataclass, field

from console.access.content import Item
from console.documents.filtering import Filtering
from console.store.row_filters import Embedding, LinkedAsset


@dataclass
class SecuredContent:
    """Assets go by their keys."""

    assets: dict[int, LinkedAsset] = field(default_factory=dict)
    filtering: dict[int, Filtering] = field(default_factory=dict)
    # By folded URL name: the published sources that any of the assets filters or copies.
    sources: dict[str, LinkedAsset] = field(default_factory=dict)
    # All that hold secured rows, whether by a filter of their own, a live link or a copy.
    secured: set[int] = field(default_factory=set)
    # By filtered data source: the workbooks in which its filter applies.
    workbooks: dict[int, set[int]] = field(default_factory=dict)
    # Each asset, then its views that have rules of their own. Missing if no sweep has seen it.
    items: dict[int, list[Item]] = field(default_factory=dict)
    # Missing where it is not known.
    embeds: dict[int, Embedding] = field(default_factory=dict)

    def is_secured(self, url: str) -> bool | None:
        """None for a published source that is gone, or whose file has not been read."""
        source = self.sources.get(url)
        if source is None or not source.is_inspected:
            return None
        if source.key in self.secured:
            return True
        return None if self.filtering.get(source.key, Filtering()).is_unreadable else False
