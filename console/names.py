"""Finds what a person means by a name, a path or a LUID, and gives each project its path."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

T = TypeVar("T")

LUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
# White space of every kind, and the invisible marks that pasting and joining files leave behind.
PADDING = (
    " \t\r\n\v\f\x1a\x85\xa0\u1680\u2028\u2029\u202f\u205f\u2060\u3000\ufeff\u200b\u200e\u200f"
    + "".join(map(chr, range(0x2000, 0x200B)))
)


def fold(name: str) -> str:
    """A name without the differences that nobody means: letter case, spacing, Unicode form."""
    return " ".join(unicodedata.normalize("NFC", name.strip(PADDING)).casefold().split())


def fold_path(path: str) -> str:
    """`fold` for each part of a path, without the slashes at its ends."""
    return "/".join(map(fold, path.strip().strip("/").split("/")))


def resolve(
    typed: str, candidates: Sequence[T], spellings: Callable[[T], Iterable[str]]
) -> list[T]:
    """The candidates spelled most like `typed`: exactly, else in any case, else loosely."""
    for form in (str, lambda text: text.strip().casefold(), fold_path):
        wanted = form(typed)
        if found := [each for each in candidates if wanted in map(form, spellings(each))]:
            return found
    return []


def asset_spellings(asset_id: str, name: str, project: str) -> tuple[str, ...]:
    return asset_id, name, f"{project}/{name}"


def is_named(typed: str, asset_id: str, name: str, project: str | None = None) -> bool:
    """Whether `typed` may mean the asset. If its project is not known, any project will do."""
    wanted = fold_path(typed)
    if project is None and wanted.endswith(f"/{fold_path(name)}"):
        return True
    return wanted in map(fold_path, asset_spellings(asset_id, name, project or ""))


class ProjectPlace(NamedTuple):
    name: str
    parent_id: str | None
    # The parent in the tree, which is None where `parent_id` cannot be seen.
    under: str | None
    path: str


def place_projects(projects: Mapping[str, tuple[str, str | None]]) -> dict[str, ProjectPlace]:
    """Takes each project's name and parent, by LUID.

    A project whose parent cannot be seen is a top one. So is one member of a cycle, which a
    listing shows if projects move between its pages.
    """
    placed: dict[str, ProjectPlace] = {}
    for start in sorted(projects):
        chain: dict[str, tuple[str, str | None]] = {}
        at: str | None = start
        while at is not None and at in projects and at not in placed and at not in chain:
            chain[at] = projects[at]
            at = projects[at][1]
        for project_id, (name, parent_id) in reversed(chain.items()):
            parent = placed.get(parent_id or "")
            under, path = (parent_id, f"{parent.path}/{name}") if parent else (None, name)
            placed[project_id] = ProjectPlace(name, parent_id, under, path)
    return placed
