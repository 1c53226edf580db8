"""Full-text search. Words are letters and digits only, so none can act as query syntax."""

from console.documents import index
from console.store.database import Connection
from console.store.sql import gathered


def held_words(text: str, wanted: list[str]) -> set[str]:
    """Those of `wanted` with which a word of the text starts."""
    found = " " + " ".join(index.words(text))
    return {word for word in wanted if f" {word}" in found}


async def assets_holding(db: Connection, words: list[str]) -> list[int]:
    """The assets, deleted ones too, that hold the start of every word inside."""
    query = " ".join(f'"{word}"*' for word in words)
    return await gathered(db, list[int], "rowid", "FROM words WHERE words MATCH ?", query)
