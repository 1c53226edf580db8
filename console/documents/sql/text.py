"""For SQL that sqlglot would refuse or misread: respells it, or finds its tables by keyword."""

import re

from sqlglot.dialects.dialect import Dialect

from console.documents.sql.model import TablePath

_FILLER = re.compile(
    r"""('[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]?)|(?:\s\s|\s?--[^\r\n]*|\s?/\*.*?(?:\*/|\Z))\s*""", re.S
)
# Dialects disagree on whether these start or end a string or a comment.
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
_NOT_CODE = re.compile(r"--[^\n]*|/\*.*?(?:\*/|\Z)|'[^']*'", re.S)
_WORD = r"(?:\"[^\"]{1,256}\"|`[^`]{1,256}`|\[[^\]]{1,256}\]|[\w$#]++)"
_LOOSE_TOKEN = re.compile(rf"{_WORD}(?:\.{_WORD})*+|[(),]")
_ENDS_TABLE_LIST = frozenset({"select", "where", "group", "order", "having", "set", "window"})
_DURATION = r"(?:year|month|day|hour|minute|second|microsecond)s?\b"
_ATTRIBUTE = (
    r"(?:(?:format|title)\s*+'[^']*+'|(?:not\s++)?casespecific|uppercase"
    r"|(?:byte|small|big)?int(?:eger)?|float|date|time|timestamp|decimal|numeric|(?:var)?char)"
    r"(?:\s*+\([\d\s,]++\))?"
)
_TERADATA_CAST = re.compile(
    r"""(?P<before>\b\w++|[)"'])\s*+(?:(?P<today>\(\s*+(?:date|time)\s*+\))"""
    rf"|(?:\(\s*+{_ATTRIBUTE}(?:[\s,]++{_ATTRIBUTE})*+\s*+\)\s*+)++)",
    re.I,
)
_BEFORE_A_VALUE = frozenset(
    {"SEL", "SELECT", "WHERE", "AND", "OR", "IN", "BETWEEN", "THEN", "ELSE"}
)
_RESPELLINGS = {
    # sqlglot takes all that stands before a method's dot for the name of a schema.
    "tsql": {
        r"(?<![\w\[#'])##?\d\w*+(?![-/:#])": r"[\g<0>]",
        rf"\.(?:{_METHODS})\s*+\(": " + method(",
        r"(\bapply\s++)([\w.\[\]]+)\.nodes\s*+\(": r"\1nodes(\2, ",
    },
    # HANA and Db2 are parsed as Oracle, so their forms are here too.
    "oracle": {
        r"(\bselect\s++)top\s++\d++": r"\1",
        r"\(\s*+'?placeholder\b(?:[^()]|\([^()]*+\))*+\)": "",
        r"\bcurrent\s++(date|timestamp|time)\b": r"current_\1",
        rf"([-+]\s*+\d++)\s++{_DURATION}": r"\1",
        # Before a comma or FROM, the same word is an alias in Oracle.
        rf"([-+]\s*+(?:[\w.]++|\([^()]*+\)))\s++{_DURATION}(?!\s*+(?:,|from\b))": r"\1",
        r"\bwith\s++(?:ur|cs|rs|rr)[\s;]*+\Z": "",
    },
    "snowflake": {r"""\b(?:identifier|table)\s*+\(\s*+'([\w.$"]++)'\s*+\)""": r" \1 "},
    "bigquery": {r"\[([\w.-]++):(\w++\.\w++)\]": r"`\1.\2`"},
    "teradata": {
        r"\block(?:ing)?\s[^;]{0,200}?\b(?:for|in)\s++(?:access|read)\b(?:\s++mode\b)?": "",
        r"\(\s*+named\s++(\w++)\s*+\)": r" AS \1",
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
    return _TERADATA_CAST.sub(_without_cast, sql) if dialect == "teradata" else sql


def _without_cast(match: re.Match[str]) -> str:
    """Teradata casts with `placed (DATE)`. After a function or a keyword, DATE is today."""
    teradata, before = Dialect.get_or_raise("teradata"), match["before"].upper()
    is_known = before in teradata.parser_class.FUNCTIONS or before in _BEFORE_A_VALUE
    return match[0] if is_known and match["today"] else f"{match['before']} "


def _compact(sql: str, dialect: str) -> str:
    """Drop comments and indentation, which sqlglot would walk a character at a time."""
    marks = Dialect.get_or_raise(dialect).tokenizer_class.COMMENTS
    has_own_comments = any(mark in sql for mark in ("#", "//") if mark in marks)
    if has_own_comments or _DIALECT_QUOTING.search(sql):
        return sql
    # Filler leaves None between the pieces, and text in quotes leaves itself.
    return "".join([" " if piece is None else piece for piece in _FILLER.split(sql)])


def tables_by_keyword(sql: str) -> list[TablePath]:
    """The names in FROM lists, for SQL that the parser does not know."""
    found: list[str] = _LOOSE_TOKEN.findall(_NOT_CODE.sub(" ", sql))
    words = [token.lower() for token in found]
    defined = {words[at] for at in range(len(words) - 2) if words[at + 1 : at + 3] == ["as", "("]}
    tables: dict[TablePath, None] = {}
    # Each open bracket has its own clause, so the FROM of EXTRACT(x FROM y) starts no table list.
    clauses = ["select"]
    for at, word in enumerate(words):
        if word == "(":
            clauses.append("")
        elif word == ")":
            clauses.pop()
            clauses = clauses or ["select"]
        elif word in _ENDS_TABLE_LIST or word == "join" or (word == "from" and clauses[-1]):
            clauses[-1] = "from" if word == "join" else word
        elif (
            clauses[-1] == "from"
            and words[at - 1] in ("from", "join", ",")
            and word not in defined
            and word not in (",", "lateral")
            and words[at + 1 : at + 2] != ["("]
        ):
            tables[tuple(part.strip('"`[]') for part in re.findall(_WORD, found[at]))] = None
    return list(tables)
