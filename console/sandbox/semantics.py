"""Just enough of a live-to-Hyper .tds to turn a list of fields into SQL, filters included."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from lxml import etree
from tableauhyperapi import Name, escape_name

from console.sandbox.formulas import Formula, ModelError, Sql, Viewer, combined, constant

_BRACKETED = re.compile(r"\[((?:[^\]]|\]\])*)\]")
# Desktop writes an element twice: for readers that know a feature (true), and for older ones.
_FEATURE = re.compile(r"_\.fcp\.\w+\.(true|false)\.\.\.")
_JOINS = {"inner": "JOIN", "left": "LEFT JOIN", "right": "RIGHT JOIN", "full": "FULL JOIN"}
_OPERATORS = ("=", "<>", "<", "<=", ">", ">=", "AND", "OR")


def _names(text: str | None) -> list[str]:
    return [name.replace("]]", "]") for name in _BRACKETED.findall(text or "")]


def _with_features(document: bytes) -> etree._Element:
    root = etree.fromstring(document, etree.XMLParser(resolve_entities=False))
    for element in list(root.iter("*")):
        if (mark := _FEATURE.match(element.tag)) and mark[1] == "true":
            element.tag = element.tag[mark.end() :]
        for name, value in element.items():
            if (mark := _FEATURE.match(str(name))) and mark[1] == "true":
                element.set(name[mark.end() :], value)
    return root


@dataclass(frozen=True)
class Field:
    name: str
    caption: str
    alias: str
    column: str
    datatype: str

    @property
    def sql(self) -> str:
        return f"{escape_name(self.alias)}.{escape_name(self.column)}"


class _Relationship(NamedTuple):
    # Logical tables, by their position.
    ends: frozenset[int]
    condition: str


class Semantics:
    def __init__(self, document: bytes) -> None:
        self._root = root = _with_features(document)
        self._columns = {_names(c.get("name"))[0]: c for c in root.findall("column")}
        self.fields: dict[str, Field] = {}
        for found in root.findall("connection/cols/map"):
            alias, column = _names(found.get("value"))
            self._add_field(_names(found.get("key"))[0], alias, column, None)
        for record in root.findall("connection/metadata-records/metadata-record[@class='column']"):
            (name,), (alias,) = (_names(record.findtext(f"{n}-name")) for n in ("local", "parent"))
            column = record.findtext("remote-name") or ""
            self._add_field(name, alias, column, record.findtext("local-type"))
        # Each is one table, or several that are always joined.
        self._logical = root.findall("connection/relation[@type='collection']/relation")
        self._logical = self._logical or root.findall("connection/relation")

    def _add_field(self, name: str, alias: str, column: str, datatype: str | None) -> None:
        described = self._columns.get(name, etree.Element("column"))
        datatype = datatype or described.get("datatype") or "string"
        self.fields[name] = Field(name, described.get("caption") or name, alias, column, datatype)

    def rows_of(self, fields: list[Field], viewer: Viewer | None) -> str:
        """The FROM and WHERE clauses. Without a `viewer`, no filter that asks who looks applies.

        A related table that only a filter reads can hide a row, but never repeat it.
        """
        links = self._relationships()
        shown = _between(self._positions(field.alias for field in fields), links)
        filters = [
            (self._filter(found, viewer or Viewer("")), found.get("logical-table-scoped") == "true")
            for found in self._root.findall("filter")
        ]
        filters = [(sql, is_scoped) for sql, is_scoped in filters if viewer or not sql.asks_who]
        pervasive = [table for sql, is_scoped in filters if not is_scoped for table in sql.tables]
        read = _between(shown | self._positions(pervasive), links)
        # A filter that is scoped to its table does nothing to a query that leaves the table out.
        tests = [sql.text for sql, _ in filters if self._positions(sql.tables) <= read]
        if read != shown:
            tests += [each.condition for each in links if each.ends <= read and each.ends - shown]
            tests = [f"EXISTS (SELECT 1 {self._clauses(read - shown, tests)})"]
        return self._clauses(shown, tests + [k.condition for k in links if k.ends <= shown])

    def _clauses(self, positions: set[int], tests: list[str]) -> str:
        tables = ", ".join(self._table(self._logical[position]) for position in sorted(positions))
        return f"FROM {tables} WHERE {' AND '.join(tests) or 'TRUE'}"

    def _positions(self, aliases: Iterable[str]) -> set[int]:
        wanted = set(aliases)
        return {
            position
            for position, logical in enumerate(self._logical)
            if any(relation.get("name") in wanted for relation in logical.iter("relation"))
        }

    def _table(self, relation: etree._Element) -> str:
        if relation.get("type") == "table":
            name = ".".join(str(Name(part)) for part in _names(relation.get("table")))
            return f"{name} AS {escape_name(relation.get('name', ''))}"
        join, test = _JOINS.get(relation.get("join", "")), relation.find("clause/expression")
        if not join or test is None:
            raise ModelError(f"the sandbox does not read a {relation.get('type')} relation")
        left, right = map(self._table, relation.findall("relation"))
        return f"({left} {join} {right} ON {self._condition(test).text})"

    def _relationships(self) -> list[_Relationship]:
        tests = self._root.findall("object-graph/relationships/relationship/expression")
        return [
            _Relationship(frozenset(self._positions(sql.tables)), sql.text)
            for sql in map(self._condition, tests)
        ]

    def _condition(self, expression: etree._Element) -> Sql:
        operator = expression.get("op", "")
        if operator in _OPERATORS:
            sides = [self._condition(side) for side in expression.findall("expression")]
            return combined(f"({f' {operator} '.join(s.text for s in sides)})", False, *sides)
        if len(names := _names(operator)) == 2:
            return Sql(".".join(map(escape_name, names)), tables=frozenset(names[:1]))
        return self._formula(operator, Viewer(""))

    def _formula(self, text: str, viewer: Viewer, inside: tuple[str, ...] = ()) -> Sql:
        def field(name: str) -> Sql:
            if found := self.fields.get(name):
                return Sql(found.sql, found.datatype == "string", frozenset([found.alias]))
            if name not in self._columns or name in inside:
                raise ModelError(f"the field {name} cannot be worked out")
            formula = str(self._columns[name].xpath("string(calculation/@formula)"))
            return self._formula(formula, viewer, (*inside, name))

        return Formula(text, viewer, field).sql()

    def _filter(self, found: etree._Element, viewer: Viewer) -> Sql:
        name = _names(found.get("column"))[-1]
        # A filter may name the field's instance, as in none:region:nk.
        name = re.sub(r"^none:(.*):\w+$", r"\1", name)
        value = self._formula(f"[{name.replace(']', ']]')}]", viewer)
        if (members := found.find("groupfilter")) is not None:
            return combined(_kept(value, members), False, value)
        bounds = (("min", ">="), ("max", "<="))
        tests = [
            f"{value.text} {operator} {_member(value, bound)}"
            for end, operator in bounds
            if (bound := found.findtext(end))
        ]
        return combined(f"({' AND '.join(tests) or 'TRUE'})", False, value)


def _member(value: Sql, text: str) -> str:
    if not (member := constant("null" if text == "%null%" else text)):
        raise ModelError(f"the sandbox does not read the member {text}")
    return f"CAST({member.text} AS TEXT)" if value.is_text else member.text


def _kept(value: Sql, members: etree._Element) -> str:
    function = members.get("function")
    parts = [_kept(value, each) for each in members.findall("groupfilter")]
    if function == "member":
        return f"({value.text} IS NOT DISTINCT FROM {_member(value, members.get('member', ''))})"
    if function == "level-members":
        return "TRUE"
    if function == "union":
        return f"({' OR '.join(parts)})"
    if function == "except":
        return f"({' AND NOT '.join(parts)})"
    raise ModelError(f"the sandbox does not evaluate a filter by {function}")


def _between(wanted: set[int], links: list[_Relationship]) -> set[int]:
    """These logical tables, and those on the way from one to another."""
    tables = wanted.union(*(link.ends for link in links))
    while unwanted_ends := {
        table
        for table in tables - wanted
        if sum(table in link.ends and link.ends <= tables for link in links) < 2
    }:
        tables -= unwanted_ends
    if sum(link.ends <= tables for link in links) < len(tables) - 1:
        raise ModelError("the fields come from tables that are not related")
    return tables
