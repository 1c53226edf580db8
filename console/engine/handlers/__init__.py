"""One function for each call of the client. Every module here is loaded at start."""

import importlib
import pkgutil
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, get_type_hints

from console.client.protocol import Call, Caller
from console.engine.core import Engine

Handler = Callable[[Engine, Caller, Any], Awaitable[object]]
H = TypeVar("H", bound=Handler)

_handlers: dict[type[Call[Any]], Handler] = {}


def handler(function: H) -> H:
    """Serve the call that annotates the `call` argument. The caller's role is checked first."""
    _handlers[get_type_hints(function)["call"]] = function
    return function


def load_handlers() -> dict[type[Call[Any]], Handler]:
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return _handlers
