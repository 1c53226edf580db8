"""Splits a condition into alternatives, in each of which some plain conditions must all hold.

Hyper can match people and rows by a hash join only where their equality stands alone, and not
under an OR or an IF.
"""

from collections.abc import Iterable, Iterator
from itertools import product
from math import prod

from console.access.rows import terms
from console.access.rows.terms import TRUE, Term, build, negated

Alternative = tuple[Term, ...]

_MOST_ALTERNATIVES = 2000
# Each IF in a value doubles the branches to try, even where none of them lets anyone in.
_MOST_BRANCHES = 20_000


class TooManyAlternativesError(Exception):
    pass


def alternatives(term: Term) -> list[Alternative]:
    """The cases in which `term` is true."""
    return _cases(term, iter(range(_MOST_BRANCHES)))


def _cases(term: Term, budget: Iterator[int], *, or_null: bool = False) -> list[Alternative]:
    """With `or_null`, the cases in which `term` is anything but false."""
    whole = build("NOT_FALSE", "boolean", term) if or_null else term
    if whole.is_constant:
        return [()] if whole.value else []
    if term.op == "NOT" and (inner := term.args[0]).op in ("NOT", "AND", "OR", "IF"):
        return _cases(_opposite(inner), budget, or_null=or_null)
    if term.op == "AND":
        return _all([_cases(arg, budget, or_null=or_null) for arg in term.args])
    if _is_about_one_thing(term):
        return [(whole,)]
    if term.op == "OR":
        return _any(_cases(arg, budget, or_null=or_null) for arg in term.args)
    if branching := _first_if(term):
        return _by_branch(term, branching, budget, or_null)
    if or_null and term.op in ("=", *terms.TEXT_TESTS):
        return _any(_cases(each, budget) for each in (term, *map(terms.is_null, term.args)))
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


def _by_branch(
    term: Term, branching: Term, budget: Iterator[int], or_null: bool
) -> list[Alternative]:
    found: list[list[Alternative]] = []
    passed: list[list[Alternative]] = []
    args = branching.args
    for test, value in zip((*args[:-1:2], TRUE), (*args[1::2], args[-1]), strict=True):
        if next(budget, None) is None:
            raise TooManyAlternativesError
        outcome = _cases(_with_value(term, branching, value), budget, or_null=or_null)
        if outcome:
            found.append(_all([*passed, _cases(test, budget), outcome]))
        # Whoever takes a branch that always holds is in anyway, so later ones need not rule it out.
        if outcome != [()]:
            passed.append(_cases(negated(test), budget, or_null=True))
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
