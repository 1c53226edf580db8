"""The action batch of a Hyper update: its grammar, and its effect on a real Hyper file."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct
from tableauhyperapi import Connection, TableName, escape_name, escape_string_literal

from console.sandbox.faults import Faults

_OPERATORS = {
    "eq": "=",
    "neq": "<>",
    "gt": ">",
    "lt": "<",
    "gte": ">=",
    "lte": "<=",
    "is": "IS NOT DISTINCT FROM",
}
_SQL_TYPES = {
    "boolean": "BOOL",
    "integer": "BIGINT",
    "double": "DOUBLE PRECISION",
    "string": "TEXT",
}


class ActionError(Exception):
    """The batch is well-formed but does not fit the tables, so its job fails."""


class Constant(Struct, forbid_unknown_fields=True):
    type: Literal["boolean", "integer", "double", "string", "datetime"]
    v: str | int | float | bool | None

    def __post_init__(self) -> None:
        self.sql()

    def sql(self) -> str:
        if self.v is None:
            return "NULL"
        if self.type != "datetime":
            return f"CAST({escape_string_literal(str(self.v))} AS {_SQL_TYPES[self.type]})"
        moment = datetime.fromisoformat(str(self.v))
        if moment.tzinfo is None:
            raise ValueError("a datetime needs a zone")
        return f"TIMESTAMP '{moment.astimezone(UTC).replace(tzinfo=None)}'"


class Condition(Struct, rename="kebab", forbid_unknown_fields=True):
    op: Literal["and", "or", "eq", "neq", "gt", "lt", "gte", "lte", "is", "has"]
    args: list["Condition"] = []
    source_col: str | None = None
    target_col: str | None = None
    const: Constant | None = None

    def __post_init__(self) -> None:
        combination = self.op in ("and", "or")
        if bool(self.args) != combination or len(self._operands()) != (0 if combination else 2):
            raise ValueError("and/or take args; the rest two of source-col, target-col and const")

    def _operands(self) -> list[str]:
        columns = (("t", self.target_col), ("s", self.source_col))
        operands = [f"{table}.{escape_name(name)}" for table, name in columns if name]
        return [*operands, self.const.sql()] if self.const else operands

    def sql(self) -> str:
        if self.args:
            return "(" + f" {self.op} ".join(arg.sql() for arg in self.args) + ")"
        left, right = self._operands()
        if self.op == "has":
            return f"POSITION({right} IN {left}) > 0"
        return f"{left} {_OPERATORS[self.op]} {right}"

    def has_is_between_columns(self) -> bool:
        is_own = self.op == "is" and self.const is None
        return is_own or any(arg.has_is_between_columns() for arg in self.args)

    def source_columns(self) -> set[str]:
        own = {self.source_col} if self.source_col else set()
        return own.union(*(arg.source_columns() for arg in self.args))


class Action(Struct, rename="kebab", forbid_unknown_fields=True):
    action: Literal["insert", "replace", "update", "upsert", "delete"]
    target_table: str
    target_schema: str | None = None
    source_table: str | None = None
    source_schema: str | None = None
    condition: Condition | bool | None = None

    def __post_init__(self) -> None:
        if not self.source_table and self.action != "delete":
            raise ValueError(f"{self.action} needs a source-table")
        if self.condition is False:
            raise ValueError("the only constant condition is true")
        if (self.condition is None) != (self.action in ("insert", "replace")):
            raise ValueError("update, upsert and delete need a condition; the others take none")

    @property
    def where(self) -> str:
        return self.condition.sql() if isinstance(self.condition, Condition) else "TRUE"

    @property
    def compared(self) -> set[str]:
        return self.condition.source_columns() if isinstance(self.condition, Condition) else set()


class Batch(Struct, forbid_unknown_fields=True):
    actions: Annotated[list[Action], Meta(min_length=1)]


@dataclass
class Updater:
    """Works on a connection that has the databases `target` and, if there is one, `payload`."""

    connection: Connection
    faults: Faults

    def apply(self, batch: Batch) -> None:
        """All of the batch or none of it."""
        statements = [sql for action in batch.actions for sql in self._statements(action)]
        self.connection.execute_command("BEGIN")
        try:
            for sql in statements:
                if not sql.startswith("SELECT"):
                    self.connection.execute_command(sql)
                elif self.connection.execute_list_query(sql):
                    raise ActionError("Several source rows match one target row.")
        except BaseException:
            self.connection.execute_command("ROLLBACK")
            raise
        self.connection.execute_command("COMMIT")

    def damage(self, batch: Batch) -> None:
        """Leave the first target with neither its old rows nor the new ones."""
        action = batch.actions[0]
        table = self._table("target", action.target_schema, action.target_table)
        self.connection.execute_command(f"DELETE FROM {table}")

    def _table(self, database: str, schema: str | None, name: str) -> TableName:
        catalog = self.connection.catalog
        if schema is None:
            schemas = [
                found
                for found in catalog.get_schema_names(database)
                if self.faults.empty_schema_counts or catalog.get_table_names(found)
            ]
            if len(schemas) != 1:
                raise ActionError(f"The {database} file has several schemas; name one.")
            schema = schemas[0].name.unescaped
        table = TableName(database, schema, name)
        if not catalog.has_table(table):
            raise ActionError(f"The table '{schema}.{name}' does not exist in the {database} file.")
        return table

    def _types(self, table: TableName) -> dict[str, str]:
        definition = self.connection.catalog.get_table_definition(table)
        return {column.name.unescaped: str(column.type) for column in definition.columns}

    def _shared_columns(self, action: Action, source: TableName, target: TableName) -> list[str]:
        offered, wanted = self._types(source), self._types(target)
        shared = [name for name in wanted if name in offered]
        wrong = {name for name in shared if offered[name] != wanted[name]}
        wrong |= offered.keys() - wanted.keys() - action.compared
        if action.action != "update":
            wrong |= wanted.keys() - offered.keys()
        if wrong:
            raise ActionError(f"Source and target differ in the columns {sorted(wrong)}.")
        return [escape_name(name) for name in shared]

    def _statements(self, action: Action) -> Iterator[str]:
        target = self._table("target", action.target_schema, action.target_table)
        is_refused = (
            not self.faults.is_between_columns
            and isinstance(action.condition, Condition)
            and action.condition.has_is_between_columns()
        )
        if is_refused:
            raise ActionError("The operator 'is' compares a column with a constant.")
        if not action.source_table:
            yield f"DELETE FROM {target} t WHERE {action.where}"
            return
        source = self._table("payload", action.source_schema, action.source_table)
        matches = f"FROM {source} s WHERE {action.where}"
        if action.action == "delete":
            if unused := self._types(source).keys() - action.compared:
                raise ActionError(f"The condition does not use the columns {sorted(unused)}.")
            yield f"DELETE FROM {target} t WHERE EXISTS (SELECT 1 {matches})"
            return
        columns = self._shared_columns(action, source, target)
        listed = ", ".join(columns)
        append = f"INSERT INTO {target} ({listed}) SELECT {listed} FROM {source} s"
        if action.action == "replace":
            yield f"DELETE FROM {target}"
        if action.action in ("insert", "replace"):
            yield append
            return
        if self.faults.ambiguous_match_fails:
            yield f"SELECT 1 FROM {target} t WHERE (SELECT COUNT(*) {matches}) > 1 LIMIT 1"
        yield f"UPDATE {target} t SET {', '.join(f'{c} = s.{c}' for c in columns)} {matches}"
        if action.action == "upsert":
            yield f"{append} WHERE NOT EXISTS (SELECT 1 FROM {target} t WHERE {action.where})"
