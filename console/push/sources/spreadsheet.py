"""xlsx workbooks, through python-calamine. A sheet is held in memory while it is read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time
from itertools import islice
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from lxml import etree
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from console.errors import InputError
from console.names import fold
from console.push.sources.columns import FLOAT_KINDS, TEXT, HyperColumn
from console.push.sources.convert import misfit_error
from console.push.sources.grid import HEAD_ROWS, Cells, HeaderRow, SheetRows, find_header, trimmed
from console.push.sources.matching import header_key, listed, shown
from console.push.sources.records import FileSource
from console.push.sources.sheet_details import Place, SheetDetails
from console.push.sources.sheet_sizes import check_archive, check_sheets
from console.push.sources.spelling import MisfitError
from console.push.sources.stage import OpenSource, Stages, open_spool
from console.push.sources.values import spelled, type_of
from console.text import counted, shortened

# A spreadsheet keeps 15 digits of a number and turns the rest into zeros.
_DIGITS = 15
_FIXED_FORMAT = re.compile(r"(0+)(?:\.(0+))?")
_ISO_FORMATS = {"yyyy-mm-dd": "%Y-%m-%d", "yyyy-mm-dd hh:mm:ss": "%Y-%m-%d %H:%M:%S"}
# zipfile raises the last two for a member that is cut short, or that it cannot unpack.
_DAMAGE = (
    *(BadZipFile, CalamineError, ZlibError, etree.XMLSyntaxError),
    *(KeyError, ValueError, EOFError, RuntimeError),
)
_RETYPE = "Format the column as Text and enter it again"


class _Sheet(NamedTuple):
    name: str
    cells: CalamineSheet
    details: SheetDetails
    head: list[Cells]
    header: HeaderRow


def _rows(cells: CalamineSheet) -> Iterator[list[object]]:
    """Every row from the first, each from column A."""
    if cells.start is not None:
        margin = [""] * cells.start[1]
        for row in cells.iter_rows():
            yield [*margin, *row]


class SheetReader(OpenSource):
    # A number that a sheet keeps as text may be written in the way of any region.
    trusts_point = False

    def __init__(self, label: str, sheet: _Sheet | None) -> None:
        super().__init__(f"{label}, sheet {shown(sheet.name)}" if sheet else label)
        if sheet:
            self._sheet = sheet
            self._grid = SheetRows(self.label, sheet.head, sheet.header.position, first_row=1)
            self.names = self._grid.names
            self._require_text(self._grid.header_row, self.names)

    def _require_text(self, row: int, cells: Cells) -> None:
        if "\0" in "".join(cells):
            raise InputError(f"{self.label}, row {row} holds a zero byte. Type its cells again.")

    def own_type(self, position: int) -> str:
        values = []
        for index, row in self._body():
            value = row[position]
            if isinstance(value, float):
                if re.fullmatch("00+", self._sheet.details.number_format((index, position))):
                    return TEXT
                value = int(value) if value.is_integer() and abs(value) < 10**_DIGITS else value
            values.append(None if value == "" else value)
        return type_of(values)

    def skip_unnamed(self) -> None:
        self._grid.skip_unnamed(before=len(self.names))

    def stages(self, targets: Mapping[int, HyperColumn]) -> Stages:
        for (index, position), problem in self._sheet.details.problems.items():
            if index >= self._grid.header_row and position in targets:
                raise self._misfit((index, position), MisfitError(problem))
        hidden, hidden_rows = 0, self._sheet.details.hidden_rows
        with open_spool(len(self.names)) as spool:
            for index, row in self._body():
                texts = [
                    value
                    if isinstance(value, str)
                    else self._text(value, (index, p), targets.get(p))
                    for p, value in enumerate(row)
                ]
                if cells := self._grid.tidy(index + 1, texts):
                    self._require_text(index + 1, cells)
                    spool.add_row(index + 1, [cell or None for cell in cells])
                    if index in hidden_rows:
                        hidden += 1
                if spool.is_full:
                    yield from spool.drain()
            self.notes += self._grid.finish()
            if hidden:
                self.notes.append(f"Also read {counted(hidden, 'row')} that the sheet hides.")
            yield from spool.drain()

    def _body(self) -> Iterator[tuple[int, list[object]]]:
        """The rows under the header. A cell merged downwards counts in each of its rows."""
        first = self._grid.header_row
        starts: dict[int, list[tuple[int, int]]] = {}
        for (top, left), (bottom, _) in self._sheet.cells.merged_cell_ranges or ():
            if first <= top < bottom and left < len(self.names):
                starts.setdefault(top, []).append((left, bottom))
        merged: dict[int, tuple[int, object]] = {}
        for index, row in islice(enumerate(_rows(self._sheet.cells)), first, None):
            for position, bottom in starts.get(index, ()):
                merged[position] = bottom, row[position]
            for position, (bottom, value) in merged.items():
                if index <= bottom:
                    row[position] = value
            yield index, row

    def _text(self, value: object, place: Place, column: HyperColumn | None) -> str:
        if column is None:
            return str(value)
        try:
            if column.is_text:
                return _as_shown(value, self._sheet.details.number_format(place))
            if isinstance(value, float) and column.kind not in FLOAT_KINDS:
                value = _kept_digits(value)
            return spelled(value, column) or ""
        except MisfitError as problem:
            raise self._misfit(place, problem) from None

    def _misfit(self, place: Place, problem: MisfitError) -> InputError:
        return misfit_error(self.label, f"row {place[0] + 1}", self.names[place[1]], problem)


def _kept_digits(number: float) -> float:
    if abs(number) >= 10**_DIGITS:
        raise MisfitError(
            f"{number:.0f} is longer than the {_DIGITS} digits that a spreadsheet keeps, so its "
            f"end may be lost. {_RETYPE}"
        )
    return float(f"{number:.{_DIGITS}g}")


def _as_shown(value: object, number_format: str) -> str:
    """The text of a cell that is not text, where the cell leaves no doubt about it."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, date):
        if not (pattern := _ISO_FORMATS.get(re.sub(r"\\|;@$", "", number_format.lower()))):
            raise MisfitError(f"the table needs text, but the cell is the date {value}. {_RETYPE}")
        has_time = isinstance(value, datetime) and value.time() != time()
        return str(value) if has_time else value.strftime(pattern)
    if not isinstance(value, int | float):
        raise MisfitError(f"the table needs text, but the cell is the time {value}. {_RETYPE}")
    number = _kept_digits(value)
    bare = repr(number).removesuffix(".0")
    if number_format == "General" and "e" not in bare:
        return bare
    if fixed := _FIXED_FORMAT.fullmatch(number_format):
        width = len(number_format) + (1 if number < 0 else 0)
        text = f"{number:0{width}.{len(fixed[2] or '')}f}"
        if float(text) == number:
            return text
    raise MisfitError(
        f"the table needs text, but the cell is the number {bare}, formatted to look different. "
        + _RETYPE
    )


