"""Puts a reply on the network: whole, cut short, or not at all."""

import asyncio
from collections.abc import AsyncIterator, Callable

from aiohttp import web

from console.sandbox.faults import Failure
from console.sandbox.replies import Reply
from console.sandbox.zipstream import ZipStream

_POLL_SECONDS = 0.05


def reset(request: web.Request) -> web.StreamResponse:
    if request.transport:
        request.transport.abort()
    return web.Response()


async def until_closed(request: web.Request) -> None:
    while request.transport and not request.transport.is_closing():
        await asyncio.sleep(_POLL_SECONDS)


async def _pieces(body: bytes | ZipStream, span: range) -> AsyncIterator[bytes]:
    if isinstance(body, bytes):
        yield body[span.start : span.stop]
        return
    pieces = body.read(span.start, span.stop)
    while (piece := await asyncio.to_thread(next, pieces, None)) is not None:
        yield piece


async def send(
    request: web.Request, reply: Reply, failure: Failure | None, count: Callable[[int], None]
) -> web.StreamResponse:
    if isinstance(reply.body, bytes) and reply.sized and not failure and reply.span is None:
        count(len(reply.body))
        return web.Response(status=reply.status, body=reply.body, headers=reply.headers)
    span = reply.span or range(len(reply.body))
    response = web.StreamResponse(status=reply.status, headers=reply.headers)
    if reply.sized and failure != "short":
        response.content_length = len(span)
    try:
        await response.prepare(request)
        async for piece in _pieces(reply.body, span[: len(span) // 2] if failure else span):
            count(len(piece))
            await response.write(piece)
    except OSError:  # The client has seen enough, or the file changed under the download.
        reset(request)
    if failure == "cut" and request.transport:
        request.transport.close()
    return response
