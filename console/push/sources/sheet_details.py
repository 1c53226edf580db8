"""What python-calamine does not tell about a sheet: errors, number formats and hidden rows.

It gives an error cell as an empty one, and 123 for a cell that shows 00123.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from zipfile import ZipFile

from lxml import etree

Place = tuple[int, int]

_BLOCK_BYTES = 1024 * 1024
_OVERLAP_BYTES = 200
_WORTH_A_SCAN = re.compile(rb"""t=["']e["']|[<:]f[ >/]|hidden=["'][1t]""")
_DIMENSION = re.compile(rb"""dimension ref=["'][A-Z0-9]+:([A-Z]+)([0-9]+)""")
_REFERENCE = re.compile(r"([A-Z]+)([0-9]+)")
_BUILT_IN_FORMATS = {"0": "General", "1": "0", "2": "0.00", "49": "@"}
_PARSER = etree.XMLParser(resolve_entities=False)


@dataclass
class _Scan:
    problems: dict[Place, str] = field(default_factory=dict)
    formats: dict[Place, str] = field(default_factory=dict)
    hidden_rows: set[int] = field(default_factory=set)
    height: int = 0
    width: int = 0


def _column_index(letters: str) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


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

    def spans_more_than(self, cells: int) -> bool:
        """Whether the rectangle around the values is that large. calamine allocates all of it."""
        declared = _DIMENSION.search(next(self._blocks(), b""))
        if declared and (_column_index(declared[1].decode()) + 1) * int(declared[2]) <= cells:
            return False
        return self._scan.height * self._scan.width > cells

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
            for _, element in etree.iterparse(file, tag="{*}row", resolve_entities=False):
                row = int(element.get("r", row + 2)) - 1
                if element.get("hidden") in ("1", "true"):
                    scan.hidden_rows.add(row)
                column = -1
                for cell in element.iterchildren("{*}c"):
                    reference = _REFERENCE.fullmatch(cell.get("r", ""))
                    column = _column_index(reference[1]) if reference else column + 1
                    if len(cell):
                        self._note(scan, (row, column), cell)
                element.clear()
        return scan

    def _note(self, scan: _Scan, place: Place, cell: etree._Element) -> None:
        scan.height, scan.width = max(scan.height, place[0] + 1), max(scan.width, place[1] + 1)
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
