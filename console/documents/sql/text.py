"""Respells SQL that sqlglot would refuse or misread, without changing the columns that it names."""

import re

from sqlglot.dialects.dialect import Dialect

_FILLER = re.compile(
    r"""('[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]?)|(?:\s\s|\s?--[^\r\n]*|\s?/\*.*?(?:\*/|\Z))\s*""", re.S
)
# Where these stand, dialects disagree about what is a string or a comment.
_DIALECT_QUOTING = re.compile(
    r"""\\['"]|\$\w*\$|'''|\"\"\"|\bq'|/\*(?:[^*/]|\*(?!/)|/(?!\*))*+/\*""", re.I
)
_ODBC_DATE = re.compile(r"\{\s*+(?:d|t|ts)\s*+('[^']*+')\s*+\}", re.I)
_ODBC_FUNCTION = re.compile(r"\{\s*+fn\s([^{}]*+)\}", re.I)
_SQL_SERVER_STYLE = re.compile(r"\bselect\s++top\s++\(?\d|(?:\bselect|\bfrom|\.)\s*+\[", re.I)
_METHODS = (
    "value|query|exist|ToString|GetAncestor|GetLevel|IsDescendantOf"
    "|ST(?:Area|AsText|Buffer|Contains|Distance|Intersects|Length|Within)"
)
_BATCH_WORD = re.compile(r"\b(?:into|declare|drop|set)\b", re.I)
_BATCH_TOKEN = re.compile(r"""'[^']*+'|"[^"]*+"|\[[^\]]*+\]?|--[^\n]*+|[\w@#.]++|[();]""")
_STARTS_CTE = re.compile(r"\s++[\w\[\]]++\s*+(?:\([^()]*+\)\s*+)?as\s*+\(", re.I)
_STATEMENTS = frozenset({"create", "declare", "drop", "insert", "select", "set", "with"})
_RESPELLINGS = {
    # sqlglot takes all that stands before a method's dot for the name of a schema.
    "tsql": {
        r"\bif\s++object_id\s*+\([^()]*+\)\s*+is\s++not\s++null\s++(?=drop\b)": "",
        rf"\.(?:{_METHODS})\s*+\(": " + method(",
        r"(\bapply\s++)([\w.\[\]]+)\.nodes\s*+\(": r"\1nodes(\2, ",
    },
    # Also HANA and Db2.
    "oracle": {
        r"(\bselect\s++)top\s++\d++": r"\1",
        r"\(\s*+'?placeholder\b(?:[^()]|\([^()]*+\))*+\)": "",
        r"\bcurrent\s++(date|timestamp|time)\b": r"current_\1",
        r"\bwith\s++(?:ur|cs|rs|rr)[\s;]*+\Z": "",
    },
    "snowflake": {r"""\b(?:identifier|table)\s*+\(\s*+'([\w.$"]++)'\s*+\)""": r" \1 "},
    "bigquery": {r"\[([\w.-]++):(\w++\.\w++)\]": r"`\1.\2`"},
    "teradata": {
        r"\block(?:ing)?\s[^;]{0,200}?\b(?:for|in)\s++(?:access|read)\b(?:\s++mode\b)?": ""
    },
}


def apparent_dialect(sql: str) -> str:
    """For an ODBC or JDBC connection, which does not say what database it reaches."""
    return "tsql" if _SQL_SERVER_STYLE.search(sql) else "mysql" if "`" in sql else ""


def respelled(sql: str, dialect: str) -> str:
    sql = _compact(sql, dialect)
    if "{" in sql:
        sql = _ODBC_FUNCTION.sub(r"(\1)", _ODBC_DATE.sub(r"\1", sql))
    for pattern, replacement in _RESPELLINGS.get(dialect, {}).items():
        sql = re.sub(pattern, replacement, sql, flags=re.I)
    return _separated(sql) if dialect == "tsql" and _BATCH_WORD.search(sql) else sql


def _separated(batch: str) -> str:
    """SQL Server needs no semicolon between statements, and sqlglot does."""
    depth, awaits_query = 0, False

    def separate(match: re.Match[str]) -> str:
        nonlocal depth, awaits_query
        word = match[0].lower()
        depth += (word == "(") - (word == ")")
        if depth or (word == "with" and not _STARTS_CTE.match(batch, match.end())):
            return match[0]
        starts = word in _STATEMENTS and not awaits_query
        if word in ("insert", "with", "union", "except", "intersect"):
            awaits_query = True
        elif word in ("select", "values", ";"):
            awaits_query = False
        return f";{match[0]}" if starts else match[0]

    return _BATCH_TOKEN.sub(separate, batch)


def _compact(sql: str, dialect: str) -> str:
    """Drop comments and indentation, which sqlglot would walk a character at a time."""
    marks = Dialect.get_or_raise(dialect).tokenizer_class.COMMENTS
    has_own_comments = any(mark in sql for mark in ("#", "//") if mark in marks)
    if has_own_comments or _DIALECT_QUOTING.search(sql):
        return sql
    return _FILLER.sub(lambda match: match[1] or " ", sql)
