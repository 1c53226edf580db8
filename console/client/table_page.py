"""The reply of a table that is too long for one list, or that has notes."""

from typing import Generic, TypeVar

from console.client.protocol import Record

Item = TypeVar("Item")


class TablePage(Record, Generic[Item], frozen=True, kw_only=True):
    rows: list[Item]
    total: int
    # Warnings, such as why the answer is unknown. With one, an empty table is not called empty.
    notes: list[str] = []
    # What is merely good to know, such as how old the answer is.
    remarks: list[str] = []
    # What the answer is about, in the engine's words, where the call gave only an id.
    subject: str = ""
