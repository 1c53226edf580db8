"""The push targets whose source query reads a table or column."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from console.client.insight import Certainty, Chain, TargetUse
from console.config.target import Target
from console.documents.index import fold, fold_table
from console.documents.model import PhysicalTable
from console.documents.sql import PARAMETER_TABLE, Analysis, TablePath, analyse
from console.engine.insight.names import Readings

# The URL that names the real dialect is a secret, which a question must not make the engine fetch.
_DIALECTS = ("postgres", "tsql", "snowflake", "mysql", "oracle")


def targets_reading(targets: Mapping[str, Target], readings: Readings) -> list[TargetUse]:
    found = []
    for name, target in sorted(targets.items()):
        chains = list(_chains(_analysed(target.query), readings)) if target.query else []
        if chains:
            chain = min(chains, key=lambda each: each.certainty != "uses")
            chain.path.extend(("source query", f"push target {name}", target.datasource))
            found.append(TargetUse(name=name, environment=target.environment, chain=chain))
    return found


@lru_cache(maxsize=256)
def _analysed(query: str) -> Analysis:
    attempts = (analyse(query, dialect) for dialect in _DIALECTS)
    return next((each for each in attempts if not each.failure), analyse(query, _DIALECTS[0]))


def _chains(analysis: Analysis, readings: Readings) -> Iterator[Chain]:
    for path in analysis.tables:
        table = _table(path)
        named = {fold(each.name) for each in analysis.named if each.table == path}
        fits = readings.fitting(fold_table(table))
        fits += [("uses", column) for column in readings.columns if column in named]
        for fit, column in fits:
            for certainty, step in _reads(analysis, path, column):
                yield Chain(
                    certainty=certainty if fit == "uses" else fit,
                    path=[table.label + step],
                    table=table.label,
                )


def _reads(
    analysis: Analysis, path: TablePath, column: str | None
) -> Iterator[tuple[Certainty, str]]:
    if column is None:
        yield "uses", ""
        return
    for each in analysis.named:
        if each.table == path != PARAMETER_TABLE and fold(each.name) == column:
            yield "may use" if each.cause else "uses", f".{each.name}"
    if path in analysis.open_tables:
        yield "may use", f" (unresolved: {analysis.unresolved})"


def _table(path: TablePath) -> PhysicalTable:
    return PhysicalTable(*("", "", "", *path)[-4:])
