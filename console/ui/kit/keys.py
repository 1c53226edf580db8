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


# What each character means, wherever it is offered: the name of its action, and the manual's
# words. A capital goes to a place (see registry.py). Anything rarer is a command in the palette.
MEANINGS = {
    "a": ("asset", "The asset's Properties"),
    "o": ("owner", "What the owner, or the person, can open"),
    "w": ("who", "Who can see it"),
    "i": ("impact", "The impact of the table or column"),
    "d": ("host", "Every connection to the database host"),
    "t": ("target", "The push target"),
    "r": ("reprocess", "Reprocess: download and inspect it again"),
    "p": ("pull", "Pull: read from the server again"),
    "n": ("new", "New: a target, environment, table, rehearsal or refresh run"),
    "c": ("change", "Change a target, an environment or a connection"),
    "u": ("undo", "Undo: a write, a push (roll back) or a setting aside"),
    "b": ("block", "Block: revoke, offboard, or send only the revocations"),
    "x": ("acknowledge", "Acknowledge, or set a failed asset aside"),
    "z": ("pause", "Pause, resume or snooze"),
    "F": ("force", "Force past a guard"),
    "/": ("filter", "Filter, or type the question"),
    "f": ("narrow", "Narrow the list to what matters, or widen it again"),
    "s": ("sort", "Sort by the next column"),
    "S": ("reverse", "Reverse the sort"),
    "v": ("mark_range", "Start or end a range of marks; `Space` marks one row"),
    "*": ("mark_all", "Mark all that match"),
    "y": ("copy", "Copy"),
    "e": ("export", "Export to a file"),
    "]": ("turn", "Next tab"),
    "[": ("turn", "Previous tab"),
    "+": ("enlarge", "Enlarge the pane"),
    "!": ("problems", "Problems and warnings in full"),
    ":": ("palette", "The palette"),
    "?": ("help", "Help"),
    "q": ("leave", "Quit; pulls and pushes carry on"),
}


@dataclass(frozen=True)
class Key:
    """An entry of a screen's or widget's `KEYS`. It runs `action_NAME`, which may be async."""

    # Characters and Textual's key names, with spaces between: "j down". Empty: palette only.
    keys: str
    action: str
    # A phrase for help, the palette and the manual.
    help: str
    # A word for the footer, and its name in the palette. Keys with none are left out of the footer.
    label: str = ""
    role: Role = "viewer"
    arguments: tuple[object, ...] = ()
    # Moving about is listed in help, but would only crowd the palette.
    movement: bool = False
    # The footer shows a screen's own keys before those that are the same everywhere.
    common: bool = False
    # More words by which the palette finds it.
    words: str = ""

    @property
    def names(self) -> list[str]:
        """The keys as a keyboard has them."""
        return [_NAMES.get(key, key.title() if len(key) > 1 else key) for key in self.keys.split()]

    @property
    def typed(self) -> str:
        """The shortest way to run it: its key, or else its name in the palette."""
        return self.names[0] if self.keys else f":{self.label}"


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
    keys = [*declared_keys(type(node)), *getattr(node, "own_keys", ())]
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
