"""Turns a typed filter into SQL, and says what each term means for `assets`."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from console.client.estate import AssetFilter
from console.errors import InputError
from console.filters import Filter, parse_filter
from console.kinds import KINDS
from console.store.environments import StoredSite
from console.store.sql import EACH, array, folded

_LUID_START = re.compile(r"[0-9a-f]{8}[0-9a-f-]*")
# For `holding_words`, of an asset called `a`.
ASSET_TEXTS = {name: f"a.folded_{name}" for name in ("name", "project", "owner")}

# `failure` and `success` go by the last result, even one from before the engine started.
_STATUSES = {
    "failure": "last_result IS 'FAILURE'",
    "failed": "last_result IS 'FAILURE'",
    "success": "last_result IS 'SUCCESS'",
    "unknown": "NOT is_running AND NOT is_recent",
    "processing": "is_running AND last_result IS NULL",
    "reprocessing": "is_running AND last_result IS NOT NULL",
    "queued": "queued",
}
_CHOICES = {
    "status": _STATUSES,
    "kind": {kind: f"kind = '{kind}'" for kind in KINDS},
    "has": {"findings": "findings > 0"},
}
# Patterns for `folded_words`, which holds a name, a project and an owner in that order.
_WORDS = {
    None: "*{}*",
    "name": "*{}*\x1f*\x1f*",
    "project": "*\x1f*{}*\x1f*",
    "owner": "*\x1f*\x1f*{}*",
}
_TEXTS = ("error", "cause")
_PLACES = ("site", "env")


class SqlFilter(NamedTuple):
    sql: str
    values: tuple[object, ...] = ()
    # Whether a deep pull can change what it selects.
    follows_results: bool = False


# Each site with the name of its environment.
Sites = list[tuple[str, StoredSite]]


def all_of(conditions: list[SqlFilter]) -> SqlFilter:
    return _joined("AND", conditions) if conditions else SqlFilter("1")


def as_sql(typed: Filter, test: Callable[[str | None, str], SqlFilter]) -> SqlFilter:
    """`test` gives the condition for one value, in a field or in none."""
    conditions = []
    for field, options, is_negated in typed.terms:
        either = _joined("OR", [test(field, option) for option in options])
        conditions.append(_negated(either) if is_negated else either)
    return _negated(all_of(conditions)) if typed.is_inverted else all_of(conditions)


def holding_words(text: str, columns: Mapping[str, str] | Sequence[str]) -> SqlFilter:
    """A filter whose words may stand in any of these folded columns, or in the one of their key."""
    named = columns if isinstance(columns, Mapping) else {}

    def holding(field: str | None, word: str) -> SqlFilter:
        searched = [named[field]] if field else named.values() or columns
        return _joined("OR", [SqlFilter(f"instr({each}, ?)", (word,)) for each in searched])

    return as_sql(parse_filter(text, named), holding)


def on_assets(text: str, sites: Sites) -> SqlFilter | None:
    """None if the text selects everything."""
    typed = parse_filter(text, AssetFilter.filter_keys)
    return as_sql(typed, lambda field, value: match(field, value, sites)) if typed.terms else None


def may_be_id(field: str | None, value: str) -> bool:
    return field is None and bool(_LUID_START.fullmatch(value))


def match(field: str | None, value: str, sites: Sites) -> SqlFilter:
    if may_be_id(field, value):
        return _joined("OR", [_words(None, value), match("id", value, sites)])
    if field is None or field in _WORDS:
        return _words(field, value)
    if field == "id":
        return SqlFilter(
            "+key IN (SELECT key FROM assets WHERE id BETWEEN ? AND ?)", (value, f"{value}~")
        )
    if field in _TEXTS:
        sql = f"last_result IS 'FAILURE' AND instr({folded(field)}, ?)"
        return SqlFilter(sql, (value,), follows_results=True)
    if field in _PLACES:
        keys = (
            site.key
            for environment, site in sites
            for name in ((environment,) if field == "env" else (site.content_url, site.name))
            if value in name.casefold()
        )
        return SqlFilter(f"+site_key IN {EACH}", (array(keys),))
    choices = _CHOICES[field]
    meant = [sql for word, sql in choices.items() if f"{word}s".startswith(value)]
    if not meant:
        raise InputError(f"{field}:{value} is not a filter. Choose from: {', '.join(choices)}.")
    return _joined("OR", [SqlFilter(sql, (), field != "kind") for sql in meant])


def _words(field: str | None, value: str) -> SqlFilter:
    literal = re.sub(r"[*?\[]", r"[\g<0>]", value)
    return SqlFilter("folded_words GLOB ?", (_WORDS[field].format(literal),))


def _joined(word: str, conditions: list[SqlFilter]) -> SqlFilter:
    return SqlFilter(
        f" {word} ".join(f"({condition.sql})" for condition in conditions),
        tuple(value for condition in conditions for value in condition.values),
        any(condition.follows_results for condition in conditions),
    )


def _negated(condition: SqlFilter) -> SqlFilter:
    return condition._replace(sql=f"NOT ({condition.sql})")
