"""Keeps a large document's tree small, as a tree takes ten times the memory of its text.

While the XML is parsed, each run of repeated parts, such as sheets, is folded into one stand-in
element that holds their compressed text. A reader gets them back a run at a time from `unfolded`.
"""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import attrgetter

from lxml import etree

# A path from the root, and the tag that repeats there. Read these only by `unfolded` or `runs`.
_IN_SOURCE: dict[tuple[str, ...], str] = {
    (): "column",
    ("connection", "metadata-records"): "metadata-record",
    ("connection", "cols"): "map",
    ("extract", "connection", "metadata-records"): "metadata-record",
}
_REPEATED: dict[tuple[str, ...], str] = {
    **{("workbook", f"{tag}s"): tag for tag in ("datasource", "worksheet", "dashboard", "window")},
    **{("workbook", "datasources", "datasource", *path): tag for path, tag in _IN_SOURCE.items()},
    **{("datasource", *path): tag for path, tag in _IN_SOURCE.items()},
}
# The attribute that marks a holder in which stand-ins must be looked for.
_FOLDED = "tabops-folded"
# This much XML is parsed between two foldings.
PIECE_BYTES = 250_000


def parse_folded(
    xml: bytes, parser: etree.XMLPullParser, settle: Callable[[etree._Element], None]
) -> etree._Element:
    """`parser` reports the start of the root. `settle` amends the parts before they are folded."""
    root: etree._Element | None = None
    # By holder: its first child that was not yet looked at.
    reached: dict[etree._Element, etree._Element] = {}
    for start in range(0, len(xml), PIECE_BYTES):
        parser.feed(xml[start : start + PIECE_BYTES])
        for _, element in parser.read_events():
            if root is None and isinstance(element, etree._Element):
                root = element.getroottree().getroot()
        # Only an element's last child can still be open.
        holder, earlier, reached = root, reached, {}
        path: tuple[str, ...] = ()
        while holder is not None and (last := next(reversed(holder), None)) is not None:
            path = (*path, holder.tag)
            if tag := _REPEATED.get(path):
                first = earlier.get(holder, holder[0])
                _fold_runs([first, *first.itersiblings()][:-1], tag, settle)
                holder.set(_FOLDED, "")
                reached[holder] = last
            holder = last
    return parser.close()


def _fold_runs(
    parts: list[etree._Element], tag: str, settle: Callable[[etree._Element], None]
) -> None:
    runs = [list(run) for name, run in groupby(parts, attrgetter("tag")) if name == tag]
    while runs:
        run, stand_in = runs.pop(), etree.Element(tag)
        for part in run:
            settle(part)
        text = b"".join([etree.tostring(part, encoding="utf-8", with_tail=False) for part in run])
        # The parser drops a file's own comments, so none can pass for a stand-in.
        stand_in.append(etree.Comment(b64encode(zlib.compress(b"<run>%b</run>" % text, 1))))
        run[0].addprevious(stand_in)
        for part in run:
            # An empty element is much quicker to take out.
            part.clear()
            part.getparent().remove(part)  # type: ignore[union-attr]


def unfolded(holder: etree._Element, tag: str) -> Iterator[etree._Element]:
    """Its children of this tag. To keep one of them is to keep its whole run in memory."""
    parts = holder.iterchildren(tag)
    if not _is_folded(holder):
        return parts
    return (each for part in parts for each in (_run(part) if _is_stand_in(part) else [part]))


def runs(holder: etree._Element) -> Iterator[etree._Element]:
    """Elements that between them have all that the holder has below it, in order."""
    if not _is_folded(holder):
        return iter([holder])
    return (_run(part) if _is_stand_in(part) else part for part in holder)


def _is_folded(holder: etree._Element) -> bool:
    return holder.get(_FOLDED) is not None


def _is_stand_in(part: etree._Element) -> bool:
    return len(part) == 1 and isinstance(part[0], etree._Comment)


def _run(stand_in: etree._Element) -> etree._Element:
    text = zlib.decompress(b64decode(stand_in[0].text or ""))
    return etree.fromstring(text, etree.XMLParser(collect_ids=False, huge_tree=True))
