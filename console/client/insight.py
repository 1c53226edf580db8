"""Questions about the whole estate: what uses a column, what changed, what is unused."""

from typing import ClassVar, Literal

from console.client.estate import AssetFilter, Result
from console.client.protocol import Call, Record, Role
from console.kinds import KINDS, Kind
from console.text import counted

Certainty = Literal["uses", "may use"]
Usage = Literal["used", "unused", "unknown"]

APPROXIMATE = "Edited around an upgrade of tabops: some of these may only be a better reading."


def quoted(name: str) -> str:
    """`name` as one part of a name for `FindUses`."""
    needs_brackets = "." in name or name.startswith(("[", '"', "`", "'"))
    return f"[{name.replace(']', ']]')}]" if needs_brackets else name


def _noun(kind: str) -> str:
    return kind.replace("_sql", " SQL").replace("_", " ").replace("datasource", "data source")


class Placed(Record, frozen=True, kw_only=True):
    """An asset and where it stands. Most rows here start with these."""

    key: int
    id: str
    kind: Kind
    name: str
    environment: str
    site: str
    project: str
    owner: str | None
    url: str | None


class Coverage(Record, frozen=True, kw_only=True):
    """What an answer could not see."""

    assets: int
    failed: int
    # Waiting for a deep pull, or owed one.
    queued: int
    # Inspected, with lineage that stops short: at SQL, or at a published source that is not there.
    unresolved: int
    # Environments whose content has not been listed in full.
    unlisted: list[str] = []
    # The kinds of asset that a site refused to list, or has not been asked for yet.
    uncovered: list[str] = []
    # Those of the failed that an operator has set aside.
    set_aside: int = 0

    @property
    def has_gaps(self) -> bool:
        return bool(
            self.failed or self.queued or self.unresolved or self.unlisted or self.uncovered
        )

    def __str__(self) -> str:
        unlisted = f" Not listed in full: {', '.join(self.unlisted)}." if self.unlisted else ""
        kinds = " and ".join(KINDS[kind].plural for kind in self.uncovered)
        uncovered = f" {kinds.capitalize()} are not covered." if kinds else ""
        aside = f" ({self.set_aside:,} set aside, and left out)" if self.set_aside else ""
        return (
            f"Of {counted(self.assets, 'asset')}: {self.failed:,} failed{aside}, "
            f"{self.queued:,} queued, {self.unresolved:,} unresolved.{unlisted}{uncovered}"
        )


class Chain(Record, frozen=True, kw_only=True):
    """From a column, through SQL, published sources and fields, to a sheet if there is one."""

    certainty: Certainty
    path: list[str]
    sheet: str | None = None
    way: str | None = None
    # The table with its database and schema, and the server that holds it.
    table: str = ""
    server: str = ""
    # The dashboards and stories that show its sheet.
    dashboards: list[str] = []
    # How many steps of `path` lie before the asset: the column, and the sources and flows above.
    above: int = 1


class Dependent(Placed, frozen=True, kw_only=True):
    certainty: Certainty
    last_result: Result | None
    queued: bool
    chains: list[Chain] = []
    views: int | None = None
    last_viewed: str | None = None
    # In a tree, for each level down to its own: whether a later sibling follows there.
    branches: list[bool] = []
    # In a tree, how many rows stand below it.
    below: int = 0
    # False for a row that the scope or the filter leaves out, kept for the rows below it.
    matches: bool = True


class TargetUse(Record, frozen=True, kw_only=True):
    """A push target whose source query reads the table or column."""

    name: str
    environment: str
    chain: Chain


class MatchedTable(Record, frozen=True, kw_only=True):
    table: str
    server: str
    column: str | None

    def __str__(self) -> str:
        name = f"{self.table}.{self.column}" if self.column else self.table
        return f"{name} on {self.server}" if self.server else name


