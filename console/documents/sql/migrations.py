"""Reads migration files into what each statement takes away, and those that cannot be read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from console.documents import redact
from console.documents.sql.ddl import Effect, effects
from console.documents.sql.ddl_words import NotUnderstoodError
from console.documents.sql.statements import Statement, is_cut_short, statements, text_of, word

_SQL_SERVER_STYLE = re.compile(
    r"^[ \t]*go\s*$|\bsp_rename\b|\bobject_id\s*\(|\bdbo\."
    r"|(?:\b(?:table|view|column|exists)\s|\.)\s*\[",
    re.I | re.M,
)
# MySQL runs what stands in a comment that starts like this.
_RUN_COMMENT = re.compile(r"/\*!\d*+((?:(?!/\*!).)*?)\*/", re.S)
_ORACLE_END = re.compile(r"^/[ \t]*$", re.M)
_BACKSLASH = "databases disagree on whether this ends a string, so give --dialect"
MAX_BLOCK_DEPTH = 10
_TOO_DEEP = f"its DO blocks are nested deeper than the limit of {MAX_BLOCK_DEPTH} levels"
_CHANGED_OBJECTS = ("TABLE", "VIEW", "MATERIALIZED")


class Step(NamedTuple):
    """A statement of a file. `text` is on one line, without passwords."""

    file: str
    line: int
    text: str


@dataclass
class Migration:
    """Files are read in the order in which they would run."""

    unread: list[tuple[Step, str]] = field(default_factory=list)
    # An effect that a later one took back is None.
    _effects: list[tuple[Step, Effect] | None] = field(default_factory=list)
    # Where the drops of each table or view stand among the effects.
    _drops: dict[str, list[int]] = field(default_factory=dict)

    @property
    def effects(self) -> list[tuple[Step, Effect]]:
        return [each for each in self._effects if each]

    def read(self, file: str, sql: str, dialect: str = "") -> None:
        self._read(file, sql, dialect, first_line=1, depth=0)

    def _read(self, file: str, sql: str, dialect: str, first_line: int, depth: int) -> None:
        sql = _RUN_COMMENT.sub(r" \1 ", re.sub(r"\r\n?", "\n", sql))
        sql = _ORACLE_END.sub(";", sql)
        if not dialect:
            dialect = _apparent_dialect(sql)
            if "\\'" in sql and len(statements(sql, dialect)) != len(statements(sql, "mysql")):
                line = sql.count("\n", 0, sql.index("\\'")) + 1
                self.unread.append((Step(file, line, "\\'"), _BACKSLASH))
        line, counted_to = first_line, 0
        for tokens in (part for each in statements(sql, dialect) for part in _parts(each)):
            line += sql.count("\n", counted_to, tokens[0].start)
            counted_to = tokens[0].start
            step = Step(file, line, " ".join(redact.sql(text_of(tokens, sql)).split()))
            if is_cut_short(tokens):
                self.unread.append((step, "a quote or a comment in it never closes"))
            elif len(tokens) == 2 and list(map(word, tokens)) == ["DO", ""]:
                if depth < MAX_BLOCK_DEPTH:
                    self._read(file, tokens[1].text, dialect, line, depth + 1)
                else:
                    self.unread.append((step, _TOO_DEEP))
            else:
                try:
                    for effect in effects(tokens, sql, dialect):
                        self._add(step, effect, dialect)
                except NotUnderstoodError as error:
                    self.unread.append((step, str(error)))

    def _add(self, step: Step, effect: Effect, dialect: str) -> None:
        if dialect in ("bigquery", "mysql"):
            # BigQuery puts one pair of backticks around a whole path.
            effect = effect._replace(table=tuple(".".join(effect.table).split(".")))
        if not effect.table:
            raise NotUnderstoodError
        name = ".".join(effect.table).lower()
        if effect.kept is not None:
            # A view that is dropped and made again loses only the columns that it no longer has.
            if effect.action == "creates" and name not in self._drops:
                return
            for place in self._drops.pop(name, ()):
                self._effects[place] = None
            effect = effect._replace(action="replaces")
        elif effect.action == "drops" and effect.column is None:
            self._drops.setdefault(name, []).append(len(self._effects))
        self._effects.append((step, effect))


def _apparent_dialect(sql: str) -> str:
    code = re.sub(r"--.*|'[^'\n]*'", "", sql)
    return "tsql" if _SQL_SERVER_STYLE.search(code) else "mysql" if "`" in code else "postgres"


def _parts(tokens: Statement) -> Iterator[Statement]:
    """A change can follow THEN or BEGIN, or a statement that lacks its semicolon."""
    words, start = [word(token) for token in tokens], 0
    for at in range(1, len(words) - 1):
        is_change = words[at] in ("ALTER", "DROP", "RENAME") and words[at + 1] in _CHANGED_OBJECTS
        if (is_change and words[at - 1] not in ("OR", "GRANT", "REVOKE", ",")) or words[
            at : at + 2
        ] == ["CREATE", "OR"]:
            yield tokens[start:at]
            start = at
    yield tokens[start:]
