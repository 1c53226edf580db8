"""Writes the tables of docs/keys.md from the console's own: `python -m tests.ui.key_reference`."""

import importlib
import pkgutil

import console.ui
from console.ui.app import ConsoleApp
from console.ui.kit.keys import MEANINGS
from console.ui.registry import PLACES
from console.ui.widgets.assets import AssetTable
from console.ui.widgets.links import Links
from tests.support.needs import ROOT

PAGE = ROOT / "docs" / "keys.md"
MARKER = "<!-- The rest is written by `python -m tests.ui.key_reference`. -->"


def ui_classes():
    return [
        kind
        for module in pkgutil.walk_packages(console.ui.__path__, "console.ui.")
        for kind in vars(importlib.import_module(module.name)).values()
        if isinstance(kind, type) and kind.__module__ == module.name
    ]


def table(title, titles, rows):
    lines = (titles, ["---"] * len(titles), *((f"`{typed}`", does) for typed, does in rows))
    return ["", f"## {title}", "", *(f"| {' | '.join(row)} |" for row in lines)]


def page():
    links = [key.keys for key in Links.KEYS if key.keys]
    meanings = {key: words for key, (_, words) in MEANINGS.items()}
    commands = [key for key in (*ConsoleApp.KEYS, *Links.KEYS) if not key.keys]
    lines = [
        PAGE.read_text().partition(MARKER)[0] + MARKER,
        *table("Places", ("Key", "Goes to"), [(key.keys, key.help) for key in PLACES]),
        *table("From a row", ("Key", "Goes to"), [(key, meanings.pop(key)) for key in links]),
        *table("Other keys", ("Key", "Does"), meanings.items()),
        *table("Commands", ("Command", "Does"), [(key.typed, key.help) for key in commands]),
        *table("Filters of the status table", ("Filter", "Matches"), AssetTable.FILTER_WORDS),
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
