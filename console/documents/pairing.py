"""Decides which thing in a new document is which thing in the old one."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from console.documents.model import DataSource, Document, DocumentConnection, Worksheet

T = TypeVar("T")
Pairs = list[tuple[T | None, T | None]]


def pair_up(old: Sequence[T], new: Sequence[T], keys: Sequence[Callable[[T], object]]) -> Pairs[T]:
    """Match by the first key, then what is left by each later key that singles out one pair."""
    partners: dict[int, int] = {}
    for rank, key in enumerate(keys):
        taken = set(partners.values())
        groups: dict[object, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for index, item in enumerate(old):
            if index not in taken:
                groups[key(item)][0].append(index)
        for index, item in enumerate(new):
            if index not in partners:
                groups[key(item)][1].append(index)
        for value, (olds, news) in groups.items():
            if rank == 0 or (value and len(olds) == len(news) == 1):
                partners.update(zip(news, olds, strict=False))
    taken = set(partners.values())
    pairs: Pairs[T] = [(item, None) for index, item in enumerate(old) if index not in taken]
    pairs += [(old[partners[at]] if at in partners else None, item) for at, item in enumerate(new)]
    return pairs


def pair_sources(old: Document, new: Document) -> Pairs[DataSource]:
    keys: list[Callable[[DataSource], object]] = [
        lambda each: each.name,
        lambda each: each.caption or each.name,
    ]
    if "datasource" in (old.kind, new.kind):
        # A lone source's internal name can change whenever it is saved.
        keys.append(lambda _: True)
    return pair_up(old.datasources, new.datasources, keys)


def pair_connections(old: DataSource, new: DataSource) -> Pairs[DocumentConnection]:
    """A connection gets a new name when it is made again, or when a legacy file is upgraded."""
    return pair_up(
        old.connections,
        new.connections,
        [
            lambda each: each.name,
            lambda each: (each.kind, each.server.lower(), _file_name(each)),
            lambda each: (each.kind, _file_name(each)),
            lambda _: True,
        ],
    )


def pair_sheets(old: list[Worksheet], new: list[Worksheet]) -> Pairs[Worksheet]:
    """A sheet's name is its only label, so a rename shows by its id or by its design."""
    return pair_up(
        old,
        new,
        [
            lambda each: each.name,
            lambda each: each.id,
            lambda each: (*each.shelves.items(), *each.filters) if each.uses else None,
        ],
    )


def same_database(old: DocumentConnection, new: DocumentConnection) -> bool:
    """Tableau chooses the folder of a packaged file anew whenever it packs it."""
    if old.database.startswith("Data/") or new.database.startswith("Data/"):
        return _file_name(old) == _file_name(new)
    return old.database == new.database


def _file_name(connection: DocumentConnection) -> str:
    return connection.database.rpartition("/")[2]