class Impact(Record, frozen=True, kw_only=True):
    total: int
    dependents: list[Dependent]
    targets: list[TargetUse]
    tables: list[MatchedTable]
    # Names that were perhaps meant, when nothing is known by the one that was given.
    suggestions: list[str]
    coverage: Coverage
    # How many dependents the site, the project and the filter let through, and how many not.
    matching: int = 0
    hidden: int = 0

    @property
    def needs_servers(self) -> bool:
        """Whether only their servers tell some of the tables apart."""
        return len({each.table for each in self.tables}) < len(self.tables)

    @property
    def hint(self) -> str:
        return f"Did you mean: {', '.join(self.suggestions)}?" if self.suggestions else ""

    def explain_nothing(self, name: str) -> str:
        if self.tables:
            return f"Nothing was seen to use {', '.join(map(str, self.tables[:3]))}."
        return (
            f"No inspected asset reads a table or column named {name.strip()}. {self.hint}".strip()
        )


class FindUses(Call[Impact], frozen=True, kw_only=True):
    """The most viewed first. The rest are data sources, then workbooks, by name."""

    role: ClassVar[Role] = "viewer"
    filter_keys: ClassVar[tuple[str, ...]] = AssetFilter.filter_keys
    # `[[[SERVER.]DATABASE.]SCHEMA.]TABLE[.COLUMN]` or `COLUMN`, as typed.
    name: str
    environment: str | None = None
    # As in `AssetFilter`. They narrow the answer, and lineage is still followed outside them.
    site: str | None = None
    project: str | None = None
    text: str = ""
    # Each asset stands once, below the source or flow that hands the column on to it.
    tree: bool = False
    offset: int = 0
    limit: int = 200
    chains: bool = False


class UseOwner(Record, frozen=True, kw_only=True):
    owner: str | None
    # None where they are not known, and for a caller who may not see people's names.
    full_name: str | None
    email: str | None
    assets: int
    # How many of those only may use it.
    may_use: int
    # Those of their most viewed asset.
    views: int | None
    # The first 50 of the assets, the most viewed first.
    keys: list[int]
    names: list[str]


class UseOwners(Record, frozen=True, kw_only=True):
    owners: list[UseOwner]
    coverage: Coverage
    hidden: int


class ListUseOwners(Call[UseOwners], frozen=True, kw_only=True):
    """Who owns what `FindUses` gives. The owner of the most assets comes first."""

    role: ClassVar[Role] = "viewer"
    name: str
    environment: str | None = None
    site: str | None = None
    project: str | None = None
    text: str = ""


class TraceUse(Call[list[Chain]], frozen=True, kw_only=True):
    """The chains of one asset that `FindUses` gave."""

    role: ClassVar[Role] = "viewer"
    name: str
    key: int


class Match(Record, frozen=True, kw_only=True):
    object: str
    name: str
    within: str = ""
    # The line of its formula or SQL that matches best.
    excerpt: str = ""

    def __str__(self) -> str:
        return f"{_noun(self.object)} {self.name}" + (f" in {self.within}" if self.within else "")


class Hit(Placed, frozen=True, kw_only=True):
    matches: list[Match] = []


class Hits(Record, frozen=True, kw_only=True):
    total: int
    hits: list[Hit]
    coverage: Coverage


class Search(Call[Hits], frozen=True, kw_only=True):
    """The assets whose names, formulas, SQL and hosts hold the start of every word of `text`."""

    role: ClassVar[Role] = "viewer"
    text: str
    environment: str | None = None
    site: str | None = None
    project: str | None = None
    offset: int = 0
    limit: int = 200
    matches: bool = False


class ShowMatches(Call[list[Match]], frozen=True, kw_only=True):
    """The matches in one asset that `Search` gave."""

    role: ClassVar[Role] = "viewer"
    text: str
    key: int


class Idle(Placed, frozen=True, kw_only=True):
    """A published data source, or a field, that nothing was seen to use."""

    object: Literal["datasource", "field", "parameter"]
    field: str | None = None
    within: str = ""
    usage: Literal["unused", "unknown"]
    reason: str


class IdlePage(Record, frozen=True, kw_only=True):
    rows: list[Idle]
    # The `after` of the next page. None on the last.
    next: int | None
    coverage: Coverage


