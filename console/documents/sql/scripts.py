"""Reads a script statement by statement, and keeps the temporary tables that it makes."""

import logging
import re

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.tokenizer_core import TokenType

from console.documents.limits import TooManyStepsError, allowed, spend
from console.documents.sql.columns import QUERIES, QueryReader
from console.documents.sql.dates import keep_arguments
from console.documents.sql.leftovers import leftovers
from console.documents.sql.model import (
    MAX_SQL_DEPTH,
    MAX_SQL_STEPS,
    PARAMETER_MARK,
    PARAMETER_TABLE,
    TOO_DEEP,
    TOO_INVOLVED,
    TOO_LONG,
    UNEXPLAINED,
    UNPARSED,
    Analysis,
    SqlColumn,
    TablePath,
    table_key,
)
from console.documents.sql.results import QueryResult, merged
from console.documents.sql.scopes import SelectScope, assigned
from console.documents.sql.statements import (
    Statement,
    is_cut_short,
    is_nested_deeper,
    places,
    statements,
    text_of,
    word,
)
from console.documents.sql.text import apparent_dialect, respelled, tables_by_keyword

# sqlglot logs the SQL that it cannot parse, and SQL can hold a password.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)

# A statement that starts with one of these reads no column, unless it holds a reading word.
_HOUSEKEEPING = frozenset(
    {"SET", "RESET", "USE", "DATABASE", "DROP", "TRUNCATE", "GRANT", "ANALYZE", "COLLECT", "SHOW"}
    | {"BEGIN", "START", "END", "COMMIT", "ROLLBACK", "PRINT", "RAISERROR", "THROW", "RETURN"}
    | {"OPEN", "CLOSE", "DEALLOCATE", "PRAGMA", "REVERT", "DECLARE", "ALTER", "CREATE"}
)
_READING_WORD = re.compile(r"\b(?:from|call|exec|execute|like|clone|as\s++table)\b", re.I)
_MADE_TABLE = re.compile(
    r"\b(?:create\s[\w\s]{0,40}?\b(?:table|view)(?:\s++if\s++not\s++exists)?|into(?=\s++\[?#))"
    r"\s++([\w#.\[\]\"`]++)",
    re.I,
)
_COPIES = re.compile(r"(?<=\()\s*+like\b|\bclone\b|\bas\s++table\b", re.I)
_CHANGES = (exp.Update, exp.Delete, exp.Merge)
# sqlglot tries some forms in two ways, which nesting doubles. Plain SQL makes about a node a token.
_NODES_A_TOKEN = 10
_SPARE_NODES = 50_000


