"""The kinds of asset that are pulled."""

from typing import TYPE_CHECKING, Literal, NamedTuple


class AssetKind(NamedTuple):
    # The tag in REST's replies, and the value of `kind` in the store and in JSON.
    name: str
    # For a narrow column.
    short: str
    rest_path: str
    # The error code with which Tableau says that one is deleted.
    gone_code: str
    # Keeps out of a listing what is no asset of its own.
    list_filter: str | None
    repository_table: str
    # Of the document inside a packaged file.
    extensions: tuple[str, ...]


# A kind stands before the kinds that it reads, so that what a new asset reads is listed too.
_KINDS = (
    AssetKind("workbook", "book", "workbooks", "404006", None, "workbooks", (".twb",)),
    AssetKind(
        "datasource",
        "data",
        "datasources",
        "404004",
        "isPublished:eq:true",
        "datasources",
        (".tds",),
    ),
)
KINDS = {kind.name: kind for kind in _KINDS}

# A call refuses any other word as its kind. A type checker cannot read a computed `Literal`.
if TYPE_CHECKING:
    Kind = str
else:
    Kind = Literal[tuple(KINDS)]
