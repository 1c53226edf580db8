"""Closes lineage: from what each asset reads itself to all that it depends on, at any depth.

A mark is a subject of `store/closures.py` with its certainty: one column that something needs.
"""

import hashlib
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping

import msgspec

from console.documents.examination import WRITES
from console.documents.index import ANY, IndexDetail
from console.store import closures
from console.store.closures import SURE, UNSURE, Closure, LiveAsset, ReadTable, StoredRow
from console.store.dependencies import unframed

# What a source or flow hands on: the marks of each field. Every reader needs those under ANY.
Offer = dict[str, set[str]]

_decode_detail = msgspec.msgpack.Decoder(IndexDetail).decode
_NOTHING: frozenset[str] = frozenset()


def above(asset: LiveAsset) -> set[int]:
    """The sources that it reads and the flows that write it."""
    read = (key for row in asset.rows if row.published != WRITES for key in row.sources)
    return {*read, *asset.writers} - {asset.key}


def close(assets: Mapping[int, LiveAsset]) -> tuple[dict[int, Closure], Iterable[ReadTable]]:
    """`assets` hold all that is above any of them, and the farthest come last."""
    below = defaultdict(list)
    for asset in assets.values():
        for key in above(asset):
            below[key].append(asset.key)
    closed: dict[int, _ClosedAsset] = {}
    waiting, is_waiting = deque(reversed(list(assets))), set(assets)
    # Offers only grow, so this ends even where sources read each other.
    while waiting:
        is_waiting.remove(key := waiting.popleft())
        earlier = closed[key].offer if key in closed else {}
        closed[key] = _ClosedAsset(assets[key], closed)
        if closed[key].offer != earlier:
            again = [each for each in below[key] if each not in is_waiting]
            waiting.extend(again)
            is_waiting.update(again)
    tables = {table.id: table for each in closed.values() for table in each.tables}
    return {key: each.closure() for key, each in closed.items()}, list(tables.values())


class _ClosedAsset:
    def __init__(self, asset: LiveAsset, others: Mapping[int, "_ClosedAsset"]) -> None:
        self.asset = asset
        self.offer: Offer = {}
        self.tables: list[ReadTable] = []
        self._terms = {f"{closures.RESTS_ON}{key}" for key in above(asset)}
        for row in asset.rows:
            if not row.published:
                self._read_table(row)
            elif row.published != WRITES:
                for key in row.sources:
                    if key != asset.key and key in others:
                        self._read_source(row, key, others[key].offer)
        for flow in (others[key] for key in asset.writers if key in others):
            for row in flow.asset.rows:
                if row.published == WRITES and asset.key in row.sources:
                    self._take_output(flow, row)

    def closure(self) -> Closure:
        asset, digest = self.asset, None
        if asset.kind != "workbook":
            outputs = [
                (row.sources, sorted(unframed(row.used)), _in_order(_detail(row).feeds))
                for row in asset.rows
                if row.published == WRITES
            ]
            handed_on = msgspec.msgpack.encode((asset.url_name, _in_order(self.offer), outputs))
            digest = hashlib.blake2b(handed_on, digest_size=16).digest()
        lacks_source = any(row.published == 1 and not row.sources for row in asset.rows)
        is_unresolved = bool(asset.unresolved) or lacks_source
        return Closure(asset.site, is_unresolved, digest, closures.pack_terms(self._terms))

    def _read_table(self, row: StoredRow) -> None:
        table = closures.table_id(self.asset.site, row.table)
        self.tables.append(ReadTable(table, self.asset.site, *row.table, row.label))
        used, doubtful = unframed(row.used), unframed(row.doubtful)
        subjects = {
            name: closures.subject(closures.column_code(name), table)
            for name in used | doubtful | unframed(row.idle)
        }
        whole = closures.subject(closures.WHOLE_TABLE, table) + SURE
        unnamed = {closures.subject(closures.UNNAMED_COLUMN, table) + UNSURE} if row.opaque else ()
        self._terms.update(
            (closures.HAS_COLUMN + each for each in subjects.values()),
            (subjects[name] + (SURE if name in used else UNSURE) for name in used | doubtful),
            (whole, *unnamed),
        )
        if row.detail:
            needed = subjects if row.opaque else used | doubtful
            columns = {name: {subjects[name] + SURE} for name in needed}
            vague = unnamed or _all(columns)
            self._hand_on(_detail(row), columns | {ANY: {whole}}, vague)

    def _read_source(self, row: StoredRow, source: int, offer: Offer) -> None:
        used = {name: offer[name] for name in (ANY, *unframed(row.used)) if name in offer}
        names = offer if row.opaque else unframed(row.doubtful)
        marks = _all(used) | _doubted(_all({name: offer[name] for name in names if name in offer}))
        self._terms.update(f"{mark}{source}" for mark in marks)
        if row.detail:
            needed = {mark[:-1] for mark in marks}
            fields = {name: {m for m in each if m[:-1] in needed} for name, each in offer.items()}
            self._hand_on(_detail(row), fields, marks)

    def _take_output(self, flow: "_ClosedAsset", output: StoredRow) -> None:
        """A flow's output is the table of the published source that it writes."""
        columns: Offer = {}
        _add(columns, [ANY], flow.offer.get(ANY, _NOTHING))
        for name, written in _detail(output).feeds.items():
            _add(columns, written, flow.offer.get(name, _NOTHING))
        marks = _all(columns)
        self._terms.update(f"{mark}{flow.asset.key}" for mark in marks)
        tables = [_detail(row) for row in self.asset.rows if not row.published]
        if not tables:
            # The source has not been inspected, so any of its fields may be affected.
            _add(self.offer, [ANY], _doubted(marks))
        for detail in tables:
            # A column that the flow is not seen to write may be any of its columns.
            unseen = detail.feeds.keys() - unframed(output.used) - {ANY}
            self._hand_on(detail, columns | dict.fromkeys(unseen, _doubted(marks)), marks)

    def _hand_on(self, detail: IndexDetail, read: Offer, vague: Iterable[str]) -> None:
        """`read` are the columns or fields that come in. An unresolved field gets `vague`."""
        # What is read through a virtual connection is never certain.
        is_virtual = self.asset.kind == "virtualconnection"
        for name, marks in read.items():
            fields = [ANY] if name == ANY else detail.feeds.get(name, ())
            _add(self.offer, fields, _doubted(marks) if is_virtual else marks)
            if name != ANY and name in detail.may_feed:
                _add(self.offer, detail.may_feed[name], _doubted(marks))
        if ANY in detail.may_feed:
            _add(self.offer, detail.may_feed[ANY], _doubted(vague))


def _detail(row: StoredRow) -> IndexDetail:
    return _decode_detail(bytes.fromhex(row.detail))


def _add(offer: Offer, fields: Iterable[str], marks: set[str] | frozenset[str]) -> None:
    for name in fields if marks else ():
        offer.setdefault(name, set()).update(marks)


def _all(offer: Offer) -> set[str]:
    return set[str]().union(*offer.values())


def _doubted(marks: Iterable[str]) -> set[str]:
    return {mark[:-1] + UNSURE for mark in marks}


def _in_order(offer: Offer) -> list[tuple[str, list[str]]]:
    return sorted((name, sorted(marks)) for name, marks in offer.items())
