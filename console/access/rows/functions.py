"""Tableau's functions and operators as terms, with their types checked."""

from dataclasses import replace
from urllib.parse import unquote

from console.access.rows import terms
from console.access.rows.terms import FALSE, NULL, TRUE, Term, build, constant, person, unknown

_TEXT, _INTEGER, _BOOLEAN = "string", "integer", "boolean"
_NUMBERS, _DATES = {_INTEGER, "real"}, {"date", "datetime"}
# The result's type, and then the arguments'.
_SIGNATURES = {
    **dict.fromkeys(("LOWER", "UPPER", "TRIM", "LTRIM", "RTRIM"), (_TEXT, _TEXT)),
    **dict.fromkeys(("LEFT", "RIGHT"), (_TEXT, _TEXT, _INTEGER)),
    **dict.fromkeys(terms.TEXT_TESTS, (_BOOLEAN, _TEXT, _TEXT)),
    "LEN": (_INTEGER, _TEXT),
    "FIND": (_INTEGER, _TEXT, _TEXT),
    "MID": (_TEXT, _TEXT, _INTEGER, _INTEGER),
    "REPLACE": (_TEXT, _TEXT, _TEXT, _TEXT),
    "SPLIT": (_TEXT, _TEXT, _TEXT, _INTEGER),
    "NOT": (_BOOLEAN, _BOOLEAN),
}
_ABOUT_THE_PERSON = {
    "USERNAME": person("name"),
    "FULLNAME": person("full_name"),
    "USERDOMAIN": person("domain"),
}
_LONGEST_TEXT = constant(2**30, _INTEGER)


def call(name: str, args: list[Term]) -> Term:
    match name, args:
        case _, [] if name in _ABOUT_THE_PERSON:
            return _ABOUT_THE_PERSON[name]
        case "ISUSERNAME" | "ISFULLNAME", [value]:
            return compare("=", value, _ABOUT_THE_PERSON[name.removeprefix("IS")])
        case "ISMEMBEROF", [Term("constant", "string", _, group)]:
            return TRUE if group == "All Users" else Term("group", _BOOLEAN, value=unquote(group))
        case "ISCURRENTUSER", [Term("constant", "string", _, account)]:
            domain, _, user = account.rpartition("\\")
            is_named = compare("=", person("name"), constant(user, _TEXT))
            return connect(
                "AND", [is_named, Term("domain", _BOOLEAN, value=domain)][: 2 if domain else 1]
            )
        case "USERATTRIBUTE" | "USERATTRIBUTEINCLUDES", _:
            reason = f"{name}() belongs to a sign-in, and not to the user's record"
            return unknown(reason, person("attribute"), *args)
        case "TODAY" | "NOW", []:
            return Term("clock", "date" if name == "TODAY" else "datetime", value=name)
        case "ISNULL", [value]:
            return terms.is_null(value)
        case "IFNULL", [value, fallback]:
            return branches([terms.is_null(value), fallback, value])
        case "ZN", [value]:
            return call("IFNULL", [value, constant(0, _INTEGER)])
        case "IIF", [test, then, otherwise, *undecided] if len(undecided) < 2:
            return branches([test, then, call("NOT", [test]), otherwise, *(undecided or [NULL])])
        case "STR", [value] if value.type in (_TEXT, _INTEGER):
            return value if value.type == _TEXT else build(name, _TEXT, value)
        case "INT", [value] if value.type == _BOOLEAN:
            return call("IIF", [value, constant(1, _INTEGER), constant(0, _INTEGER)])
        case "INT", [value] if value.type in (_TEXT, *_NUMBERS):
            return build(name, _INTEGER, value)
        case "DATE", [value] if value.type in _DATES:
            return build(name, "date", value)
        case "MID", [_, _]:
            return call(name, [*args, _LONGEST_TEXT])
        case _ if name in _SIGNATURES and len(args) == len(_SIGNATURES[name]) - 1:
            result, *types = _SIGNATURES[name]
            return build(name, result, *map(typed, args, types))
    return unknown(f"tabops cannot work out {name}() as the filter calls it", *args)


def typed(term: Term, type: str) -> Term:
    """A column that the file gives no type takes the one that its use calls for."""
    if term.op == "column" and not term.type:
        return replace(term, type=type)
    if term.type in ("", type) or any({term.type, type} <= kin for kin in (_NUMBERS, _DATES)):
        return term
    return unknown(f"the filter uses a value of type {term.type} as one of type {type}", term)


def connect(op: str, args: list[Term]) -> Term:
    return build(op, _BOOLEAN, *(typed(arg, _BOOLEAN) for arg in args))


def compare(op: str, left: Term, right: Term) -> Term:
    _, (left, right) = _alike([left, right])
    if op in ("=", "<>") and right in (TRUE, FALSE):
        return left if (right == TRUE) == (op == "=") else terms.negated(left)
    # As CONTAINS, a search in a list can be matched by a hash join.
    if left.op == "FIND" and (op, right.value) in ((">", 0), ("<>", 0), (">=", 1)):
        return build("CONTAINS", _BOOLEAN, *left.args)
    return build(op, _BOOLEAN, left, right)


def arithmetic(op: str, left: Term, right: Term) -> Term:
    if left.type in _DATES and right.type == _INTEGER and op in ("+", "-"):
        return build(f"DAYS{op}", left.type, left, right)
    type, args = _alike([left, right])
    if type == _TEXT and op == "+":
        parts = (part for arg in args for part in (arg.args if arg.op == "CONCAT" else (arg,)))
        return build("CONCAT", type, *parts)
    if type in _NUMBERS and op in ("+", "-", "*"):
        return build(op, type, *args)
    return unknown(f"tabops cannot work out {op} as the filter uses it", left, right)


def branches(args: list[Term]) -> Term:
    """A condition and a value for each branch, and then the value for ELSE."""
    type, values = _alike([*args[1::2], args[-1]])
    tests = [typed(test, _BOOLEAN) for test in args[:-1:2]]
    pairs = (each for pair in zip(tests, values, strict=False) for each in pair)
    return build("IF", type, *pairs, values[-1])


def _alike(values: list[Term]) -> tuple[str, list[Term]]:
    types = [value.type for value in values if value.type]
    type = next((each for each in ("real", "datetime", *types) if each in types), _TEXT)
    return type, [typed(value, type) for value in values]