@contextmanager
def open_spreadsheet(source: FileSource, wanted: Sequence[str]) -> Iterator[SheetReader]:
    try:
        with ZipFile(source.path) as archive, source.path.open("rb") as file:
            check_archive(source.name, archive)
            with CalamineWorkbook.from_filelike(file) as book:
                details = {name: SheetDetails(archive, name) for name in _sheet_names(source, book)}
                check_sheets(source.name, details)
                opened = (_open_sheet(book, *each, wanted) for each in details.items())
                sheets = list(filter(None, opened))
                yield SheetReader(source.name, _choose(source.name, sheets, wanted))
    except BaseException as error:
        # calamine also fails by a panic, whose class cannot be imported.
        if not (isinstance(error, _DAMAGE) or type(error).__name__ == "PanicException"):
            raise
        raise InputError(
            f"{source.name} is a damaged or incomplete xlsx file ({shortened(str(error))}). "
            "Save or copy it again."
        ) from None


def _sheet_names(source: FileSource, book: CalamineWorkbook) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if source.options.sheet is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if names := [sheet.name for sheet in sheets if fold(sheet.name) == fold(source.options.sheet)]:
        return names
    raise InputError(
        f"{source.name} has no sheet {shown(source.options.sheet)}. "
        f"Choose one of {listed([sheet.name for sheet in sheets])}."
    )


def _open_sheet(
    book: CalamineWorkbook, name: str, details: SheetDetails, wanted: Sequence[str]
) -> _Sheet | None:
    cells = book.get_sheet_by_name(name, load_merged_cells=True)
    head: list[Cells] = [
        trimmed([spelled(value, HyperColumn("")) or "" for value in row])
        for row in islice(_rows(cells), HEAD_ROWS)
    ]
    header = find_header(head, wanted)
    return _Sheet(name, cells, details, head, header) if header else None


def _choose(label: str, sheets: Sequence[_Sheet], wanted: Sequence[str]) -> _Sheet | None:
    """The one sheet that has the table's columns."""
    most = max((sheet.header.matches for sheet in sheets), default=0)
    best = [sheet for sheet in sheets if sheet.header.matches == most]
    if len(best) > 1 and most == len(set(map(header_key, wanted))):
        raise InputError(
            f"{label} has several sheets that could be meant: {listed([s.name for s in best])}. "
            "Name one with --sheet (sheet in a target).",
            remedy=["sheet"],
        )
    return best[0] if best else None
