"""The keys that move through anything longer than its pane."""

from console.ui.kit.keys import Key

MOTION_KEYS = [
    Key("j down", "step", "Down", arguments=(1,), movement=True),
    Key("k up", "step", "Up", arguments=(-1,), movement=True),
    Key(". pagedown", "page", "Page down", arguments=(1,), movement=True),
    Key(", pageup", "page", "Page up", arguments=(-1,), movement=True),
    Key("g home", "edge", "Top", arguments=(-1,), movement=True),
    Key("G end", "edge", "Bottom", arguments=(1,), movement=True),
]
