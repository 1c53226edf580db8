"""What one statement takes away from a schema. What is not known to be harmless is refused."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from console.documents.sql.analysis import analyse
from console.documents.sql.ddl_words import NotUnderstoodError, Words
from console.documents.sql.model import TablePath
from console.documents.sql.statements import ROUTINES, Statement, text_of


class Effect(NamedTuple):
    """`creates` is a new view. It and `replaces` leave only the columns that are `kept`."""

    action: Literal["drops", "renames", "retypes", "replaces", "creates"]
    table: TablePath
    column: str | None = None
    kept: tuple[str, ...] | None = None


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_RUNS_CODE = _set("EXEC EXECUTE CALL PERFORM PREPARE")
_HARMLESS = _set(
    "SELECT WITH INSERT UPDATE DELETE MERGE TRUNCATE COPY COMMENT SET RESET USE BEGIN START END "
    "COMMIT ROLLBACK SAVEPOINT RELEASE LOCK UNLOCK ANALYZE VACUUM REINDEX REFRESH DECLARE PRINT "
    "RAISE RAISERROR THROW RETURN IF ELSE ELSIF EXCEPTION WHEN NULL PRAGMA SHOW"
)
_MODIFIERS = _set(
    "MATERIALIZED EXTERNAL FOREIGN TRANSIENT DYNAMIC ICEBERG SECURE RECURSIVE FORCE PUBLIC UNIQUE "
    "EDITIONABLE NONEDITIONABLE UNLOGGED GLOBAL LOCAL TEMP TEMPORARY CLUSTERED NONCLUSTERED"
)
_TABLES = _set("TABLE VIEW SYNONYM")
_WITHOUT_COLUMNS = _set("INDEX SEQUENCE TRIGGER POLICY STATISTICS ROLE RULE DEFAULT SESSION")
_CLAUSE_VERBS = _set("ADD DROP ALTER MODIFY CHANGE RENAME")
# After each verb, the words that start something other than a column.
_NOT_COLUMNS = {
    "DROP": _set("CONSTRAINT PRIMARY FOREIGN UNIQUE INDEX KEY CHECK PARTITION CLUSTERING"),
    "RENAME": _set("CONSTRAINT INDEX KEY"),
    "ALTER": _set("CONSTRAINT"),
    "MODIFY": _set("CONSTRAINT"),
}
_AFTER_A_COLUMN: tuple[list[str], ...] = ([], ["TO"], ["CASCADE"], ["RESTRICT"])
_HARMLESS_CLAUSES = _set(
    "SET UNSET RESET OWNER ENABLE DISABLE VALIDATE CLUSTER COMMENT WITH CHECK NOCHECK FORCE NO "
    "ATTACH DETACH REPLICA ALGORITHM LOCK ENGINE AUTO_INCREMENT REBUILD TRUNCATE MOVE COMPILE"
)
_KEEPS_TYPE = _set("SET UNSET RESET ADD DROP COMMENT RESTART NOT NULL DEFAULT")
_COLUMN = _set("COLUMN COLUMNS")
_HARMLESS_CALL = re.compile(
    r"count|setval|set_config|pg_\w+|sp_\w+extendedproperty|sp_refreshview", re.I
)
_NAME_PART = re.compile(r'\[([^\]]+)\]|"([^"]+)"|([^.]+)')
_CODE = "it runs code that may change a schema"


def effects(tokens: Statement, sql: str, dialect: str) -> Iterator[Effect]:
    """Raises NotUnderstoodError, after yielding what was understood."""
    words = Words(tokens)
    if words.take("DROP"):
        yield from _drop(words)
    elif words.take("ALTER"):
        yield from _alter(words, sql, dialect)
    elif words.peek() in ("CREATE", "REPLACE"):
        yield from _create(words, sql, dialect)
    elif words.take("RENAME"):
        is_column = words.take_any(_set("TABLE VIEW COLUMN")) == "COLUMN"
        for item in words.items():
            path = item.path()
            yield Effect("renames", path[:-1], path[-1]) if is_column else Effect("renames", path)
            _new_name(item)
    elif words.take_any(_RUNS_CODE) or words.peek() == "SP_RENAME":
        yield from _call(words)
    elif not words.take_any(_set("GRANT REVOKE DENY")):
        _require_harmless(words)


def _require_harmless(words: Words) -> None:
    verb, rest = words.take_any(_HARMLESS), words.rest
    if not verb:
        raise NotUnderstoodError
    words.skip_harmless()
    called = rest[rest.index("(") - 1] if "(" in rest[1:] else ""
    is_call = called and (verb == "BEGIN" or (verb == "SELECT" and "INTO" not in rest))
    if _RUNS_CODE.intersection(rest) or (is_call and not _HARMLESS_CALL.fullmatch(called)):
        raise NotUnderstoodError(_CODE)


def _kind(words: Words) -> str:
    while words.take_any(_MODIFIERS):
        pass
    kind = words.peek()
    words.take(kind)
    _ = words.take("IF", "EXISTS") or words.take("IF", "NOT", "EXISTS")
    return kind


def _drop(words: Words) -> Iterator[Effect]:
    kind = _kind(words)
    if kind in _TABLES:
        for item in words.items():
            if item.peek() == "#":
                item.skip_harmless()
            else:
                yield Effect("drops", item.path())
                item.end()
    elif kind in _WITHOUT_COLUMNS:
        words.skip_harmless()
    else:
        raise NotUnderstoodError(f"what depends on a {kind.lower()} is not known")


def _alter(words: Words, sql: str, dialect: str) -> Iterator[Effect]:
    kind = _kind(words)
    if kind in _WITHOUT_COLUMNS:
        if "RENAME" not in words.rest:
            words.skip_harmless()
        return
    if words.peek() == "#":
        return
    words.take("ONLY")
    table = words.path()
    if kind == "SCHEMA" and words.take("TRANSFER"):
        words.take("OBJECT", "::")
        yield Effect("renames", words.path())
        words.end()
    elif kind == "TYPE" and words.take("ADD"):
        words.skip_harmless()
    elif kind not in _TABLES:
        raise NotUnderstoodError(f"what depends on a {kind.lower()} is not known")
    elif kind == "VIEW" and words.peek() in ("AS", "(", "WITH"):
        yield Effect("replaces", table, kept=_columns(words, sql, dialect))
    else:
        verb = ""
        for item in words.items(_CLAUSE_VERBS):
            # In `DROP COLUMN a, b` the second item has no verb of its own.
            is_setting = item.peek() in _HARMLESS_CLAUSES and len(item.rest) > 1
            verb = item.take_any(_CLAUSE_VERBS) or ("" if is_setting else verb)
            yield from _clause(verb, item, table)


def _clause(verb: str, words: Words, table: TablePath) -> Iterator[Effect]:
    if words.take("SET", "UNUSED"):
        verb = "DROP"
    is_column = bool(words.take_any(_COLUMN))
    words.take("IF", "EXISTS")
    ahead = " ".join(words.rest[:2]).split(" ")
    is_other = ahead[0] in _NOT_COLUMNS.get(verb, ()) and ahead[1:2] not in _AFTER_A_COLUMN
    if verb == "ADD" and "COLUMN" in words.rest:
        raise NotUnderstoodError
    if verb == "ADD" or (is_other and not is_column):
        words.skip_harmless()
    elif verb == "RENAME" and not is_column and words.peek(1) != "TO":
        yield Effect("renames", table)
        _new_name(words)
    elif verb and words.peek() == "(":
        for item in words.bracketed().items():
            yield from _column_clause(verb, item, table)
        words.end()
    elif verb:
        yield from _column_clause(verb, words, table)
    elif words.take("SET", "SCHEMA"):
        yield Effect("renames", table)
    elif words.take("SWAP", "WITH"):
        yield from (Effect("renames", table), Effect("renames", words.path()))
    elif words.take_any(_HARMLESS_CLAUSES):
        words.skip_harmless()
    else:
        raise NotUnderstoodError


def _column_clause(verb: str, words: Words, table: TablePath) -> Iterator[Effect]:
    # After a dot comes a member of a structured column.
    column = words.path()[0]
    if verb == "DROP":
        yield Effect("drops", table, column)
        words.end()
    elif verb == "RENAME":
        yield Effect("renames", table, column)
        _new_name(words)
    else:
        if verb == "CHANGE" and words.name().lower() != column.lower():
            yield Effect("renames", table, column)
        elif words.take("SET", "DATA") or not words.take_any(_KEEPS_TYPE):
            yield Effect("retypes", table, column)
        words.skip_harmless()


def _new_name(words: Words) -> None:
    words.take_any(_set("TO AS"))
    words.path()
    words.end()


def _create(words: Words, sql: str, dialect: str) -> Iterator[Effect]:
    words.take("CREATE")
    words.take("OR")
    replaces = words.take_any(_set("REPLACE ALTER"))
    kind = _kind(words)
    if kind == "VIEW" or (replaces and kind in _TABLES):
        table = words.path()
        try:
            kept = _columns(words, sql, dialect)
        except NotUnderstoodError:
            if replaces:
                raise
        else:
            yield Effect("replaces" if replaces else "creates", table, kept=kept)
    elif replaces and kind not in _WITHOUT_COLUMNS and "TRIGGER" not in words.rest:
        raise NotUnderstoodError(f"what depends on a {kind.lower()} is not known")
    if kind not in ROUTINES:
        words.skip_harmless()


def _columns(words: Words, sql: str, dialect: str) -> tuple[str, ...]:
    """The columns of a new definition: those that it lists, or else its query's."""
    if words.peek() == "(":
        return tuple(item.name() for item in words.bracketed().items())
    rest = words.rest
    if "AS" in rest[:-1]:
        query = words.tokens[len(words.tokens) - len(rest) + rest.index("AS") + 1 :]
        analysis = analyse(text_of(query, sql), dialect)
        if analysis.outputs and not analysis.failure and not analysis.open_tables:
            return tuple(analysis.outputs)
    raise NotUnderstoodError("the columns of the new definition are not all named")


def _call(words: Words) -> Iterator[Effect]:
    called = words.path()[-1] if words.peek() not in ("(", "@", "") else ""
    if called.lower() == "sp_rename":
        first, *others = words.items()
        if first.take("@") and not first.take("OBJNAME", "="):
            raise NotUnderstoodError
        path = tuple("".join(part) for part in _NAME_PART.findall(first.text()))
        first.end()
        kind = others[1].tokens[-1].text.upper() if len(others) > 1 else ""
        # Without a kind, the name may be a table's or a column's.
        if kind in ("", "OBJECT"):
            yield Effect("renames", path)
        if kind in ("", "COLUMN") and len(path) > 1:
            yield Effect("renames", path[:-1], path[-1])
        if kind not in ("", "OBJECT", "COLUMN", "INDEX", "STATISTICS"):
            raise NotUnderstoodError
    elif not _HARMLESS_CALL.fullmatch(called):
        raise NotUnderstoodError(_CODE)
    words.skip_harmless()
