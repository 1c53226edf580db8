"""Works out from a data source's own filters and joins who reaches which rows.

`parsing` reads formulas into `terms`. `model` splits them into the ways in which someone gets in,
over the `tables` that lead to the facts. `queries` writes each way as Hyper SQL, and `answers`,
`grants` and `removal` run those.
"""

from console.access.rows.answers import Entry, Reach, keys_reached, reach, rows_of
from console.access.rows.grants import TooMuchWorkError, changed_for
from console.access.rows.model import RowFilter, row_filter
from console.access.rows.naming import Spelling
from console.access.rows.people import People, Person
from console.access.rows.queries import Tables
from console.access.rows.removal import Removal, remove
from console.access.rows.tables import Place

__all__ = [
    "Entry",
    "People",
    "Person",
    "Place",
    "Reach",
    "Removal",
    "RowFilter",
    "Spelling",
    "Tables",
    "TooMuchWorkError",
    "changed_for",
    "keys_reached",
    "reach",
    "remove",
    "row_filter",
    "rows_of",
]
