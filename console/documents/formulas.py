"""Tokenises Tableau calculations, and finds what they refer to."""

import re
from functools import lru_cache
from typing import NamedTuple

from console.documents.names import NAME, parts

USER_FUNCTIONS = frozenset(
    {
        "FULLNAME",
        "ISCURRENTUSER",
        "ISFULLNAME",
        "ISMEMBEROF",
        "ISUSERNAME",
        "USERATTRIBUTE",
        "USERATTRIBUTEINCLUDES",
        "USERDOMAIN",
        "USERNAME",
    }
)
_KEYWORD = re.compile(
    "AND|ASC|CASE|DESC|ELSE|ELSEIF|END|EXCLUDE|FALSE|FIXED|IF|IN|INCLUDE|NOT|NULL|OR|ORDERBY"
    "|PARTITIONBY|THEN|TRUE|WHEN"
)


def _token_pattern(strings: str) -> re.Pattern[str]:
    comments = r"//[^\r\n]*|/\*.*?(?:\*/|\Z)"
    names = rf"{NAME}(?:\.{NAME})*+"
    date = r"#[^#\r\n\[]{1,64}#"
    return re.compile(rf"{names}|\d[\w.]*|\w+|{strings}|{comments}|{date}|[<>!=]=|<>|\S", re.S)


_TOKEN = _token_pattern(r"""(?:"[^"]*+"?)++|(?:'[^']*+'?)++""")
_TOKEN_WITH_ESCAPES = _token_pattern(r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?""")


class References(NamedTuple):
    """What a formula names, each once and in order."""

    paths: tuple[tuple[str, ...], ...]
    # Fields written without brackets.
    words: tuple[str, ...]
    user_functions: tuple[str, ...]
    # The SQL that it hands to the database through the RAWSQL functions.
    raw_sql: tuple[str, ...]


def tokens(formula: str) -> list[str]:
    """The formula's names, words, literals and signs, without its comments and spacing."""
    found: list[str] = _TOKEN.findall(formula)
    # A backslash is an ordinary character, as in 'domain\', unless that leaves a string open.
    if "\\" in formula and found[-1][0] in "'\"" and found[-1].count(found[-1][0]) % 2:
        found = _TOKEN_WITH_ESCAPES.findall(formula)
    if "/" in formula:
        return [token for token in found if not token.startswith(("//", "/*"))]
    return found


@lru_cache(maxsize=4096)
def references(formula: str) -> References:
    found = tokens(formula)
    paths: dict[str, None] = {}
    words: dict[str, None] = {}
    functions: set[str] = set()
    raw_sql = []
    for index, token in enumerate(found):
        first = token[0]
        if first == "[":
            paths[token] = None
        elif first.isalpha() or first == "_":
            word = token.upper()
            if found[index + 1 : index + 2] != ["("]:
                if not _KEYWORD.fullmatch(word):
                    words[token] = None
            elif word in USER_FUNCTIONS:
                functions.add(word)
            elif word.startswith("RAWSQL") and (literal := "".join(found[index + 2 : index + 3])):
                raw_sql.append(literal[1:-1].replace(literal[0] * 2, literal[0]))
    return References(
        tuple(map(parts, paths)), tuple(words), tuple(sorted(functions)), tuple(raw_sql)
    )
