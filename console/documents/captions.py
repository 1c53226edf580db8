"""Files hold internal names, such as `[Calculation_1520]`. People know the captions."""

import re

from msgspec.structs import replace

from console.documents.model import PARAMETERS, Document, DocumentChange
from console.documents.names import (
    INTERNAL_SOURCE,
    NAME,
    ROW_COUNT,
    bracketed,
    is_internal_field,
    parts,
    without_number,
)

_PATH = rf"{NAME}(?:\.{NAME})*+"
# Strings and comments are matched only to be stepped over.
_IN_FORMULA = re.compile(rf"""({_PATH})|"[^"]*+"?|'[^']*+'?|//[^\r\n]*|/\*.*?(?:\*/|\Z)""", re.S)
_IN_TEXT = re.compile(rf"({_PATH})|\b{INTERNAL_SOURCE.pattern}")
# A field as a sheet shows it, such as `sum:Sales:qk`. The last letters say if it is continuous.
_SHOWN = re.compile(r"([\w-]+:.+):([noq])k(?::\d+)?", re.S)
_TABLE_ID = re.compile(r"_[0-9A-F]{32}$")
_MISSING_SOURCE = "missing data source"
# What these hold is the database's or a flow's own text, where brackets name no field.
_VERBATIM = ("connection", "table", "custom_sql", "initial_sql", "step", "policy", "datasource")
_DATE_PARTS = {
    "yr": "YEAR",
    "qr": "QUARTER",
    "mn": "MONTH",
    "wk": "WEEK",
    "dy": "DAY",
    "wd": "WEEKDAY",
    "hr": "HOUR",
    "mi": "MINUTE",
    "sc": "SECOND",
}
_FUNCTIONS = {
    "none": "",
    "usr": "",
    "cnt": "COUNT",
    "ctd": "COUNTD",
    "med": "MEDIAN",
    **_DATE_PARTS,
    **{f"t{short}": f"TRUNC_{name}" for short, name in _DATE_PARTS.items()},
}


class Captions:
    def __init__(self, document: Document, *, exact: bool = False) -> None:
        """With `exact`, a field on a shelf also says whether it is continuous."""
        self._is_exact = exact
        self._sources = {source.name: source.label for source in document.datasources}
        self._fields = {
            (source.name, field.name): field.label
            for source in document.datasources
            for field in source.fields
        } | {(PARAMETERS, each.name): each.label for each in document.parameters}
        for sheet in document.worksheets:
            for source, fields in sheet.local_fields.items():
                for field in fields:
                    self._fields.setdefault((source, field.name), field.label)
        self._anywhere = {name: label for (_, name), label in self._fields.items()}

    def formula(self, formula: str, source: str) -> str:
        return self._replace(_IN_FORMULA, formula, source)

    def text(self, text: str, source: str) -> str:
        """For a rule, a shelf or an action, where a name in quotes is still a name."""
        return self._replace(_IN_TEXT, text, source)

    def field(self, name: str, source: str) -> str:
        """The caption of a field, which may be named as a sheet shows it."""
        return self._shown(name, source) or self._label(name, source) or name

    def _replace(self, pattern: re.Pattern[str], text: str, source: str) -> str:
        def captioned(match: re.Match[str]) -> str:
            # An opening bracket that is never closed starts no name.
            if match[1] and match[1].endswith("]"):
                return self._path(parts(match[1]), source) or match[0]
            if INTERNAL_SOURCE.fullmatch(match[0]):
                return self._sources.get(match[0], _MISSING_SOURCE)
            return match[0]

        return pattern.sub(captioned, text.replace("\r\n", "\n"))

    def _path(self, path: tuple[str, ...], source: str) -> str | None:
        """None if the path names no field, as `[table].[column]` does."""
        owner, first = source, path[0]
        is_source = first in self._sources or first == PARAMETERS or INTERNAL_SOURCE.match(first)
        if is_source and len(path) > 1:
            owner, path = first, path[1:]
        if len(path) > 1 and path[0] != ROW_COUNT:
            return None
        if path[0] == ROW_COUNT and (shown := _SHOWN.fullmatch(path[-1])):
            path = ROW_COUNT, shown[1].partition(":")[2]
        name = ".".join(path)
        text = self._shown(name, owner) or bracketed(self._label(name, owner) or name)
        if owner in (source, PARAMETERS):
            return text
        return f"{bracketed(self._sources.get(owner, _MISSING_SOURCE))}.{text}"

    def _label(self, name: str, source: str) -> str | None:
        if label := self._fields.get((source, name)):
            return label
        if name.startswith(f"{ROW_COUNT}."):
            return f"{_TABLE_ID.sub('', name.removeprefix(f'{ROW_COUNT}.'))} (Count)"
        if is_internal_field(name):
            # Such a name is unique in its file, so it can be looked for in the other sources.
            return self._anywhere.get(name) or without_number(name)
        return None

    def _shown(self, name: str, source: str) -> str | None:
        """`sum:Sales:qk` is `SUM([Sales])`."""
        if (source, name) in self._fields or not (match := _SHOWN.fullmatch(name)):
            return None
        # A field's own name may hold colons, so the longest known ending is the field.
        pieces = match[1].split(":")
        ends = range(1, len(pieces))
        at = next((n for n in ends if self._label(":".join(pieces[n:]), source)), ends[-1])
        inner = ":".join(pieces[at:])
        text = bracketed(self._label(inner, source) or inner)
        for short in reversed(pieces[:at]):
            if function := _FUNCTIONS.get(short, short.upper()):
                text = f"{function}({text})"
        return f"{text} (continuous)" if self._is_exact and match[2] == "q" else text


