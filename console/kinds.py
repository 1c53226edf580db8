"""The kinds of asset that are pulled."""

from typing import TYPE_CHECKING, Literal, NamedTuple


class AssetKind(NamedTuple):
    # The value of `kind` in the store and in JSON.
    name: str
    # One whole word that fits a column of ten cells.
    short: str
    rest_path: str
    # The error code with which Tableau says that one is deleted.
    gone_code: str
    # Keeps out of a listing what is no asset of its own.
    list_filter: str | None
    repository_table: str
    # Of the document inside a packaged file.
    extensions: tuple[str, ...]
    plural: str
    # The REST version from which it can be read, for a kind that not every server has.
    since: tuple[int, int] | None = None
    # Whether it has a file to download. If not, its record holds its content, project and owner,
    # and others name it by its id.
    has_file: bool = True
    # The document's whole name inside a packaged file, where it has no extension.
    member: str | None = None
    # Its tag in REST's replies, where that is not its name.
    spelling: str | None = None

    @property
    def tag(self) -> str:
        return self.spelling or self.name

    @property
    def is_optional(self) -> bool:
        """A server or an account may refuse it, which costs a pull only a note."""
        return self.since is not None


# A kind stands before the kinds that it reads, so that what a new asset reads is listed too.
_KINDS = (
    AssetKind(
        "workbook", "workbook", "workbooks", "404006", None, "workbooks", (".twb",), "workbooks"
    ),
    AssetKind("flow", "flow", "flows", "404027", None, "flows", (), "flows", (3, 3), member="flow"),
    AssetKind(
        "datasource",
        "datasource",
        "datasources",
        "404004",
        "isPublished:eq:true",
        "datasources",
        (".tds",),
        "data sources",
    ),
    AssetKind(
        "virtualconnection",
        "connection",
        "virtualconnections",
        "404049",
        None,
        "published_connections",
        (),
        "virtual connections",
        (3, 23),
        has_file=False,
        spelling="virtualConnection",
    ),
)
KINDS = {kind.name: kind for kind in _KINDS}
# The kinds that every server has.
CORE_KINDS = {kind.name: kind for kind in _KINDS if not kind.is_optional}

# A call refuses any other word as its kind. A type checker cannot read a computed `Literal`.
if TYPE_CHECKING:
    Kind = str
else:
    Kind = Literal[tuple(KINDS)]
