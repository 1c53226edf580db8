"""Reads REST's XML into records.

tableauserverclient's models cost several times as much, invent a project for a workbook that has
none, and drop times that have a fraction.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Generic, TypeVar

from lxml import etree
from msgspec import DecodeError, Struct

from console.kinds import KINDS
from console.tableau.errors import GarbledReplyError, not_tableau
from console.tableau.records import (
    Project,
    ServerAsset,
    ServerConnection,
    ServerRevision,
    ServerView,
    Site,
    User,
)
from console.units import timestamp

T = TypeVar("T")
Element = etree._Element
Reader = Callable[[Element], T]

NS = "{http://tableau.com/api}"
_PROJECT, _OWNER = f"{NS}project", f"{NS}owner"
_TRIPS = (SyntaxError, DecodeError, AttributeError, LookupError, TypeError, ValueError)


class ListingPage(Struct, Generic[T]):
    # By id. None stands for an entry that counts towards `total` but is of no use.
    items: dict[str, T | None]
    size: int
    total: int


@contextmanager
def understood() -> Iterator[None]:
    """Reports a reply that its reader, ours or the library's, trips over."""
    try:
        yield
    except _TRIPS:
        raise not_tableau("something other than Tableau's REST API") from None


def parse(body: bytes) -> Element:
    with understood():
        root = etree.fromstring(body, etree.XMLParser(resolve_entities=False))
        if root.tag != f"{NS}tsResponse":
            raise ValueError
    return root


def error_of(body: bytes) -> tuple[str | None, str]:
    """The code and the words of an error reply; no code if it is not Tableau's."""
    try:
        error = parse(body).find(f"{NS}error")
    except GarbledReplyError:
        error = None
    if error is None:
        return None, ""
    words = error.findtext(f"{NS}detail") or error.findtext(f"{NS}summary") or ""
    return error.get("code"), words.strip()


def one(body: bytes, tag: str, read: Reader[T]) -> T:
    with understood():
        return read(parse(body).findall(f"{NS}{tag}")[0])


def each(body: bytes, tag: str, read: Reader[T]) -> list[T]:
    with understood():
        return [read(e) for e in parse(body).findall(f"{NS}{tag}s")[0].iterchildren(f"{NS}{tag}")]


def page(body: bytes, tag: str, read: Reader[T | None], key: str = "id") -> ListingPage[T]:
    root = parse(body)
    with understood():
        items = {_required(e, key): read(e) for e in root.iterfind(f"{NS}{tag}s/{NS}{tag}")}
        paging = root.findall(f"{NS}pagination")[0]
        size, total = (int(_required(paging, name)) for name in ("pageSize", "totalAvailable"))
    return ListingPage(items, size, total)


def _required(element: Element, name: str) -> str:
    if (value := element.get(name)) is None:
        raise KeyError(name)
    return value


def moment(text: str | None) -> str | None:
    """`text` in whole seconds of UTC, or None if it is no time."""
    try:
        parsed = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    if text and len(text) == 20 and text[-1] == "Z":
        return text
    return timestamp(parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC))


def server_info(element: Element) -> tuple[str, tuple[int, int], str]:
    """The product's version, the REST API's, and the build."""
    major, minor = (element.findtext(f"{NS}restApiVersion") or "").split(".")[:2]
    product = element.find(f"{NS}productVersion")
    build = "" if product is None else product.get("build", "")
    return element.findtext(f"{NS}productVersion") or "", (int(major), int(minor)), build


def token_lifetime(element: Element) -> timedelta | None:
    """What is left of a personal access token, from `credentials`."""
    found = re.fullmatch(r"(\d{1,5}):(\d\d?):(\d\d?)", element.get("estimatedTimeToExpiration", ""))
    if not found:
        return None
    return timedelta(days=int(found[1]), hours=int(found[2]), minutes=int(found[3]))


def site(element: Element) -> Site | None:
    """None for a suspended site, which nobody can enter."""
    if element.get("state", "Active").lower() != "active":
        return None
    return Site(_required(element, "id"), element.get("name", ""), element.get("contentUrl", ""))


def project(element: Element) -> Project:
    parent = element.get("parentProjectId") or None
    return Project(_required(element, "id"), element.get("name", ""), parent)


def asset_reader(kind: str, site_page: str, asked_id: str = "") -> Reader[ServerAsset]:
    """A virtual connection's own record has no id, so the one that was asked for stands in."""
    page_path = re.compile(rf"/{KINDS[kind].rest_path}/\d+", re.I)

    def read(element: Element) -> ServerAsset:
        project_id = owner_id = owner = None
        for child in element:
            if (tag := child.tag) == _PROJECT:
                project_id = child.get("id")
            elif tag == _OWNER:
                owner_id, owner = child.get("id"), child.get("name")
        get = element.get
        size = get("size", "")
        # `webpageUrl` often has the server's internal name: only its end is of use.
        page_number = page_path.search(get("webpageUrl", ""))
        return ServerAsset(
            get("id") or asked_id or _required(element, "id"),
            kind,
            get("name", ""),
            get("contentUrl", ""),
            project_id,
            owner_id,
            owner,
            moment(get("updatedAt")),
            int(size) if size.isdecimal() else None,
            site_page + page_number[0] if page_number else None,
        )

    return read


def content(element: Element) -> str:
    return element.findtext(f"{NS}content") or ""


def user(element: Element) -> User:
    domain = element.find(f"{NS}domain")
    return User(
        _required(element, "id"),
        element.get("name", ""),
        element.get("siteRole", ""),
        element.get("fullName"),
        None if domain is None else domain.get("name"),
    )


def revision(element: Element) -> ServerRevision:
    publisher = element.find(f"{NS}publisher")
    return ServerRevision(
        int(_required(element, "revisionNumber")),
        moment(element.get("publishedAt")),
        None if publisher is None else publisher.get("name"),
    )


def connection(element: Element) -> ServerConnection:
    server = element.get("serverAddress") or None
    return ServerConnection(_required(element, "id"), element.get("type", ""), server)


def view_reader(site_page: str) -> Reader[ServerView]:
    def read(element: Element) -> ServerView:
        path = _required(element, "contentUrl").replace("/sheets/", "/", 1)
        return ServerView(element.get("name", ""), f"{site_page}/views/{path}")

    return read


def refreshed_datasource(task: Element) -> str | None:
    """The id of the data source that a scheduled task refreshes."""
    datasource = task.find(f"{NS}extractRefresh/{NS}datasource")
    return None if datasource is None else datasource.get("id")
