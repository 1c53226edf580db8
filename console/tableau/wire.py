"""One attempt at one request, in a thread. All HTTP passes here, tableauserverclient's included.

The library sets no timeout, loses `Retry-After` and follows redirects to any host with the token,
so it never gets to see a reply that is not a success.
"""

import os
import ssl
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.cookiejar import DefaultCookiePolicy
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote, urljoin, urlsplit

import requests
import urllib3

from console import __version__
from console.config.environment import Environment
from console.tableau import faults
from console.tableau.address import parse_address
from console.tableau.errors import (
    CutShortError,
    ForbiddenError,
    RedirectedError,
    TlsError,
    not_tableau,
)
from console.tableau.records import Meter
from console.units import parse_duration, timestamp

if TYPE_CHECKING:
    from tableauserverclient import Server

T = TypeVar("T")
Version = tuple[int, int]

# Many calls have no scope before this version, so no connected app may make them.
NEW_SCOPES_SINCE: Version = (3, 27)
_CONNECT_TIMEOUT = 10.0
_MOST_REDIRECTS = 5
_CHUNK = 256 * 1024
_LONGEST_ERROR = 64 * 1024
_NETWORK_ERRORS = (requests.RequestException, urllib3.exceptions.HTTPError, OSError)

_thread = threading.local()


@dataclass(frozen=True)
class ServerRoute:
    """How to reach a server."""

    server: str
    timeout: float
    verify: str | bool
    proxies: dict[str, str] = field(repr=False)

    @classmethod
    def to(cls, environment: Environment) -> "ServerRoute":
        """Blocks. Reads the proxy variables once: `requests` would do so for every request."""
        server = parse_address(environment.url).server
        proxies = requests.utils.get_environ_proxies(server)
        verify = _trusted(environment.ca_file) if server.startswith("https") else True
        return cls(server, parse_duration(environment.timeout), verify, proxies)


def _trusted(ca_file: str | None) -> str | bool:
    variables = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
    if not (name := ca_file or next(filter(None, map(os.environ.get, variables)), None)):
        return True
    path = Path(name).expanduser()
    try:
        if not path.is_dir():
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except OSError as error:
        why = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise TlsError(f"Cannot use the CA file {path}: {why}.", "Check ca_file.") from None
    return str(path)


@dataclass(frozen=True, eq=False)
class Login:
    """A live session on one site."""

    client: "Server" = field(repr=False)
    token: str = field(repr=False)
    version: Version
    site: str
    site_id: str
    user_id: str
    is_connected_app: bool
    began: float = field(default_factory=monotonic)

    @property
    def lacks_new_scopes(self) -> bool:
        return self.is_connected_app and self.version < NEW_SCOPES_SINCE


class HttpAttempt:
    """What blocking work is handed: the way to the server, and the session if there is one."""

    login: Login

    def __init__(self, route: ServerRoute) -> None:
        self.route = route
        self.meter = Meter()
        # Set from the loop when nobody waits for the result any more.
        self.abandoned = False
        self.last: requests.Response | None = None

    def run(self, work: Callable[["HttpAttempt"], T]) -> T:
        _thread.call = self
        try:
            return work(self)
        finally:
            _thread.call = None

    @property
    def server_time(self) -> str:
        """The server's clock at its last reply."""
        return timestamp(None if self.last is None else faults.header_time(self.last, "Date"))

    def api(self, *path: str) -> str:
        major, minor = self.login.version
        segments = "/".join(quote(segment, safe=":") for segment in path)
        return f"{self.route.server}/api/{major}.{minor}/{segments}"

    def on_site(self, *path: str) -> str:
        return self.api("sites", self.login.site_id, *path)

    def send(self, method: str, url: str, **options: Any) -> requests.Response:
        """Send as the signed-in user. Returns only a success."""
        options["headers"] = {"X-Tableau-Auth": self.login.token, **options.get("headers", {})}
        return wire().request(method, url, **options)

    def require_new_scopes(self) -> None:
        """Spares the server a call that it is known to refuse to a connected app."""
        if self.login.lacks_new_scopes:
            problem = "Before Tableau 2025.3, a connected app may not make this call."
            raise ForbiddenError(problem, "Sign in with a personal access token.")

    def get(self, *path: str) -> bytes:
        return self.send("GET", self.on_site(*path)).content

    def chunks(self, response: requests.Response) -> Iterator[bytes]:
        """The body of a streamed reply, as it arrives."""
        while not self.abandoned:
            try:
                chunk = response.raw.read1(_CHUNK, decode_content=True)
            except _NETWORK_ERRORS as error:
                raise faults.network_fault(error, self.route.server) from None
            if not chunk:
                return
            self.meter.bytes += len(chunk)
            yield chunk
        raise CutShortError("The transfer was broken off.", "Try again.")


class Wire(requests.Session):
    """A thread's HTTP session. It works for whichever call the thread is running."""

    def __init__(self) -> None:
        super().__init__()
        self.trust_env = False
        self.headers["User-Agent"] = f"tabops/{__version__}"
        # Tableau also sets the token as a cookie, and this session serves many sign-ins.
        self.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))

    def get_redirect_target(self, resp: requests.Response) -> None:
        """Stops `requests` from following redirects, so that `request` can check each one."""

    def request(self, method: str, url: str, **options: Any) -> requests.Response:  # type: ignore[override]
        call: HttpAttempt = _thread.call
        for _ in range(_MOST_REDIRECTS):
            response = call.last = self._send_once(call, method, url, options)
            if response.status_code < 300:
                return response
            with response:
                body = _error_body(call, response) if options.get("stream") else response.content
            if not response.is_redirect:
                raise faults.refusal(response, body)
            url = _redirect(call.route.server, url, response.headers["Location"])
            options.pop("params", None)
        raise not_tableau("a loop of redirects")

    def _send_once(
        self, call: HttpAttempt, method: str, url: str, options: dict[str, Any]
    ) -> requests.Response:
        route = call.route
        settings: dict[str, Any] = {
            "timeout": (min(_CONNECT_TIMEOUT, route.timeout), route.timeout),
            **options,
            "verify": route.verify,
            "proxies": dict(route.proxies),
        }
        call.meter.requests += 1
        call.meter.bytes += len(options.get("data") or b"")
        try:
            response = super().request(method, url, **settings)
        except _NETWORK_ERRORS as error:
            raise faults.network_fault(error, route.server) from None
        if not options.get("stream"):
            call.meter.bytes += len(response.content)
        # With a charset, tableauserverclient parses every reply once more, for a log line.
        response.encoding = None
        return response


def wire() -> Wire:
    if not hasattr(_thread, "wire"):
        _thread.wire = Wire()
    session: Wire = _thread.wire
    return session


def _error_body(call: HttpAttempt, response: requests.Response) -> bytes:
    body = b""
    for chunk in call.chunks(response):
        if len(body := body + chunk) > _LONGEST_ERROR:
            break
    return body


def _redirect(server: str, url: str, location: str) -> str:
    """Where to go next, if that is the same scheme, host and port."""
    try:
        target = urlsplit(urljoin(url, location))
        origin = f"{target.scheme}://{target.netloc.rpartition('@')[2]}"
    except ValueError:
        raise not_tableau("a redirect to an invalid address") from None
    default_port = ":443" if target.scheme == "https" else ":80"
    if f"{server}/".startswith(f"{origin.lower().removesuffix(default_port)}/"):
        return target.geturl()
    raise RedirectedError(
        f"{server} redirects to {origin}, and no secret is sent to another address.",
        "If that is your Tableau, set it as the environment's URL.",
    )
