"""Cuts a script into statements, so that one that cannot be read costs only itself."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, repeat
from operator import attrgetter

from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType
from sqlglot.tokens import Tokenizer

Statement = list[Token]

_NOT_WORDS = frozenset(
    kind for kind in TokenType if kind.name.endswith("STRING") or kind is TokenType.IDENTIFIER
)
_NESTING = {
    **dict.fromkeys((TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE, TokenType.CASE), 1),
    **dict.fromkeys((TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE, TokenType.END), -1),
}
_CHANGES_ROWS = frozenset({"INSERT", "UPDATE", "DELETE", "MERGE"})
_BLOCK_WORDS = frozenset({"BEGIN", "END", "ELSE"})
_AFTER_BLOCK_WORD = frozenset({"TRY", "CATCH", "TRAN", "TRANSACTION"})
_VERBS = (
    _CHANGES_ROWS
    | _BLOCK_WORDS
    | {"SELECT", "WITH", "CREATE", "ALTER", "DROP", "TRUNCATE", "DECLARE", "SET", "IF", "WHILE"}
    | {"EXEC", "EXECUTE", "PRINT", "RAISERROR", "THROW", "RETURN", "USE", "GRANT", "COMMIT"}
    | {"ROLLBACK", "OPEN", "CLOSE", "FETCH", "DEALLOCATE"}
)
# No statement ends with one of these, so the word after it starts none.
_UNFINISHED = frozenset(
    {*".,@#=<>+-/", "SELECT", "UNION", "ALL", "EXCEPT", "INTERSECT", "AS", "FOR", "THEN", "OR"}
    | {"AND", "WHERE", "GRANT", "REVOKE", "DENY", "ROWS", "ROW", "ORDER BY", "GROUP BY"}
    | {"INNER", "OUTER", "LEFT", "RIGHT", "FULL", "DISTINCT", "HAVING", "NOT"}
)
ROUTINES = frozenset({"PROC", "PROCEDURE", "FUNCTION", "TRIGGER"})
_OBJECTS = ROUTINES | {"TABLE", "VIEW", "INDEX", "SCHEMA", "DATABASE", "SYNONYM", "SEQUENCE"}
_STARTS_CTE = re.compile(r"\s++(?:\w++|\[[^\]]++\])\s*+(?:\([^()]*+\)\s*+)?as\s*+\(", re.I)
_ENDS_BATCH = re.compile(r"^[ \t]*+(go)(?:[ \t]++\d++)?[ \t;]*+(?:--.*+)?\r?$", re.I | re.M)


def word(token: Token) -> str:
    """A keyword, a bare name or a sign, in capitals. Empty for anything in quotes."""
    return "" if token.token_type in _NOT_WORDS else token.text.upper()


def text_of(statement: Statement, sql: str) -> str:
    return sql[statement[0].start : statement[-1].end + 1]


def is_cut_short(statement: Statement) -> bool:
    """Whether a quote or a comment in it never closes."""
    return statement[-1].token_type is TokenType.UNKNOWN


def places(tokens: list[Token], kind: TokenType) -> list[int]:
    return [at for at, token in enumerate(tokens) if token.token_type is kind]


def is_nested_deeper(statement: Statement, levels: int) -> bool:
    """In brackets and CASEs."""
    if len(statement) <= levels:
        return False
    kinds = map(attrgetter("token_type"), statement)
    return max(accumulate(map(_NESTING.get, kinds, repeat(0)))) > levels


def statements(sql: str, dialect: str) -> list[Statement]:
    tokens = _tokens(sql, dialect)
    if dialect == "tsql":
        found = [each for batch in _batches(tokens, sql) for each in _by_verb(batch, sql)]
    else:
        ends = places(tokens, TokenType.SEMICOLON) if ";" in sql else []
        found = [tokens[a + 1 : b] for a, b in zip([-1, *ends], [*ends, len(tokens)], strict=True)]
    return [each for each in found if each]


@cache
def _tokenizer(dialect: str) -> type[Tokenizer]:
    """sqlglot's own takes all from PRINT or EXEC to the next semicolon for one string."""
    return type("Words", (Dialect.get_or_raise(dialect).tokenizer_class,), {"COMMANDS": set()})


def _tokens(sql: str, dialect: str) -> list[Token]:
    tokenizer = _tokenizer(dialect)(dialect)
    try:
        return tokenizer.tokenize(sql)
    except TokenError:
        read = tokenizer.tokens
        start = read[-1].end + 1 if read else 0
        return [*read, Token(TokenType.UNKNOWN, sql[start:], start=start, end=len(sql) - 1)]


def _batches(tokens: list[Token], sql: str) -> Iterator[list[Token]]:
    """SQL Server's tools end a batch at a line that says GO."""
    lines = {match.start(1): match.end() for match in _ENDS_BATCH.finditer(sql)}
    batch: list[Token] = []
    resume = 0
    for token in tokens:
        if token.start in lines:
            yield batch
            batch, resume = [], lines[token.start]
        elif token.start >= resume:
            batch.append(token)
    yield batch


def _by_verb(batch: list[Token], sql: str) -> Iterator[Statement]:
    """SQL Server needs no semicolon between statements. BEGIN, END and ELSE are left out."""
    words = [*map(word, batch), ""]
    if words[0] in ("CREATE", "ALTER") and ROUTINES.intersection(words[1:4]):
        # A routine's body runs to the end of its batch.
        yield batch
        return
    start = depth = cases = 0
    verb, awaited = "", frozenset[str]()
    for at, token in enumerate(batch):
        now, before = words[at], words[at - 1]
        depth += {"(": 1, ")": -1}.get(now, 0)
        if now == ";" or (now in _AFTER_BLOCK_WORD and before in _BLOCK_WORDS and start == at):
            yield batch[start:at]
            start, depth, cases, verb, awaited = at + 1, 0, 0, "", frozenset()
        elif now == "CASE" or (cases and now == "END"):
            cases += 1 if now == "CASE" else -1
        elif now == "VALUES" and not depth:
            awaited = frozenset()
        elif now in _VERBS and not depth and not cases:
            if now == "WITH" and not _STARTS_CTE.match(sql, token.end + 1):
                continue
            if _is_clause(verb, before, now, words[at + 1]):
                continue
            if now not in awaited and before not in _UNFINISHED:
                yield batch[start:at]
                start, verb = at + 1 if now in _BLOCK_WORDS else at, now
            awaited = _awaited_after(now)
    yield batch[start:]


def _is_clause(verb: str, before: str, now: str, following: str) -> bool:
    """Whether a word that can start a statement is here a part of one that starts with `verb`."""
    if now == "IF":
        return verb in ("DROP", "ALTER") and before in (*_OBJECTS, "COLUMN", "CONSTRAINT")
    if verb == "ALTER" and now in ("ALTER", "DROP"):
        return following not in _OBJECTS
    if verb == "ALTER" and now == "SET":
        return following in ("(", "NULL", "DEFAULT")
    return verb in ("ALTER", "CREATE") and before == "ON"


def _awaited_after(verb: str) -> frozenset[str]:
    if verb == "WITH":
        return _CHANGES_ROWS | {"SELECT"}
    return frozenset({"INSERT": ("SELECT", "EXEC", "EXECUTE"), "UPDATE": ("SET",)}.get(verb, ()))
