"""The names in a statement that nothing accounts for. Each may be a column that was misparsed."""

from collections.abc import Iterator

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from console.documents.sql.dates import UNIT
from console.documents.sql.statements import Statement

_NAMES = (TokenType.VAR, TokenType.IDENTIFIER)
# What follows one of these is a type, an alias, a variable, a collation or a key of a document.
_NO_COLUMN_AFTER = frozenset(
    {TokenType.ALIAS, TokenType.DCOLON, TokenType.PARAMETER, TokenType.COLLATE, TokenType.COLON}
)
_NO_COLUMN_BEFORE = frozenset({TokenType.L_PAREN, TokenType.FARROW, TokenType.DOT})
# Words of SQL that sqlglot reads as names and then keeps nowhere.
_GRAMMAR = """
    absent at auto binary both breadth by cast commit conflict connect cube current cycle data depth
    do elements error exclude first following for grouping groups holdlock ignore include key last
    leading local locked matched materialized max maxdop maxrecursion next no nocycle noexpand
    nolock nothing nowait nulls of offset only option ordinality others path percent preceding
    precision preserve prior raw readcommitted readpast readuncommitted recompile respect rollup
    root rowlock search separator sets share siblings skip source start system system_time tablock
    target ties to top trailing type unbounded updlock value varying within without zone bernoulli
    sysdate systimestamp current_schema any apply overflow primary measures define one per match
    sysname utf8 utf8mb4 monday sunday
"""
_GRAMMAR_WORDS = frozenset(_GRAMMAR.split())


def leftovers(tokens: Statement, tree: exp.Expr, followed: set[int]) -> Iterator[Token]:
    """`followed` holds the `id` of each column of the tree that was followed or explained."""
    places: set[int | str] = set()
    for name in tree.find_all(exp.Identifier):
        parent = name.parent
        if id(parent) in followed or not isinstance(parent, exp.Column):
            start = name.meta.get("start")
            places.add(name.name if start is None else start)
    for at, token in enumerate(tokens):
        is_left = token.start not in places and token.token_type in _NAMES
        if is_left and token.text not in places and not _is_explained(tokens, at):
            yield token


def _is_explained(tokens: Statement, at: int) -> bool:
    if at + 1 < len(tokens) and tokens[at + 1].token_type in _NO_COLUMN_BEFORE:
        return True
    start = at
    while start > 1 and tokens[start - 1].token_type is TokenType.DOT:
        start -= 2
    if tokens[start - 1].token_type in _NO_COLUMN_AFTER:
        return True
    return _is_grammar(tokens[at], tokens[at - 1].token_type)


def _is_grammar(token: Token, before: TokenType) -> bool:
    if token.token_type is TokenType.IDENTIFIER or before is TokenType.DOT:
        return False
    return token.text.lower() in _GRAMMAR_WORDS or UNIT.fullmatch(token.text) is not None