def resolve(sql: str, dialect: str, initial_sql: str, *, too_long: bool) -> Analysis:
    """What `sql` reads. A statement that cannot be parsed reads any column of its tables."""
    if too_long:
        return _unread(f"{initial_sql};\n{sql}", TOO_LONG)
    dialect = dialect or apparent_dialect(f"{initial_sql}\n{sql}")
    try:
        with allowed(MAX_SQL_STEPS) as allowance:
            setup = _Script(dialect, {})
            setup.read(initial_sql)
            script = _Script(dialect, setup.temporary)
            script.read(sql)
            found = script.analysis()
    except TooManyStepsError:
        found = _unread(f"{initial_sql};\n{sql}", TOO_INVOLVED)
    # Initial SQL stands once in a file, and is read again for each query.
    spend(min(allowance.spent, MAX_SQL_STEPS) + len(initial_sql) // 4)
    return found


def _unread(sql: str, cause: str) -> Analysis:
    tables = _physical(tables_by_keyword(sql))
    named = _anything_in(tables, cause)
    return Analysis(open_tables=tables, tables=tables, named=named, failure=cause)


class _Script:
    def __init__(self, dialect: str, temporary: dict[str, QueryResult]) -> None:
        self._dialect = dialect
        self._reader = QueryReader(dialect)
        # What the last query yields.
        self._rows = QueryResult()
        self._unread: list[TablePath] = []
        self._leftovers: set[str] = set()
        self.temporary = temporary

    def read(self, sql: str) -> None:
        sql = sql and respelled(sql, self._dialect)
        for tokens in statements(sql, self._dialect) if sql else ():
            if is_nested_deeper(tokens, MAX_SQL_DEPTH):
                self._give_up(text_of(tokens, sql), TOO_DEEP)
                continue
            try:
                is_read = not is_cut_short(tokens) and self._statement(tokens, sql)
            # Odd SQL makes sqlglot raise more than its own errors, such as RecursionError.
            except Exception:
                is_read = False
            text = "" if is_read else text_of(tokens, sql)
            if text and (word(tokens[0]) not in _HOUSEKEEPING or _READING_WORD.search(text)):
                self._give_up(text, UNPARSED)

    def analysis(self) -> Analysis:
        found, rows, tables = self._reader.found, self._rows, self._reader.tables
        found.outputs = {name.lower(): sources for name, sources in rows.columns if name}
        found.outputs.update((name, sources) for name, sources in reversed(rows.columns) if name)
        found.open_tables = list(dict.fromkeys([*rows.open_tables, *self._unread]))
        if len(rows.open_tables) == 1 and rows.computed is None and not found.failure:
            found.star_table = rows.open_tables[0]
        found.named |= rows.computed or set()
        # A temporary table's own tables count as this query's.
        through = {source.table for source in found.named.union(*found.distinct_sources)}
        through = through.union(rows.open_tables) - {(), PARAMETER_TABLE}
        found.tables = [*tables, *sorted(through.difference(tables))]
        found.created = set(self.temporary)
        spend(2 * len(self._leftovers) * len(found.tables))
        found.named |= {
            SqlColumn(table, name, UNEXPLAINED)
            for name in self._leftovers
            for table in found.tables or [()]
            if SqlColumn(table, name) not in found.named
        }
        return found

    def _statement(self, tokens: Statement, sql: str) -> bool:
        """Whether all that it reads could be followed."""
        is_condition = word(tokens[0]) in ("IF", "WHILE")
        keep_arguments([tokens[at - 1] for at in places(tokens, TokenType.L_PAREN) if at])
        tree = self._parse(tokens[1:] if is_condition else tokens, sql)
        reader, scope = self._reader, SelectScope(None, self.temporary)
        reader.followed.clear()
        if tree is None:
            return False
        if not isinstance(tree, QUERIES) and (with_ := tree.args.get("with_")):
            scope = reader.define(with_, scope)
        if is_condition or isinstance(tree, exp.Declare | exp.Set):
            self._read_inner_queries(tree, scope)
            return True
        if isinstance(tree, QUERIES):
            self._select(tree, scope)
        elif isinstance(tree, exp.Insert) and tree.expression:
            self._insert(tree.this, reader.query(tree.expression, scope), scope)
        elif isinstance(tree, _CHANGES):
            self._change(tree, scope)
        elif not isinstance(tree, exp.Create | exp.Alter) or not self._define(tree, scope):
            return False
        # What stands before a CREATE's query only describes the new table.
        if isinstance(tree, exp.Create | exp.Alter):
            kinds = [token.token_type for token in tokens]
            tokens = tokens[kinds.index(TokenType.SELECT) :] if TokenType.SELECT in kinds else []
        for token in leftovers(tokens, tree, reader.followed):
            is_quoted = token.token_type is TokenType.IDENTIFIER
            self._leftovers.add(token.text if is_quoted else reader.fold(token.text))
        return True

    def _parse(self, tokens: Statement, sql: str) -> exp.Expr | None:
        expected = _NODES_A_TOKEN * len(tokens)
        parser = Dialect.get_or_raise(self._dialect).parser(max_nodes=expected + _SPARE_NODES)
        try:
            (tree,) = parser.parse(tokens, sql)
        finally:
            # Those beyond the expected cost so much that the last spare one ends the allowance.
            spend(max(parser._node_count - expected, 0) * (MAX_SQL_STEPS // _SPARE_NODES))
        return tree

    def _give_up(self, text: str, cause: str) -> None:
        """The statement may read any column of its tables, and fill any table that it names."""
        made = [
            table_key(tuple(part.strip('[]"`') for part in name.split(".")))
            for name in _MADE_TABLE.findall(text)
        ]
        listed = tables_by_keyword(_COPIES.sub(" SELECT FROM ", text))
        making = set(made)
        named = [each for each in listed if table_key(each) not in making]
        tables = _physical([each for each in named if table_key(each) not in self.temporary])
        for path in named:
            tables += self.temporary.get(table_key(path), QueryResult()).open_tables
        self._reader.tables.update(dict.fromkeys(tables))
        self._reader.found.failure = cause
        self._unread += tables
        unknown = self._reader.note(_anything_in(tables, cause))
        spend(len(tables) + len(self.temporary))
        words = set(re.findall(r"[\w#@]+", text.lower()))
        for key, rows in self.temporary.items():
            if key.rpartition(".")[2] in words:
                columns = [(name, merged([sources, unknown])) for name, sources in rows.columns]
                self.temporary[key] = QueryResult.listing(columns, rows.open_tables, rows.computed)
        for key in made:
            self.temporary.setdefault(key, QueryResult(computed=unknown))

    def _read_inner_queries(self, tree: exp.Expr, scope: SelectScope) -> None:
        inner = tree.walk(prune=lambda node: isinstance(node, QUERIES))
        queries = [node for node in inner if isinstance(node, QUERIES)]
        self._reader.found.filtered |= self._reader.reads(queries, scope)
        for item in tree.find_all(exp.DeclareItem):
            if isinstance(columns := item.args.get("kind"), exp.Schema):
                self._make(item.this[0], _empty(columns))

    def _select(self, tree: exp.Expr, scope: SelectScope) -> None:
        rows = self._reader.query(tree, scope)
        while isinstance(tree, exp.SetOperation):
            tree = tree.this
        if into := tree.args.get("into"):
            self._make(into.this, rows)
        else:
            self._rows = rows

    def _make(self, table: exp.Expr, rows: QueryResult) -> None:
        """A script can make one table in both branches of an IF, so the earlier rows stay."""
        key = table_key(self._reader.path(table))
        earlier = self.temporary.get(key)
        self.temporary[key] = earlier.united(rows, by_name=True) if earlier else rows

    def _define(self, tree: exp.Expr, scope: SelectScope) -> bool:
        reader, target = self._reader, tree.this
        if isinstance(target, exp.Index):
            reader.add_source(target.args["table"], scope)
            reader.reads(target.args.get("params"), scope)
        elif isinstance(tree, exp.Alter):
            if not target or (rows := self.temporary.get(table_key(reader.path(target)))) is None:
                return False
            rows.extend([_empty(tree)])
        elif tree.args.get("kind") not in ("TABLE", "VIEW"):
            return False
        elif tree.expression:
            rows = reader.query(tree.expression, scope).renamed(_listed(target))
            self._make(_table_of(target), rows)
        elif not isinstance(target, exp.Schema) or tree.find(exp.LikeProperty):
            return False
        # A lasting table that may be there already is a physical one.
        elif not tree.args.get("exists") or tree.find(exp.TemporaryProperty):
            self._make(target.this, _empty(target))
        return True

    def _insert(self, target: exp.Expr, rows: QueryResult, scope: SelectScope) -> None:
        """Rows are added by position, or to the columns that are listed."""
        listed, table = _listed(target), _table_of(target)
        key = table_key(self._reader.path(table))
        if earlier := self.temporary.get(key):
            self.temporary[key] = earlier.united(rows.renamed(listed), by_name=bool(listed))
        elif key.startswith("#"):
            self.temporary[key] = rows.renamed(listed)
        else:
            self._reader.add_source(table, scope)
            for name in target.expressions:
                self._reader.note(scope.column(self._reader.name(name)))

    def _change(self, tree: exp.Expr, scope: SelectScope) -> None:
        """UPDATE, DELETE and MERGE. What they write to a temporary table is followed from there."""
        reader, target = self._reader, tree.this
        using = tree.args.get("using") or []
        others = [from_.this] if (from_ := tree.args.get("from_")) else []
        others += using if isinstance(using, list) else [using]
        # SQL Server names the target by an alias that the FROM list gives.
        beside = (table for each in others for table in each.find_all(exp.Table))
        label = target.name.lower()
        same = [t for t in beside if label == t.alias_or_name.lower() and not target.alias]
        for source in others if same else [target, *others]:
            reader.add_source(source, scope)
        target = same[0] if same else target
        key = table_key(reader.path(target))
        own = SelectScope(None, scope.ctes)
        for alias, rows in scope.sources:
            if alias.lstrip("#") == target.alias_or_name.lower():
                own.add(alias, rows)
        for column, value in _assignments(tree):
            sources = reader.reads(value, scope)
            reader.reads(column, scope if column.args.get("table") or not own.sources else own)
            if key in self.temporary:
                self.temporary[key] = assigned(self.temporary[key], column.name, sources)
        conditions = [each.args.get("condition") for each in tree.find_all(exp.When)]
        reader.found.joined |= reader.reads(tree.args.get("on"), scope)
        reader.found.filtered |= reader.reads([tree.args.get("where"), conditions], scope)


def _assignments(tree: exp.Expr) -> list[tuple[exp.Expr, exp.Expr]]:
    pairs = [
        (each.this, each.expression)
        for update in tree.find_all(exp.Update)
        for each in update.expressions
    ]
    for insert in tree.find_all(exp.Insert):
        pairs += zip(insert.this.expressions, insert.expression.expressions, strict=True)
    return [(column, value) for target, value in pairs for column in target.find_all(exp.Column)]


def _table_of(target: exp.Expr) -> exp.Expr:
    table: exp.Expr = target.this if isinstance(target, exp.Schema) else target
    return table


def _listed(target: exp.Expr) -> list[str]:
    return [column.name for column in target.expressions]


def _empty(definition: exp.Expr) -> QueryResult:
    # The order matters, since an INSERT without a column list goes by position.
    columns = definition.find_all(exp.ColumnDef, bfs=False)
    return QueryResult.listing([(each.name, set()) for each in columns])


def _physical(tables: list[TablePath]) -> list[TablePath]:
    return [t for t in tables if PARAMETER_MARK not in t[-1] and not t[-1].startswith("#")]


def _anything_in(tables: list[TablePath], cause: str) -> set[SqlColumn]:
    return {SqlColumn(table, "", cause) for table in tables or [()]}
