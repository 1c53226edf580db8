"""Terms as Hyper SQL.

Nobody has confirmed where Tableau minds letter case. So a condition is written twice, minding and
ignoring it: it surely holds if it does both ways, and may hold if it does either way.
"""

from collections.abc import Sequence

from tableauhyperapi import escape_name, escape_string_literal

from console.access.rows import terms
from console.access.rows.people import SPACES
from console.access.rows.terms import Term

_TYPES = {
    "string": "TEXT",
    "integer": "BIGINT",
    "real": "DOUBLE PRECISION",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "datetime": "TIMESTAMP",
}
_TEMPLATES = {
    **{op: f"({{0}} {op} {{1}})" for op in (*terms.COMPARISONS, "+", "-", "*")},
    **{op: f"{op.lower()}({{0}})" for op in ("LOWER", "UPPER", "LTRIM", "RTRIM")},
    "DAYS+": "({0} + {1} * INTERVAL '1' DAY)",
    "DAYS-": "({0} - {1} * INTERVAL '1' DAY)",
    "NOT": "(NOT {0})",
    "NOT_FALSE": "({0} IS NOT FALSE)",
    "ISNULL": "({0} IS NULL)",
    "TRIM": "btrim({0})",
    "LEN": "length({0})",
    "CONTAINS": "(strpos({0}, {1}) > 0)",
    "STARTSWITH": "(left({0}, length({1})) = {1})",
    "ENDSWITH": "(right({0}, length({1})) = {1})",
    "FIND": "strpos({0}, {1})",
    "LEFT": "CASE WHEN {1} >= 0 THEN left({0}, CAST({1} AS INTEGER)) END",
    "RIGHT": "CASE WHEN {1} >= 0 THEN right({0}, CAST({1} AS INTEGER)) END",
    "MID": "CASE WHEN {1} + {2} IS NOT NULL THEN "
    "substr({0}, CAST(greatest({1}, 1) AS INTEGER), CAST(greatest({2}, 0) AS INTEGER)) END",
    "REPLACE": "replace({0}, {1}, {2})",
    "SPLIT": "CASE WHEN {2} > 0 THEN split_part({0}, {1}, CAST({2} AS INTEGER)) WHEN {2} < 0 "
    "THEN reverse(split_part(reverse({0}), reverse({1}), CAST(0 - {2} AS INTEGER))) END",
    "STR": "CAST({0} AS TEXT)",
    "INT": "TRY_CAST(trunc(TRY_CAST({0} AS DOUBLE PRECISION)) AS BIGINT)",
    "DATE": "CAST({0} AS DATE)",
}
_COMPARE_TEXT = (*terms.COMPARISONS, *terms.TEXT_TESTS, "FIND")


def literal(text: str) -> str:
    return str(escape_string_literal(text.replace("\0", "\ufffd")))


def table_alias(alias: str) -> str:
    """The prefix keeps a model's names apart from those that a query adds."""
    return str(escape_name(f"table {alias}"))


def as_text(alias: str, column: str) -> str:
    return f'(CAST({table_alias(alias)}.{escape_name(column)} AS TEXT) COLLATE "binary")'


def folded(expression: str) -> str:
    return f"lower(btrim(CAST({expression} AS TEXT), {literal(SPACES)}))"


class SqlWriter:
    """The person is the row `person` of a table that `load_people` made for these `groups`."""

    def __init__(self, groups: Sequence[str], person: str = "person") -> None:
        self._groups = {name: position for position, name in enumerate(groups)}
        self._person = person

    def may_hold(self, term: Term) -> str:
        exact, loose = self.write(term), self.write(term, ignore_case=True)
        # Left alone, an equality is one that Hyper can hash.
        if exact == loose or (term.op in ("=", *terms.TEXT_TESTS) and self.has_plain_sides(term)):
            return loose
        return f"({exact} OR {loose})"

    def surely_holds(self, term: Term) -> str:
        both = dict.fromkeys((self.write(term), self.write(term, ignore_case=True)))
        return " AND ".join(both)

    def has_plain_sides(self, term: Term) -> bool:
        """Whether its arguments have the same values, letter case minded or not."""
        return all(self.write(arg) == self.write(arg, ignore_case=True) for arg in term.args)

    def write(self, term: Term, *, ignore_case: bool = False) -> str:
        args = [self.write(arg, ignore_case=ignore_case) for arg in term.args]
        match term.op:
            case "constant":
                return _constant(term)
            case "column" if term.type in _TYPES.keys() - {"string"}:
                column = f"{table_alias(term.value.alias)}.{escape_name(term.value.column)}"
                return f"CAST({column} AS {_TYPES[term.type]})"
            case "column":
                return as_text(*term.value)
            case "person":
                return f"{self._person}.{term.value}"
            case "group":
                prefix = "maybe_in" if ignore_case else "in"
                return f"{self._person}.{prefix}_{self._groups[term.value]}"
            case "domain":
                is_theirs = f"({self._person}.domain IS NOT DISTINCT FROM {literal(term.value)})"
                return "true" if ignore_case else is_theirs
            case "clock":
                return "CURRENT_DATE" if term.type == "date" else "CAST(now() AS TIMESTAMP)"
            case "AND" | "OR" | "CONCAT":
                return "(" + (" || " if term.op == "CONCAT" else f" {term.op} ").join(args) + ")"
            case "IF":
                pairs = zip(args[:-1:2], args[1::2], strict=True)
                return (
                    f"CASE {' '.join(f'WHEN {a} THEN {b}' for a, b in pairs)} ELSE {args[-1]} END"
                )
        if ignore_case and term.op in _COMPARE_TEXT and _has_letters(term.args):
            args = [f"lower({arg})" for arg in args]
        return _TEMPLATES[term.op].format(*args)


def _has_letters(args: tuple[Term, ...]) -> bool:
    return all(
        arg.type == "string" and not (arg.is_constant and arg.value.lower() == arg.value.upper())
        for arg in args[1:]
    )


def _constant(term: Term) -> str:
    if term.value is None:
        return "NULL"
    return f"CAST({literal(str(term.value))} AS {_TYPES[term.type]})"
