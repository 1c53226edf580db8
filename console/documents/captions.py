"""Formulas hold internal names, such as `[Calculation_1520]`. People know the captions."""

import re

from msgspec.structs import replace

from console.documents.model import PARAMETERS, Document, DocumentChange
from console.documents.names import NAME, bracketed, parts

# Strings and comments are matched only to be stepped over.
_NAMES = re.compile(
    rf"""({NAME}(?:\.{NAME})*+)|"[^"]*+"?|'[^']*+'?|//[^\r\n]*|/\*.*?(?:\*/|\Z)""", re.S
)


class Captions:
    def __init__(self, document: Document) -> None:
        self._sources = {source.name: source.label for source in document.datasources}
        self._fields = {
            (source.name, field.name): field.label
            for source in document.datasources
            for field in source.fields
        } | {(PARAMETERS, each.name): each.label for each in document.parameters}

    def formula(self, formula: str, source: str) -> str:
        def captioned(match: re.Match[str]) -> str:
            path = parts(match[1]) if match[1] else ()
            owner = path[0] if len(path) == 2 else source
            label = self._fields.get((owner, path[-1])) if len(path) in (1, 2) else None
            if label is None:
                return match[0]
            if owner in (PARAMETERS, source):
                return bracketed(label)
            return f"{bracketed(self._sources[owner])}.{bracketed(label)}"

        return _NAMES.sub(captioned, formula.replace("\r\n", "\n"))


def captioned(changes: list[DocumentChange], old: Document, new: Document) -> list[DocumentChange]:
    """The changes with their fields' formulas as the author saw them, where that hides nothing."""
    sides = [(Captions(each), {s.label: s.name for s in each.datasources}) for each in (old, new)]

    def shown(change: DocumentChange) -> DocumentChange:
        if change.object != "field" or change.aspect != "formula":
            return change
        before, after = (
            text and captions.formula(text, names.get(change.within, ""))
            for text, (captions, names) in zip((change.before, change.after), sides, strict=True)
        )
        return change if before == after else replace(change, before=before, after=after)

    return list(map(shown, changes))
