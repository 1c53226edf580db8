"""A push that has been worked out and not yet sent."""

import asyncio
from dataclasses import dataclass, field

from msgspec.structs import replace
from tableauhyperapi import TableName

from console.access.rows import People, Place, RowFilter
from console.client.audit import PushRecord
from console.client.holds import Hold
from console.client.pushes import Preview
from console.config.target import Target
from console.push.plan.held import HeldPeople
from console.push.plan.locate import LocatedSource
from console.push.plan.table_baseline import TableBaseline
from console.push.request import CheckedRequest
from console.push.sources import HyperColumn
from console.push.table.actions import UpdateAction
from console.push.table.changes import ChangeColumns, UserTally
from console.push.table.layout import Layout
from console.push.table.rows import SOURCE
from console.push.table.workspace import Workspace


@dataclass(frozen=True)
class TableRows:
    """Any table of the data source, as one draft's connection has it."""

    columns: list[HyperColumn]
    # None where it is not known.
    before: TableName | None
    after: TableName | None
    # Where `before` came from, as in `Baseline.kind`.
    kind: str


@dataclass
class DraftPeople:
    """What it takes to say who gains and loses, and then the answer."""

    # The site's users, which are listed while the rows are read.
    site: "asyncio.Task[People] | None" = None
    model: RowFilter = field(default_factory=RowFilter)
    # The same with their groups, where the filter asks more than a name.
    with_details: People | None = None
    # The entitlement tables at hand. Empty where the table's own rows tell who gains and loses.
    before: dict[Place, TableName] = field(default_factory=dict)
    after: dict[Place, TableName] = field(default_factory=dict)
    tally: UserTally | None = None


@dataclass(eq=False)
class Draft:
    """Filled in step by step. Its tables are in `space`."""

    request: CheckedRequest
    space: Workspace
    baseline: TableBaseline
    holds: list[Hold]
    # The people of `holds` and of a revocation. Set before the batch is drafted.
    held: HeldPeople = field(init=False)
    key: list[HyperColumn] = field(default_factory=list)
    actions: list[UpdateAction] = field(default_factory=list)
    # The table as the push will leave it, where that can be known.
    after: TableName | None = None
    rows_after: int | None = None
    # Read from the source, and to be sent.
    rows_read: int = 0
    rows: int = 0
    held_rows: int = 0
    # The source's rows before a hold emptied or shortened any cell, for guards to judge them by.
    unedited: TableName = field(default_factory=lambda: SOURCE)
    # The rows that a delete's own condition matches in the baseline.
    matched: int | None = None
    added: int | None = None
    removed: int | None = None
    # False once the comparison has shown that no row of the source is there twice.
    may_repeat: bool = True
    source_hash: str | None = None
    # Why the source's columns do not fit, and the settings that would mend that.
    mismatch: str | None = None
    remedy: list[str] = field(default_factory=list)
    # Whether SEEN holds the users that VizQL Data Service shows, for a revocation.
    has_seen: bool = False
    near_matches: list[str] = field(default_factory=list)
    # Other spellings of the users that a delete names, which it would leave in the table.
    spared: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # The earlier appends that the table holds, for an append.
    appends: list[PushRecord] = field(default_factory=list)
    # For a rollback that undoes the last push: how many rows that push took away.
    undone_removals: int = 0
    # The draft of each table of the request, this one among them.
    batch: list["Draft"] = field(default_factory=list, repr=False)
    # The data source's other tables that have been asked for, by schema and name.
    related: dict[tuple[str, str], TableRows | None] = field(default_factory=dict)
    people: DraftPeople = field(default_factory=DraftPeople)

    def __post_init__(self) -> None:
        self.batch = [self]

    @property
    def payload_suffix(self) -> str:
        position = self.batch.index(self)
        return f"_{position}" if position else ""

    @property
    def located(self) -> LocatedSource:
        return self.baseline.located

    @property
    def layout(self) -> Layout:
        return self.baseline.layout

    @property
    def place(self) -> Target:
        """The request's target, with its table spelled out."""
        return replace(self.request.target, schema=self.layout.schema, table=self.layout.name)

    @property
    def before(self) -> TableName:
        return self.baseline.before

    @property
    def has_baseline(self) -> bool:
        return self.baseline.summary.kind != "none"

    @property
    def is_unchanged(self) -> bool:
        """Never true after a job with an unknown outcome, as that job may still run."""
        return (
            self.baseline.summary.kind == "server"
            and not (self.added or self.removed or self.request.publication)
            and not (self.baseline.is_in_doubt or self.baseline.route.is_ambiguous)
        )

    @property
    def removal_may_grant(self) -> bool:
        """Whether it may take rows away under a filter that shows facts which match none."""
        may_remove = self.request.mode != "append" and self.removed != 0
        return may_remove and self.people.model.grants_by_absence(self.layout.place)

    @property
    def header(self) -> ChangeColumns:
        return ChangeColumns(
            [column.name for column in self.layout.columns], self.layout.user_column
        )


@dataclass
class Plan:
    draft: Draft
    preview: Preview
    # The sheets that are dashboards, by the LUID of each workbook downstream.
    dashboards: dict[str, list[str]]
    is_described: bool = False
