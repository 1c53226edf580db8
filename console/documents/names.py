"""Tableau's bracketed names: `[source].[field]`, where `]]` stands for `]`."""

import re
from functools import lru_cache

# Possessive, and content with a missing end, so that no text makes matching quadratic.
_INSIDE = r"[^\]]*+(?:\]\][^\]]*+)*+"
NAME = rf"\[{_INSIDE}\]?"
_PART = re.compile(rf"\[({_INSIDE})\]?")
_PATH = re.compile(rf"{NAME}(?:\.{NAME})*+")

# The first part of the two-part name of a field that counts a table's rows.
ROW_COUNT = "__tableau_internal_object_id__"
# Tableau names a source after its connector, with a random string or the time that it was made.
INTERNAL_SOURCE = re.compile(
    r"[a-z][\w-]{0,40}\.(?:[0-9a-z]{28}|\d{5}\.\d{6,})\b(?: \(copy(?: \d+)?\))*"
)
_INTERNAL_FIELD = re.compile(r"(?:Calculation|(.* \(copy\)))_\d{6,}(?: \d+)?", re.S)


def is_internal_field(name: str) -> bool:
    return name[-1:].isdigit() and _INTERNAL_FIELD.fullmatch(name) is not None


def without_number(name: str) -> str:
    """What to call a field that has a name of Tableau's making and no caption."""
    match = _INTERNAL_FIELD.fullmatch(name)
    return (match[1] or "unnamed calculation") if match else name


@lru_cache(maxsize=2048)
def parts(path: str) -> tuple[str, ...]:
    """`[a].[b]]c]` is `("a", "b]c")`. A name without brackets is one part."""
    if not path.startswith("["):
        return (path,)
    if path.find("]") == len(path) - 1:
        return (path[1:-1],)
    return tuple([part.replace("]]", "]") for part in _PART.findall(path)])


# Names recur all through a document, which then holds one copy of each.
@lru_cache(maxsize=2048)
def plain(name: str) -> str:
    """A field's name without its brackets."""
    if name.find("]") == len(name) - 1 and name.startswith("["):
        return name[1:-1]
    return ".".join(parts(name))


def bracketed(name: str) -> str:
    return f"[{name.replace(']', ']]')}]"


def paths(text: str) -> list[tuple[str, ...]]:
    """Every name in free text, whatever the number of its parts."""
    return [parts(found) for found in _PATH.findall(text)]


@lru_cache(maxsize=4096)
def qualified_names(text: str) -> tuple[tuple[str, ...], ...]:
    """Every name of two or more parts in a shelf, a title or other free text."""
    return tuple([path for found in _PATH.findall(text) if len(path := parts(found)) > 1])
