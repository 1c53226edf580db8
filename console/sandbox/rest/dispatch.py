"""What every request goes through: counters, latency, faults, then Tableau's common checks."""

import asyncio
import time
from email.utils import formatdate
from functools import partial

from aiohttp import web

from console.sandbox.accounts import Session
from console.sandbox.backend import Backend, Version, parse_version
from console.sandbox.faults import Failure, Faults
from console.sandbox.replies import ApiError, Reply, html_reply
from console.sandbox.rest import control, wire
from console.sandbox.rest.call import Call
from console.sandbox.rest.routes import ROUTES, Route

# A block or a whole published file of 64 MB, and its multipart wrapping.
_LARGEST_BODY = 65 << 20
_LAST_OF_VERSION_2 = 8


def application(backend: Backend) -> web.Application:
    app = web.Application(client_max_size=_LARGEST_BODY)
    control.add_routes(app, backend)
    for path, routes in ROUTES.items():
        app.router.add_route("*", path, partial(_serve, backend, routes))
    app.router.add_route("*", "/{anything:.*}", partial(_serve, backend, {}))
    return app


async def _serve(
    backend: Backend, routes: dict[str, Route], request: web.Request
) -> web.StreamResponse:
    traffic, route = backend.traffic, routes.get(request.method)
    operation = route.operation if route else "unknown"
    asset = request.match_info.get("asset")
    downloaded = asset if operation == "download" else None
    traffic.requests[operation] += 1
    if downloaded:
        traffic.downloads[downloaded] += 1
    traffic.in_flight += 1
    traffic.peak_in_flight = max(traffic.peak_in_flight, traffic.in_flight)
    try:
        reply, failure = await _answer(backend, routes, request, operation)
    finally:
        traffic.in_flight -= 1
    if reply is None:
        return wire.reset(request)
    traffic.statuses[reply.status] += 1
    if reply.status == 429:
        reply.headers |= _retry_after(backend.faults)

    def count(size: int) -> None:
        if downloaded:
            traffic.downloaded_bytes[downloaded] += size

    return await wire.send(request, reply, failure, count)


async def _answer(
    backend: Backend, routes: dict[str, Route], request: web.Request, operation: str
) -> tuple[Reply | None, Failure | None]:
    faults, asset = backend.faults, request.match_info.get("asset")
    page = int(text) if (text := request.query.get("pageNumber", "")).isdecimal() else 1
    overloaded = faults.capacity is not None and backend.traffic.in_flight > faults.capacity
    render = ApiError.as_json if operation == "vizql" else ApiError.as_xml
    try:
        # The body is read first, so that a request takes effect even if its client dies waiting.
        await request.read()
    except web.HTTPRequestEntityTooLarge:
        return render(ApiError(413000, "A request may carry at most 64 MB.")), None
    except ConnectionError:
        return None, None
    if backend.latency:
        await asyncio.sleep(backend.latency)
    if faults.redirect_to:
        return Reply(307, b"", {"Location": faults.redirect_to + request.path_qs}), None
    failure: Failure | None = 503 if faults.down else 429000 if overloaded else None
    failure = failure or await faults.apply(operation, asset, page) or faults.random_failure()
    if isinstance(failure, int) and failure >= 1000:
        return render(ApiError(failure, "The server could not complete the request.")), None
    if isinstance(failure, int) or failure == "html":
        return html_reply(200 if failure == "html" else failure), None
    if failure == "hang":
        await wire.until_closed(request)
    if failure in ("hang", "drop"):
        return None, None
    try:
        reply = await _handle(backend, routes, request)
    except ApiError as error:
        reply = render(error)
    await faults.apply(operation, asset, page, after=True)
    return (None if failure == "drop_after" else reply), failure


def _retry_after(faults: Faults) -> dict[str, str]:
    if faults.retry_after == "date":
        return {"Retry-After": formatdate(time.time() + faults.retry_after_seconds, usegmt=True)}
    if faults.retry_after == "seconds":
        return {"Retry-After": str(faults.retry_after_seconds)}
    return {}


async def _handle(backend: Backend, routes: dict[str, Route], request: web.Request) -> Reply:
    if not request.path.startswith("/api/"):
        return html_reply(404)
    version = _version(backend, request)
    route = routes.get(request.method)
    if routes and not route:
        raise ApiError(405000, f"The HTTP method '{request.method}' is not supported here.")
    if not route or version < route.since:
        raise ApiError(404003, f"Unknown resource '{request.path}' specified in URI.")
    session = None
    if not route.public:
        session = backend.accounts.resume(request.headers.get("X-Tableau-Auth"))
        _authorize(backend, route, request, session)
        if backend.cloud:
            backend.limits.spend(session.user, route.operation)
    return await route.handler(Call(backend, request, session))


def _version(backend: Backend, request: web.Request) -> Version:
    if (text := request.match_info.get("version")) is None:
        return backend.version
    try:
        version = parse_version(text)
    except ValueError:
        version = (0, 0)
    if not (2, 0) <= version <= backend.version or (2, _LAST_OF_VERSION_2) < version < (3, 0):
        raise ApiError(404001, f"Version '{text}' is not a valid API version.")
    return version


def _authorize(backend: Backend, route: Route, request: web.Request, session: Session) -> None:
    site = request.match_info.get("site", session.user.site.id)
    if site != session.user.site.id:
        if any(site == other.id for other in list(backend.estate.sites.values())):
            raise ApiError(403010, "The session is for another site.")
        raise ApiError(404000, f"The site '{site}' could not be found.")
    if route.scope and (scopes := session.identity.scopes) is not None:
        needed = "tableau:" + route.scope.format_map(request.match_info)
        covering = {needed, needed.rpartition(":")[0] + ":*"}
        if backend.version < route.scope_since or not covering & scopes:
            raise ApiError(401002, "Invalid authentication credentials were provided.")
    if route.admin and not session.user.is_admin:
        raise ApiError(403000, "Only administrators may call this method.")
    if backend.cloud and not route.on_cloud:
        raise ApiError(403069, "This method is not available on Tableau Cloud.")
