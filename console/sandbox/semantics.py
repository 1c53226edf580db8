"""Just enough of a live-to-Hyper .tds to turn a list of fields into SQL."""

import re
from dataclasses import dataclass

from lxml import etree
from tableauhyperapi import Name, escape_name, escape_string_literal

_BRACKETED = re.compile(r"\[((?:[^\]]|\]\])*)\]")


def _names(text: str | None) -> list[str]:
    return [name.replace("]]", "]") for name in _BRACKETED.findall(text or "")]


@dataclass(frozen=True)
class Field:
    name: str
    caption: str
    alias: str
    column: str
    datatype: str = "string"

    @property
    def sql(self) -> str:
        return f"{escape_name(self.alias)}.{escape_name(self.column)}"


class Semantics:
    def __init__(self, document: bytes) -> None:
        self._root = root = etree.fromstring(document, etree.XMLParser(resolve_entities=False))
        self._tables = {
            relation.get("name", ""): ".".join(str(Name(n)) for n in _names(relation.get("table")))
            for relation in root.iter("{*}relation")
            if relation.get("type") == "table"
        }
        captions = {_names(c.get("name"))[0]: c.get("caption") for c in root.findall("column")}
        self.fields: dict[str, Field] = {}
        for found in root.findall("connection/cols/map"):
            name, (alias, column) = _names(found.get("key"))[0], _names(found.get("value"))
            self.fields[name] = Field(name, captions.get(name) or name, alias, column)
        for record in root.findall("connection/metadata-records/metadata-record[@class='column']"):
            (name,), (alias,) = (_names(record.findtext(f"{n}-name")) for n in ("local", "parent"))
            column, datatype = (record.findtext(n) or "" for n in ("remote-name", "local-type"))
            self.fields[name] = Field(name, captions.get(name) or name, alias, column, datatype)

    def _user_field(self) -> Field | None:
        """The field that a filter on the data source compares with USERNAME()."""
        filtered = {found.get("column") for found in self._root.findall("filter")}
        for column in self._root.findall("column"):
            formula = str(column.xpath("string(calculation/@formula)"))
            if column.get("name") in filtered and "USERNAME(" in formula.upper():
                return next((self.fields[n] for n in _names(formula) if n in self.fields), None)
        return None

    def _operand(self, text: str | None) -> str:
        names = _names(text)
        return self.fields[names[0]].sql if len(names) == 1 else ".".join(map(escape_name, names))

    def _equalities(self, path: str) -> list[str]:
        return [
            " = ".join(self._operand(side.get("op")) for side in expression)
            for expression in self._root.findall(f"{path}//expression[@op='=']")
        ]

    def rows_of(self, fields: list[Field], viewer: str | None) -> str:
        """The FROM and WHERE clauses, with row-level security applied if there is a `viewer`.

        Related tables are joined only when the query spans them. Joined tables always are.
        """
        aliases = {field.alias for field in fields}
        conditions = self._equalities("connection//clause")
        joined = bool(conditions)
        if viewer is not None and (user := self._user_field()):
            aliases.add(user.alias)
            conditions.append(f"{user.sql} = {escape_string_literal(viewer)}")
        if len(aliases) > 1:
            conditions += self._equalities("object-graph/relationships")
        tables = (
            f"{table} AS {escape_name(alias)}"
            for alias, table in self._tables.items()
            if joined or alias in aliases
        )
        return f"FROM {', '.join(tables)} WHERE {' AND '.join(conditions) or 'TRUE'}"
