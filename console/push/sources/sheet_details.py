"""What python-calamine does not tell about a sheet: errors, number formats and hidden rows.

It gives an error cell as an empty one, and 123 for a cell that shows 00123.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile

from lxml import etree

Place = tuple[int, int]

_BLOCK_BYTES = 1024 * 1024
_OVERLAP_BYTES = 200
_WORTH_A_SCAN = re.compile(rb"""t=["']e["']|[<:]f[ >/]|hidden=["'][1t]""")
_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,7})"')
_UNUSUAL_CELL = re.compile(rb'[<:]c(?! r="[A-Z]{1,3}[0-9]{1,7}")[\s>/][^>]*>')
_REFERENCE = re.compile(r"([A-Z]{1,7})([0-9]{1,10})")
_SHARED_TEXTS = "xl/sharedstrings.xml"
_BUILT_IN_FORMATS = {"0": "General", "1": "0", "2": "0.00", "49": "@"}
_PARSER = etree.XMLParser(resolve_entities=False)


class Extent(NamedTuple):
    """The rectangle from A1 that holds every value, and how many values there are."""

    height: int = 0
    width: int = 0
    filled: int = 0

    @property
    def cells(self) -> int:
        return self.height * self.width


@dataclass
class _Scan:
    problems: dict[Place, str] = field(default_factory=dict)
    formats: dict[Place, str] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    height: int = 0
    width: int = 0
    filled: int = 0

    @property
    def extent(self) -> Extent:
        return Extent(self.height, self.width, self.filled)


def _elements(file: IO[bytes], name: str) -> Iterator[etree._Element]:
    """Each element of that name, which is emptied once the caller has seen it."""
    for _, element in etree.iterparse(file, tag=f"{{*}}{name}", resolve_entities=False):
        yield element
        element.clear()


def _column_index(letters: str) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def _place(name: str) -> Place:
    if not (reference := _REFERENCE.fullmatch(name.upper().replace("$", ""))):
        raise BadZipFile(f"a cell is named {name[:20]!r}")
    return int(reference[2]) - 1, _column_index(reference[1])


class SheetDetails:
    """Places are (row, column) from zero. The sheet is only parsed when an answer needs it."""

    def __init__(self, archive: ZipFile, sheet: str) -> None:
        self._archive = archive
        book = self._xml("xl/workbook.xml")
        entry = {each.get("name"): each for each in book.iterfind(".//{*}sheet")}[sheet]
        link = {etree.QName(key).localname: value for key, value in entry.items()}["id"]
        links = self._xml("xl/_rels/workbook.xml.rels")
        target = {each.get("Id"): each.get("Target", "") for each in links}[str(link)]
        self._member = posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")

    def extent(self, *, exactly: bool) -> Extent:
        """Unless `exactly`, a quick look may also count cells that have only a format.

        The size that a sheet declares is no guide, as calamine goes by the cells themselves.
        """
        if exactly:
            return self._scan.extent
        height = filled = 0
        letters: set[bytes] = set()
        for block in self._blocks():
            if _UNUSUAL_CELL.search(block):
                return self._scan.extent
            if found := _CELL.findall(block):
                columns, rows = zip(*found, strict=True)
                letters.update(columns)
                height = max(height, *map(int, set(rows)))
            filled += block.count(b"</c>")
        width = max((_column_index(each.decode()) + 1 for each in letters), default=0)
        return Extent(height, width, filled)

    def repeats_more_than(self, characters: int, cells: int) -> bool:
        """Whether the texts that its `cells` share add up to more. calamine copies each."""
        member = next((n for n in self._archive.namelist() if n.lower() == _SHARED_TEXTS), None)
        if not member or self._archive.getinfo(member).file_size * cells <= characters:
            return False
        sizes = {}
        with self._archive.open(member) as file:
            for number, text in enumerate(_elements(file, "si")):
                if (size := sum(map(len, text.itertext()))) * cells > characters:
                    sizes[number] = size
        if not sizes:
            return False
        with self._archive.open(self._member) as file:
            used = (c.findtext("{*}v", "") for c in _elements(file, "c") if c.get("t") == "s")
            return sum(sizes.get(int(number or -1), 0) for number in used) > characters

    @property
    def problems(self) -> dict[Place, str]:
        """The cells that look empty but are not, each with what is wrong."""
        return self._scan.problems if self._is_worth_a_scan else {}

    @property
    def hidden_rows(self) -> set[int]:
        return self._scan.hidden_rows if self._is_worth_a_scan else set()

    def number_format(self, place: Place) -> str:
        return self._scan.formats.get(place, "General") if self._formats else "General"

    def _xml(self, member: str) -> etree._Element:
        return etree.fromstring(self._archive.read(member), _PARSER)

    def _blocks(self) -> Iterator[bytes]:
        with self._archive.open(self._member) as file:
            tail = b""
            while block := file.read(_BLOCK_BYTES):
                yield tail + block
                tail = block[-_OVERLAP_BYTES:]

    @cached_property
    def _is_worth_a_scan(self) -> bool:
        return any(map(_WORTH_A_SCAN.search, self._blocks()))

    @cached_property
    def _formats(self) -> dict[str, str]:
        """The number format of each style that shows something other than the bare value."""
        if "xl/styles.xml" not in self._archive.namelist():
            return {}
        styles = self._xml("xl/styles.xml")
        codes = _BUILT_IN_FORMATS | {
            entry.get("numFmtId", ""): entry.get("formatCode", "")
            for entry in styles.iterfind("{*}numFmts/{*}numFmt")
        }
        formats = {
            str(index): codes.get(style.get("numFmtId", "0"), "regional")
            for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        }
        return {
            style: code for style, code in formats.items() if code.lower() not in ("general", "@")
        }

    @cached_property
    def _scan(self) -> _Scan:
        scan, row = _Scan(), -1
        with self._archive.open(self._member) as file:
            for element in _elements(file, "row"):
                row = int(element.get("r", row + 2)) - 1
                if element.get("hidden") in ("1", "true"):
                    scan.hidden_rows.add(row)
                column = -1
                for cell in element.iterchildren("{*}c"):
                    place = _place(name) if (name := cell.get("r")) else (row, column + 1)
                    column = place[1]
                    if len(cell):
                        self._note(scan, place, cell)
        return scan

    def _note(self, scan: _Scan, place: Place, cell: etree._Element) -> None:
        scan.height, scan.width = max(scan.height, place[0] + 1), max(scan.width, place[1] + 1)
        scan.filled += 1
        if code := self._formats.get(cell.get("s", "0")):
            scan.formats[place] = code
        kind = cell.get("t")
        if kind == "e":
            scan.problems[place] = f"the cell holds the error {cell.findtext('{*}v')}"
        elif kind not in ("s", "inlineStr") and cell.find("{*}f") is not None:
            result = cell.findtext("{*}v")
            if result is None or (not result and kind != "str"):
                scan.problems[place] = (
                    "the formula has no saved result. Open the file in a spreadsheet and save it"
                )
