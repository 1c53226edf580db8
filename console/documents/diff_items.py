"""Compares things that have a name, a label and a few aspects given as text."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from console.documents.model import ChangeKind, Document, DocumentChange, Filter
from console.documents.pairing import pair_up

# A file states these only once someone has customised the field, so silence is no value.
_ONLY_IF_BOTH_SAY = frozenset({"role", "aggregation", "datatype", "connection"})


class Item(NamedTuple):
    """One thing as the diff sees it. Its first aspect stands for it when it comes or goes."""

    name: str
    label: str
    aspects: dict[str, str]


def compare(
    kind: str, old: Iterable[Item], new: Iterable[Item], *, within: str = ""
) -> Iterator[DocumentChange]:
    for before, after in pair_up(list(old), list(new), [lambda item: item.name]):
        yield from changes_of(kind, before, after, within)


def changes_of(
    kind: str, old: Item | None, new: Item | None, within: str = ""
) -> Iterator[DocumentChange]:
    if old and new:
        if old.label != new.label and kind != "filter":
            yield DocumentChange(
                "renamed", kind, new.name, new.label, within, "name", old.label, new.label
            )
        if differing := [key for key in {**old.aspects, **new.aspects} if _differs(key, old, new)]:
            # A digest says only that something changed, so it gives way to what says more.
            differing = [key for key in differing if key != "digest"] or differing
            before, after = _show(old, differing), _show(new, differing)
            yield DocumentChange(
                "changed", kind, new.name, new.label, within, ", ".join(differing), before, after
            )
    elif item := old or new:
        aspect, text = next(
            ((key, value) for key, value in item.aspects.items() if value), ("", None)
        )
        text = text and _lines(text)
        sides = (text, None) if old else (None, text)
        change: ChangeKind = "removed" if old else "added"
        yield DocumentChange(change, kind, item.name, item.label, within, aspect, *sides)


def _differs(key: str, old: Item, new: Item) -> bool:
    before, after = old.aspects.get(key, ""), new.aspects.get(key, "")
    if before == after or (key in _ONLY_IF_BOTH_SAY and not (before and after)):
        return False
    return _lines(before) != _lines(after)


def _lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _show(item: Item, keys: list[str]) -> str:
    if len(keys) == 1:
        return _lines(item.aspects.get(keys[0], ""))
    return "\n".join(f"{key}: {_lines(item.aspects.get(key, ''))}" for key in keys)


def field_labels(document: Document) -> dict[tuple[str, str], str]:
    return {
        (each.name, field.name): field.label
        for each in document.datasources
        for field in each.fields
    }


def filter_items(filters: list[Filter], labels: Mapping[tuple[str, str], str]) -> list[Item]:
    rules: dict[tuple[str, str], list[str]] = {}
    for each in filters:
        rule = f"on the extract: {each.rule}" if each.extract else each.rule
        rules.setdefault((each.field.source, each.field.name), []).append(rule)
    return [
        Item(key[1], labels.get(key, key[1]), {"rule": "\n".join(sorted(found))})
        for key, found in rules.items()
    ]
