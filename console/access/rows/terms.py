"""A calculation as a typed tree. What is built here is simplified as far as its constants go."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

# What a formula can ask about the person who is looking. `attribute` belongs to a sign-in.
Attribute = Literal["name", "full_name", "domain", "groups", "attribute"]

COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")
TEXT_TESTS = ("CONTAINS", "STARTSWITH", "ENDSWITH")
# A test of the domain never rules anyone out, so it needs no more of them than their name.
_IMPLIED: dict[str, Attribute] = {"group": "groups", "domain": "name"}
# How often the SQL of a function repeats each of its arguments.
_COPIES = {
    **dict.fromkeys(("LEFT", "RIGHT", "STARTSWITH", "ENDSWITH"), (1, 2)),
    "MID": (1, 2, 2),
    "SPLIT": (2, 2, 4),
}
_ON_CONSTANTS: dict[str, Callable[..., Any]] = {
    "LOWER": str.lower,
    "UPPER": str.upper,
    "TRIM": lambda text: text.strip(" "),
    "CONCAT": lambda *texts: "".join(texts),
    "NOT": lambda value: not value,
}


class Cell(NamedTuple):
    """A column of the table that the model calls `alias`."""

    alias: str
    column: str


@dataclass(frozen=True)
class Term:
    """`op` is a function or an operator in capitals, or one of these:

    constant  `value` is it, with None for NULL and ISO text for a date
    column    `value` is its Cell
    person    `value` is an Attribute
    group     whether the person is in the group `value`
    domain    whether the person is in the domain `value`, whose spelling is in doubt
    clock     TODAY() or NOW()
    unknown   `value` says why it cannot be translated; `args` are what it reads

    `type` is Tableau's, and empty for NULL or where the file does not say.
    """

    op: str
    type: str = ""
    args: tuple["Term", ...] = ()
    value: Any = None

    @cached_property
    def leaves(self) -> tuple["Term", ...]:
        """The columns, questions about the person, clocks and unknown parts, each once."""
        inner = (leaf for arg in self.args for leaf in arg.leaves)
        own = [self] if self.op.islower() and self.op != "constant" else []
        return tuple(dict.fromkeys((*own, *inner)))

    @cached_property
    def size(self) -> int:
        """A measure of its SQL, which a few lines of a formula can make as long as they like."""
        copies = _COPIES.get(self.op, [1] * len(self.args))
        text = len(self.value) // 100 if isinstance(self.value, str) else 0
        return 1 + text + sum(arg.size * n for arg, n in zip(self.args, copies, strict=True))

    def values_of(self, op: str) -> list[Any]:
        return list(dict.fromkeys(leaf.value for leaf in self.leaves if leaf.op == op))

    @cached_property
    def cells(self) -> list[Cell]:
        return self.values_of("column")

    @cached_property
    def aliases(self) -> frozenset[str]:
        return frozenset(cell.alias for cell in self.cells)

    @cached_property
    def asks(self) -> frozenset[Attribute]:
        implied = (_IMPLIED[leaf.op] for leaf in self.leaves if leaf.op in _IMPLIED)
        return frozenset((*self.values_of("person"), *implied))

    @cached_property
    def unknown(self) -> list[str]:
        return self.values_of("unknown")

    @property
    def reads_clock(self) -> bool:
        return bool(self.values_of("clock"))

    @property
    def is_constant(self) -> bool:
        return self.op == "constant"

    @property
    def never_holds(self) -> bool:
        return self.is_constant and not self.value


def constant(value: object, type: str) -> Term:
    return Term("constant", "" if value is None else type, value=value)


NULL, TRUE, FALSE = constant(None, ""), constant(True, "boolean"), constant(False, "boolean")


def person(attribute: Attribute) -> Term:
    return Term("person", "string", value=attribute)


def unknown(reason: str, *reads: Term) -> Term:
    return Term("unknown", "", tuple(leaf for each in reads for leaf in each.leaves), reason)


def build(op: str, type: str, *args: Term) -> Term:
    """IF takes a condition and a value for each branch, and then the value for ELSE."""
    if op in ("AND", "OR"):
        return _connective(op, args)
    if op == "IF":
        return _branches(type, args)
    are_constant = all(arg.is_constant for arg in args)
    if op == "ISNULL":
        return constant(args[0] == NULL, type) if are_constant else Term(op, type, args)
    if op == "NOT_FALSE":
        return constant(args[0] != FALSE, type) if are_constant else Term(op, type, args)
    if NULL in args:
        return NULL
    if are_constant and op in _ON_CONSTANTS:
        return constant(_ON_CONSTANTS[op](*(arg.value for arg in args)), type)
    if are_constant and op in ("=", "<>") and not args[0].type.startswith("date"):
        left, right = (arg.value for arg in args)
        # Whether texts that differ only in letter case are equal is left to the query.
        if left == right or str(left).lower() != str(right).lower():
            return constant((left == right) == (op == "="), type)
    return Term(op, type, args)


def negated(term: Term) -> Term:
    return term.args[0] if term.op == "NOT" else build("NOT", "boolean", term)


def is_null(term: Term) -> Term:
    return build("ISNULL", "boolean", term)


def substitute(term: Term, replacement: Callable[[Term], Term | None]) -> Term:
    if (replaced := replacement(term)) is not None:
        return replaced
    if not term.args or term.op == "unknown":
        return term
    return build(term.op, term.type, *(substitute(arg, replacement) for arg in term.args))


def with_nulls(term: Term, cells: Collection[Cell]) -> Term:
    return substitute(
        term, lambda each: NULL if each.op == "column" and each.value in cells else None
    )


def _connective(op: str, args: tuple[Term, ...]) -> Term:
    deciding, neutral = (FALSE, TRUE) if op == "AND" else (TRUE, FALSE)
    flat = [part for arg in args for part in (arg.args if arg.op == op else (arg,))]
    if deciding in flat:
        return deciding
    rest = tuple(part for part in flat if part != neutral)
    if len(rest) > 1 and not all(part == NULL for part in rest):
        return Term(op, "boolean", rest)
    return rest[0] if rest else neutral


def _branches(type: str, args: tuple[Term, ...]) -> Term:
    kept: list[Term] = []
    otherwise = args[-1]
    for condition, value in zip(args[:-1:2], args[1::2], strict=True):
        if condition == TRUE:
            otherwise = value
            break
        if not condition.never_holds:
            kept += [condition, value]
    return Term("IF", type, (*kept, otherwise)) if kept else otherwise
