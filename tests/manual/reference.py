"""Writes the manual's reference from the code: `make docs`.

A page's own words come first. All that follows its marker is replaced.
"""

import dataclasses
import inspect
import json
import re
import textwrap
from typing import get_args

import click
import msgspec

from console.cli.main import tabops
from console.config.environment import Section
from console.config.settings import Settings
from console.sandbox.switches import Switches
from console.ui.app import ConsoleApp
from console.ui.kit.keys import MEANINGS
from console.ui.registry import PLACES
from console.ui.widgets.assets import AssetTable
from console.ui.widgets.links import Links
from tests.support.needs import ROOT

MARKER = "<!-- The rest is written by `make docs`. -->"

_COMMENTED_FIELD = re.compile(r"((?:^    # .*\n)+)    (\w+): ", re.MULTILINE)
_HEADING_OR_FIELD = re.compile(r"^    # (.*)\.\n\n|^    (\w+): ", re.MULTILINE)
_SECRET_WAYS = ("_env", "_file", "_command")


def table(titles, rows):
    return [f"| {' | '.join(row)} |" for row in (titles, ["---"] * len(titles), *rows)]


def commands(command=tabops, path=()):
    """The command and all that are under it, each with the words that name it."""
    yield path, command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), (*path, name))


def command_row(path, command):
    pieces = command.collect_usage_pieces(click.Context(command))[1:]
    usage = " ".join((*path, *pieces)).replace("|", r"\|")
    return f"`{usage}`", command.get_short_help_str(200)


def command_reference():
    # The groups and their order are those that `tabops --help` prints.
    formatter = click.HelpFormatter(width=200)
    tabops.format_commands(click.Context(tabops), formatter)
    leaves = [(path, c) for path, c in commands() if not isinstance(c, click.Group)]
    for group in formatter.getvalue().split("\n\n"):
        title, *lines = group.splitlines()
        names = [line.split()[0] for line in lines]
        rows = [command_row(path, command) for path, command in leaves if path[0] in names]
        yield title.rstrip(":"), table(("Command", "What it does"), rows)


def comments_of(kind):
    """The comment above each field that has one, in the class or in its bases."""
    source = "".join(
        textwrap.dedent(inspect.getsource(base))
        for base in kind.__mro__
        if base.__module__.startswith("console.")
    )
    return {
        name: " ".join(line.removeprefix("    # ") for line in comment.splitlines())
        for comment, name in _COMMENTED_FIELD.findall(source)
    }


def section_in(annotation):
    """The table of settings that a field holds, if any, and whether it holds many by name."""
    for kind in (annotation, *get_args(annotation)):
        if isinstance(kind, type) and issubclass(kind, Section):
            return kind, getattr(annotation, "__origin__", None) is dict
    return None, False


def choices_of(annotation):
    if isinstance(annotation, str):
        return [annotation]
    return [choice for part in get_args(annotation) for choice in choices_of(part)]


def value_cell(default, annotation):
    """The default in bold, where there is a choice, and then the other choices."""
    shown = default if isinstance(default, str) else json.dumps(default)
    shown = "" if default is None or default in ((), {}) else f"`{shown}`"
    others = [f"`{choice}`" for choice in choices_of(annotation) if choice != default]
    return ", ".join([f"**{shown}**", *others] if shown and others else others or [shown])


def setting_rows(kind):
    comments = comments_of(kind)
    fields = msgspec.structs.fields(kind)
    names = {field.name for field in fields}
    for field in sorted(fields, key=lambda field: not field.required):
        stem = field.name.rpartition("_")[0]
        trio = {stem + way for way in _SECRET_WAYS}
        is_secret = field.name in trio and trio <= names
        if is_secret and not field.name.endswith("_env"):
            continue
        if field.name in comments:
            default = None if field.default is msgspec.NODEFAULT else field.default
            key = f"{stem}_*" if is_secret else field.encode_name
            value = "required" if field.required else value_cell(default, field.type)
            yield f"`{key}`", value, comments[field.name]
        elif not section_in(field.type)[0]:
            raise LookupError(f"Put a comment above {kind.__name__}.{field.name}, for the manual.")


def setting_reference(kind=Settings, path=()):
    if path and (rows := list(setting_rows(kind))):
        yield f"`[{'.'.join(path)}]`", table(("Key", "Default", "Meaning"), rows)
    for field in msgspec.structs.fields(kind):
        section, is_named = section_in(field.type)
        # A target's further tables repeat its own keys, and their row says so.
        if section and not issubclass(kind, section):
            yield from setting_reference(section, (*path, field.name, *["NAME"] * is_named))


def switch_reference():
    comments = comments_of(Switches)
    fields = {field.name: field for field in dataclasses.fields(Switches)}
    groups = {}
    for heading, name in _HEADING_OR_FIELD.findall(inspect.getsource(Switches)):
        if heading:
            rows = groups[heading] = []
        else:
            value = value_cell(fields[name].default, fields[name].type)
            rows.append((f"`{name}`", value, comments[name]))
    for heading, rows in groups.items():
        yield heading, table(("Switch", "Default", "Meaning"), rows)


def key_reference():
    links = [key.keys for key in Links.KEYS if key.keys]
    meanings = {key: words for key, (_, words) in MEANINGS.items()}
    named = [(key.typed, key.help) for key in (*ConsoleApp.KEYS, *Links.KEYS) if not key.keys]
    for title, titles, rows in (
        ("Places", ("Key", "Goes to"), [(key.keys, key.help) for key in PLACES]),
        ("From a row", ("Key", "Goes to"), [(key, meanings.pop(key)) for key in links]),
        ("Other keys", ("Key", "Does"), meanings.items()),
        ("Commands", ("Command", "Does"), named),
        ("Filters of the status table", ("Filter", "Matches"), AssetTable.FILTER_WORDS),
    ):
        yield title, table(titles, [(f"`{typed}`", does) for typed, does in rows])


# For each page: what yields its sections, and the mark of their headings.
PAGES = {
    "commands.md": (command_reference, "##"),
    "configuration.md": (setting_reference, "##"),
    "keys.md": (key_reference, "##"),
    "sandbox.md": (switch_reference, "###"),
}


def page(name):
    sections, mark = PAGES[name]
    lines = [(ROOT / "docs" / name).read_text().partition(MARKER)[0] + MARKER]
    for title, body in sections():
        lines += ["", f"{mark} {title}", "", *body]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for name in PAGES:
        (ROOT / "docs" / name).write_text(page(name))
