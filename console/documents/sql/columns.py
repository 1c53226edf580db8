"""Follows each output of a query to physical columns, in one pass over sqlglot's parse tree.

sqlglot's own `lineage` qualifies and copies the tree for every column, and wants a schema that a
Tableau file does not have.
"""

import re
from typing import Any

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect, NormalizationStrategy

from console.documents.sql.dates import unit_argument
from console.documents.sql.model import (
    NO_TABLE,
    PARAMETER_MARK,
    PARAMETER_TABLE,
    STAR,
    Analysis,
    SqlColumn,
    TablePath,
    table_key,
)
from console.documents.sql.pivots import pivot_shape
from console.documents.sql.scopes import Aliases, QueryResult, SelectScope
from console.documents.sql.signs import is_whole_row, may_correlate
from console.documents.sql.text import tables_by_keyword

_FOLDS = {NormalizationStrategy.LOWERCASE: str.lower, NormalizationStrategy.UPPERCASE: str.upper}
# In these dialects a CTE can read itself without the word RECURSIVE.
_ALWAYS_RECURSIVE = frozenset({"tsql", "oracle", "snowflake", "sqlite"})
_PSEUDO_COLUMNS = frozenset(
    {"rownum", "rowid", "sysdate", "systimestamp", "current_user", "session_user", "_table_suffix"}
)
# A dialect reserves these words, so they name a column only in quotes.
_DIALECT_PSEUDO_COLUMNS = {
    "teradata": ("date", "time", "user", "session"),
    "oracle": ("user", "uid", "connect_by_isleaf", "connect_by_iscycle", "ora_rowscn"),
    "postgres": ("user", "current_role", "current_schema", "current_catalog"),
    "tsql": ("system_user",),
}
# In these dialects `a.b` is a member of the column `a`, where no table has that alias.
_WITH_STRUCTS = frozenset(
    {"bigquery", "spark", "databricks", "hive", "presto", "trino", "athena", "duckdb", "clickhouse"}
)
QUERIES = (exp.Select, exp.SetOperation, exp.Subquery)
_HANDLED_CLAUSES = frozenset({"expressions", "from_", "joins", "laterals", "with_", "into"})
# In these clauses an output's alias comes before a table's column of the same name.
_OUTPUTS_FIRST = frozenset({"order", "distinct", "group"})
# In these dialects WHERE and the other outputs cannot use an output's alias.
_NO_LATERAL_ALIASES = frozenset(
    {"postgres", "tsql", "oracle", "mysql", "presto", "trino", "athena", "hive", "bigquery"}
)
_MARKED_PARAMETER = re.compile(rf"{PARAMETER_MARK}([0-9]{{1,6}})")


