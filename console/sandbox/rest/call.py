"""One request that has passed the checks common to all routes."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar, cast

from aiohttp import web
from lxml import etree

from console.sandbox.accounts import Session
from console.sandbox.backend import Backend
from console.sandbox.content import parse
from console.sandbox.model import (
    Asset,
    Grantee,
    Group,
    GroupSet,
    Kind,
    Project,
    Site,
    User,
    number_in,
)
from console.sandbox.replies import ApiError, Reply

_NOT_FOUND = {"workbook": 404006, "datasource": 404004, "flow": 404027, "virtualconnection": 404049}
# The element that names each kind of grantee, and the code for an unknown one.
GRANTEES: dict[type, tuple[str, int]] = {
    User: ("user", 404002),
    Group: ("group", 404012),
    GroupSet: ("groupSet", 409120),
}

G = TypeVar("G", bound=Grantee)


@dataclass(slots=True)
class Call:
    backend: Backend
    request: web.Request
    opened_session: Session | None

    @property
    def session(self) -> Session:
        assert self.opened_session, "only routes that need a sign-in ask for it"
        return self.opened_session

    @property
    def user(self) -> User:
        return self.session.user

    @property
    def site(self) -> Site:
        return self.user.site

    @property
    def kind(self) -> Kind:
        return cast(Kind, self.request.match_info.get("kind", "datasource").lower())

    def flag(self, name: str, default: bool = False) -> bool:
        return self.request.query.get(name, str(default)).lower() == "true"

    def asset(self, id: str | None = None) -> Asset:
        """The asset in the URL, or the data source with this id."""
        id = self.request.match_info["asset"] if id is None else id
        asset = self.backend.estate.all_assets.get(id)
        if not asset or asset.deleted or (asset.kind, asset.site) != (self.kind, self.site):
            raise ApiError(_NOT_FOUND[self.kind], f"The {self.kind} '{id}' could not be found.")
        if not self.sees(asset):
            raise ApiError(403004, f"'{self.user.name}' may not query the {self.kind} '{id}'.")
        return asset

    def may(self, item: Asset | Project, capability: str, view: str | None = None) -> bool:
        return self.backend.permissions.allows(self.user, item, capability, view)

    def sees(self, asset: Asset) -> bool:
        return not asset.hidden and (self.user.is_admin or self.may(asset, "Read"))

    def listed(self, kind: Kind) -> list[Asset]:
        """What a listing shows the caller."""
        indexed, site = self.backend.estate.indexed(), self.site
        here = [a for a in indexed if a.kind == kind and a.site is site and not a.hidden]
        return here if self.user.is_admin else [asset for asset in here if self.sees(asset)]

    def view(self) -> tuple[Asset, str]:
        """The view in the URL: its workbook and its name."""
        id = self.request.match_info["view"]
        book = self.backend.estate.numbered_assets.get(number_in(id))
        if book and book.site is self.site and not book.deleted:
            for name in book.views:
                if book.view_id(name) == id:
                    if book.hidden or not self.may(book, "Read", name):
                        raise ApiError(403004, f"'{self.user.name}' may not query the view.")
                    return book, name
        raise ApiError(404011, f"The view '{id}' could not be found.")

    def project(self, id: str | None = None) -> Project:
        """The project with this id, or the one in the URL. Likewise `member` and `group`."""
        id = self.request.match_info["project"] if id is None else id
        found = self.backend.estate.projects.get(id)
        if found is None or found.site is not self.site:
            raise ApiError(404005, f"The project '{id}' could not be found.")
        return found

    def member(self, id: str | None = None) -> User:
        return self.grantee(User, self.request.match_info["user"] if id is None else id)

    def group(self) -> Group:
        return self.grantee(Group, self.request.match_info["group"])

    def grantee(self, kind: type[G], id: str) -> G:
        found = self.backend.estate.grantees.get(id)
        if not isinstance(found, kind) or found.removed or found.site is not self.site:
            name, code = GRANTEES[kind]
            raise ApiError(code, f"The {name} '{id}' could not be found.")
        return found

    @property
    def fields(self) -> str:
        return self.request.query.get("fields", "")

    async def element(self, name: str) -> etree._Element:
        return request_element(await self.request.read(), name)


Handler = Callable[[Call], Awaitable[Reply]]


def request_element(body: bytes, name: str) -> etree._Element:
    """The child `name` of a `tsRequest`."""
    root = parse(body)
    if root is None or (element := root.find(f"{{*}}{name}")) is None:
        raise ApiError(400000, "The request body is missing, incomplete or not well-formed XML.")
    return element
