"""The file behind an asset. Nothing is read or made until someone downloads it."""

import io
import zipfile
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO

from lxml import etree

from console.sandbox.zipstream import ZipStream

ZIP_MAGIC = b"PK\x03\x04"
_DOCUMENT_SUFFIXES = (".twb", ".tds")
_EXTRACT_SUFFIXES = (".hyper", ".tde")


@dataclass(frozen=True, slots=True)
class Link:
    """One connection of a file, as the connections route and the Repository report it."""

    dbclass: str
    server: str = ""
    database: str = ""
    port: str = ""
    username: str = ""
    embedded: bool = False
    # None is the one that it was published with. An empty one has been dropped.
    password: str | None = field(default=None, repr=False)

    def without_password(self) -> "Link":
        return replace(self, embedded=False, password="") if self.embedded else self


@dataclass(frozen=True, slots=True)
class Packing:
    """How a download is to be put together."""

    extract: bool = True
    live_data: bool = True
    data_first: bool = False


class Content(ABC):
    __slots__ = ()

    @property
    @abstractmethod
    def size(self) -> int:
        """Bytes, as a listing reports them."""

    @abstractmethod
    def download(self, packing: Packing) -> bytes | ZipStream: ...

    @abstractmethod
    def document(self) -> bytes:
        """The XML alone."""

    def links(self) -> list[Link]:
        return self._links

    @cached_property
    def _links(self) -> list[Link]:
        return links_in(self.document())

    def views(self) -> list[str]:
        return self._views

    @cached_property
    def _views(self) -> list[str]:
        return views_in(self.document())

    @property
    def dbclass(self) -> str:
        return next((link.dbclass for link in self.links()), "unknown")

    @property
    def has_extract(self) -> bool:
        return False

    def revised(self) -> "Content":
        """The same file after one edit of meaning."""
        return Stored(with_new_calculation(self.document()))

    def repointed(self, links: list[Link]) -> "Content":
        """The same file with the hosts, ports and accounts of `links`."""
        return self


class Stored(Content):
    """Real bytes, good or broken, in memory or in a file that is only ever read."""

    def __init__(self, source: bytes | Path) -> None:
        self._source = source
        self._size = len(source) if isinstance(source, bytes) else source.stat().st_size

    @property
    def size(self) -> int:
        return self._size

    def open(self) -> Path | IO[bytes]:
        return io.BytesIO(self._source) if isinstance(self._source, bytes) else self._source

    def _read(self) -> bytes:
        return self._source if isinstance(self._source, bytes) else self._source.read_bytes()

    def download(self, packing: Packing) -> bytes:
        data = self._read()
        return data if packing.extract else _without_extracts(data)

    def document(self) -> bytes:
        try:
            data = self._read()
            if not data.startswith(ZIP_MAGIC):
                return data
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                return archive.read(document_member(archive))
        except Exception:  # A broken file is still served; it just has nothing to report.
            return b""

    def repointed(self, links: list[Link]) -> Content:
        if (root := parse(self.document())) is None:
            return self
        for found, link in zip(_connections(root), links, strict=False):
            login = {"server": link.server, "port": link.port, "username": link.username}
            found.attrib.update({name: value for name, value in login.items() if value})
        document = etree.tostring(root, xml_declaration=True, encoding="utf-8")
        if not (data := self._read()).startswith(ZIP_MAGIC):
            return Stored(document)
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
            return Stored(pack(list((members | {document_member(archive): document}).items())))


def document_member(archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if name.lower().endswith(_DOCUMENT_SUFFIXES)]
    return min(names, key=lambda name: name.count("/"))


def pack(members: list[tuple[str, bytes]]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members:
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def _with_only(names: set[str], archive: zipfile.ZipFile, data: bytes) -> bytes:
    """Members are copied as they are packed: packing them again would cost more than a parse."""
    members = sorted(archive.infolist(), key=lambda member: member.header_offset)
    ends = [member.header_offset for member in members[1:]] + [archive.start_dir]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as lighter:
        for member, end in zip(members, ends, strict=True):
            if member.filename in names:
                start, member.header_offset = member.header_offset, buffer.tell()
                buffer.write(data[start:end])
                lighter.filelist.append(member)
        lighter.start_dir = buffer.tell()
    return buffer.getvalue()


def _without_extracts(data: bytes) -> bytes:
    if not data.startswith(ZIP_MAGIC):
        return data
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            names = archive.namelist()
            kept = [name for name in names if not name.lower().endswith(_EXTRACT_SUFFIXES)]
            if kept == names or b"<extract " not in archive.read(document_member(archive)):
                return data
            return _with_only(set(kept), archive, data)
    except Exception:  # A broken file is served as it is, to test the client.
        return data


def parse(document: bytes) -> etree._Element | None:
    try:
        return etree.fromstring(document, etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError:
        return None


def _sources(root: etree._Element) -> list[etree._Element]:
    sources = [root] if root.tag == "datasource" else root.findall("datasources/datasource")
    return [source for source in sources if source.get("name") != "Parameters"]


def _connections(root: etree._Element) -> list[etree._Element]:
    return [
        found
        for source in _sources(root)
        for found in source.findall("connection/named-connections/named-connection/connection")
        or source.findall("connection")
    ]


def links_in(document: bytes) -> list[Link]:
    if (root := parse(document)) is None:
        return []
    return [
        Link(
            dbclass=found.get("class", ""),
            server=found.get("server", ""),
            database=found.get("dbname", ""),
            port=found.get("port", ""),
            username=found.get("username", ""),
        )
        for found in _connections(root)
    ]


def views_in(document: bytes) -> list[str]:
    if (root := parse(document)) is None:
        return []
    hidden = {window.get("name") for window in root.findall("windows/window[@hidden='true']")}
    sheets = root.findall("dashboards/dashboard") + root.findall("worksheets/worksheet")
    names = (sheet.get("name", "") for sheet in sheets)
    return list(dict.fromkeys(name for name in names if name not in hidden))


def with_new_calculation(document: bytes) -> bytes:
    root = parse(document)
    if root is None or not (sources := _sources(root)):
        raise ValueError("This file has no data source to edit. Pass the new content.")
    number = len(sources[0].findall("column")) + 1
    column = etree.SubElement(
        sources[0], "column", name=f"[Edit {number}]", datatype="integer", role="measure"
    )
    etree.SubElement(column, "calculation", {"class": "tableau", "formula": str(number)})
    return etree.tostring(root, xml_declaration=True, encoding="utf-8")
