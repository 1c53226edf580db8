"""Inputs that ask for much work, each by its size. The last table or column is always `last`."""

import json

from tests.support import markup as m
from tests.support.flows import flow, node, publish, table


def each(text, count, between=", "):
    """`text` again and again, with its number as {n} and the one before as {p}."""
    return between.join(text.format(n=n, p=n - 1) for n in range(1, count + 1))


def on_query(sql, outputs=("a",)):
    return m.source(relation=m.query("query", sql), columns={"query": outputs}).encode()


def union_all(count):
    return on_query(each("SELECT a, b FROM t{n} UNION ALL ", count, "") + "SELECT a, b FROM last")


def qualified_joins(count):
    joins = each("JOIN t{n} ON t{n}.k = t{p}.k", count, " ")
    return on_query(f"SELECT last.a FROM t0 {joins}, last")


def bare_columns_over_joins(count):
    joins = each("JOIN t{n} ON t{n}.k = t{p}.k", count, " ")
    outputs = each("c{n}", count)
    return on_query(f"SELECT {outputs} FROM t0 {joins}, last", outputs.split(", "))


def joins_without_conditions(count):
    return on_query(f"SELECT last.a FROM t0 {each('JOIN t{n}', count, ' ')} JOIN last")


def cte_chain(count):
    chain = each("c{n} AS (SELECT a, b FROM c{p})", count)
    return on_query(f"WITH c0 AS (SELECT a, b FROM last), {chain} SELECT a FROM c{count}")


def doubling_ctes(count):
    chain = each("c{n} AS (SELECT * FROM c{p} x, c{p} y)", count)
    return on_query(f"WITH c0 AS (SELECT a FROM last), {chain} SELECT * FROM c{count}")


def nested_subqueries(count):
    return on_query("SELECT a FROM (" * count + "SELECT a FROM last" + ") x" * count)


def many_statements(count):
    made = each("CREATE TEMP TABLE m{n} AS SELECT a FROM m{p}", count, "; ")
    return on_query(f"CREATE TEMP TABLE m0 AS SELECT a FROM last; {made}; SELECT a FROM m{count}")


def long_sum(count):
    return on_query(f"SELECT {each('c{n}', count, ' + ')} AS a FROM last")


def calculation_chain(count):
    chain = (m.calculation(f"c{n + 1}", f"[c{n}] + 1") for n in range(count))
    return m.source(*chain, relation=m.table("last"), columns={"last": ["c0"]}).encode()


def widening_calculation_chain(count):
    chain = (m.calculation(f"c{n + 1}", f"[c{n}] + [x{n}]") for n in range(count))
    columns = {"last": ["c0", *(f"x{n}" for n in range(count))]}
    return m.source(*chain, relation=m.table("last"), columns=columns).encode()


def nested_groups(count):
    rule = "<groupfilter function='filter' expression='[g{p}]'/>"
    groups = each(f"<group name='[g{{n}}]'>{rule}</group>", count, "")
    return m.source(groups, relation=m.table("last"), columns={"last": ["g0"]}).encode()


def fields_without_tables(count):
    tables = "".join(m.table(f"t{n}") for n in range(count)) + m.table("last")
    relation = f"<relation type='collection'>{tables}</relation>"
    columns = each("<column name='[c{n}]'/>", count, "")
    return m.source(columns, relation=relation, columns={}).encode()


def deep_xml(count):
    return b"<workbook>" + b"<a>" * count + b"</a>" * count + b"</workbook>"


def many_tags(count):
    return b"<workbook>" + b"<a/>" * count + b"</workbook>"


def deep_json(count):
    return b'{"nodes": ' + b"[" * count + b"]" * count + b"}"


def many_json_values(count):
    return json.dumps({"nodes": {}, "more": [0] * count}).encode()


def zip_bomb(size):
    return m.packaged({"a.twb": b" " * size})


def long_flow(count, column="a"):
    steps = (
        node("AddColumn", f"s{n}", f"s{n + 1}", columnName=column.format(n=n), expression="[a]")
        for n in range(count)
    )
    return flow(table("last", "a", "s0"), *steps, publish(f"s{count}"))


def widening_flow(count):
    return long_flow(count, "c{n}")


def long_migration(count):
    return each("DROP VIEW v{n}; CREATE VIEW v{n} AS SELECT a FROM t;", count, "\n")


def nested_blocks(count):
    opening = each("DO $b{n}$", count, " ")
    return f"{opening} DROP TABLE last " + " ".join(f"$b{n}$" for n in range(count, 0, -1))