class ListUnused(Call[IdlePage], frozen=True, kw_only=True):
    """Published data sources, or with `fields`, the fields of the next `assets` assets."""

    role: ClassVar[Role] = "viewer"
    environment: str | None = None
    fields: bool = False
    # Part of an asset's name, project or owner.
    text: str = ""
    after: int = 0
    assets: int = 100


class Change(Record, frozen=True, kw_only=True):
    change: str
    object: str
    name: str
    label: str = ""
    within: str = ""
    aspect: str = ""
    before: str | None = None
    after: str | None = None

    def __str__(self) -> str:
        if self.object == "access":
            return f"{self.label}: {self.within}"
        if self.object == "asset":
            return self._event
        aspect = f" ({self.aspect})" if self.change == "changed" and self.aspect else ""
        within = f" in {self.within}" if self.within else ""
        return f"{self.change} {_noun(self.object)} {self.label or self.name}{within}{aspect}"

    @property
    def _event(self) -> str:
        if self.change == "restored" and self.after:
            return "restored, or published anew, under a new ID"
        verb = "handed" if self.change == "owner" else self.change
        return f"{verb} from {self.before} to {self.after}" if self.after else verb


class Finding(Placed, frozen=True, kw_only=True):
    number: int
    revision: int | None
    at: str
    publisher: str | None
    finding: str
    message: str
    before: str | None
    after: str | None
    state: Literal["open", "acknowledged", "resolved"]
    acknowledged_by: str | None
    acknowledged_at: str | None
    resolved_at: str | None
    # Of a finding about access. The names may be only the first hundred, and a viewer gets none.
    people: list[str] | None = None
    people_count: int | None = None
    # By REST's names.
    capabilities: list[str] | None = None


class Revision(Placed, frozen=True, kw_only=True):
    number: int
    at: str
    publisher: str | None
    summary: str
    # It was edited while tabops was upgraded, so a better reading may be among the changes.
    approximate: bool
    deleted_at: str | None
    change_count: int
    findings: list[Finding] = []
    changes: list[Change] = []


class RevisionPage(Record, frozen=True, kw_only=True):
    total: int
    revisions: list[Revision]
    # Where the revision named by `locate` now stands.
    located: int | None = None


class ListRevisions(Call[RevisionPage], frozen=True, kw_only=True):
    """Newest first."""

    role: ClassVar[Role] = "viewer"
    filter_keys: ClassVar[tuple[str, ...]] = (
        *("name", "project", "owner", "publisher", "summary", "column", "env", "site", "kind"),
        *("when", "asset", "by", "change", "field"),
    )
    keys: list[int] | None = None
    environment: str | None = None
    # A filter. `column` is the name of anything inside the asset that was changed.
    text: str = ""
    since: str | None = None
    open_findings: bool = False
    # Only those older than this revision, so that new ones cannot shift the pages.
    before: int | None = None
    offset: int = 0
    limit: int = 200
    changes: bool = False
    # The number of a revision to find, so that a cursor can follow it.
    locate: int | None = None


class ListChanges(Call[list[Change]], frozen=True, kw_only=True):
    role: ClassVar[Role] = "viewer"
    revision: int


class ListFindings(Call[list[Finding]], frozen=True, kw_only=True):
    """Newest first."""

    role: ClassVar[Role] = "viewer"
    keys: list[int] | None = None
    environment: str | None = None
    # Also those that are acknowledged or resolved, and those of deleted assets.
    closed: bool = False


class ListFindingGaps(Call[list[str]], frozen=True, kw_only=True):
    """Why a finding about access may be missing or out of date, in sentences."""

    role: ClassVar[Role] = "viewer"
    environment: str | None = None


class AcknowledgeFindings(Call[int], frozen=True, kw_only=True):
    """Close findings under the caller's name. Replies with how many were open."""

    role: ClassVar[Role] = "operator"
    numbers: list[int]


class FindAssets(Call[list[Placed]], frozen=True, kw_only=True):
    """By LUID, name or `project/name`. Deleted ones only if no live one matches; never none."""

    role: ClassVar[Role] = "viewer"
    name: str
    environment: str | None = None
