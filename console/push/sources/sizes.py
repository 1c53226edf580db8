"""The limits on what a source holds."""

from collections.abc import Mapping

from tableauhyperapi import Connection

from console.errors import InputError
from console.limits import PUSHED_FILE
from console.push.sources.matching import shown

# These hold for a push. The facts of a build may be as large as the disk allows.
MOST_ROWS = 50_000_000
# A cell may list thousands of users.
LONGEST_CELL = 1_000_000

# These hold for any text file. The second is also the width of a spreadsheet.
LONGEST_ROW = 4_000_000
MOST_COLUMNS = 16_384


def check_size(label: str, rows: int, characters: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(
            f"{label} is over the limit of {MOST_ROWS:,} rows for a push. {PUSHED_FILE.advice}"
        )
    PUSHED_FILE.check(characters, f"The text in {label}")


def check_cells(
    connection: Connection,
    label: str,
    relation: str,
    columns: Mapping[str, str],
    longest: int = LONGEST_CELL,
    what: str = "a cell",
) -> None:
    """`columns` has the name of each text column of `relation`, by its spelling in SQL."""
    for cell, name in columns.items():
        # Bytes are counted first, as that takes no look at the text.
        for start, size in connection.execute_list_query(
            f"SELECT left({cell}, 100), length({cell}) FROM {relation} AS s "
            f"WHERE octet_length({cell}) > {longest} AND length({cell}) > {longest} LIMIT 1"
        ):
            raise InputError(
                f"{label}, column {shown(name)}: {shown(str(start))} has {size:,} characters, and "
                f"the limit for {what} is {longest:,}. Correct it in the source."
            )
