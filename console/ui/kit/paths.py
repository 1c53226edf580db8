"""Files on the console's host: reading a typed path, and completing it."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from console.errors import InputError
from console.ui.kit.fields import TextField
from console.ui.kit.keys import Key

_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".hyper")


def typed_path(typed: str) -> Path:
    """Relative to the console's folder. A terminal puts quotes around a dropped file."""
    try:
        return Path(os.path.expanduser(typed.strip().strip("'\""))).absolute()  # noqa: PTH111
    except FileNotFoundError:
        raise InputError("The console's folder is gone. Type the file's whole path.") from None


def existing_file(typed: str) -> Path:
    path = typed_path(typed)
    # Unlike Path's own, these are false for a name that is too long or out of reach.
    if os.path.isdir(path):  # noqa: PTH112
        raise InputError(f"{shortened(path)} is a folder. Name a file in it; Tab completes.")
    if not os.path.isfile(path):  # noqa: PTH113
        raise InputError(f"There is no file {shortened(path)} that you can read. Tab completes.")
    return path


def shortened(path: Path) -> str:
    home = Path(os.path.expanduser("~"))  # noqa: PTH111
    return str("~" / path.relative_to(home) if path.is_relative_to(home) else path)


def choices(typed: str) -> list[str]:
    """The sources, then the folders, that the last part of `typed` could be the start of."""
    folder, slash, start = typed.rpartition("/")
    try:
        with os.scandir(typed_path(folder + slash)) as entries:
            names = [f"{entry.name}/" if entry.is_dir() else entry.name for entry in entries]
    except (OSError, InputError):
        return []
    useful = (name for name in names if name.lower().endswith((*_SUFFIXES, "/")))
    shown = (n for n in useful if (n.startswith(start) if start else not n.startswith(".")))
    return sorted(shown, key=lambda name: (name.endswith("/"), name))


def ready_file(target: str) -> str:
    """A source in the console's folder that is named after the target, if there is just one."""
    files = (name for name in choices("") if not name.endswith("/"))
    named = [name for name in files if Path(name).stem.casefold() == target.casefold()]
    return named[0] if len(named) == 1 else ""


class PathField(TextField):
    """Tab completes as a shell does, and moves on when there is nothing to complete."""

    KEYS: ClassVar[list[Key]] = [Key("tab", "complete", "Complete the path", "complete")]
    topic = "File path"
    # What Tab puts into the empty field.
    offer = ""
    # A second folder, with its slash, for a name that starts nothing in the console's own.
    beside = ""
    on_edit: Callable[[], None] | None = None

    @property
    def meant(self) -> str:
        """What is typed, with the folder in which Tab would complete it."""
        typed = self.value
        is_beside = typed and "/" not in typed and not choices(typed)
        return self.beside + typed if is_beside and choices(self.beside + typed) else typed

    def action_complete(self) -> None:
        typed = self.meant
        found = choices(typed) if typed else list(filter(None, [self.offer]))
        folder, slash, start = typed.rpartition("/")
        if not found or (start in found and typed == self.value):
            self.screen.focus_next()
        else:
            whole = folder + slash + os.path.commonprefix(found)  # noqa: RUF071
            self.replace(whole, 0, len(self.value))

    def on_input_changed(self) -> None:
        if self.on_edit:
            self.on_edit()