class QueryReader:
    """Notes in `found` what queries read, and in `tables` the physical tables that they name."""

    def __init__(self, dialect: str) -> None:
        self._dialect_name = dialect
        self._aliases: Aliases = "never" if dialect in _NO_LATERAL_ALIASES else "maybe"
        strategy = Dialect.get_or_raise(dialect).NORMALIZATION_STRATEGY
        self.fold = _FOLDS.get(strategy, str) if dialect else str
        self._pseudo_columns = _PSEUDO_COLUMNS.union(_DIALECT_PSEUDO_COLUMNS.get(dialect, ()))
        self.tables: dict[TablePath, None] = {}
        self.found = Analysis()
        # The `id` of each column of a parse tree that was followed, or found to be none.
        self.followed: set[int] = set()

    def path(self, table: exp.Expr) -> TablePath:
        parts = table.parts if isinstance(table, exp.Table) else [table]
        path = tuple(map(self.name, parts))
        return (path[0], "", path[-1]) if table.args.get("catalog") and len(path) == 2 else path

    def name(self, identifier: Any) -> str:
        if isinstance(identifier, exp.Identifier):
            name: str = identifier.args["this"]
            if identifier.args.get("temporary") or identifier.args.get("global_"):
                return f"#{name}"
            return name if identifier.args.get("quoted") else self.fold(name)
        if isinstance(identifier, exp.Parameter):
            return f"@{identifier.name}"
        return str(identifier.name) if isinstance(identifier, exp.Expr) else ""

    def query(self, node: exp.Expr, outer: SelectScope) -> QueryResult:
        if with_ := node.args.get("with_"):
            outer = self.define(with_, outer)
        if isinstance(node, exp.Select):
            return self._select(node, SelectScope(outer, outer.ctes))
        if isinstance(node, exp.SetOperation):
            (first, _), *others = _branches(node)
            rows = self.query(first, outer)
            for branch, by_name in others:
                rows = rows.united(self.query(branch, outer), by_name=by_name)
            if order := node.args.get("order"):
                # It can only name the union's own outputs.
                self.followed.update(map(id, order.find_all(exp.Column)))
            return rows
        if isinstance(node, exp.Subquery):
            return self.query(node.this, outer)
        scope = SelectScope(outer, outer.ctes)
        self.add_source(node, scope)
        return scope.star()

    def define(self, with_: exp.Expr, outer: SelectScope) -> SelectScope:
        scope = SelectScope(outer, dict(outer.ctes))
        recursive = self._dialect_name in _ALWAYS_RECURSIVE or with_.args.get("recursive")
        for cte in with_.expressions:
            key, body = cte.alias.lower(), cte.this.unnest()
            names = [self.name(column) for column in cte.args["alias"].columns]
            if recursive and isinstance(body, exp.SetOperation):
                self._define_recursive(key, names, body, scope)
            else:
                scope.ctes[key] = self.query(cte.this, scope).renamed(names)
        return scope

    def _define_recursive(
        self, key: str, names: list[str], body: exp.Expr, scope: SelectScope
    ) -> None:
        anchor = _branches(body)[0][0]
        rows = self.query(anchor, scope).renamed(names)
        # Each round carries sources one column further, until nothing is added.
        while scope.ctes.get(key) != rows:
            scope.ctes[key] = rows
            rows = rows.united(self.query(body, scope))

    def _select(self, node: exp.Select, scope: SelectScope) -> QueryResult:
        if from_ := node.args.get("from_"):
            self.add_source(from_.this, scope)
        self._add_joins(node, scope)
        scope.aliases = self._aliases
        for item in node.expressions:
            self._add_output(item, scope)
        for clause, value in node.args.items():
            if value and clause not in _HANDLED_CLAUSES:
                scope.aliases = self._aliases if clause == "where" else "maybe"
                if clause in _OUTPUTS_FIRST:
                    scope.aliases = "first"
                scope.may_correlate = clause == "where" and may_correlate(node, scope)
                self.found.filtered |= self.reads(value, scope)
        if node.args.get("distinct"):
            # Which rows are distinct depends on every column, listed or not.
            self.note({SqlColumn(table, "", STAR) for table in scope.outputs.open_tables})
        return scope.outputs

    def _add_output(self, item: exp.Expr, scope: SelectScope) -> None:
        star = item.this if isinstance(item, exp.Column) else item
        if isinstance(star, exp.Star):
            rows = scope.star(item.text("table").lower())
            # The query fails without a column that it leaves out by name.
            self.reads(star.args.get("except_"), scope)
            self.followed.add(id(item))
            dropped = {each.name.lower() for each in star.args.get("except_") or ()}
            for each in (*(star.args.get("replace") or ()), *(star.args.get("rename") or ())):
                dropped |= {each.alias.lower(), each.this.name.lower()}
                self._add_output(each, scope)
            scope.outputs.extend(rows, without=dropped)
            return
        sources = self.reads(item, scope)
        if self._dialect_name == "tsql" and (alias := _string_alias(item)):
            scope.outputs.add(alias, sources)
            return
        while isinstance(item, exp.Cast | exp.Paren):
            item = item.this
        named = item.this if isinstance(item, exp.Column) else item.args.get("alias")
        scope.outputs.add(self.name(named), sources)

    def _add_joins(self, node: exp.Expr, scope: SelectScope) -> None:
        for join in node.args.get("joins") or ():
            left = list(scope.sources)
            self.add_source(join.this, scope)
            self.found.joined |= self.reads(
                [join.args.get("on"), join.args.get("match_condition")], scope
            )
            for identifier in join.args.get("using") or ():
                self.found.joined |= self.note(scope.share(self.name(identifier), left))
            if join.method == "NATURAL":
                tables = scope.star().open_tables
                self.found.joined |= self.note({SqlColumn(table, "", STAR) for table in tables})
        for lateral in node.args.get("laterals") or ():
            self.add_source(lateral, scope)

    def add_source(self, node: exp.Expr, scope: SelectScope) -> None:
        alias = node.args.get("alias")
        names = list(map(self.name, alias.columns)) if isinstance(alias, exp.TableAlias) else []
        inner = node.this
        if isinstance(node, exp.Table) and isinstance(
            inner, exp.Identifier | exp.Dot | exp.Parameter
        ):
            rows = self._table(node, scope)
        elif (
            isinstance(node, exp.Subquery)
            and not alias
            and not isinstance(inner, exp.Select | exp.SetOperation)
        ):
            # These brackets only group joins, so the aliases inside them stay visible.
            self.add_source(inner, scope)
            self._add_joins(node, scope)
            return
        elif isinstance(node, exp.Subquery | exp.Lateral) and isinstance(
            inner, (*QUERIES, exp.Table)
        ):
            # Only a lateral query sees the tables beside it.
            beside = isinstance(node, exp.Lateral)
            rows = self.query(inner, scope if beside else SelectScope(scope.outer, scope.ctes))
        else:
            rows = self._function(node, names, scope)
        label = node.alias
        if isinstance(node, exp.Table) and not label:
            label = self.name(inner).partition("@")[0] or node.name
        if isinstance(node, exp.Unnest) and not label and len(names) == 1:
            # BigQuery's alias names both the element and its members.
            label, rows.computed = names.pop(), rows.columns[0][1]
            rows.is_element = True
        scope.sources.append((label.lower(), self._pivoted(node, rows.renamed(names), scope)))
        self._add_joins(node, scope)

    def _function(self, node: exp.Expr, names: list[str], scope: SelectScope) -> QueryResult:
        read = self.reads([v for k, v in node.args.items() if k not in ("alias", "joins")], scope)
        # A function with a schema is the database's own, and may read any table.
        known = isinstance(node, exp.Unnest | exp.Values | exp.Lateral)
        known &= not isinstance(node.this, exp.Dot)
        # OPENQUERY and dblink are given their query as a string.
        texts = node.this.find_all(exp.Literal) if isinstance(node.this, exp.Func) else ()
        for path in (path for text in texts for path in tables_by_keyword(text.name)):
            self.tables[path] = None
            read |= self.note({SqlColumn(path, "", NO_TABLE)})
        return QueryResult.of_function(read, names, known=known)

    def _table(self, node: exp.Table, scope: SelectScope) -> QueryResult:
        path = self.path(node)
        if (made := scope.ctes.get(table_key(path))) is not None:
            return made
        if path[-1].startswith(("#", "@")):
            # A #table is never a physical one, even if the SQL that fills it cannot be followed.
            return QueryResult.of_function(set(), [], known=False)
        if len(path) == 1 and path[0].lower() == "dual":
            return QueryResult()
        if len(path) == 2 and (beside := scope.find(path[0].lower())) and beside.computed:
            return beside
        name, _, link = path[-1].partition("@")
        if name and link and self._dialect_name == "oracle":
            path = (link, "", path[-2] if len(path) > 1 else "", name)
        self.tables[path] = None
        return QueryResult(open_tables=[path])

    def _pivoted(self, node: exp.Expr, rows: QueryResult, scope: SelectScope) -> QueryResult:
        """A pivot makes columns from those that it reads, and hands the others on."""
        for pivot in node.args.get("pivots") or ():
            inside = SelectScope(scope.outer, scope.ctes)
            inside.sources.append((node.alias_or_name.lower(), rows))
            shape = pivot_shape(pivot)
            self.followed.update(map(id, shape.values))
            read = self.reads(shape.reads, inside)
            spent = {c.name.lower() for each in shape.reads for c in each.find_all(exp.Column)}
            before, rows = rows, QueryResult(computed=None if shape.made else read)
            rows.extend(before, without=spent)
            for name in shape.made:
                rows.add(name, read)
            if alias := pivot.args.get("alias"):
                rows = rows.renamed(list(map(self.name, alias.columns)))
                scope.hidden_sources.append((pivot.alias.lower(), rows))
        return rows

    def reads(self, start: Any, scope: SelectScope) -> set[SqlColumn]:
        """Every column under an expression, or a list of them."""
        found: set[SqlColumn] = set()
        pending = [start]
        while pending:
            node = pending.pop()
            if isinstance(node, exp.Column):
                found |= self._column(node, scope)
            elif isinstance(node, exp.Literal):
                if marked := _MARKED_PARAMETER.fullmatch(node.name.strip()):
                    found.add(SqlColumn(PARAMETER_TABLE, marked[1]))
            elif isinstance(node, exp.Exists):
                self.query(node.this, scope)
            elif isinstance(node, QUERIES):
                found |= self.query(node, scope).whole()
            elif isinstance(node, exp.Star):
                found |= _star_reads(node, scope)
            elif isinstance(node, exp.Anonymous):
                unit = unit_argument(node, self._dialect_name)
                self.followed.add(id(unit))
                pending.extend(each for each in node.expressions if each is not unit)
            elif isinstance(node, exp.Expr):
                pending.extend(node.args.values())
            elif isinstance(node, list):
                pending.extend(node)
        return self.note(found)

    def _column(self, node: exp.Column, scope: SelectScope) -> set[SqlColumn]:
        self.followed.add(id(node))
        if isinstance(node.this, exp.Star):
            return _star_reads(node, scope)
        name = self.name(node.this)
        if is_whole_row(node, scope):
            return scope.star(name.lower()).whole()
        if name.lower() == "level" and (query := node.parent_select) and query.args.get("connect"):
            return set()
        if not node.args.get("table"):
            is_pseudo = name.lower() in self._pseudo_columns and not node.this.args.get("quoted")
            return set() if is_pseudo else scope.column(name)
        if name.lower() in ("nextval", "currval") and scope.find(node.table.lower()) is None:
            return set()
        path = [self.name(part) for part in node.parts]
        return scope.qualified(path, has_structs=self._dialect_name in _WITH_STRUCTS)

    def note(self, sources: set[SqlColumn]) -> set[SqlColumn]:
        self.found.named |= sources
        return sources


def _string_alias(item: exp.Expr) -> str:
    """SQL Server names an output with `'Total' = SUM(amount)` or with `'Web' 'kind'`."""
    if isinstance(item, exp.EQ) and item.this.is_string:
        return str(item.this.name)
    if isinstance(item, exp.Concat) and [e.is_string for e in item.expressions] == [True, True]:
        return str(item.expressions[1].name)
    return ""


def _star_reads(node: exp.Expr, scope: SelectScope) -> set[SqlColumn]:
    """`*` or `alias.*` in an expression reads every column, except in COUNT."""
    return (
        set() if node.find_ancestor(exp.Count) else scope.star(node.text("table").lower()).whole()
    )


def _branches(node: exp.Expr) -> list[tuple[exp.Expr, bool]]:
    """The queries of a UNION, each with whether it joins BY NAME. Recursion would go too deep."""
    branches = []
    while True:
        branches.append((node.expression, bool(node.args.get("by_name"))))
        node = node.this
        if not isinstance(node, exp.SetOperation) or node.args.get("with_"):
            return [(node, False), *reversed(branches)]
