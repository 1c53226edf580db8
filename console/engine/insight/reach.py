"""Which assets depend on a table or column, from the index alone."""

from collections import defaultdict
from dataclasses import dataclass, field

from console.client.insight import Certainty, MatchedTable
from console.engine.insight.names import Reading, Readings, column_names, readings
from console.store import closures
from console.store.closures import ReadTable
from console.store.database import Connection

# Stands for the table, among the keys of the sources and flows that hand a column on.
TABLE = 0

Handed = dict[int, list[int]]


@dataclass
class Reach:
    using: set[int] = field(default_factory=set)
    # Those that use it or may.
    found: set[int] = field(default_factory=set)
    # The assets to which the table, each source and each flow hand it on for certain, or perhaps.
    sure: Handed = field(default_factory=dict)
    unsure: Handed = field(default_factory=dict)
    # The tables that the assets read or, failing those, the tables that have the column.
    tables: list[MatchedTable] = field(default_factory=list)
    # False if the name may be mistyped: no asset is sure to use it, and no table has it.
    is_known: bool = False

    def certainty(self, asset: int) -> Certainty:
        return "uses" if asset in self.using else "may use"


async def read_name(db: Connection, sites: list[int], text: str) -> Readings:
    """All that a typed name can mean. A column alone means it in every table that has one."""
    found, columns = readings(text), column_names(text)
    for column in columns:
        tables = await closures.tables_with(db, sites, column)
        found += (Reading("", name, column) for name in {each.name for each in tables})
    return Readings(found, columns)


async def find_reach(db: Connection, sites: list[int], asked: Readings) -> Reach:
    # For each subject: whether a reading is sure to mean it, and its table and column.
    is_meant: dict[str, bool] = {}
    matched: dict[str, list[tuple[ReadTable, str | None]]] = defaultdict(list)
    for table in await closures.tables_named(db, sites, asked.spellings):
        for certainty, column in asked.fitting(table.table):
            codes = [closures.WHOLE_TABLE]
            if column:
                codes = [closures.column_code(column), closures.UNNAMED_COLUMN]
            for subject in (closures.subject(code, table.id) for code in codes):
                is_meant[subject] = is_meant.get(subject, False) or certainty == "uses"
                matched[subject].append((table, column))
    reach = Reach()
    subjects_read = set()
    for term, assets in await closures.readers(db, list(is_meant)):
        subject, is_sure, parent = closures.split_term(term)
        subjects_read.add(subject)
        handed = reach.sure if is_sure and is_meant[subject] else reach.unsure
        if parent in handed:
            handed[parent] += assets
        else:
            handed[parent] = assets
    read = [each for subject in matched if subject in subjects_read for each in matched[subject]]
    reach.using = set[int]().union(*reach.sure.values())
    reach.found = reach.using.union(*reach.unsure.values()) if reach.unsure else reach.using
    idle = []
    if not reach.using:
        terms = await closures.present(db, (closures.HAS_COLUMN + each for each in matched))
        idle = [each for term in terms for each in matched[term.removeprefix(closures.HAS_COLUMN)]]
    reach.is_known = bool(reach.using or idle)
    # The same table on two sites is one to the reader.
    named = {(table.table, column): table for table, column in read or idle}
    reach.tables = [
        MatchedTable(table=table.label, server=table.server, column=column)
        for (_, column), table in named.items()
    ]
    return reach
