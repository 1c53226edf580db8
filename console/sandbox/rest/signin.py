"""Server info, signing in and out, and switching sites."""

from lxml import etree

from console.sandbox.accounts import Identity, refusal
from console.sandbox.markup import tag
from console.sandbox.model import User
from console.sandbox.replies import ApiError, Reply, xml_reply
from console.sandbox.rest.call import Call, request_element
from console.sandbox.rest.routes import API, Route

_RELEASES = {
    12: "2021.2",
    14: "2021.4",
    15: "2022.1",
    17: "2022.3",
    19: "2023.1",
    21: "2023.3",
    23: "2024.2",
    25: "2025.1",
    27: "2025.3",
    29: "2026.2",
}
_WAYS = ("personalAccessTokenName", "name", "jwt")


@Route("GET", API + "/server{i:[iI]}nfo", "serverinfo", public=True)
async def server_info(call: Call) -> Reply:
    major, minor = call.backend.version
    release = _RELEASES.get(max((n for n in _RELEASES if n <= minor), default=0), "2020.4")
    product = tag("productVersion", {"build": f"{release.replace('.', '')}.0.0.0"}, f"{release}.0")
    return xml_reply(
        tag("serverInfo", None, product, tag("restApiVersion", None, f"{major}.{minor}"))
    )


def _identify(call: Call, credentials: etree._Element) -> Identity:
    accounts, given = call.backend.accounts, credentials.get
    if sum(given(way) is not None for way in _WAYS) != 1:
        raise ApiError(400000, "Give a personal access token, a password or a JWT: exactly one.")
    if token_name := given("personalAccessTokenName"):
        return accounts.check_token(token_name, given("personalAccessTokenSecret", ""))
    if jwt := given("jwt"):
        if call.backend.version < ((3, 16) if call.backend.cloud else (3, 17)):
            raise refusal()
        return accounts.check_jwt(jwt)
    if call.backend.cloud:  # Multi-factor authentication is mandatory there.
        raise refusal()
    return accounts.check_password(given("name", ""), given("password", ""))


def _member(call: Call, name: str, content_url: str) -> User | None:
    estate = call.backend.estate
    site = estate.sites.get(content_url)
    user = estate.users.get((site, name)) if site and site.active else None
    if user and user.role == "Unlicensed":
        granted = [group.minimum_role for group in user.groups if group.minimum_role]
        if not granted:
            return None
        estate.set_role(user, granted[0])
    if user and call.backend.faults.sign_in_moves_last_login:
        estate.add_user(name, site=content_url, last_login=estate.now())
    return user


def _welcome(call: Call, identity: Identity, user: User) -> Reply:
    session = call.backend.accounts.open(identity, user)
    time_left = f"{identity.token.days_left}:23:59" if identity.token else None
    site = tag("site", {"id": user.site.id, "contentUrl": user.site.content_url})
    attributes = {"token": session.key, "estimatedTimeToExpiration": time_left}
    return xml_reply(tag("credentials", attributes, site, tag("user", {"id": user.id})))


@Route("POST", API + "/auth/signin", "signin", public=True)
async def sign_in(call: Call) -> Reply:
    if not (body := await call.request.read()):
        raise ApiError(401009, "The sign-in request has no body.")
    credentials = request_element(body, "credentials")
    identity = _identify(call, credentials)
    site = credentials.find("{*}site")
    user = _member(call, identity.user, "" if site is None else site.get("contentUrl", ""))
    if user is None:
        raise refusal()
    return _welcome(call, identity, user)


@Route("POST", API + "/auth/signout", "signout")
async def sign_out(call: Call) -> Reply:
    call.backend.accounts.close(call.session)
    return Reply(204)


@Route(
    "POST",
    API + "/auth/switchSite",
    "switch_site",
    "sites:switch",
    since=(2, 6),
    scope_since=(3, 27),
    on_cloud=False,
)
async def switch_site(call: Call) -> Reply:
    content_url = request_element(await call.request.read(), "site").get("contentUrl", "")
    if content_url == call.site.content_url:
        raise ApiError(403070, "You are signed in to this site already.")
    if (user := _member(call, call.user.name, content_url)) is None:
        raise ApiError(401003, "The site does not exist or is not available.")
    call.backend.accounts.close(call.session)
    return _welcome(call, call.session.identity, user)
