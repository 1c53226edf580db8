"""Turns a row-level Tableau formula into Hyper SQL, as one user's query would have it.

The product reads the same formulas with code of its own, so that each can prove the other wrong.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from tableauhyperapi import escape_string_literal

_TOKEN = re.compile(
    r"""\s+|//.*|/\*[\s\S]*?\*/|(\[(?:[^\]]|\]\])*\]|"(?:[^"]|"")*"|'(?:[^']|'')*'|\#[^#]*\#"""
    r"""|\d+\.?\d*|\w+|[<>!=]=|<>|\S)"""
)
# The loosest comes first.
_LEVELS = (("OR",), ("AND",), ("=", "==", "!=", "<>", "<", "<=", ">", ">="), ("+", "-"), ("*", "%"))
_COMPARISON = 2
_SPELLINGS = {"==": "="}
# The SQL of each, and whether it gives text. None: as its last argument does.
_FUNCTIONS: dict[str, tuple[str, bool | None]] = {
    "LOWER": ("lower({})", True),
    "UPPER": ("upper({})", True),
    "TRIM": ("btrim({})", True),
    "LTRIM": ("ltrim({})", True),
    "RTRIM": ("rtrim({})", True),
    "LEFT": ("left({}, {})", True),
    "RIGHT": ("right({}, {})", True),
    "REPLACE": ("replace({}, {}, {})", True),
    "SPLIT": ("split_part({}, {}, {})", True),
    "STR": ("CAST({} AS TEXT)", True),
    "LEN": ("char_length({})", False),
    "FIND": ("position({1} IN {0})", False),
    "CONTAINS": ("(position({1} IN {0}) > 0)", False),
    "STARTSWITH": ("(left({0}, char_length({1})) = {1})", False),
    "ENDSWITH": ("(right({0}, char_length({1})) = {1})", False),
    "ISNULL": ("({} IS NULL)", False),
    "IFNULL": ("coalesce({}, {})", None),
    "IIF": ("CASE WHEN {0} THEN {1} WHEN NOT {0} THEN {2} END", None),
    "TODAY": ("CURRENT_DATE", False),
    "NOW": ("LOCALTIMESTAMP", False),
}


class ModelError(Exception):
    """The sandbox cannot run this model. It says so, as a guess could hide or show wrong rows."""


@dataclass(frozen=True)
class Viewer:
    name: str
    full_name: str = ""
    domain: str = "local"
    groups: frozenset[str] = frozenset()


class Sql(NamedTuple):
    text: str
    is_text: bool = False
    # The aliases of the tables that it reads.
    tables: frozenset[str] = frozenset()
    asks_who: bool = False


def combined(text: str, is_text: bool, *parts: Sql) -> Sql:
    tables = frozenset(table for part in parts for table in part.tables)
    return Sql(text, is_text, tables, any(part.asks_who for part in parts))


def constant(token: str) -> Sql | None:
    """A value, written as in a formula or as the member of a filter."""
    if token[:1] in ('"', "'"):
        return Sql(escape_string_literal(token[1:-1].replace(token[0] * 2, token[0])), True)
    if token.startswith("#"):
        return Sql(f"TIMESTAMP {escape_string_literal(token.strip('#'))}")
    if re.fullmatch(r"-?\d+\.?\d*|true|false|null", token, re.IGNORECASE):
        return Sql(token)
    return None


class Formula:
    def __init__(self, text: str, viewer: Viewer, field: Callable[[str], Sql]) -> None:
        self._tokens = [token for token in reversed(_TOKEN.findall(text)) if token]
        self._viewer, self._field = viewer, field

    def sql(self) -> Sql:
        whole = self._expression()
        if self._tokens:
            raise ModelError(f"a formula goes on at {self._tokens[-1]}")
        return whole

    def _take(self, *wanted: str) -> str | None:
        is_next = self._tokens and self._tokens[-1].upper() in wanted
        return self._tokens.pop().upper() if is_next else None

    def _expect(self, wanted: str) -> None:
        if not self._take(wanted):
            raise ModelError(f"a formula lacks {wanted}")

    def _expression(self, level: int = 0) -> Sql:
        if level == len(_LEVELS):
            return self._value()
        if level == _COMPARISON and self._take("NOT"):
            negated = self._expression(level)
            return combined(f"(NOT {negated.text})", False, negated)
        left = self._expression(level + 1)
        if level == _COMPARISON and self._take("IN"):
            members = self._arguments()
            listed = ", ".join(member.text for member in members)
            return combined(f"({left.text} IN ({listed}))", False, left, *members)
        while operator := self._take(*_LEVELS[level]):
            right = self._expression(level + 1)
            is_text = operator == "+" and (left.is_text or right.is_text)
            operator = "||" if is_text else _SPELLINGS.get(operator, operator)
            left = combined(f"({left.text} {operator} {right.text})", is_text, left, right)
        return left

    def _value(self) -> Sql:
        if keyword := self._take("IF", "CASE"):
            return self._branches(keyword)
        if self._take("-"):
            number = self._value()
            return combined(f"(-{number.text})", False, number)
        if self._take("("):
            inside = self._expression()
            self._expect(")")
            return inside
        if not self._tokens:
            raise ModelError("a formula ends too soon")
        token = self._tokens.pop()
        if token.startswith("["):
            return self._field(token[1:-1].replace("]]", "]"))
        return constant(token) or self._call(token.upper())

    def _branches(self, keyword: str) -> Sql:
        parts, text = [], "CASE"
        if keyword == "CASE":
            parts.append(self._expression())
            text += f" {parts[0].text}"
            self._expect("WHEN")
        while True:
            test = self._expression()
            self._expect("THEN")
            result = self._expression()
            parts += test, result
            text += f" WHEN {test.text} THEN {result.text}"
            if not self._take("ELSEIF", "WHEN"):
                break
        if self._take("ELSE"):
            parts.append(self._expression())
            text += f" ELSE {parts[-1].text}"
        self._expect("END")
        return combined(f"{text} END", result.is_text or parts[-1].is_text, *parts)

    def _arguments(self) -> list[Sql]:
        self._expect("(")
        arguments = []
        while not self._take(")"):
            arguments.append(self._expression())
            self._take(",")
        return arguments

    def _call(self, name: str) -> Sql:
        viewer = self._viewer
        known = {
            "USERNAME": [viewer.name],
            "FULLNAME": [viewer.full_name],
            "USERDOMAIN": [viewer.domain],
            "ISUSERNAME": [viewer.name],
            "ISFULLNAME": [viewer.full_name],
            "ISMEMBEROF": ["All Users", *viewer.groups],
        }
        if name not in known and name not in _FUNCTIONS:
            raise ModelError(f"the sandbox does not evaluate {name}")
        arguments = self._arguments()
        try:
            if name in known:
                values = ", ".join(map(escape_string_literal, known[name]))
                if name.startswith("IS"):
                    return Sql(f"({arguments[0].text} IN ({values}))", asks_who=True)
                return Sql(values, is_text=True, asks_who=True)
            template, is_text = _FUNCTIONS[name]
            text = template.format(*(argument.text for argument in arguments))
        except IndexError:
            raise ModelError(f"{name} has too few arguments") from None
        return combined(text, arguments[-1].is_text if is_text is None else is_text, *arguments)
