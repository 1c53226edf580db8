"""The HTTP routes on the engine's socket."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any

import msgspec
from aiohttp import web

from console import __version__
from console.activity import logger
from console.client.admin import Hello, Stop
from console.client.protocol import (
    EVENTS_ROUTE,
    UPLOADS_ROUTE,
    VERSION_HEADER,
    Call,
    Caller,
    Failure,
)
from console.config.secrets import mask
from console.engine.core import Engine
from console.engine.handlers import Handler, load_handlers
from console.engine.roles import identify, peer_uid, require_role
from console.errors import InputError, TabopsError
from console.limits import check_texts

_ANY_VERSION = (Hello.route(), Stop.route())
_HTTP_STATUS = {1: 500, 2: 400, 3: 403}
_LARGEST_CALL_BYTES = 1 << 24
# Events wait this long after a write, so that a burst collapses into its latest.
_EVENT_PAUSE_SECONDS = 0.1
_HANG_UP_CHECK_SECONDS = 5


def build_app(engine: Engine) -> web.Application:
    app = web.Application(middlewares=[_explain_errors], client_max_size=_LARGEST_CALL_BYTES)
    for kind, handle in load_handlers().items():
        app.router.add_post(kind.route(), partial(_serve_call, engine, kind, handle))
    app.router.add_post(UPLOADS_ROUTE, partial(_receive_upload, engine))
    app.router.add_get(EVENTS_ROUTE, partial(_stream_events, engine))
    return app


@web.middleware
async def _explain_errors(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    try:
        _require_same_version(request)
        return await handler(request)
    except TabopsError as error:
        return _failure(str(error), error.exit_code, remedy=error.remedy)
    except web.HTTPRequestEntityTooLarge as error:
        limit = f"{_LARGEST_CALL_BYTES >> 20} MB"
        return _failure(f"The call is over the limit of {limit}. Send less.", 2, error.status)
    except web.HTTPException as error:
        return _failure(f"{request.method} {request.path}: {error.reason}.", 2, error.status)
    except ConnectionError:
        return _failure("The connection was cut. Try again.", 1)
    except Exception as error:
        logger.exception("%s failed", request.path)
        return _failure(
            f"The engine met a fault of its own ({type(error).__name__}). Its log has the details.",
            1,
        )


def _require_same_version(request: web.Request) -> None:
    """A program that sends no version relies on the routes alone, and is served."""
    version = request.headers.get(VERSION_HEADER, __version__)
    if version != __version__ and request.path not in _ANY_VERSION:
        raise TabopsError(
            f"This is tabops {version}, but the engine runs {__version__}. Run `tabops stop` "
            "(or restart the service) and open tabops again, so that both are the installed one."
        )


def _failure(
    message: str, exit_code: int, status: int | None = None, remedy: Sequence[str] = ()
) -> web.Response:
    failure = Failure(error=mask(message), exit_code=exit_code, remedy=list(remedy))
    return _reply(failure, status or _HTTP_STATUS[exit_code])


def _reply(value: object, status: int = 200) -> web.Response:
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, content_type="application/json")


async def _caller(engine: Engine, request: web.Request) -> Caller:
    if request.transport is None:
        raise ConnectionResetError
    uid = peer_uid(request.transport.get_extra_info("socket"))
    engine.config.refresh()
    roles = engine.config.settings.roles
    if uid == os.geteuid():
        return identify(uid, roles)
    return await asyncio.to_thread(identify, uid, roles)


async def _serve_call(
    engine: Engine, kind: type[Call[Any]], handle: Handler, request: web.Request
) -> web.Response:
    caller = await _caller(engine, request)
    require_role(caller, kind.role)
    try:
        call = msgspec.json.decode(await request.read() or b"{}", type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(f"The engine cannot read this call: {error}.") from None
    check_texts(msgspec.to_builtins(call))
    # A viewer's call is always a question, so the deep pulls pause while it is answered.
    with engine.pulls.questions_first.answering() if kind.role == "viewer" else nullcontext():
        return _reply(await handle(engine, caller, call))


async def _receive_upload(engine: Engine, request: web.Request) -> web.Response:
    caller = await _caller(engine, request)
    require_role(caller, "pusher")
    blocks, size = request.content.iter_any(), request.content_length or 0
    return _reply(await engine.uploads.receive(caller, blocks, size))


async def _stream_events(engine: Engine, request: web.Request) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    with engine.activity.subscribe() as subscription:
        await response.prepare(request)
        while request.transport and not request.transport.is_closing():
            try:
                async with asyncio.timeout(_HANG_UP_CHECK_SECONDS):
                    events = await subscription.take()
                lines = ({"event": type(event).__name__, "data": event} for event in events)
                await response.write(msgspec.json.Encoder().encode_lines(lines))
            except (TimeoutError, ConnectionError):
                continue
            await asyncio.sleep(_EVENT_PAUSE_SECONDS)
    return response
