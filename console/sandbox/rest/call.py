"""One request that has passed the checks common to all routes."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from aiohttp import web
from lxml import etree

from console.sandbox.accounts import Session
from console.sandbox.backend import Backend
from console.sandbox.content import parse
from console.sandbox.model import Asset, Kind, Site, User
from console.sandbox.replies import ApiError, Reply

_NOT_FOUND = {"workbook": 404006, "datasource": 404004}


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
        return "workbook" if self.request.match_info.get("kind") == "workbook" else "datasource"

    def flag(self, name: str, default: bool = False) -> bool:
        return self.request.query.get(name, str(default)).lower() == "true"

    def asset(self, id: str | None = None) -> Asset:
        """The workbook or data source in the URL, or the data source with this id."""
        id = self.request.match_info["asset"] if id is None else id
        asset = self.backend.estate.all_assets.get(id)
        if not asset or asset.deleted or (asset.kind, asset.site) != (self.kind, self.site):
            raise ApiError(_NOT_FOUND[self.kind], f"The {self.kind} '{id}' could not be found.")
        if asset.hidden:
            raise ApiError(403004, f"'{self.user.name}' may not query the {self.kind} '{id}'.")
        return asset


Handler = Callable[[Call], Awaitable[Reply]]


def request_element(body: bytes, name: str) -> etree._Element:
    """The child `name` of a `tsRequest`."""
    root = parse(body)
    if root is None or (element := root.find(f"{{*}}{name}")) is None:
        raise ApiError(400000, "The request body is missing, incomplete or not well-formed XML.")
    return element
