"""Parses a document's XML safely, and gives feature-flag twins their plain names."""

import codecs
import re
from collections.abc import Iterator
from functools import partial
from typing import Any, TypeAlias, cast

from lxml import etree

from console.documents.container import check_size
from console.documents.folding import parse_folded, unfolded
from console.documents.model import DocumentError

Element: TypeAlias = etree._Element

USER = "{http://www.tableausoftware.com/xml/user}"
MAX_TAGS = 6_000_000
# Each is compared with every element. Tableau has a few dozen.
MAX_TWIN_NAMES = 1000
# libxml2's own limit.
MAX_DEPTH = 256
# Folding costs time, so a smaller document is held whole.
FOLDED_ABOVE_BYTES = 4_000_000

_DOCTYPE = re.compile(rb"(?:\s++|<\?.*?\?>|<!--.*?-->)*+<!DOCTYPE\s*(\w*)", re.S | re.I)
_BLANKS_AND_MARKS = b" \t\r\n\xef\xbb\xbf\xfe\xff"
_TWIN_NAME = re.compile(rb"_\.fcp\.[\w.-]+")
_TAG_NAME = re.compile(rb"<([\w.-]+)")
_HAS_DOCTYPE = (
    "The XML has a DOCTYPE, which Tableau never writes and whose entities can expand "
    "without bound or read other files. Save the file again from Tableau."
)
_WEB_PAGE = (
    "This is a web page, not a Tableau file. A proxy or a sign-in page may have answered "
    "in its place; download it again."
)


def parse(xml: bytes) -> Element:
    """The root element. lxml reads the declared encoding."""
    check_size(len(xml))
    xml = xml.removeprefix(codecs.BOM_UTF8).lstrip()
    # Without its zero bytes, the markup of UTF-16 is ASCII too.
    _check_before_parsing(xml.replace(b"\0", b"").lstrip(_BLANKS_AND_MARKS))
    root = _parse(xml)
    # An unusual declared encoding can hide a DOCTYPE from the check of the bytes.
    if root.getroottree().docinfo.internalDTD is not None:
        raise DocumentError(_HAS_DOCTYPE)
    if etree.QName(root).localname.lower() == "html":
        raise DocumentError(_WEB_PAGE)
    return root


def child(parent: Element | None, *path: str) -> Element | None:
    """The first element down a path of tags. Several times quicker than `find`."""
    for tag in path:
        if parent is None:
            break
        parent = next(parent.iterchildren(tag), None)
    return parent


def children(parent: Element | None, *path: str) -> Iterator[Element]:
    """Every child with the path's last tag, under the first element down the rest of it."""
    holder = child(parent, *path[:-1]) if len(path) > 1 else parent
    return iter(()) if holder is None else holder.iterchildren(path[-1])


def repeated(parent: Element | None, *path: str) -> Iterator[Element]:
    """As `children`, for the parts that a large document holds folded."""
    holder = child(parent, *path[:-1])
    return iter(()) if holder is None else unfolded(holder, path[-1])


def attributes(element: Element) -> list[tuple[str, str]]:
    return cast("list[tuple[str, str]]", element.items())


def settings(element: Element, *, without: tuple[str, ...] = ()) -> str:
    """An element's attributes as text, in a fixed order. Those of the editor's UI are left out."""
    return ", ".join(
        f"{key}={value}"
        for key, value in sorted(attributes(element))
        if key not in without and not key.startswith(("{", "_.fcp."))
    )


def _check_before_parsing(xml: bytes) -> None:
    if not xml:
        raise DocumentError("The file is empty. Download or save it again.")
    if not xml.startswith(b"<"):
        raise DocumentError(
            "This is not a Tableau file: it is neither XML nor a zip. "
            "Give a .twb, .twbx, .tds or .tdsx file."
        )
    doctype = _DOCTYPE.match(xml)
    if xml[:5].lower() == b"<html" or (doctype and doctype[1].lower() == b"html"):
        raise DocumentError(_WEB_PAGE)
    if doctype:
        raise DocumentError(_HAS_DOCTYPE)
    if len(xml) > MAX_TAGS and xml.count(b"<") > MAX_TAGS:
        raise DocumentError(
            f"The XML has more than the limit of {MAX_TAGS:,} tags. "
            "If it is real, split it in Tableau."
        )


def _parse(xml: bytes, *, long_text: bool = False) -> Element:
    options: dict[str, Any] = {
        "resolve_entities": False,
        "remove_blank_text": True,
        "remove_comments": True,
        "remove_pis": True,
        "collect_ids": False,
        "huge_tree": long_text,
    }
    try:
        if b"\0" in xml:
            root = etree.fromstring(xml, etree.XMLParser(**options))
            _settle_twins(*_find_twins(etree.tostring(root)), root)
            return root
        settle = partial(_settle_twins, *_find_twins(xml))
        if len(xml) > FOLDED_ABOVE_BYTES:
            parser = etree.XMLPullParser(["start"], tag=("workbook", "datasource"), **options)
            root = parse_folded(xml, parser, settle)
        else:
            root = etree.fromstring(xml, etree.XMLParser(**options))
        settle(root)
        return root
    except etree.XMLSyntaxError as error:
        reason = str(error.msg)
        if "depth" in reason.lower():
            raise too_deep() from None
        if not long_text and "huge" in reason.lower():
            # An embedded image can pass libxml2's limit for one text.
            return _parse(xml, long_text=True)
        # libxml2 quotes the file after a colon or a line break, and a password may stand there.
        brief = re.split(r"[:\n]|, line ", reason, maxsplit=1)[0]
        raise DocumentError(
            f"The XML is damaged or cut short at line {error.lineno} ({brief}). "
            "Download or save it again."
        ) from None


def too_deep() -> DocumentError:
    return DocumentError(
        f"The XML is nested deeper than the limit of {MAX_DEPTH} levels. "
        "Save the file again from Tableau."
    )


def _find_twins(xml: bytes) -> tuple[list[str], dict[str, str]]:
    """The tags that have a twin among their attributes, and the plain names of twin tags.

    Knowing them from the bytes spares a walk over the whole tree in Python.
    """
    tags, holders = set(), set()
    for match in _TWIN_NAME.finditer(xml):
        start = match.start()
        before = xml[start - 1]
        if before == ord("<"):
            tags.add(match[0])
        elif before != ord("/") and xml[match.end() : match.end() + 1] in b"= ":
            # No start tag is this long; the bound keeps the search linear.
            opening = xml.rfind(b"<", max(0, start - 65536), start)
            if holder := _TAG_NAME.match(xml, max(opening, 0)):
                holders.add(holder[1])
    names = (tag.decode() for tag in tags if b".false..." not in tag)
    plain = {name: _plain_name(name) for name in names}
    if len(plain) + len(holders) > MAX_TWIN_NAMES:
        raise DocumentError(
            f"The XML has more than the limit of {MAX_TWIN_NAMES:,} kinds of element behind "
            "feature flags. Save the file again from Tableau."
        )
    return [tag.decode() for tag in holders], plain


def _settle_twins(holders: list[str], plain: dict[str, str], top: Element) -> None:
    """Rename true forms. False forms keep their prefix, so no exact path meets them."""
    if holders:
        for element in top.iter(*holders):
            for key in map(str, element.keys()):
                if key.startswith("_.fcp.") and ".false..." not in key:
                    element.set(_plain_name(key), element.get(key, ""))
    if plain:
        for element in list(top.iter(*plain)):
            element.tag = plain[element.tag]


def _plain_name(name: str) -> str:
    plain = name.rpartition("...")[2]
    return plain if plain[:1].isalpha() else name
