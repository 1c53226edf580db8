"""Full-text search. Words are letters and digits only, so none can act as query syntax."""

from console.documents import index
from console.store.database import Connection
from console.store.sql import column, gathered

_MOST_SPELLED_OUT = 20
_STARTING = """SELECT term AS value FROM word_terms
    WHERE term >= ?1 AND term <= ?1 || char(0x10ffff) LIMIT ?2"""


def held_words(text: str, wanted: list[str]) -> set[str]:
    """Those of `wanted` with which a word of the text starts."""
    found = " " + " ".join(index.words(text))
    return {word for word in wanted if f" {word}" in found}


async def assets_holding(db: Connection, words: list[str]) -> list[int]:
    """The assets, deleted ones too, that hold the start of every word inside."""
    choices = []
    for word in words:
        whole = await column(db, _STARTING, word, _MOST_SPELLED_OUT + 1)
        if not whole:
            return []
        # FTS5 merges all of a prefix's lists before it starts, which is five times slower.
        spelled_out = " OR ".join(f'"{each}"' for each in whole)
        choices.append(f'"{word}"*' if len(whole) > _MOST_SPELLED_OUT else f"({spelled_out})")
    rest = "FROM words WHERE words MATCH ?"
    return await gathered(db, list[int], "rowid", rest, " AND ".join(choices))
