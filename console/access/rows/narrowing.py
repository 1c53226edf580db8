"""Finds in one pass the few rows of a large table that a removal has to look at."""

from collections.abc import Sequence
from dataclasses import replace

from tableauhyperapi import Connection

from console.access.rows.loading import PEOPLE, load_people
from console.access.rows.model import RowFilter
from console.access.rows.people import Person
from console.access.rows.queries import FEW_PEOPLE
from console.access.rows.sql import SqlWriter, folded, table_alias
from console.access.rows.tables import Place
from console.access.rows.terms import Cell, Term, substitute

ALIAS = table_alias("")


def may_name(
    connection: Connection, model: RowFilter, place: Place, leaving: Sequence[Person]
) -> str:
    """SQL that is true of every row that `remove` could touch, in the table named ALIAS.

    It reads only the columns that name people, and holds until people are next loaded.
    """

    def on_one_alias(term: Term) -> Term | None:
        return replace(term, value=Cell("", term.value.column)) if term.op == "column" else None

    load_people(connection, model, leaving)
    sql, people, tests = SqlWriter(model.groups), f"FROM {PEOPLE} AS person", []
    for naming in model.namings(place):
        if naming.condition.reads_clock or (naming.is_list and len(leaving) > FEW_PEOPLE):
            return "true"
        if naming.is_list:
            holds = sql.may_hold(substitute(naming.condition, on_one_alias))
            tests.append(f"EXISTS (SELECT 1 {people} WHERE {holds})")
        else:
            cell = folded(sql.write(substitute(naming.row_side, on_one_alias)))
            tests.append(f"{cell} IN (SELECT {folded(sql.write(naming.person_side))} {people})")
    return " OR ".join(dict.fromkeys(tests)) or "false"
