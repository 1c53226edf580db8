"""Functions that take a unit of time, such as DATEDIFF(day, opened, closed).

Databases disagree on where the unit stands, and sqlglot drops a column that stands where it expects
one. So these calls are parsed as unknown functions, which keep every argument.
"""

import re

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

UNIT = re.compile(
    r"(?:sql_tsi_|iso_?)?(?:year|quarter|month|week|day|hour|minute|(?:milli|micro|nano)?second)s?"
    r"|y|yy|yyyy|yr|q|qq|qtr|m|mm|mon|w|wk|ww|d|dd|dy|dw|(?:iso)?do[wy]|h|hh|hr|n|mi|min|s|ss|sec"
    r"|ms|mcs|us|ns|dayof(?:year|week|month)|weekday|weekofyear|epoch\w*"
    r"|decade|century|millennium",
    re.I,
)
_FUNCTION = re.compile(
    r"(?:date|time|timestamp|datetime)_?(?:(diff(?:_big)?|add|sub)|part|name|trunc|bucket)", re.I
)
_UNKNOWN = "unit of "


def keep_arguments(names: list[Token]) -> None:
    """`names` are the tokens that stand before an opening bracket."""
    for token in names:
        if token.token_type is TokenType.VAR and _FUNCTION.fullmatch(token.text):
            token.text = _UNKNOWN + token.text


def unit_argument(call: exp.Anonymous, dialect: str) -> exp.Expr | None:
    """The argument that looks like a column and is the unit."""
    if not call.name.startswith(_UNKNOWN):
        return None
    function, arguments = _FUNCTION.fullmatch(call.name.removeprefix(_UNKNOWN)), call.expressions
    # With two arguments, DATEDIFF and DATE_ADD take no unit.
    if function is None or len(arguments) < (3 if function[1] else 2):
        return None
    first, last = arguments[0], arguments[2 if function[1] else 1]
    if any(each.is_string and UNIT.fullmatch(each.name) for each in (first, last)):
        return None
    places = (last, first) if dialect == "bigquery" else (first, last)
    return next(filter(_is_unit, places), None)


def _is_unit(node: exp.Expr) -> bool:
    is_bare = isinstance(node, exp.Column) and not node.table and not node.this.args.get("quoted")
    return is_bare and UNIT.fullmatch(node.name) is not None
