"""One table of keys feeds dispatch, the footer, help, the palette and docs/keys.md.

Textual's own bindings are not used, because it hands a key to the focused widget before the keys
ahead of it have had their effect. On a slow link `/orders` arrives in one packet, and its `r`
would reprocess a row. Here each key is finished before the next is looked at.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from textual.dom import DOMNode

from console.client.protocol import Role

_NAMES = {
    "escape": "Esc",
    "pageup": "PgUp",
    "pagedown": "PgDn",
    "shift+tab": "Shift+Tab",
}


@dataclass(frozen=True)
class Key:
    """An entry of a screen's or widget's `KEYS`. It runs `action_NAME`, which may be async."""

    # Characters and Textual's key names, with spaces between: "j down". Empty: palette only.
    keys: str
    action: str
    # A phrase for help, the palette and the manual.
    help: str
    # A word for the footer. Keys with none are left out of it.
    label: str = ""
    role: Role = "viewer"
    arguments: tuple[object, ...] = ()
    # Moving about is listed in help, but would only crowd the palette.
    movement: bool = False
    # The footer shows a screen's own keys before those that are the same everywhere.
    common: bool = False

    @property
    def names(self) -> list[str]:
        """The keys as a keyboard has them."""
        return [_NAMES.get(key, key.title() if len(key) > 1 else key) for key in self.keys.split()]


# The keys that move through anything longer than its pane.
MOTION_KEYS = [
    Key("j down", "step", "Down", arguments=(1,), movement=True),
    Key("k up", "step", "Up", arguments=(-1,), movement=True),
    Key(". pagedown", "page", "Page down", arguments=(1,), movement=True),
    Key(", pageup", "page", "Page up", arguments=(-1,), movement=True),
    Key("g home", "edge", "Top", arguments=(-1,), movement=True),
    Key("G end", "edge", "Bottom", arguments=(1,), movement=True),
]


class BoundKey(NamedTuple):
    node: DOMNode
    key: Key

    def why_not(self) -> str | None:
        """Why it cannot run now: the caller's role, or what the node's own `why_not` says."""
        app: Any = self.node.app
        caller = app.caller
        if caller and not caller.holds(self.key.role):
            return f"This needs the {self.key.role} role, and you have the {caller.role} role."
        own = getattr(self.node, "why_not", None)
        return own(self.key.action) if own else None


@cache
def declared_keys(kind: type) -> list[Key]:
    """A class's own keys come before those that it inherits."""
    return [key for base in kind.__mro__ for key in vars(base).get("KEYS", ())]


def keys_of(node: DOMNode) -> Iterator[BoundKey]:
    """A node's `own_keys` add to its class's, and its `offers(action)` can withdraw one."""
    offers = getattr(node, "offers", lambda action: True)
    keys = [*getattr(node, "own_keys", ()), *declared_keys(type(node))]
    if getattr(node, "is_typing", False):
        # Enter must end the typing, whatever else it does here.
        keys = sorted(keys, key=lambda key: not key.movement)
    return (BoundKey(node, key) for key in keys if offers(key.action))


def active_keys(focus: DOMNode) -> list[BoundKey]:
    """The keys that apply with `focus` focused, nearest first, less those that are shadowed."""
    found, taken = [], set[str]()
    for node in focus.ancestors_with_self:
        for bound in keys_of(node):
            keys = bound.key.keys.split()
            if not keys or not taken.issuperset(keys):
                found.append(bound)
                taken.update(keys)
        if getattr(node, "is_modal", False):
            break
    return found
