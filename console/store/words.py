"""Full-text search. Words are letters and digits only, so none can act as query syntax."""

import json

from console.documents import index
from console.store.database import Connection
from console.store.scope import DELETED
from console.store.sql import among, array


def held_words(text: str, wanted: list[str]) -> set[str]:
    """Those of `wanted` with which a word of the text starts."""
    found = " " + " ".join(index.words(text))
    return {word for word in wanted if f" {word}" in found}


async def assets_holding(db: Connection, sites: list[int], words: list[str]) -> set[int]:
    """The live assets that hold the start of every word inside, or every word in their name."""
    if not words:
        return set()
    in_name = " AND ".join(f"instr(folded_name, :word{number})" for number in range(len(words)))
    ((inside, named),) = await db.execute_fetchall(
        f"""SELECT (
                SELECT json_group_array(rowid) FROM words
                WHERE words MATCH :query AND +rowid NOT IN {DELETED} AND +rowid NOT IN (
                    SELECT key FROM assets WHERE site_key IN (
                        SELECT key FROM sites WHERE key NOT IN {among("sites")}
                    )
                )
            ), (
                SELECT json_group_array(key) FROM assets INDEXED BY assets_by_name
                WHERE deleted_at IS NULL AND {in_name} AND site_key IN {among("sites")}
            )""",
        {
            "sites": array(sites),
            "query": " ".join(f'"{word}"*' for word in words),
            **{f"word{number}": word for number, word in enumerate(words)},
        },
    )
    return {*json.loads(inside), *json.loads(named)}
