"""Reads a data source's formulas into terms, with every field replaced by what it is made from."""

import re
from collections.abc import Callable
from datetime import datetime

from console.access.rows import functions, terms
from console.access.rows.terms import FALSE, NULL, TRUE, Cell, Term, constant, unknown
from console.documents import names
from console.documents.formulas import references, tokens
from console.documents.model import PARAMETERS, DataSource, DocumentField
from console.documents.redact import HIDDEN

_CONSTANTS = {"TRUE": TRUE, "FALSE": FALSE, "NULL": NULL}
_SPELLINGS = {"==": "=", "!=": "<>"}
_NUMBER = re.compile(r"(\d{1,18})(\.\d*)?", re.ASCII)
# Calculations that each use the one before twice double in size at every step.
_MOST_TERMS = 100_000


class _UnreadableError(Exception):
    """The formula cannot be read. The message completes "because ..."."""


class Formulas:
    def __init__(self, source: DataSource) -> None:
        self._fields = {field.name: field for field in source.fields}
        self._columns = {(each.relation, each.column): each for each in source.fields}
        self._aliases = {relation.name for relation in source.relations}
        self._read: dict[str, Term] = {}

    def parse(self, formula: str) -> Term:
        try:
            term = _Parser(formula, self._name).whole()
        except _UnreadableError as error:
            found = references(formula)
            asked = [terms.person("name")] if found.user_functions else []
            return unknown(str(error), *map(self._name, found.paths), *asked)
        return _bounded(term)

    def field(self, name: str) -> Term:
        if name not in self._read:
            self._read[name] = unknown(f"{names.bracketed(name)} is not in the data source")
            if field := self._fields.get(name) or self._loosely(name):
                self._read[name] = self._meaning(field)
        return self._read[name]

    def _loosely(self, name: str) -> DocumentField | None:
        """Tableau accepts a caption for a name, in any letter case."""
        found = [
            each
            for each in self._fields.values()
            if name.lower() in (each.name.lower(), each.label.lower())
        ]
        return found[0] if len(found) == 1 else None

    def _name(self, path: tuple[str, ...]) -> Term:
        if len(path) == 1:
            return self.field(path[0])
        if path[0] in self._aliases:
            field = self._columns.get((path[0], path[1]))
            type = field.stored_type or field.datatype if field else ""
            return Term("column", type, value=Cell(path[0], path[1]))
        if path[0] == PARAMETERS:
            return unknown(f"a viewer can change the parameter {names.bracketed(path[1])}")
        return unknown(f"{names.bracketed(path[-1])} is in another data source")

    def _meaning(self, field: DocumentField) -> Term:
        label = names.bracketed(field.label)
        if formula := field.membership or (not field.echoed and field.formula):
            return self.parse(formula)
        if field.kind == "column" and field.relation:
            column = Term(
                "column",
                field.stored_type or field.datatype,
                value=Cell(field.relation, field.column),
            )
            if not field.stored_type:
                return column
            if conversion := {"string": "STR", "integer": "INT", "date": "DATE"}.get(
                field.datatype
            ):
                return functions.call(conversion, [column])
            return unknown(f"{label} has another type than its column", column)
        reads = [
            self._name((PARAMETERS, ref.name) if ref.source == PARAMETERS else (ref.name,))
            for ref in field.inputs
        ]
        asked = [terms.person("name")] if field.user_functions else []
        return unknown(f"tabops cannot work out the {field.kind} {label}", *reads, *asked)


