"""Queries are built from known columns, and every one of those must be reported."""

import random
from itertools import count

import pytest

from console.documents.index import dependencies
from console.documents.inspector import inspect_file
from tests.support import markup as m

QUERIES = 40
EXPRESSIONS = [
    *("{0}", "{0} + {1}", "COALESCE({0}, {1}, 0)", "CAST({0} AS varchar(9))", "UPPER({0})"),
    "CASE WHEN {0} IS NULL THEN {1} ELSE {2} END",
    "SUM({0}) OVER (PARTITION BY {1} ORDER BY {2} ROWS UNBOUNDED PRECEDING)",
    *("DATEDIFF(day, {0}, {1})", "DATEDIFF('month', {0}, {1})", "DATEADD(yy, {0}, {1})"),
    *("TIMESTAMPDIFF(HOUR, {0}, {1})", "own_function({0}, {1})", "EXTRACT(YEAR FROM {0})"),
]
# For each kind of connection: its quotes, whether it pivots, and expressions of its own.
KINDS = {
    "postgres": ('""', False, ["{0}::date", "{0} || {1}", "MAX({0}) FILTER (WHERE {1} = 1)"]),
    "vertica": ('""', False, ["DATE_TRUNC('week', {0})"]),
    "redshift": ('""', True, ["NVL2({0}, {1}, {2})"]),
    "sqlserver": ("[]", True, ["IIF({0} = 1, {1}, {2})", "CONVERT(date, {0}, 112)"]),
    "snowflake": ('""', True, ["IFF({0}, {1}, {2})", "{0}:member.inner::string"]),
    "oracle": ('""', True, ["DECODE({0}, 1, {1}, {2})", "TRUNC({0}, 'MM')"]),
    "db2": ('""', False, ["({0} + 3 MONTHS)"]),
    "mysql": ("``", False, ["IF({0}, {1}, {2})", "DATE_SUB({0}, INTERVAL {1} DAY)"]),
    "bigquery": ("``", True, ["SAFE_DIVIDE({0}, {1})", "{0}.member"]),
    "databricks": ("``", False, ["NVL({0}, {1})"]),
    "teradata": ('""', False, ["{0} (DATE)", "{0} (FORMAT 'YYYY') (CHAR(4))"]),
    "genericodbc": ('""', False, ["{{fn UCASE({0})}}"]),
}
OUTPUTS = ("x", "y", "z")


class Writer:
    """No column is written twice, so one mention cannot cover for another that was missed."""

    def __init__(self, kind, seed):
        self.kind, self.random, self.numbers = kind, random.Random(f"{kind}{seed}"), count()
        self.quotes, self.pivots, own = KINDS[kind]
        self.expressions = [*EXPRESSIONS, *own, *own]
        self.columns, self.setup, self.ctes = set(), [], []

    def name(self, stem):
        return f"{stem}{next(self.numbers)}"

    def column(self, table):
        name = self.name("c")
        self.columns.add((table, name))
        return name.join(self.quotes) if self.random.random() < 0.2 else name

    def source(self, depth):
        """Its text in a FROM list, and a function that writes one of its columns."""
        table, alias = self.name("t"), self.name("a")
        shapes = ["table", "star", *(["pivot", "unpivot"] if self.pivots else [])]
        shape = self.random.choice(shapes + (["subquery", "cte", "temp", "union"] if depth else []))
        text = f"s.{table}"
        if shape == "star":
            text = f"(SELECT * FROM {text})"
        elif shape == "pivot":
            values = "[v], [w]" if self.kind == "sqlserver" else "'v', 'w'"
            text += f" PIVOT (SUM({self.column(table)}) FOR {self.column(table)} IN ({values}))"
        elif shape == "unpivot":
            text += f" UNPIVOT (v FOR k IN ({self.column(table)}, {self.column(table)}))"
        elif shape != "table":
            text = getattr(self, shape)(depth - 1)
            return f"{text} {alias}", lambda: f"{alias}.{self.random.choice(OUTPUTS)}"
        return f"{text} {alias}", lambda: f"{alias}.{self.column(table)}"

    def subquery(self, depth):
        return f"({self.select(depth)})"

    def union(self, depth):
        return f"({self.select(depth)} UNION ALL {self.select(0)})"

    def cte(self, depth):
        name = self.name("w")
        self.ctes.append(f"{name} AS ({self.select(depth)})")
        return name

    def temp(self, depth):
        name, other = self.name("#m" if self.kind == "sqlserver" else "m"), self.name("t")
        if self.kind == "sqlserver":
            self.setup.append(self.select(0, into=f" INTO {name}"))
        else:
            self.setup.append(f"CREATE TEMPORARY TABLE {name} AS {self.select(0)};")
        if self.random.random() < 0.4:
            value = f"(SELECT MAX({self.column(other)}) FROM s.{other})"
            self.setup.append(f"UPDATE {name} SET x = {value};")
        if self.random.random() < 0.4:
            self.setup.append("EXEC log_visit" if self.kind == "sqlserver" else "CALL log_visit();")
        return name

    def select(self, depth, into=""):
        text, first = self.source(depth)
        writers = [first]
        for _ in range(self.random.randrange(3)):
            joined, writer = self.source(depth)
            text += f" {self.random.choice(['', 'LEFT'])} JOIN {joined} ON {writer()} = {first()}"
            writers.append(writer)

        def expression():
            form = self.random.choice(self.expressions)
            needed = sum(f"{{{number}}}" in form for number in range(3))
            return form.format(*(self.random.choice(writers)() for _ in range(needed)))

        if self.random.random() < 0.5:
            other = self.name("t")
            text += f" WHERE {expression()} IN (SELECT {self.column(other)} FROM s.{other})"
        outputs = ", ".join(f"{expression()} AS {name}" for name in OUTPUTS)
        return f"SELECT {outputs}{into} FROM {text}"


@pytest.mark.parametrize("kind", KINDS)
def test_every_column_of_a_generated_query_is_reported_and_no_other(kind):
    for seed in range(QUERIES):
        writer = Writer(kind, seed)
        text = writer.select(2)
        text = f"WITH {', '.join(writer.ctes)} {text}" if writer.ctes else text
        setup = "\n".join(writer.setup)
        source = m.source(
            connections=m.connection(kind=kind, one_time_sql=setup),
            relation=m.query("q", text),
            columns={"q": OUTPUTS},
        )
        found, _ = dependencies(inspect_file(m.workbook([source], [m.sheet("S", "x")])))
        reported = {(each.table.name, name) for each in found for name in each.used}
        assert reported == writer.columns, f"{setup}\n{text}"
        assert not [each for each in found if each.opaque or each.doubtful], f"{setup}\n{text}"
