"""Refuses a workbook that would take far more memory than its table needs, before it is read."""

from collections.abc import Mapping
from zipfile import ZipFile

from console.errors import InputError
from console.push.sources.matching import shown
from console.push.sources.sheet_details import Extent, SheetDetails
from console.push.sources.sizes import MOST_COLUMNS

# calamine keeps 32 bytes for every cell in the rectangle around the values, empty or not.
MOST_CELLS = 50_000_000
_MOST_CELLS_A_VALUE = 25
_SPARE_CELLS = 3_000_000
_MOST_UNPACKED_BYTES = 2_000_000_000
# A workbook unpacks to about ten times its size.
_MOST_EXPANSION = 200
_SPARE_BYTES = 20_000_000
_MOST_REPEATED_CHARACTERS = 500_000_000


def check_archive(label: str, archive: ZipFile) -> None:
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError(
            f"{label} is a zip file, not an xlsx workbook. Unpack it, or save it as xlsx or CSV."
        )
    packed = sum(member.compress_size for member in archive.infolist())
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > min(_MOST_UNPACKED_BYTES, _SPARE_BYTES + packed * _MOST_EXPANSION):
        raise InputError(
            f"{label} unpacks to more than the limit, which is 2 GB or {_MOST_EXPANSION} times "
            "its size. Export it as CSV instead."
        )


def check_sheets(label: str, sheets: Mapping[str, SheetDetails]) -> None:
    """The sheets are all in memory at once, so they count together."""
    extents = {name: sheet.extent(exactly=False) for name, sheet in sheets.items()}
    if _problem(list(extents.values())):
        extents = {name: sheet.extent(exactly=True) for name, sheet in sheets.items()}
    other = ", choose one sheet with --sheet" if len(sheets) > 1 else ""
    if problem := _problem(list(extents.values())):
        name = max(extents, key=lambda each: extents[each].cells)
        raise InputError(
            f"{label}, sheet {shown(name)} reaches to row {extents[name].height:,} and column "
            f"{extents[name].width:,}, {problem}. Delete stray cells far from the table (Ctrl+End "
            f"finds the last){other}, or export it as CSV."
        )
    for name, sheet in sheets.items():
        if sheet.repeats_more_than(_MOST_REPEATED_CHARACTERS // len(sheets), extents[name].filled):
            raise InputError(
                f"{label}, sheet {shown(name)} repeats long texts beyond the limit of "
                f"{_MOST_REPEATED_CHARACTERS:,} characters in a workbook. Delete the columns that "
                f"are not needed{other}, or export it as CSV."
            )


def _problem(extents: list[Extent]) -> str | None:
    cells, filled = sum(each.cells for each in extents), sum(each.filled for each in extents)
    if any(each.width > MOST_COLUMNS for each in extents):
        return f"and the limit is {MOST_COLUMNS:,} columns"
    if cells > MOST_CELLS:
        return f"and the limit for a workbook is {MOST_CELLS:,} cells"
    if cells > _SPARE_CELLS + filled * _MOST_CELLS_A_VALUE:
        return (
            f"but is almost empty: the limit is {_SPARE_CELLS:,} cells, and "
            f"{_MOST_CELLS_A_VALUE} more for each value"
        )
    return None
