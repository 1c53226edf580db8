"""The JSON in which flows and virtual connections are written."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from console.documents.model import DocumentError

Json = dict[str, Any]

MAX_JSON_VALUES = 5_000_000

_OPENING = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*+\{")


def is_object(content: bytes) -> bool:
    return bool(_OPENING.match(content))


def parse(content: bytes) -> Any:
    if sum(map(content.count, (b",", b"{", b"["))) > MAX_JSON_VALUES:
        raise DocumentError(
            f"The JSON has more than the limit of {MAX_JSON_VALUES:,} values. "
            "If it is real, split it in Tableau."
        )
    try:
        return json.loads(content)
    except ValueError as error:
        raise DocumentError(
            f"The JSON is damaged or cut short ({error}). Download or save it again."
        ) from None


def at(value: object, *path: str) -> Any:
    """What stands down a path of keys, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: object, *path: str) -> str:
    found = at(value, *path)
    return found if isinstance(found, str) else ""


def strings(value: object) -> Iterator[str]:
    """Every text among the values, at any depth."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings(each)


def digest(value: object) -> str:
    """Shows that a value changed without keeping it."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
