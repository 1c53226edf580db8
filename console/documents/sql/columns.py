"""Follows each output of a query to physical columns, in one pass over sqlglot's parse tree.

sqlglot's own `lineage` qualifies and copies the tree for every column, and wants a schema that a
Tableau file does not have.
"""

import re
from functools import cache
from typing import Any

from sqlglot import exp

from console.documents.limits import spend
from console.documents.sql.dates import unit_argument
from console.documents.sql.dialects import name_rules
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
from console.documents.sql.results import COPIES_A_STEP, QueryResult, QueryUnion
from console.documents.sql.scopes import Aliases, SelectScope
from console.documents.sql.signs import (
    branches,
    is_whole_row,
    may_correlate,
    star_reads,
    string_alias,
)
from console.documents.sql.text import tables_by_keyword

QUERIES = (exp.Select, exp.SetOperation, exp.Subquery)
_HANDLED_CLAUSES = frozenset({"expressions", "from_", "joins", "laterals", "with_", "into"})
# In these clauses an output's alias comes before a table's column of the same name.
_OUTPUTS_FIRST = frozenset({"order", "distinct", "group"})
_MARKED_PARAMETER = re.compile(rf"{PARAMETER_MARK}([0-9]{{1,6}})")


@cache
def _kind_of(node_type: type) -> type | None:
    """How `reads` treats a part of a tree. One look-up is quicker than a row of `isinstance`."""
    kinds = (exp.Column, exp.Literal, exp.Exists, *QUERIES, exp.Star, exp.Anonymous, exp.Expr, list)
    return next((kind for kind in kinds if issubclass(node_type, kind)), None)


class QueryReader:
    """Notes in `found` what queries read, and in `tables` the physical tables that they name."""

    def __init__(self, dialect: str) -> None:
        self._dialect_name = dialect
        self._rules = name_rules(dialect)
        self._aliases: Aliases = "maybe" if self._rules.has_lateral_aliases else "never"
        self.fold = self._rules.fold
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
            (first, _), *others = branches(node)
            union = QueryUnion(self.query(first, outer))
            for branch, by_name in others:
                union.add(self.query(branch, outer), by_name=by_name)
            if order := node.args.get("order"):
                # It can only name the union's own outputs.
                self.followed.update(map(id, order.find_all(exp.Column)))
            return union.result()
        if isinstance(node, exp.Subquery):
            return self.query(node.this, outer)
        scope = SelectScope(outer, outer.ctes)
        self.add_source(node, scope)
        return scope.star()

    def define(self, with_: exp.Expr, outer: SelectScope) -> SelectScope:
        spend(len(outer.ctes) // COPIES_A_STEP)
        scope = SelectScope(outer, dict(outer.ctes))
        recursive = self._rules.is_always_recursive or with_.args.get("recursive")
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
        anchor, size = branches(body)[0][0], sum(1 for _ in body.walk())
        rows = self.query(anchor, scope).renamed(names)
        # Each round carries sources one column further, until nothing is added.
        while scope.ctes.get(key) != rows:
            scope.ctes[key] = rows
            spend(size)
            rows = rows.united(self.query(body, scope))

    def _select(self, node: exp.Select, scope: SelectScope) -> QueryResult:
        scope.is_hierarchical = bool(node.args.get("connect"))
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
            spend(len(scope.outputs.open_tables) // COPIES_A_STEP)
            scope.outputs.extend([rows], without=dropped)
            return
        sources = self.reads(item, scope)
        if self._dialect_name == "tsql" and (alias := string_alias(item)):
            scope.outputs.add(alias, sources)
            return
        while isinstance(item, exp.Cast | exp.Paren):
            item = item.this
        named = item.this if isinstance(item, exp.Column) else item.args.get("alias")
        scope.outputs.add(self.name(named), sources)

    def _add_joins(self, node: exp.Expr, scope: SelectScope) -> None:
        for join in node.args.get("joins") or ():
            left = len(scope.sources)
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
        scope.add(label.lower(), self._pivoted(node, rows.renamed(names), scope))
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
            inside.add(node.alias_or_name.lower(), rows)
            shape = pivot_shape(pivot)
            self.followed.update(map(id, shape.values))
            read = self.reads(shape.reads, inside)
            spent = {c.name.lower() for each in shape.reads for c in each.find_all(exp.Column)}
            before, rows = rows, QueryResult(computed=None if shape.made else read)
            rows.extend([before], without=spent)
            for name in shape.made:
                rows.add(name, read)
            if alias := pivot.args.get("alias"):
                rows = rows.renamed(list(map(self.name, alias.columns)))
                scope.hidden_sources.setdefault(pivot.alias.lower(), rows)
        return rows

    def reads(self, start: Any, scope: SelectScope) -> set[SqlColumn]:
        """Every column under an expression, or a list of them."""
        found: set[SqlColumn] = set()
        pending = [start]
        while pending:
            node = pending.pop()
            node_type: type = type(node)
            if (kind := _kind_of(node_type)) is None:
                continue
            if kind is exp.Column:
                sources = self._column(node, scope)
                found |= sources
                if len(sources) >= COPIES_A_STEP:
                    spend(len(sources) // COPIES_A_STEP)
            elif kind is exp.Expr:
                pending += node.args.values()
            elif kind is list:
                pending += node
            elif kind is exp.Literal:
                if marked := _MARKED_PARAMETER.fullmatch(node.name.strip()):
                    found.add(SqlColumn(PARAMETER_TABLE, marked[1]))
            elif kind is exp.Exists:
                self.query(node.this, scope)
            elif kind is exp.Star:
                found |= star_reads(node, scope)
            elif kind is exp.Anonymous:
                unit = unit_argument(node, self._dialect_name)
                self.followed.add(id(unit))
                pending.extend(each for each in node.expressions if each is not unit)
            else:
                found |= self.query(node, scope).whole()
        return self.note(found)

    def _column(self, node: exp.Column, scope: SelectScope) -> set[SqlColumn]:
        self.followed.add(id(node))
        this, table = node.args.get("this"), node.args.get("table")
        if isinstance(this, exp.Star):
            return star_reads(node, scope)
        name = self.name(this)
        lower = name.lower()
        if lower == "level" and scope.is_hierarchical:
            return set()
        if not table:
            if is_whole_row(node, scope):
                return scope.star(lower).whole()
            is_pseudo = lower in self._rules.pseudo_columns and not node.this.args.get("quoted")
            return set() if is_pseudo else scope.column(name)
        if lower in ("nextval", "currval") and scope.find(node.table.lower()) is None:
            return set()
        is_short = isinstance(this, exp.Identifier) and not node.args.get("db")
        path = [self.name(table), name] if is_short else list(map(self.name, node.parts))
        return scope.qualified(path, has_structs=self._rules.has_structs)

    def note(self, sources: set[SqlColumn]) -> set[SqlColumn]:
        self.found.named |= sources
        return sources