def captioned(changes: list[DocumentChange], old: Document, new: Document) -> list[DocumentChange]:
    """The changes in the names that the author saw, where that hides nothing."""
    sides = [_Side(old), _Side(new)]

    def shown(change: DocumentChange) -> DocumentChange:
        if change.object in _VERBATIM:
            return change
        side = sides[change.change != "removed"]
        change = replace(change, label=side.label(change))
        for exact in (False, True):
            before = sides[0].text(change, change.before, exact=exact)
            after = sides[1].text(change, change.after, exact=exact)
            if before != after:
                return replace(change, before=before, after=after)
        return change

    return list(map(shown, changes))


class _Side:
    """One of the two revisions that a change lies between."""

    def __init__(self, document: Document) -> None:
        self._captions = {exact: Captions(document, exact=exact) for exact in (False, True)}
        self._of_label = {source.label: source.name for source in document.datasources}
        # A sheet leaves out the name of its first source.
        self._of_sheet = {s.name: s.sources[0] for s in document.worksheets if s.sources}

    def label(self, change: DocumentChange) -> str:
        captions = self._captions[False]
        if change.object in ("shelf_formula", "filter") and change.label == change.name:
            return captions.field(change.name, self._source(change))
        return captions.text(change.label, "") if change.object == "join" else change.label

    def text(self, change: DocumentChange, text: str | None, *, exact: bool) -> str | None:
        captions, source = self._captions[exact], self._source(change)
        if not text or change.aspect in ("name", "column", "aliases"):
            return text
        if change.object == "hierarchy":
            return ", ".join(captions.field(level, source) for level in text.split(", "))
        if change.object == "join" and change.within and "(" not in text:
            # A plain join names columns, not fields.
            return text
        is_formula = "formula" in change.aspect
        return captions.formula(text, source) if is_formula else captions.text(text, source)

    def _source(self, change: DocumentChange) -> str:
        sheet = change.name if change.object == "worksheet" else change.within
        if change.object in ("worksheet", "shelf_formula") or change.within not in self._of_label:
            return self._of_sheet.get(sheet, "")
        return self._of_label[change.within]
