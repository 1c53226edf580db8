"""Which columns of a table anything reads."""

from collections.abc import Iterable

from console.store.database import Connection
from console.store.dependencies import unframed
from console.store.sql import among, array


async def read_columns(db: Connection, names: Iterable[str]) -> set[str]:
    """The folded columns that any asset uses or may use, of every table of these folded names."""
    rows = await db.execute_fetchall(
        f"""SELECT DISTINCT used || doubtful FROM dependencies
            WHERE published = 0 AND name IN {among("names")}""",
        {"names": array(names)},
    )
    return {column for (columns,) in rows for column in unframed(columns)}
