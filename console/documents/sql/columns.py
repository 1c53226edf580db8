"""Follows each output of a query to physical columns, in one pass over sqlglot's parse tree.

sqlglot's own `lineage` qualifies and copies the tree for every column, and wants a schema that a
Tableau file does not have.
"""

import logging
import re
from contextlib import suppress
from typing import Any

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect, NormalizationStrategy

from console.documents.sql.model import (
    NO_TABLE,
    PARAMETER_MARK,
    PARAMETER_TABLE,
    STAR,
    TOO_LONG,
    UNPARSED,
    Analysis,
    SqlColumn,
    TablePath,
)
from console.documents.sql.scopes import Aliases, QueryResult, SelectScope
from console.documents.sql.signs import hides_reads, is_whole_row, may_correlate
from console.documents.sql.text import apparent_dialect, respelled, tables_by_keyword

# sqlglot logs the SQL that it cannot parse, and SQL can hold a password.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

_FOLDS = {NormalizationStrategy.LOWERCASE: str.lower, NormalizationStrategy.UPPERCASE: str.upper}
# In these dialects a CTE can read itself without the word RECURSIVE.
_ALWAYS_RECURSIVE = frozenset({"tsql", "oracle", "snowflake", "sqlite"})
_PSEUDO_COLUMNS = frozenset(
    {"rownum", "rowid", "sysdate", "systimestamp", "current_user", "session_user", "_table_suffix"}
)
# A dialect reserves these words, so they name a column only in quotes.
_DIALECT_PSEUDO_COLUMNS = {"teradata": ("date", "time", "user", "session")}
_QUERIES = (exp.Select, exp.SetOperation, exp.Subquery)
_HANDLED_CLAUSES = frozenset({"expressions", "from_", "joins", "laterals", "with_", "into"})
# In these clauses an output's alias comes before a table's column of the same name.
_OUTPUTS_FIRST = frozenset({"order", "distinct", "group"})
# In these dialects WHERE and the other outputs cannot use an output's alias.
_NO_LATERAL_ALIASES = frozenset(
    {"postgres", "tsql", "oracle", "mysql", "presto", "trino", "athena", "hive", "bigquery"}
)
_MARKED_PARAMETER = re.compile(rf"{PARAMETER_MARK}([0-9]{{1,6}})")


def resolve(sql: str, dialect: str, initial_sql: str, *, too_long: bool) -> Analysis:
    """What `sql` reads. If it cannot be parsed, that is any column of the tables that it names."""
    if not too_long:
        dialect = dialect or apparent_dialect(sql)
        temporary: dict[str, QueryResult] = {}
        # Odd SQL makes sqlglot raise more than its own errors, such as RecursionError.
        with suppress(Exception):
            setup = _Resolver(dialect, {})
            setup.script(initial_sql)
            temporary = setup.temporary
        with suppress(Exception):
            resolver = _Resolver(dialect, temporary)
            return resolver.analysis(resolver.script(sql))
    tables = [path for path in tables_by_keyword(sql) if PARAMETER_MARK not in path[-1]]
    return Analysis(open_tables=tables, tables=tables, failure=TOO_LONG if too_long else UNPARSED)


