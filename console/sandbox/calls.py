"""Makes the Python calls that set up a sandbox from JSON, for another process."""

import inspect
import operator
from collections.abc import Callable
from functools import reduce
from types import UnionType
from typing import Any, get_args

import msgspec

from console.errors import InputError
from console.sandbox.backend import Backend
from console.sandbox.estate import design_type
from console.sandbox.model import Item

CALLS = {
    "estate": """add_site suspend_site add_user add_namesake rename_user set_role remove_user
        add_group rename_group remove_group join leave add_group_set project rename_project
        move_project change_project_owner delete_project add edit rename move change_owner
        delete_revision refresh_extract schedule_refresh visit hide delete restore freeze_index
        thaw_index""",
    "permissions": "set lock show_tabs",
    "connections": "embed add update require_password retire",
    "refreshes": "run finish fail suspend",
    "limits": "start_new_period",
    "accounts": "expire_sessions",
}
# JSON names these by id or name.
_OBJECTS = get_args(Item)


def _in_json(annotation: Any) -> Any:
    if not isinstance(annotation, UnionType):
        return annotation
    return reduce(operator.or_, (each for each in get_args(annotation) if each not in _OBJECTS))


def _converted(
    call: Callable[..., object], given: dict[str, object], kind: str
) -> dict[str, object]:
    signature = inspect.signature(call)
    if unknown := given.keys() - signature.parameters.keys():
        raise InputError(f"It has no {min(unknown)}. It takes: {', '.join(signature.parameters)}.")
    converted = {}
    for name, value in given.items():
        annotation = signature.parameters[name].annotation
        wanted = design_type(kind) if name == "content" else _in_json(annotation)
        try:
            converted[name] = msgspec.convert(value, wanted)
        except msgspec.ValidationError as error:
            raise InputError(f"{name} cannot be {value!r}. {error}.") from None
    needed = (p.name for p in signature.parameters.values() if p.default is p.empty)
    if missing := [name for name in needed if name not in given]:
        raise InputError(f"It also needs: {', '.join(missing)}.")
    return converted


def perform(backend: Backend, part: str, name: str, given: dict[str, object]) -> Any:
    """The answer is the item that the call made, if any."""
    if part not in CALLS:
        raise InputError(f"There is no part {part!r}. Choose from: {', '.join(CALLS)}.")
    if name not in (names := CALLS[part].split()):
        raise InputError(f"There is no call {name!r}. Choose from: {', '.join(names)}.")
    call = getattr(getattr(backend, part), name)
    asset = backend.estate.all_assets.get(str(given.get("asset")))
    return call(**_converted(call, given, asset.kind if asset else str(given.get("kind"))))
