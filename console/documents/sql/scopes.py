"""The tables and queries that a name in SQL can refer to."""

from typing import Literal

from console.documents.limits import spend
from console.documents.sql.model import AMBIGUOUS, NO_TABLE, SqlColumn
from console.documents.sql.results import QueryResult, in_doubt, merged

# Whether a bare name can mean one of the SELECT's own outputs.
Aliases = Literal["never", "maybe", "first"]


class SelectScope:
    """One SELECT: its tables under their lower-case aliases, and its outputs so far."""

    def __init__(self, outer: "SelectScope | None", ctes: dict[str, QueryResult]) -> None:
        self.outer = outer
        self.ctes = ctes
        self.sources: list[tuple[str, QueryResult]] = []
        self._by_alias: dict[str, QueryResult] = {}
        # A pivot's alias names one of the sources again, so `*` must not count it twice.
        self.hidden_sources: dict[str, QueryResult] = {}
        self.outputs = QueryResult()
        self.aliases: Aliases = "never"
        self.may_correlate = False
        # It has a CONNECT BY, in which LEVEL is no column.
        self.is_hierarchical = False
        self._shared: dict[str, set[SqlColumn]] = {}

    def add(self, alias: str, rows: QueryResult) -> None:
        self.sources.append((alias, rows))
        self._by_alias.setdefault(alias, rows)

    def find(self, alias: str) -> QueryResult | None:
        scope: SelectScope | None = self
        while scope:
            if rows := scope._by_alias.get(alias) or scope.hidden_sources.get(alias):
                return rows
            scope = scope.outer
        return None

    def star(self, alias: str = "") -> QueryResult:
        if alias:
            return self.find(alias) or QueryResult(computed={SqlColumn((), "", NO_TABLE)})
        everything = QueryResult()
        everything.extend([rows for _, rows in self.sources])
        return everything

    def share(self, name: str, left: int) -> set[SqlColumn]:
        """JOIN ... USING: both sides hold the column, and its bare name now means the two.

        The first `left` sources are the left side.
        """
        before = self._shared.get(name.lower()) or _among(self.sources[:left], name) or set()
        found = merged([before, _among(self.sources[left:], name) or set()])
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
        return in_doubt(self.column(path[0]) | self.column(path[-1]), NO_TABLE)

    def _table_called(self, path: list[str]) -> QueryResult | None:
        """Tables of one name in two schemas share an alias."""
        wanted = [part.lower() for part in path]
        spend(len(path) + len(self.sources))
        for _, rows in self.sources:
            tables = rows.open_tables
            if len(tables) == 1 and [part.lower() for part in tables[0][-len(path) :]] == wanted:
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
            return output | _ambiguous(found or set())
        if found is not None:
            if self.may_correlate and self.outer and not self._lists(name):
                outside = {source for source in self.outer.column(name) if source.table} - found
                if outside:
                    return _ambiguous(found | outside)
            return found
        if rows := self.find(name.lower()):
            return merged([rows.computed or set(), *(sources for _, sources in rows.columns)])
        return self.outer.column(name) if self.outer else {SqlColumn((), name, NO_TABLE)}

    def _lists(self, name: str) -> bool:
        return any(rows.named(name) is not None for _, rows in self.sources)


def assigned(rows: QueryResult, name: str, sources: set[SqlColumn]) -> QueryResult:
    """After an UPDATE, a column holds its old values or new ones."""
    both = merged([sources, _among([("", rows)], name) or set()])
    columns = [(old, both if old.lower() == name.lower() else s) for old, s in rows.columns]
    added = [(name, both)] if rows.named(name) is None else []
    return QueryResult.listing([*columns, *added], rows.open_tables, rows.computed)


def _ambiguous(sources: set[SqlColumn]) -> set[SqlColumn]:
    spend(len(sources))
    return {SqlColumn(table, name, AMBIGUOUS) for table, name, _ in sources}


def _among(sources: list[tuple[str, QueryResult]], name: str) -> set[SqlColumn] | None:
    """The column among these tables; None if none of them can hold it."""
    if len(sources) == 1:
        rows = sources[0][1]
        # Most names are qualified by the alias of a plain table.
        if len(rows.open_tables) == 1 and not rows.columns and rows.computed is None:
            return {SqlColumn(rows.open_tables[0], name)}
    spend(len(sources))
    listed = [found for _, rows in sources if (found := rows.named(name)) is not None]
    if listed:
        # Valid SQL names no column that two of its tables hold.
        return merged(listed)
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
    spend(2 * len(tables))
    candidates = {SqlColumn(table, name, cause) for table in tables}
    return merged([candidates, *(read for _, read in computed)])
