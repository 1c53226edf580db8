"""Reads a statement's words from left to right. sqlglot's parser knows too little of ALTER."""

import re
from itertools import pairwise

from sqlglot.tokenizer_core import TokenType

from console.documents.sql.model import TablePath
from console.documents.sql.statements import Statement, word

_BARE_NAME = re.compile(r"[\w$#]+")
_MAY_CHANGE = ("ALTER", "DROP", "RENAME", "SP_RENAME", "MODIFY", "CALL", "EXEC")


class NotUnderstoodError(Exception):
    """The message says why a statement's effect on a schema is unknown."""

    def __init__(self, reason: str = "it was not understood") -> None:
        super().__init__(reason)


class Words:
    def __init__(self, tokens: Statement) -> None:
        self.tokens = tokens
        self._at = 0

    def __bool__(self) -> bool:
        return self._at < len(self.tokens)

    @property
    def rest(self) -> list[str]:
        return [word(token) for token in self.tokens[self._at :]]

    def peek(self, ahead: int = 0) -> str:
        """The first word of a token, since sqlglot makes one token of PRIMARY KEY."""
        at = self._at + ahead
        return word(self.tokens[at]).partition(" ")[0] if at < len(self.tokens) else ""

    def take(self, *wanted: str) -> bool:
        """Step over these words, if they all come next."""
        if is_next := all(self.peek(ahead) == each for ahead, each in enumerate(wanted)):
            self._at += len(wanted)
        return is_next

    def take_any(self, choices: frozenset[str]) -> str:
        found = self.peek()
        return found if found in choices and self.take(found) else ""

    def name(self) -> str:
        if not self or (self.peek() and not _BARE_NAME.fullmatch(self.peek())):
            raise NotUnderstoodError
        self._at += 1
        if self.peek() == "{":
            raise NotUnderstoodError("a name in it is filled in later")
        return self.tokens[self._at - 1].text

    def path(self) -> TablePath:
        parts = [self.name()]
        while self.take("."):
            parts.append("" if self.peek() == "." else self.name())
        return tuple(parts)

    def text(self) -> str:
        """The value of a string."""
        if not self or self.peek() or self.tokens[self._at].token_type is TokenType.IDENTIFIER:
            raise NotUnderstoodError("a name in it is filled in later")
        return self.name()

    def bracketed(self) -> "Words":
        """What stands between the bracket that comes next and its partner."""
        start, depth = self._at, 0
        for at, each in enumerate(self.rest, start):
            depth += {"(": 1, ")": -1}.get(each, 0)
            if not depth:
                self._at = at + 1
                return Words(self.tokens[start + 1 : at])
        raise NotUnderstoodError

    def items(self, verbs: frozenset[str] = frozenset()) -> list["Words"]:
        """The rest, cut at commas. Oracle and Db2 also start an item with one of `verbs`."""
        found: list[Statement] = [[]]
        depth, rest = 0, ["", *self.rest, ""]
        for at, token in enumerate(self.tokens[self._at :], 1):
            depth += {"(": 1, ")": -1}.get(rest[at], 0)
            if not depth and rest[at] == ",":
                found.append([])
            elif (
                not depth
                and rest[at] in verbs
                and (rest[at - 1] == ")" or rest[at + 1] == "COLUMN")
            ):
                found.append([token])
            else:
                found[-1].append(token)
        # An empty list would pass for a statement that changes nothing.
        return [Words(each) for each in found if each] or [Words([])]

    def end(self) -> None:
        if set(self.rest) - {"CASCADE", "RESTRICT", "CONSTRAINTS", "PURGE", "ONLINE"}:
            raise NotUnderstoodError

    def skip_harmless(self) -> None:
        """What is passed over must not hide a change, as it does after a missing semicolon."""
        for before, each in pairwise(["", *self.rest]):
            if each in _MAY_CHANGE and before != "COMMIT":
                raise NotUnderstoodError
