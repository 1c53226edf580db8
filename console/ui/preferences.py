"""What each operator chose in the console. Kept apart from the engine's shared configuration."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec

from console.files import write_private


class Preferences(msgspec.Struct, omit_defaults=True):
    # None follows the terminal.
    light: bool | None = None
    utc: bool = False


def preferences_path() -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    return Path(state, "tabops", "console.json")


def load_preferences(path: Path) -> Preferences:
    with suppress(OSError, msgspec.DecodeError, UnicodeError):
        return msgspec.json.decode(path.read_bytes(), type=Preferences)
    return Preferences()


def save_preferences(path: Path, preferences: Preferences) -> bool:
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(path, msgspec.json.encode(preferences))
    except OSError:
        return False
    return True
