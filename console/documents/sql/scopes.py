"""The tables and queries that a name in SQL can refer to."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

from console.documents.sql.model import AMBIGUOUS, NO_TABLE, STAR, SqlColumn, TablePath

Column = tuple[str, set[SqlColumn]]
# Whether a bare name can mean one of the SELECT's own outputs.
Aliases = Literal["never", "maybe", "first"]


@dataclass
class QueryResult:
    """What a table or a query yields: named columns, and tables whose columns are not listed."""

    columns: list[Column] = field(default_factory=list)
    open_tables: list[TablePath] = field(default_factory=list)
    # For a table function: what any of its columns is made from.
    computed: set[SqlColumn] | None = None
    # An UNNEST whose members are reached through its alias.
    is_element: bool = False
    _by_name: dict[str, set[SqlColumn]] = field(default_factory=dict, compare=False)
    _by_lower_name: dict[str, set[SqlColumn]] = field(default_factory=dict, compare=False)

    @classmethod
    def listing(
        cls,
        columns: Sequence[Column],
        open_tables: Sequence[TablePath] = (),
        computed: set[SqlColumn] | None = None,
    ) -> Self:
        rows = cls([], list(dict.fromkeys(open_tables)), computed)
        for name, sources in columns:
            rows.add(name, sources)
        return rows

    @classmethod
    def of_function(
        cls, read: set[SqlColumn], names: list[str], *, known: bool, columns: Sequence[Column] = ()
    ) -> Self:
        """UNNEST yields its arguments; what another function yields is not `known`."""
        sources = read if known else read | {SqlColumn((), "", NO_TABLE)}
        named = [*columns, *((name, sources) for name in names)]
        return cls.listing(named, computed=None if names else sources)

    def add(self, name: str, sources: set[SqlColumn]) -> None:
        self.columns.append((name, sources))
        self._by_name[name] = self._by_name.get(name, set()) | sources
        self._by_lower_name.setdefault(name.lower(), sources)

    def extend(self, other: "QueryResult", without: Collection[str] = ()) -> None:
        for name, sources in other.columns:
            if name.lower() not in without:
                self.add(name, sources)
        self.open_tables = list(dict.fromkeys([*self.open_tables, *other.open_tables]))
        if other.computed is not None:
            self.computed = (self.computed or set()) | other.computed

    def named(self, name: str) -> set[SqlColumn] | None:
        """A listed column, in this letter case if there is one."""
        return self._by_name.get(name, self._by_lower_name.get(name.lower()))

    def renamed(self, names: list[str]) -> "QueryResult":
        """Under a column list such as `AS t(a, b)`, which goes by position."""
        if not names:
            return self
        if self.open_tables:
            anything = self._anything()
            return QueryResult.listing([(name, anything) for name in names], self.open_tables)
        columns = [(name, old[1]) for name, old in zip(names, self.columns, strict=False)]
        return QueryResult.listing([*columns, *self.columns[len(names) :]], computed=self.computed)

    def united(self, other: "QueryResult", *, by_name: bool = False) -> "QueryResult":
        """A UNION pairs columns by position. After a `*`, any column may be the partner."""
        if by_name:
            names = dict.fromkeys(name for name, _ in (*self.columns, *other.columns))
            columns = [
                (name, (self.named(name) or set()) | (other.named(name) or set())) for name in names
            ]
            return QueryResult.listing(columns, [*self.open_tables, *other.open_tables])
        if self.open_tables or other.open_tables or len(self.columns) != len(other.columns):
            unplaced = other._anything()
            columns = [(name, sources | unplaced) for name, sources in self.columns]
            behind = sorted({source.table for source in unplaced if source.table})
            return QueryResult.listing(
                columns, [*self.open_tables, *behind] if self.open_tables else ()
            )
        pairs = zip(self.columns, other.columns, strict=True)
        return QueryResult.listing([(name, mine | theirs) for (name, mine), (_, theirs) in pairs])

    def assigned(self, name: str, sources: set[SqlColumn]) -> "QueryResult":
        """After an UPDATE, a column holds its old values or new ones."""
        both = sources | (_among([("", self)], name) or set())
        columns = [(old, both if old.lower() == name.lower() else s) for old, s in self.columns]
        added = [(name, both)] if self.named(name) is None else []
        return QueryResult.listing([*columns, *added], self.open_tables, self.computed)

    def whole(self) -> set[SqlColumn]:
        """What a whole row is made from."""
        unlisted = {SqlColumn(table, "", STAR) for table in self.open_tables}
        return unlisted.union(*(sources for _, sources in self.columns))

    def _anything(self) -> set[SqlColumn]:
        return {source._replace(cause=source.cause or STAR) for source in self.whole()}


class SelectScope:
    """One SELECT: its tables under their lower-case aliases, and its outputs so far."""

    def __init__(self, outer: "SelectScope | None", ctes: dict[str, QueryResult]) -> None:
        self.outer = outer
        self.ctes = ctes
        self.sources: list[tuple[str, QueryResult]] = []
        # A pivot's alias names one of the sources again, so `*` must not count it twice.
        self.hidden_sources: list[tuple[str, QueryResult]] = []
        self.outputs = QueryResult()
        self.aliases: Aliases = "never"
        self.may_correlate = False
        self._shared: dict[str, set[SqlColumn]] = {}

    def find(self, alias: str) -> QueryResult | None:
        scope: SelectScope | None = self
        while scope:
            for name, rows in (*scope.sources, *scope.hidden_sources):
                if name == alias:
                    return rows
            scope = scope.outer
        return None

    def star(self, alias: str = "") -> QueryResult:
        if alias:
            return self.find(alias) or QueryResult(computed={SqlColumn((), "", NO_TABLE)})
        everything = QueryResult()
        for _, rows in self.sources:
            everything.extend(rows)
        return everything

    def share(self, name: str, left: list[tuple[str, QueryResult]]) -> set[SqlColumn]:
        """JOIN ... USING: both sides hold the column, and its bare name now means the two."""
        before = self._shared.get(name.lower()) or _among(left, name) or set()
        found = before | (_among(self.sources[len(left) :], name) or set())
        self._shared[name.lower()] = found
        return found

    def qualified(self, path: list[str], *, has_structs: bool) -> set[SqlColumn]:
        """`alias.column`, `schema.table.column`, or a member of a structured column."""
        for at in range(len(path) - 2, -1, -1):
            rows = self._table_called(path[: at + 1]) if at else None
            if rows := rows or self.find(path[at].lower()):
                name = path[at + 1]
                found = _among([("", rows)], name)
                return {SqlColumn((), name, NO_TABLE)} if found is None else found
        if has_structs:
            return self.column(path[0])
        either = self.column(path[0]) | self.column(path[-1])
        return {source._replace(cause=source.cause or NO_TABLE) for source in either}

    def _table_called(self, path: list[str]) -> QueryResult | None:
        """Tables of one name in two schemas share an alias."""
        wanted = [part.lower() for part in path]
        for _, rows in self.sources:
            if [[part.lower() for part in t[-len(path) :]] for t in rows.open_tables] == [wanted]:
                return rows
        return None

    def column(self, name: str) -> set[SqlColumn]:
        """A name with no alias before it."""
        if name.lower() in self._shared:
            return self._shared[name.lower()]
        output = None if self.aliases == "never" else self.outputs.named(name)
        if output is not None and self.aliases == "first":
            return output
        found = _among(self.sources, name)
        if output is not None and not self._lists(name):
            # The name is an output's alias, unless a table has a column of that name too.
            if found and found & output:
                return found
            return output | {source._replace(cause=AMBIGUOUS) for source in found or ()}
        if found is not None:
            if self.may_correlate and self.outer and not self._lists(name):
                outside = {source for source in self.outer.column(name) if source.table} - found
                if outside:
                    return {source._replace(cause=AMBIGUOUS) for source in found | outside}
            return found
        if rows := self.find(name.lower()):
            return (rows.computed or set()).union(*(sources for _, sources in rows.columns))
        return self.outer.column(name) if self.outer else {SqlColumn((), name, NO_TABLE)}

    def _lists(self, name: str) -> bool:
        return any(rows.named(name) is not None for _, rows in self.sources)


def _among(sources: list[tuple[str, QueryResult]], name: str) -> set[SqlColumn] | None:
    """The column among these tables; None if none of them can hold it."""
    listed = [found for _, rows in sources if (found := rows.named(name)) is not None]
    if listed:
        # Valid SQL names no column that two of its tables hold.
        return listed[0] if len(listed) == 1 else set().union(*listed)
    computed = [(alias, rows.computed) for alias, rows in sources if rows.computed is not None]
    for alias, read in computed:
        if alias == name.lower():
            return read
    tables = {table for _, rows in sources for table in rows.open_tables}
    if not tables and not computed:
        return None
    if tables:
        elements = {alias for alias, rows in sources if rows.is_element}
        computed = [(alias, read) for alias, read in computed if alias not in elements]
    cause = AMBIGUOUS if len(tables) + len(computed) > 1 else ""
    return {SqlColumn(table, name, cause) for table in tables}.union(
        *(read for _, read in computed)
    )
