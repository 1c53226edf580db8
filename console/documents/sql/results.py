"""What a table or a query yields. A set of sources is shared, so none is changed once given out."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from console.documents.limits import spend
from console.documents.sql.model import NO_TABLE, STAR, SqlColumn, TablePath

Column = tuple[str, set[SqlColumn]]

# Copying this many members of a set or a list takes one step.
COPIES_A_STEP = 4


@dataclass(slots=True)
class QueryResult:
    """Named columns, and tables whose columns are not listed. Columns are only ever added."""

    columns: list[Column] = field(default_factory=list)
    open_tables: list[TablePath] = field(default_factory=list)
    # For a table function: what any of its columns is made from.
    computed: set[SqlColumn] | None = None
    # An UNNEST whose members are reached through its alias.
    is_element: bool = False
    # The first `_indexed` columns by name. Most results are never asked for one.
    _indexed: int = field(default=0, compare=False)
    _by_name: dict[str, list[set[SqlColumn]]] = field(default_factory=dict, compare=False)
    _by_lower_name: dict[str, set[SqlColumn]] = field(default_factory=dict, compare=False)

    @classmethod
    def listing(
        cls,
        columns: Sequence[Column],
        open_tables: Iterable[TablePath] = (),
        computed: set[SqlColumn] | None = None,
    ) -> Self:
        spend(len(columns))
        return cls(list(columns), list(dict.fromkeys(open_tables)), computed)

    @classmethod
    def of_function(cls, read: set[SqlColumn], names: list[str], *, known: bool) -> Self:
        """UNNEST yields its arguments; what another function yields is not `known`."""
        sources = read if known else read | {SqlColumn((), "", NO_TABLE)}
        named = [(name, sources) for name in names]
        return cls.listing(named, computed=None if names else sources)

    def add(self, name: str, sources: set[SqlColumn]) -> None:
        self.columns.append((name, sources))

    def extend(self, others: list["QueryResult"], without: Collection[str] = ()) -> None:
        for other in others:
            spend(1 + (len(other.columns) + len(other.open_tables)) // COPIES_A_STEP)
            kept = (each for each in other.columns if each[0].lower() not in without)
            self.columns += kept if without else list(other.columns)
        tables = (table for each in (self, *others) for table in each.open_tables)
        self.open_tables = list(dict.fromkeys(tables))
        if computed := [each.computed for each in (self, *others) if each.computed is not None]:
            self.computed = merged(computed)

    def named(self, name: str) -> set[SqlColumn] | None:
        """A listed column, in this letter case if there is one."""
        if not self.columns:
            return None
        if self._indexed < len(self.columns):
            spend(2 * (len(self.columns) - self._indexed))
            for each, sources in self.columns[self._indexed :]:
                self._by_name.setdefault(each, []).append(sources)
                self._by_lower_name.setdefault(each.lower(), sources)
            self._indexed = len(self.columns)
        if namesakes := self._by_name.get(name):
            return merged(namesakes)
        return self._by_lower_name.get(name.lower())

    def renamed(self, names: list[str]) -> "QueryResult":
        """Under a column list such as `AS t(a, b)`, which goes by position."""
        if not names:
            return self
        if self.open_tables:
            anything = self.anything()
            return QueryResult.listing([(name, anything) for name in names], self.open_tables)
        columns = [(name, old[1]) for name, old in zip(names, self.columns, strict=False)]
        return QueryResult.listing([*columns, *self.columns[len(names) :]], computed=self.computed)

    def united(self, other: "QueryResult", *, by_name: bool = False) -> "QueryResult":
        union = QueryUnion(self)
        union.add(other, by_name=by_name)
        return union.result()

    def whole(self) -> set[SqlColumn]:
        """What a whole row is made from."""
        spend(len(self.open_tables))
        unlisted = {SqlColumn(table, "", STAR) for table in self.open_tables}
        return merged([unlisted, *(sources for _, sources in self.columns)])

    def anything(self) -> set[SqlColumn]:
        """What a column at an unknown position may be made from."""
        return in_doubt(self.whole(), STAR)


class QueryUnion:
    """Gathers the branches of a UNION. Each costs its own size, not that of those before it."""

    def __init__(self, first: QueryResult) -> None:
        self._rows = QueryResult([(name, merged([set(), each])) for name, each in first.columns])
        self._open_tables = dict.fromkeys(first.open_tables)
        spend(len(first.open_tables) // COPIES_A_STEP)

    def add(self, other: QueryResult, *, by_name: bool) -> None:
        """Columns pair by position. After a `*`, any column may be the partner."""
        columns = self._rows.columns
        spend(len(columns))
        if by_name:
            self._add_by_name(other)
        elif self._open_tables or other.open_tables or len(columns) != len(other.columns):
            unplaced = other.anything()
            for _, mine in columns:
                _add_to(mine, unplaced)
            if self._open_tables:
                behind = sorted({source.table for source in unplaced if source.table})
                self._open_tables |= dict.fromkeys(behind)
        else:
            for (_, mine), (_, theirs) in zip(columns, other.columns, strict=True):
                _add_to(mine, theirs)

    def _add_by_name(self, other: QueryResult) -> None:
        rows = self._rows
        own = {name: rows.named(name) or set() for name, _ in rows.columns}
        for name, _ in other.columns:
            if name not in own:
                own[name] = merged([set(), rows.named(name) or set()])
        for name, mine in own.items():
            _add_to(mine, other.named(name) or set())
        self._rows = QueryResult(list(own.items()))
        self._open_tables |= dict.fromkeys(other.open_tables)

    def result(self) -> QueryResult:
        """Nothing may be added afterwards."""
        return QueryResult.listing(self._rows.columns, self._open_tables)


def merged(sets: list[set[SqlColumn]]) -> set[SqlColumn]:
    """Their union. A lone set is handed back itself."""
    if len(sets) == 1:
        return sets[0]
    spend(len(sets) + sum(map(len, sets)) // COPIES_A_STEP)
    return set().union(*sets)


def in_doubt(sources: set[SqlColumn], cause: str) -> set[SqlColumn]:
    """The same columns as mere candidates. One that is in doubt already keeps its cause."""
    spend(len(sources))
    return {SqlColumn(table, name, own or cause) for table, name, own in sources}


def _add_to(own: set[SqlColumn], more: set[SqlColumn]) -> None:
    spend(len(more) // COPIES_A_STEP)
    own |= more
