"""XML written as plain strings: many times faster than a tree, and a page has 1,000 records."""

import re
from collections.abc import Mapping

Value = str | int | bool | None

_SPECIAL = re.compile('[&<>"\x00-\x1f\ud800-\udfff\ufffe\uffff]')
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"} | {
    space: f"&#{ord(space)};" for space in "\t\n\r"
}


def escape(text: str) -> str:
    """Characters that XML cannot carry at all become U+FFFD."""
    return _SPECIAL.sub(lambda match: _ENTITIES.get(match.group(), "\ufffd"), text)


def _text(value: Value) -> str:
    return escape(value) if isinstance(value, str) else str(value).lower()


def tag(name: str, attributes: Mapping[str, Value] | None = None, *children: str) -> str:
    """An element. Attributes set to None are left out; `children` are XML already."""
    pairs = (attributes or {}).items()
    start = name + "".join([f' {k}="{_text(v)}"' for k, v in pairs if v is not None])
    inner = "".join(children)
    return f"<{start}>{inner}</{name}>" if inner else f"<{start}/>"