class _Resolver:
    def __init__(self, dialect: str, temporary: dict[str, QueryResult]) -> None:
        self._dialect = Dialect.get_or_raise(dialect)
        self._dialect_name = dialect
        self._aliases: Aliases = "never" if dialect in _NO_LATERAL_ALIASES else "maybe"
        self._fold = _FOLDS.get(self._dialect.NORMALIZATION_STRATEGY, str) if dialect else str
        self._pseudo_columns = _PSEUDO_COLUMNS.union(_DIALECT_PSEUDO_COLUMNS.get(dialect, ()))
        self._tables: dict[TablePath, None] = {}
        self._found = Analysis()
        self.temporary = temporary

    def script(self, sql: str) -> QueryResult:
        """Read every statement; the result is that of the last query."""
        rows = QueryResult()
        for statement in self._dialect.parse(respelled(sql, self._dialect_name)) if sql else ():
            scope = SelectScope(None, dict(self.temporary))
            if isinstance(statement, _QUERIES):
                rows = self._query(statement, scope)
                while isinstance(statement, exp.SetOperation):
                    statement = statement.this
                if into := statement.args.get("into"):
                    self._create(into.this, rows)
            elif isinstance(statement, exp.Create | exp.Insert) and statement.expression:
                if with_ := statement.args.get("with_"):
                    scope = self._define(with_, scope)
                self._create(statement.this, self._query(statement.expression, scope))
            elif isinstance(statement, exp.Create) and isinstance(statement.this, exp.Schema):
                defined = statement.find_all(exp.ColumnDef)
                empty = QueryResult.listing([(each.name, set()) for each in defined])
                self._create(statement.this.this, empty)
            elif hides_reads(statement):
                raise ValueError("a statement whose reads are not followed")
            elif statement:
                # DECLARE and SET can hold queries.
                inner = statement.walk(prune=lambda node: isinstance(node, _QUERIES))
                queries = [node for node in inner if isinstance(node, _QUERIES)]
                self._found.filtered |= self._reads(queries, scope)
        return rows

    def analysis(self, rows: QueryResult) -> Analysis:
        found = self._found
        found.outputs = {name.lower(): sources for name, sources in rows.columns if name}
        found.outputs.update((name, sources) for name, sources in reversed(rows.columns) if name)
        found.open_tables = rows.open_tables
        # A temporary table's own tables count as this query's.
        through = {source.table for source in found.named.union(*found.outputs.values())}
        through = through.union(rows.open_tables) - {(), PARAMETER_TABLE}
        found.tables = [*self._tables, *sorted(through.difference(self._tables))]
        found.created = set(self.temporary)
        return found

    def _create(self, target: exp.Expr, rows: QueryResult) -> None:
        """Make a table, or add rows to it: by position, or to the columns that are listed."""
        listed = isinstance(target, exp.Schema)
        if listed:
            rows = rows.renamed([column.name for column in target.expressions])
            target = target.this
        name = self._name(target.this).lower()
        earlier = self.temporary.get(name)
        self.temporary[name] = earlier.united(rows, by_name=listed) if earlier else rows

    def _name(self, identifier: Any) -> str:
        if isinstance(identifier, exp.Identifier):
            name: str = identifier.args["this"]
            if identifier.args.get("temporary") or identifier.args.get("global_"):
                return f"#{name}"
            return name if identifier.args.get("quoted") else self._fold(name)
        return str(identifier.name) if isinstance(identifier, exp.Expr) else ""

    def _query(self, node: exp.Expr, outer: SelectScope) -> QueryResult:
        if with_ := node.args.get("with_"):
            outer = self._define(with_, outer)
        if isinstance(node, exp.Select):
            return self._select(node, SelectScope(outer, outer.ctes))
        if isinstance(node, exp.SetOperation):
            (first, _), *others = _branches(node)
            rows = self._query(first, outer)
            for branch, by_name in others:
                rows = rows.united(self._query(branch, outer), by_name=by_name)
            return rows
        if isinstance(node, exp.Subquery):
            return self._query(node.this, outer)
        scope = SelectScope(outer, outer.ctes)
        self._add_source(node, scope)
        return scope.star()

    def _define(self, with_: exp.Expr, outer: SelectScope) -> SelectScope:
        scope = SelectScope(outer, dict(outer.ctes))
        recursive = self._dialect_name in _ALWAYS_RECURSIVE or with_.args.get("recursive")
        for cte in with_.expressions:
            key, body = cte.alias.lower(), cte.this.unnest()
            names = [self._name(column) for column in cte.args["alias"].columns]
            if recursive and isinstance(body, exp.SetOperation):
                self._define_recursive(key, names, body, scope)
            else:
                scope.ctes[key] = self._query(cte.this, scope).renamed(names)
        return scope

    def _define_recursive(
        self, key: str, names: list[str], body: exp.Expr, scope: SelectScope
    ) -> None:
        anchor = _branches(body)[0][0]
        rows = self._query(anchor, scope).renamed(names)
        # Each round carries sources one column further, until nothing is added.
        while scope.ctes.get(key) != rows:
            scope.ctes[key] = rows
            rows = rows.united(self._query(body, scope))

    def _select(self, node: exp.Select, scope: SelectScope) -> QueryResult:
        if from_ := node.args.get("from_"):
            self._add_source(from_.this, scope)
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
                self._found.filtered |= self._reads(value, scope)
        return scope.outputs

    def _add_output(self, item: exp.Expr, scope: SelectScope) -> None:
        star = item.this if isinstance(item, exp.Column) else item
        if isinstance(star, exp.Star):
            rows = scope.star(item.text("table").lower())
            dropped = {each.name.lower() for each in star.args.get("except_") or ()}
            for each in (*(star.args.get("replace") or ()), *(star.args.get("rename") or ())):
                dropped |= {each.alias.lower(), each.this.name.lower()}
                self._add_output(each, scope)
            scope.outputs.extend(rows, without=dropped)
            return
        sources = self._reads(item, scope)
        while isinstance(item, exp.Cast | exp.Paren):
            item = item.this
        named = item.this if isinstance(item, exp.Column) else item.args.get("alias")
        scope.outputs.add(self._name(named), sources)

    def _add_joins(self, node: exp.Expr, scope: SelectScope) -> None:
        for join in node.args.get("joins") or ():
            left = list(scope.sources)
            self._add_source(join.this, scope)
            self._found.joined |= self._reads(
                [join.args.get("on"), join.args.get("match_condition")], scope
            )
            for identifier in join.args.get("using") or ():
                self._found.joined |= self._note(scope.share(self._name(identifier), left))
            if join.method == "NATURAL":
                tables = scope.star().open_tables
                self._found.joined |= self._note({SqlColumn(table, "", STAR) for table in tables})
        for lateral in node.args.get("laterals") or ():
            self._add_source(lateral, scope)

    def _add_source(self, node: exp.Expr, scope: SelectScope) -> None:
        alias = node.args.get("alias")
        names = list(map(self._name, alias.columns)) if isinstance(alias, exp.TableAlias) else []
        inner = node.this
        if isinstance(node, exp.Table) and isinstance(inner, exp.Identifier | exp.Dot):
            rows = self._table(node, scope)
        elif (
            isinstance(node, exp.Subquery)
            and not alias
            and not isinstance(inner, exp.Select | exp.SetOperation)
        ):
            # These brackets only group joins, so the aliases inside them stay visible.
            self._add_source(inner, scope)
            self._add_joins(node, scope)
            return
        elif isinstance(node, exp.Subquery | exp.Lateral) and isinstance(
            inner, (*_QUERIES, exp.Table)
        ):
            # Only a lateral query sees the tables beside it.
            beside = isinstance(node, exp.Lateral)
            rows = self._query(inner, scope if beside else SelectScope(scope.outer, scope.ctes))
        else:
            rows = self._function(node, names, scope)
        label = node.alias or (node.name.partition("@")[0] if isinstance(node, exp.Table) else "")
        if isinstance(node, exp.Unnest) and not label and len(names) == 1:
            # BigQuery's alias names both the element and its members.
            label, rows.computed = names.pop(), rows.columns[0][1]
        scope.sources.append((label.lower(), self._pivoted(node, rows.renamed(names), scope)))
        self._add_joins(node, scope)

    def _function(self, node: exp.Expr, names: list[str], scope: SelectScope) -> QueryResult:
        read = self._reads([v for k, v in node.args.items() if k not in ("alias", "joins")], scope)
        # A function with a schema is the database's own, and may read any table.
        known = isinstance(node, exp.Unnest | exp.Values | exp.Lateral)
        known &= not isinstance(node.this, exp.Dot)
        # OPENQUERY and dblink are given their query as a string.
        texts = node.this.find_all(exp.Literal) if isinstance(node.this, exp.Func) else ()
        for path in (path for text in texts for path in tables_by_keyword(text.name)):
            self._tables[path] = None
            read |= self._note({SqlColumn(path, "", NO_TABLE)})
        return QueryResult.of_function(read, names, known=known)

    def _table(self, node: exp.Table, scope: SelectScope) -> QueryResult:
        path = tuple(self._name(part) for part in node.parts)
        if node.args.get("catalog") and not node.db:
            path = (path[0], "", path[-1])
        if path[-1].startswith("#"):
            # A #table is never a physical one, even if the SQL that fills it cannot be followed.
            unknown = QueryResult.of_function(set(), [], known=False)
            return scope.ctes.get(path[-1].lower(), unknown)
        if len(path) == 1 and path[0].lower() in scope.ctes:
            return scope.ctes[path[0].lower()]
        if len(path) == 1 and path[0].lower() == "dual":
            return QueryResult()
        if len(path) == 2 and (beside := scope.find(path[0].lower())) and beside.computed:
            return beside
        name, _, link = path[-1].partition("@")
        if name and link and self._dialect_name == "oracle":
            path = (link, "", path[-2] if len(path) > 1 else "", name)
        self._tables[path] = None
        return QueryResult(open_tables=[path])

    def _pivoted(self, node: exp.Expr, rows: QueryResult, scope: SelectScope) -> QueryResult:
        """A pivot invents its columns' names, so they lead to all that it reads, as unresolved."""
        for pivot in node.args.get("pivots") or ():
            inside = SelectScope(scope.outer, scope.ctes)
            inside.sources.append((node.alias_or_name.lower(), rows))
            read = self._reads([pivot.expressions, pivot.args.get("fields")], inside)
            maybe = {SqlColumn(table, "", NO_TABLE) for table in rows.open_tables}
            rows = QueryResult.of_function(read | maybe, [], known=False, columns=rows.columns)
            if pivot.alias:
                scope.hidden_sources.append((pivot.alias.lower(), rows))
        return rows

    def _reads(self, start: Any, scope: SelectScope) -> set[SqlColumn]:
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
                self._query(node.this, scope)
            elif isinstance(node, _QUERIES):
                found |= self._query(node, scope).whole()
            elif isinstance(node, exp.Star):
                found |= _star_reads(node, scope)
            elif isinstance(node, exp.Expr):
                pending.extend(node.args.values())
            elif isinstance(node, list):
                pending.extend(node)
        return self._note(found)

    def _column(self, node: exp.Column, scope: SelectScope) -> set[SqlColumn]:
        if isinstance(node.this, exp.Star):
            return _star_reads(node, scope)
        name = self._name(node.this)
        if is_whole_row(node, scope):
            return scope.star(name.lower()).whole()
        if name.lower() == "level" and (query := node.parent_select) and query.args.get("connect"):
            return set()
        if not node.args.get("table"):
            is_pseudo = name.lower() in self._pseudo_columns and not node.this.args.get("quoted")
            return set() if is_pseudo else scope.column(name)
        return scope.qualified([self._name(part) for part in node.parts])

    def _note(self, sources: set[SqlColumn]) -> set[SqlColumn]:
        self._found.named |= sources
        return sources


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
