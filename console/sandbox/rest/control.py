"""`/sandbox/...`: lets another process edit the estate, set faults and read the counters.

No Tableau has these routes. They take a token's secret as a bearer token, and are not counted.
"""

import hmac
from collections.abc import Awaitable, Callable
from functools import partial

import msgspec
from aiohttp import web

from console.errors import InputError
from console.sandbox.backend import Backend
from console.sandbox.calls import perform
from console.sandbox.live import LiveContent
from console.sandbox.model import Asset
from console.sandbox.replies import stamp

Control = Callable[[Backend, web.Request], Awaitable[object]]


def _describe(asset: Asset) -> dict[str, object]:
    content = asset.content
    return {
        "id": asset.id,
        "kind": asset.kind,
        "name": asset.name,
        "site": asset.site.content_url,
        "project": asset.project.path if asset.project else None,
        "updated_at": stamp(asset.updated_at),
        "hyper_file": str(content.files[0].path) if isinstance(content, LiveContent) else None,
    }


async def _assets(backend: Backend, request: web.Request) -> object:
    limit = int(request.query["limit"]) if "limit" in request.query else None
    return [_describe(asset) for asset in backend.estate.assets()[:limit]]


async def _change(backend: Backend, request: web.Request) -> object:
    estate, body = backend.estate, await request.read()
    asset = estate.asset(request.match_info["id"])
    changes: dict[str, Callable[[], object]] = {
        "edit": lambda: estate.edit(asset, body or None),
        "rename": lambda: estate.rename(asset, body.decode()),
        "move": lambda: estate.move(asset, body.decode() or None),
        "refresh": lambda: estate.refresh_extract(asset),
        "delete": lambda: estate.delete(asset),
        "restore": lambda: estate.restore(asset),
    }
    if (change := changes.get(request.match_info["change"])) is None:
        raise InputError(f"There is no such change. Choose from: {', '.join(changes)}.")
    change()
    return _describe(asset)


async def _call(backend: Backend, request: web.Request) -> object:
    given = msgspec.json.decode(await request.read() or b"{}", type=dict[str, object])
    made = perform(backend, request.match_info["part"], request.match_info["call"], given)
    if isinstance(made, Asset):
        return _describe(made)
    return {"id": made.id} if made else {}


async def _traffic(backend: Backend, request: web.Request) -> object:
    counted = {k: dict(v) if isinstance(v, dict) else v for k, v in vars(backend.traffic).items()}
    if request.method == "DELETE":
        backend.traffic.reset()
    return counted


async def _faults(backend: Backend, request: web.Request) -> object:
    switches = msgspec.json.decode(await request.read(), type=dict[str, object])
    for name, value in switches.items():
        backend.faults.set(name, value)
    return switches


async def _serve(backend: Backend, control: Control, request: web.Request) -> web.Response:
    given = request.headers.get("Authorization", "").encode(errors="replace")
    tokens = list(backend.accounts.tokens.values())
    if not any(hmac.compare_digest(given, f"Bearer {t.secret}".encode()) for t in tokens):
        advice = "Send the token's secret in the header Authorization: Bearer SECRET."
        return web.json_response({"error": advice}, status=401)
    try:
        return web.json_response(await control(backend, request))
    except (InputError, ValueError, msgspec.DecodeError) as error:
        return web.json_response({"error": str(error)}, status=400)


def add_routes(app: web.Application, backend: Backend) -> None:
    for method, path, control in (
        ("GET", "assets", _assets),
        ("POST", "assets/{id}/{change}", _change),
        ("GET", "traffic", _traffic),
        ("DELETE", "traffic", _traffic),
        ("POST", "faults", _faults),
        ("POST", "{part}/{call}", _call),
    ):
        app.router.add_route(method, f"/sandbox/{path}", partial(_serve, backend, control))