class _Parser:
    """One method for each level of precedence, the loosest first."""

    def __init__(self, formula: str, name: Callable[[tuple[str, ...]], Term]) -> None:
        self._tokens = tokens(formula)[::-1]
        self._name = name

    def whole(self) -> Term:
        term = self._any()
        if self._tokens:
            raise self._unexpected()
        return term

    def _any(self) -> Term:
        return self._connected("OR", lambda: self._connected("AND", self._negation))

    def _connected(self, op: str, operand: Callable[[], Term]) -> Term:
        args = [operand()]
        while self._take(op):
            args.append(operand())
        return functions.connect(op, args) if len(args) > 1 else args[0]

    def _negation(self) -> Term:
        return (
            functions.call("NOT", [self._negation()]) if self._take("NOT") else self._comparison()
        )

    def _comparison(self) -> Term:
        term = self._sum()
        while op := self._take("IN", *terms.COMPARISONS, *_SPELLINGS):
            if op == "IN":
                self._expect("(")
                tests = [functions.compare("=", term, each) for each in self._arguments()]
                term = functions.connect("OR", tests)
            else:
                term = functions.compare(_SPELLINGS.get(op, op), term, self._sum())
        return term

    def _sum(self) -> Term:
        term = self._product()
        while op := self._take("+", "-"):
            term = _bounded(functions.arithmetic(op, term, self._product()))
        return term

    def _product(self) -> Term:
        term = self._value()
        while op := self._take("*", "/", "%", "^"):
            term = functions.arithmetic(op, term, self._value())
        return term

    def _value(self) -> Term:
        if self._take("-"):
            term = self._value()
            if term.is_constant and term.type == "integer" and term.value is not None:
                return constant(-term.value, "integer")
            return functions.arithmetic("-", constant(0, "integer"), term)
        if self._take("("):
            term = self._any()
            self._expect(")")
            return term
        if self._take("IF"):
            return self._branches(self._any, "ELSEIF")
        if self._take("CASE"):
            subject = self._any()
            self._expect("WHEN")
            return self._branches(lambda: functions.compare("=", subject, self._any()), "WHEN")
        if self._take("{"):
            raise _UnreadableError("a level of detail expression depends on other rows")
        if not self._tokens:
            raise self._unexpected()
        if (literal := _literal(self._tokens[-1])) is not None:
            self._tokens.pop()
            return literal
        if not re.match(r"\[|[^\W\d]", self._tokens[-1]):
            raise self._unexpected()
        word = self._tokens.pop()
        if not word.startswith("[") and self._take("("):
            return _bounded(functions.call(word.upper(), self._arguments()))
        return self._name(names.parts(word))

    def _branches(self, test: Callable[[], Term], again: str) -> Term:
        args: list[Term] = []
        while not args or self._take(again):
            args.append(test())
            self._expect("THEN")
            args.append(self._any())
        args.append(self._any() if self._take("ELSE") else NULL)
        self._expect("END")
        return functions.branches(args)

    def _arguments(self) -> list[Term]:
        args: list[Term] = []
        while not self._take(")"):
            if args:
                self._expect(",")
            args.append(self._any())
        return args

    def _take(self, *wanted: str) -> str | None:
        if self._tokens and self._tokens[-1].upper() in wanted:
            return self._tokens.pop().upper()
        return None

    def _expect(self, wanted: str) -> None:
        if not self._take(wanted):
            raise self._unexpected()

    def _unexpected(self) -> _UnreadableError:
        where = f"at {self._tokens[-1][:40]}" if self._tokens else "to its end"
        return _UnreadableError(f"tabops cannot read a formula {where}")


def _bounded(term: Term) -> Term:
    return term if term.size <= _MOST_TERMS else unknown("a formula is too large", term)


def _literal(token: str) -> Term | None:
    quote, inside = token[0], token[1:-1]
    if quote in "'\"":
        if HIDDEN in inside:
            return unknown("a text in the filter looks like a password, so tabops did not keep it")
        if len(token) < 2 or token[-1] != quote or quote in inside.replace(quote * 2, ""):
            return None
        return constant(inside.replace(quote * 2, quote), "string")
    if quote == "#":
        try:
            moment = datetime.fromisoformat(inside.strip())
        except ValueError:
            return None
        return constant(moment.isoformat(" "), "datetime")
    if number := _NUMBER.fullmatch(token):
        return constant(float(token), "real") if number[2] else constant(int(token), "integer")
    return _CONSTANTS.get(token.upper())
