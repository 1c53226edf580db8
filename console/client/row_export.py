"""Reads all the rows that a push gave and took, without holding them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import ClassVar

import msgspec

from console.client.blocking import Client
from console.client.history import DropDownload, ReadDownload
from console.client.protocol import Call, Record, Role
from console.client.pushes import Number, RowChange, RowChangePage
from console.errors import TabopsError


class HeldRows(Record, frozen=True, kw_only=True):
    # A download with one `RowChange` a line, as JSON.
    handle: str
    # It has no rows.
    page: RowChangePage


class ExportRowChanges(Call[HeldRows], frozen=True, kw_only=True):
    """As `ListRowChanges`, which unpacks the whole push again for each page."""

    role: ClassVar[Role] = "pusher"
    push: Number
    user: str | None = None
    limit: Number


def held_rows(client: Client, held: HeldRows) -> Iterator[RowChange]:
    decoder, offset, rest = msgspec.json.Decoder(RowChange), 0, b""
    try:
        while block := client.call(ReadDownload(handle=held.handle, offset=offset)):
            offset += len(block)
            *lines, rest = (rest + block).split(b"\n")
            yield from map(decoder.decode, lines)
    finally:
        with suppress(TabopsError):
            client.call(DropDownload(handle=held.handle))
