"""Signing in, switching site and signing out, through tableauserverclient. All of it blocks."""

import time
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from console.config.environment import Environment
from console.config.secrets import Secret
from console.tableau import replies
from console.tableau.errors import (
    AddressError,
    GarbledReplyError,
    SessionLostError,
    SignInRefusedError,
    TableauError,
    UnsupportedError,
)
from console.tableau.wire import NEW_SCOPES_SINCE, HttpAttempt, Login, Version, wire

if TYPE_CHECKING:
    from tableauserverclient import Server
    from tableauserverclient.models.tableau_auth import Credentials

# The newest REST version whose replies the readers were written for.
NEWEST: Version = (3, 29)
JWT_PUSHES_SINCE = NEW_SCOPES_SINCE
_SIGN_IN_SINCE: dict[str, Version] = {"password": (2, 4), "token": (3, 6), "jwt": (3, 16)}
_KINDS = {"password": "a password", "token": "a personal access token", "jwt": "a connected app"}
_JWT_SECONDS = 300
_SCOPES = (
    "content:read",
    "sites:read",
    "users:read",
    "groups:read",
    "groupsets:read",
    "permissions:read",
    "tasks:read",
    "tasks:run",
    "jobs:read",
    "workbooks:download",
    "datasources:download",
    "datasources:create",
    "datasources:update",
    "workbooks:update",
    "projects:update",
    "groups:update",
    "users:delete",
    "file_uploads:create",
    "viz_data_service:read",
)
_NEW_SCOPES = (
    "users:update",
    "hyper_data:update",
    "flows:read",
    "flows:run",
    "flows:update",
    "flow_connections:read",
    "flow_connections:update",
    "virtual_connections:read",
    "virtual_connections:update",
    "flow_runs:read",
    "flow_tasks:read",
    "datasources:delete",
)
_FIXES = {
    "token": "Check the token's name and secret, that it has not expired or been revoked, and the "
    "site (the name after /site/ in the browser). Then run `tabops env test`.",
    "password": "Check the user name, the password and the site (the name after /site/ in the "
    "browser); with multi-factor sign-in, use a token. Then run `tabops env test`.",
    "jwt": "Check that the connected app is enabled, its ids and secret, the user name, the site "
    "and this machine's clock. Then run `tabops env test`.",
}


@dataclass(frozen=True)
class ServerInfo:
    product: str
    version: Version
    build: str

    @property
    def release(self) -> str:
        """Changes with every upgrade of the server."""
        return "{} (build {}, REST API {}.{})".format(self.product, self.build, *self.version)


@dataclass(frozen=True)
class Credential:
    """Who signs in, with the secret as it was when read."""

    environment: Environment
    secret: Secret

    @property
    def identity(self) -> tuple[str | None, ...]:
        """Equal for credentials that must share a session."""
        e = self.environment
        return e.token_name, e.username, e.app_client_id, e.app_secret_id, self.secret.reveal()

    def for_site(self, site: str, version: Version) -> "Credentials":
        import tableauserverclient as tsc

        settings, secret = self.environment, self.secret.reveal()
        if settings.token_name:
            return tsc.PersonalAccessTokenAuth(settings.token_name, secret, site)
        if settings.sign_in == "jwt":
            return tsc.JWTAuth(self._jwt(version), site_id=site)
        return tsc.TableauAuth(settings.username or "", secret, site)

    def _jwt(self, version: Version) -> str:
        import jwt

        settings = self.environment
        scopes = [*_SCOPES, *(_NEW_SCOPES if version >= NEW_SCOPES_SINCE else ())]
        claims = {
            "iss": settings.app_client_id,
            "sub": settings.username,
            "aud": "tableau",
            "jti": str(uuid.uuid4()),
            "exp": int(time.time()) + _JWT_SECONDS,
            "scp": [f"tableau:{scope}" for scope in scopes],
        }
        headers = {"kid": settings.app_secret_id, "iss": settings.app_client_id}
        return jwt.encode(claims, self.secret.reveal(), "HS256", headers)


def server_info(call: HttpAttempt) -> ServerInfo:
    """Asked by hand: when this fails, the library carries on as if the version were 2.4."""
    server = call.route.server
    try:
        body = wire().request("GET", f"{server}/api/2.4/serverinfo").content
    except TableauError as error:
        if error.code not in ("404", "404003"):
            raise
        problem = f"{server} has no Tableau REST API."
        raise AddressError(problem, "Copy the URL from the browser while on Tableau.") from None
    return ServerInfo(*replies.one(body, "serverInfo", replies.server_info))


def sign_in(
    call: HttpAttempt, credential: Credential, site: str, info: ServerInfo
) -> tuple[Login, datetime | None]:
    """A new session, and when its personal access token expires."""
    import tableauserverclient as tsc

    kind, version = credential.environment.sign_in, min(info.version, NEWEST)
    if version < _SIGN_IN_SINCE[kind]:
        problem = f"Tableau {info.product} is too old to sign in with {_KINDS[kind]}."
        raise UnsupportedError(problem, "Use a password, or upgrade the server.")
    client = tsc.Server(call.route.server, session_factory=wire)
    client.version = "{}.{}".format(*version)
    try:
        with replies.understood():
            client.auth.sign_in(credential.for_site(site, version))
    except TableauError as error:
        raise _sign_in_error(error, kind, site) from None
    reply = call.last.content if call.last else b""
    lifetime = replies.one(reply, "credentials", replies.token_lifetime)
    expires = None if lifetime is None else datetime.now(UTC) + lifetime
    return _login(client, version, site, is_connected_app=kind == "jwt"), expires


def _sign_in_error(error: TableauError, kind: str, site: str) -> TableauError:
    if error.code in ("405", "405000"):
        return AddressError(
            "The server does not take a sign-in at this address.",
            "Use https://, and on Tableau Cloud your pod's host, as in 10ay.online.tableau.com.",
        )
    if isinstance(error, SessionLostError):
        where = f"the site {site!r}" if site else "the default site"
        problem = f"Tableau refused the sign-in to {where} with {_KINDS[kind]}."
        return SignInRefusedError(problem, _FIXES[kind], code=error.code)
    return error


def switch_site(login: Login, site: str) -> Login:
    import tableauserverclient as tsc

    # The library refuses to build a `SiteItem` for some content URLs that servers have.
    target = tsc.SiteItem("target", "target")
    target._content_url = site
    with replies.understood():
        login.client.auth.switch_site(target)
    return _login(login.client, login.version, site, login.is_connected_app)


def is_signed_in(call: HttpAttempt) -> bool:
    try:
        call.send("GET", call.on_site("projects"), params={"pageSize": 1})
    except SessionLostError:
        return False
    return True


def sign_out(call: HttpAttempt) -> None:
    call.send("POST", call.api("auth", "signout"))


def _login(client: "Server", version: Version, site: str, is_connected_app: bool) -> Login:
    if not client.is_signed_in():
        raise GarbledReplyError("The sign-in gave no session.", "Try again later.")
    ids = client.site_id, client.user_id
    return Login(client, client.auth_token, version, site, *ids, is_connected_app)
