"""Splits a condition into alternatives, in each of which some plain conditions must all hold.

Hyper can match people and rows by a hash join only where their equality stands alone, and not
under an OR or an IF.
"""

from collections.abc import Iterable
from itertools import product
from math import prod

from console.access.rows import terms
from console.access.rows.terms import TRUE, Term, build, negated

Alternative = tuple[Term, ...]

_MOST_ALTERNATIVES = 2000


class TooManyAlternativesError(Exception):
    pass


def alternatives(term: Term, *, or_null: bool = False) -> list[Alternative]:
    """The cases in which `term` is true, or with `or_null` in which it is anything but false."""
    whole = build("NOT_FALSE", "boolean", term) if or_null else term
    if whole.is_constant:
        return [()] if whole.value else []
    if term.op == "NOT" and (inner := term.args[0]).op in ("NOT", "AND", "OR", "IF"):
        return alternatives(_opposite(inner), or_null=or_null)
    if term.op == "AND":
        return _all([alternatives(arg, or_null=or_null) for arg in term.args])
    if _is_about_one_thing(term):
        return [(whole,)]
    if term.op == "OR":
        return _any(alternatives(arg, or_null=or_null) for arg in term.args)
    if branching := _first_if(term):
        return _by_branch(term, branching, or_null)
    if or_null and term.op in ("=", *terms.TEXT_TESTS):
        return _any(map(alternatives, (term, *map(terms.is_null, term.args))))
    return [(whole,)]


def _is_about_one_thing(term: Term) -> bool:
    return not term.unknown and len(term.aliases) + bool(term.asks) <= 1


def _opposite(term: Term) -> Term:
    if term.op == "NOT":
        return term.args[0]
    if term.op == "IF":
        last = len(term.args) - 1
        args = (negated(arg) if n % 2 or n == last else arg for n, arg in enumerate(term.args))
        return build("IF", "boolean", *args)
    return build("OR" if term.op == "AND" else "AND", "boolean", *map(negated, term.args))


def _first_if(term: Term) -> Term | None:
    if term.op == "IF":
        return term
    return next(filter(None, map(_first_if, term.args)), None)


def _by_branch(term: Term, branching: Term, or_null: bool) -> list[Alternative]:
    found: list[list[Alternative]] = []
    passed: list[list[Alternative]] = []
    args = branching.args
    for test, value in zip((*args[:-1:2], TRUE), (*args[1::2], args[-1]), strict=True):
        outcome = alternatives(_with_value(term, branching, value), or_null=or_null)
        if outcome:
            found.append(_all([*passed, alternatives(test), outcome]))
        # Whoever takes a branch that always holds is in anyway, so later ones need not rule it out.
        if outcome != [()]:
            passed.append(alternatives(negated(test), or_null=True))
    return _any(found)


def _with_value(term: Term, branching: Term, value: Term) -> Term:
    return terms.substitute(term, lambda each: value if each is branching else None)


def _any(choices: Iterable[list[Alternative]]) -> list[Alternative]:
    found = list(dict.fromkeys(each for choice in choices for each in choice))
    if len(found) > _MOST_ALTERNATIVES:
        raise TooManyAlternativesError
    return [()] if () in found else found


def _all(parts: list[list[Alternative]]) -> list[Alternative]:
    if prod(map(len, parts)) > _MOST_ALTERNATIVES:
        raise TooManyAlternativesError
    return [
        tuple(dict.fromkeys(condition for each in choice for condition in each))
        for choice in product(*parts)
    ]
