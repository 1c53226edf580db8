"""A push that has been worked out and not yet sent."""

import asyncio
from dataclasses import dataclass, field
from pathlib import Path

from tableauhyperapi import TableName

from console.client.holds import Hold
from console.client.pushes import Preview
from console.push.plan.baseline import TableBaseline
from console.push.plan.locate import LocatedSource
from console.push.request import CheckedRequest
from console.push.sources import HyperColumn
from console.push.table.actions import UpdateAction
from console.push.table.changes import ChangeColumns
from console.push.table.layout import Layout
from console.push.table.workspace import Workspace


@dataclass
class Draft:
    """Filled in step by step. Its tables are in `space`."""

    request: CheckedRequest
    space: Workspace
    baseline: TableBaseline
    holds: list[Hold]
    key: list[HyperColumn] = field(default_factory=list)
    actions: list[UpdateAction] = field(default_factory=list)
    # The table as the push will leave it, where that can be known.
    after: TableName | None = None
    rows_after: int | None = None
    # Read from the source, and to be sent.
    rows_read: int = 0
    rows: int = 0
    held_rows: int = 0
    # The rows that a delete's own condition matches in the baseline.
    matched: int | None = None
    added: int | None = None
    removed: int | None = None
    source_hash: str | None = None
    # Why the source's columns do not fit, and the settings that would mend that.
    mismatch: str | None = None
    remedy: list[str] = field(default_factory=list)
    # Whether a known row has the very name that is being revoked.
    knows_user: bool = False
    near_matches: list[str] = field(default_factory=list)
    # Other spellings of the users that a delete names, which it would leave in the table.
    spared: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def located(self) -> LocatedSource:
        return self.baseline.located

    @property
    def layout(self) -> Layout:
        return self.baseline.layout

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
    # The names that the site knows.
    site_users: "asyncio.Task[Path | None]"
    is_described: bool = False
