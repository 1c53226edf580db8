"""CSV and its kin. Clean blocks go to Hyper as they are; only untidy ones are parsed here."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, islice
from typing import TextIO

from console.errors import InputError
from console.push.sources.clean_lines import CleanLines
from console.push.sources.columns import HyperColumn
from console.push.sources.grid import HEAD_ROWS, Cells, HeaderRow, SheetRows, find_header, trimmed
from console.push.sources.records import FileSource
from console.push.sources.sizes import LONGEST_ROW, MOST_COLUMNS
from console.push.sources.stage import OpenSource, Spool, Stages, open_spool
from console.text import DETECTED_BYTES, counted, detect_encoding, encoding_name

# Blocks are small, so that the work on one never keeps other threads waiting.
BLOCK_CHARACTERS = 64 * 1024

_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'\s*"?sep=([^"\r\n\w])"?[,;\s]*', re.IGNORECASE | re.ASCII)
# Exporters write ="007" to stop Excel from dropping leading zeros.
_TEXT_FORMULA = re.compile(r'="([^"]*)"')


def _records(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _line(file: TextIO) -> str:
    """The rest of the line, or enough of it to show that it is too long."""
    return file.readline(LONGEST_ROW + 1)


def _too_long(label: str, row: int) -> InputError:
    return InputError(
        f"{label}, row {row} is over the limit of {LONGEST_ROW:,} characters. Check that the file "
        "is a table with one row on each line, and that every quote is closed."
    )


def _too_wide(label: str, row: int) -> InputError:
    return InputError(
        f"{label}, row {row} is over the limit of {MOST_COLUMNS:,} columns. Check that the file "
        "is a table with one row on each line."
    )


def _not_text(problem: str) -> InputError:
    advice = "Name its encoding with --encoding (encoding in a target), or export it again."
    return InputError(f"{problem}. {advice}", remedy=["encoding"])


def _detected_encoding(source: FileSource) -> str:
    with source.path.open("rb") as file:
        # The extra bytes show that the file goes on, so a letter cut in two is not held against it.
        start = file.read(DETECTED_BYTES + 4)
    try:
        return detect_encoding(start)
    except UnicodeError:
        kinds = "xlsx, Parquet, Hyper or text in a usual encoding"
        raise _not_text(f"{source.name} is not {kinds}, or it is damaged") from None


def _check_text(source: FileSource, encoding: str) -> bool:
    """Raise for the first line that is not text. The result is whether all is plain ASCII."""
    decoder, line, is_ascii = codecs.getincrementaldecoder(encoding)(), 1, True
    with source.path.open("rb") as file:
        for block in chain(iter(lambda: file.read(BLOCK_CHARACTERS), b""), [b""]):
            try:
                text, zero, _ = decoder.decode(block, final=not block).partition("\0")
            except UnicodeError as error:
                if isinstance(error, UnicodeDecodeError):
                    line += error.object[: error.start].decode(encoding, "replace").count("\n")
                name = encoding_name(encoding)
                raise _not_text(f"{source.name}: line {line} is not {name}") from None
            line += text.count("\n")
            if zero:
                raise _not_text(f"{source.name}: line {line} holds a zero byte")
            is_ascii = is_ascii and block.isascii() and len(text) == len(block)
    return is_ascii


class DelimitedReader(OpenSource):
    def __init__(self, source: FileSource, wanted: Sequence[str]) -> None:
        super().__init__(source.name)
        self._path = source.path
        self._encoding = source.options.encoding or _detected_encoding(source)
        try:
            name = encoding_name(self._encoding)
        except ValueError as error:
            raise InputError(f"{error}.", remedy=["encoding"]) from None
        is_ascii = _check_text(source, self._encoding)
        if name != "UTF-8" and (source.options.encoding or not is_ascii):
            why = "" if source.options.encoding else " is not UTF-8, so it"
            self.notes.append(f"{source.name}{why} was read as {name}.")
        with self._open() as file:
            lines = self._head_lines(file)
        declared = _SEPARATOR_LINE.fullmatch(lines[0]) if lines else None
        if declared:
            lines[0] = "\n"
        if best := self._choose(lines, declared[1] if declared else _SEPARATORS, wanted):
            header, self._separator, head = best
            if len(head[header.position]) > MOST_COLUMNS:
                raise _too_wide(self.label, header.position + 1)
            self._grid = SheetRows(self.label, head, header.position, first_row=1)
            self.names = self._grid.names
            self.trusts_point = self._separator == ","
            records = csv.reader(lines, delimiter=self._separator, skipinitialspace=True)
            next(islice(records, header.position, None))
            self._header_lines = records.line_num

    def _open(self) -> TextIO:
        file = self._path.open(encoding=self._encoding, newline="")
        # An encoding named as `utf-8` leaves the byte order mark in the text.
        if file.read(1) != "\ufeff":
            file.seek(0)
        return file

    def _head_lines(self, file: TextIO) -> list[str]:
        lines: list[str] = []
        size = 0
        while len(lines) < HEAD_ROWS and size < LONGEST_ROW and (line := _line(file)):
            if len(line) > LONGEST_ROW:
                raise _too_long(self.label, len(lines) + 1)
            lines.append(line)
            size += len(line)
        return lines

    def _choose(
        self, lines: Sequence[str], separators: str, wanted: Sequence[str]
    ) -> tuple[HeaderRow, str, list[Cells]] | None:
        """The separator under which a row looks most like the header."""
        choices: list[tuple[HeaderRow, str, list[Cells]]] = []
        for separator in separators:
            try:
                head: list[Cells] = [
                    trimmed(_without_formulas(cells[: MOST_COLUMNS + 1]))
                    for cells in _records(lines, separator)
                ]
            except csv.Error:
                raise InputError(f"{self.label} is not a table of text. Export it again.") from None
            if header := find_header(head, wanted):
                choices.append((header, separator, head))
                if header.matches == len(wanted) > 1 and header.position == 0:
                    break
        best = max(choices, key=lambda choice: choice[0], default=None)
        ties = [separator for header, separator, _ in choices if best and header == best[0]]
        if best and best[0].has_columns and len(ties) > 1 and not wanted:
            raise InputError(
                f"The columns of {self.label} could be separated by {ties[0]!r} or by {ties[1]!r}. "
                f"Say which in a first line such as sep={ties[1]}"
            )
        return best

    def skip_unnamed(self) -> None:
        # A value after the last name may have been pushed there by a bare separator.
        self._grid.skip_unnamed(before=max(p for p, name in enumerate(self.names) if name))

    def stages(self, targets: Mapping[int, HyperColumn]) -> Stages:
        with self._open() as file, open_spool(len(self.names), self._separator) as spool:
            for _ in range(self._header_lines):
                file.readline()
            body = _Body(self.label, file, self._separator, self._grid, spool)
            while block := file.read(BLOCK_CHARACTERS):
                if spool.is_full:
                    yield from spool.drain()
                body.add(block + _line(file))
            self.notes += self._grid.finish()
            yield from spool.drain()


def _without_formulas(cells: Cells) -> list[str]:
    return [text[1] if (text := _TEXT_FORMULA.fullmatch(cell)) else cell for cell in cells]


class _Body:
    """Moves the rows under the header into the spool."""

    def __init__(
        self, label: str, file: TextIO, separator: str, grid: SheetRows, spool: Spool
    ) -> None:
        self._label = label
        self._file = file
        self._separator = separator
        self._grid = grid
        self._spool = spool
        self._row = grid.header_row
        self._clean = CleanLines(grid.names, separator)
        between = re.escape(separator)
        cell = rf'(?> *"(?:[^"]++|"")*+"[^\S\r\n{between}]*|(?! *")[^\r\n{between}]*)'
        self._well_quoted = re.compile(rf"{cell}(?:{between}{cell})*+\r?\n?")
        self._fewest = max(position for position, name in enumerate(grid.names) if name) + 1
        # Some exports end every row but the header with a separator, so the first row sets this.
        self._widths: range | None = None

    def add(self, block: str) -> None:
        """Add whole lines. If they end inside quotes, the rest of that row is read too."""
        lines = block.replace("\r\n", "\n") if "\r" in block else block
        if not lines.endswith("\n"):
            lines += "\n"
        width = len(self._grid.names)
        is_odd = len(block) > LONGEST_ROW or (self._widths and width not in self._widths)
        if is_odd or not self._clean.fits(lines):
            self._add_untidy(io.StringIO(block, newline="").readlines())
            return
        self._widths = range(self._fewest, width + 1)
        count = lines.count("\n")
        self._spool.add_lines(self._row + 1, count, lines)
        self._grid.note_look_alikes(self._row + 1, lines)
        # Totals and footers are told by the first row and the last two, so only those are parsed.
        last_two = lines[:-1].rsplit("\n", 2)[-2:]
        ends = {1: lines[: lines.index("\n")]} | dict(enumerate(last_two, max(count - 1, 1)))
        for number, line in ends.items():
            self._grid.keep_ends(self._row + number, next(_records([line], self._separator)))
        self._row += count

    def _add_untidy(self, lines: list[str]) -> None:
        taken: list[str] = []
        size = 0

        def take() -> Iterator[str]:
            nonlocal size
            for line in chain(lines, iter(partial(_line, self._file), "")):
                size = size + len(line) if taken else len(line)
                if size > LONGEST_ROW:
                    raise _too_long(self._label, self._row)
                taken.append(line)
                yield line

        records, left = _records(take(), self._separator), len(lines)
        while left > 0:
            self._row += 1
            try:
                cells = next(records)
            except csv.Error:
                raise self._bad_quotes() from None
            if len(cells) > MOST_COLUMNS:
                raise _too_wide(self._label, self._row)
            text = "".join(taken)
            left -= len(taken)
            taken.clear()
            if '"' in text:
                if not self._well_quoted.fullmatch(text):
                    raise self._bad_quotes()
                # A line break in a cell is the same whichever system saved the file.
                cells = [re.sub("\r\n?", "\n", cell) for cell in _without_formulas(cells)]
            self._add_row(cells)

    def _add_row(self, raw: Cells) -> None:
        cells = self._grid.tidy(self._row, raw)
        if cells is None:
            return
        width = len(self._grid.names)
        if self._widths is None:
            is_padded = len(cells) > width and not any(cells[width:])
            self._widths = (
                range(len(cells), len(cells) + 1) if is_padded else range(self._fewest, width + 1)
            )
        if len(cells) not in self._widths or any(cells[width:]):
            raise self._ragged(cells)
        cells += [""] * (width - len(cells))
        self._spool.add_row(self._row, [cell or None for cell in cells[:width]])

    def _bad_quotes(self) -> InputError:
        return InputError(
            f"{self._label}, row {self._row}: a quote opens a value and does not close it where "
            'the value ends. If the file was cut short, export it again; else write a " inside a '
            'quoted value as "".'
        )

    def _ragged(self, cells: Cells) -> InputError:
        width = len(self._grid.names)
        if len(cells) < width:
            advice = "If it is a footer, delete it; if the file was cut short, export it again."
        else:
            advice = f"Put quotes around any value that contains {self._separator!r}."
        if len(cells) == width and self._widths:
            expected = f"the rows above it have {self._widths.start}"
        else:
            expected = f"the header has {width}"
        return InputError(
            f"{self._label}, row {self._row} has {counted(len(cells), 'cell')}, but {expected}. "
            + advice
        )
