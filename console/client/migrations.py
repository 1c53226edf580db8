"""What a database migration would break."""

from typing import ClassVar

from console.client.insight import Coverage, Dependent, TargetUse
from console.client.protocol import Call, Record, Role


class SchemaChange(Record, frozen=True, kw_only=True):
    """A table or view goes, or one `column` of it, or every column but those that are `kept`."""

    # Its name comes last, after as much of its database and schema as is known.
    table: list[str]
    column: str | None = None
    kept: list[str] | None = None


class Breakage(Record, frozen=True, kw_only=True):
    dependents: list[Dependent]
    targets: list[TargetUse]
    # By an asset's key and the name of a sheet, the dashboards that show that sheet.
    dashboards: dict[int, dict[str, list[str]]]


class MigrationImpact(Record, frozen=True, kw_only=True):
    # One for each change, in the order given.
    breakages: list[Breakage]
    coverage: Coverage


class CheckMigration(Call[MigrationImpact], frozen=True, kw_only=True):
    role: ClassVar[Role] = "viewer"
    changes: list[SchemaChange]
    environment: str | None = None
