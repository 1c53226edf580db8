"""What changed in a workbook's sheets, dashboards, stories and actions."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator

from console.documents.diff_items import Item, changes_of, compare, field_labels, filter_items
from console.documents.model import Dashboard, Document, DocumentChange, Worksheet
from console.documents.names import bracketed
from console.documents.pairing import pair_sheets, pair_sources, pair_up


def view_changes(old: Document, new: Document) -> Iterator[DocumentChange]:
    renames: dict[str, str] = {}
    labels = field_labels(old), field_labels(new)
    old_sources, new_sources = ({s.name: s.label for s in d.datasources} for d in (old, new))
    successors = {a.name: b.name for a, b in pair_sources(old, new) if a and b}
    for before, after in pair_sheets(old.worksheets, new.worksheets):
        if before and after:
            renames[before.name] = after.name
            # Shelves leave out the name of the first source, so they do not show this.
            was, now = before.sources[:1], after.sources[:1]
            if was and now and successors.get(was[0], was[0]) != now[0]:
                moved = old_sources.get(was[0], was[0]), new_sources.get(now[0], now[0])
                yield DocumentChange(
                    "changed", "worksheet", after.name, after.name, "", "source", *moved
                )
            yield from _sheet_changes(before, after, *labels)
        else:
            yield from changes_of("worksheet", _sheet_item(before), _sheet_item(after))
    for kind, olds, news in (
        ("dashboard", old.dashboards, new.dashboards),
        ("story", old.stories, new.stories),
    ):
        keys: list[Callable[[Dashboard], object]] = [
            lambda each: each.name,
            lambda each: each.id,
            lambda each: each.sheets,
        ]
        for first, second in pair_up(olds, news, keys):
            yield from changes_of(
                kind, _dashboard_item(kind, first, renames), _dashboard_item(kind, second, {})
            )
            if first and second:
                renames[first.name] = second.name
    yield from compare("action", _actions(old, renames), _actions(new, {}))


def _sheet_item(sheet: Worksheet | None) -> Item | None:
    return Item(sheet.name, sheet.name, dict(sheet.shelves)) if sheet else None


def _sheet_changes(
    old: Worksheet, new: Worksheet, *labels: dict[tuple[str, str], str]
) -> Iterator[DocumentChange]:
    if old == new:
        return
    formulas = [_shelf_formulas(old), _shelf_formulas(new)]
    filters = [_filters(old, labels[0]), _filters(new, labels[1])]
    inner = [
        *compare("shelf_formula", *formulas, within=new.name),
        *compare("filter", *filters, within=new.name),
    ]
    before, after = (Item(each.name, each.name, dict(each.shelves)) for each in (old, new))
    if not inner and old.shelves == new.shelves:
        # Titles, tooltips, sorts and reference lines.
        for item, sheet in ((before, old), (after, new)):
            shown = {bracketed(use.field.name) for use in sheet.uses if use.way == "shelf"}
            item.aspects["fields"] = "\n".join(sorted(shown))
    yield from changes_of("worksheet", before, after)
    yield from inner


def _shelf_formulas(sheet: Worksheet) -> list[Item]:
    # An ad hoc formula's caption is its text, so it has no name to change.
    fields = (field for own in sheet.local_fields.values() for field in own if not field.echoed)
    return [Item(f.name, f.name, {"formula": f.formula}) for f in fields if f.formula]


def _filters(sheet: Worksheet, labels: dict[tuple[str, str], str]) -> list[Item]:
    own = {(source, f.name): f.label for source, each in sheet.local_fields.items() for f in each}
    return filter_items(sheet.filters, ChainMap(own, labels))


def _dashboard_item(kind: str, dashboard: Dashboard | None, renames: dict[str, str]) -> Item | None:
    if dashboard is None:
        return None
    sheets = [renames.get(sheet, sheet) for sheet in dashboard.sheets]
    listing = "\n".join(sheets if kind == "story" else sorted(sheets))
    return Item(dashboard.name, dashboard.name, {"sheets": listing})


def _actions(document: Document, renames: dict[str, str]) -> Iterator[Item]:
    renamed = {old: new for old, new in renames.items() if old != new}
    for action in document.actions:
        definition = action.definition
        for old, new in renamed.items():
            definition = re.sub(
                rf"(?<=[=,:]){re.escape(old)}(?=[,?\n]|$)", new.replace("\\", "\\\\"), definition
            )
        lines = "\n".join(sorted(definition.split("\n")))
        yield Item(action.name, action.caption or action.name, {"definition": lines})
