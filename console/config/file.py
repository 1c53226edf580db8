"""`config.toml` as the engine holds it: followed while it runs, edited without losing comments."""

import re
from collections.abc import Callable, MutableMapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from console.config.environment import Section
from console.config.settings import as_typed, canonical_key, parse_settings
from console.errors import InputError, RefusedError, TabopsError
from console.files import write_private
from console.text import decode

Group = Literal["environments", "targets"]

_NAME = re.compile(r"\w[\w.-]{0,63}")
# Other spellings in a file, by the key that replaces them.
_SPELLINGS = {"site": "sites", "tab": "pull_period"}


class ConfigFile:
    """`settings` is always the last version that could be read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamp = self._read_stamp()
        self._problem: str | None = None
        self._listeners: list[Callable[[], None]] = []
        self.settings = parse_settings(self._read_text(), str(path))

    @property
    def problems(self) -> list[str]:
        return [self._problem] if self._problem else list(self.settings.broken.values())

    def on_change(self, listener: Callable[[], None]) -> None:
        """Call `listener` whenever `settings` or `problems` may have changed."""
        self._listeners.append(listener)

    def require_writable(self, environment: str) -> None:
        """Nothing may change a read-only environment, whoever asks."""
        if self.settings.environment(environment).read_only:
            raise RefusedError(
                f"Environment {environment!r} is read-only. To change it, the engine's owner "
                "must remove read_only from config.toml."
            )

    def refresh(self) -> None:
        """Read the file again if it has changed."""
        if (stamp := self._read_stamp()) == self._stamp:
            return
        self._stamp = stamp
        try:
            self.settings = parse_settings(self._read_text(), str(self.path))
            self._problem = None
        except InputError as error:
            self._problem = f"{error} Until then the last good settings stay in use."
        for listener in self._listeners:
            listener()

    def save(self, group: Group, name: str, section: Section) -> None:
        """Add or replace an environment or a target. Keys that keep their value are untouched."""
        old = getattr(self.settings, group).get(name)
        if old is None:
            require_name(name)

        def change(tables: MutableMapping[str, Any]) -> None:
            if old is None:
                tables[name] = msgspec.to_builtins(section)
            else:
                _update_table(tables[name], old, section)

        self._edit(group, change)

    def remove(self, group: Group, name: str) -> None:
        self._edit(group, lambda tables: tables.pop(name, None))

    def _edit(self, group: Group, change: Callable[[MutableMapping[str, Any]], object]) -> None:
        import tomlkit

        text = self._read_text()
        parse_settings(text, str(self.path))
        document = tomlkit.parse(text)
        heading = next((key for key in document if canonical_key(key) == group), group)
        change(document.setdefault(heading, tomlkit.table(is_super_table=True)))
        text = tomlkit.dumps(document)
        parse_settings(text, str(self.path))
        try:
            write_private(self.path.resolve(), text.encode())
        except OSError as error:
            raise TabopsError(
                f"Cannot save {self.path}: {error.strerror}. Let the engine write to its folder, "
                "or edit the file by hand."
            ) from None
        self.refresh()

    def _read_stamp(self) -> tuple[int, ...] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def _read_text(self) -> str:
        try:
            return as_typed(decode(self.path.read_bytes()))
        except FileNotFoundError:
            return ""
        except OSError as error:
            raise InputError(
                f"Cannot read {self.path}: {error.strerror}. Let the engine's user read it."
            ) from None
        except UnicodeError:
            raise InputError(f"{self.path} is not text. Save it as UTF-8.") from None


def require_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot be a name. Use up to 64 letters, digits, dots, dashes and "
            "underscores, starting with a letter or digit."
        )


def _update_table(table: MutableMapping[str, Any], old: Section, new: Section) -> None:
    for field in msgspec.structs.fields(new):
        value = getattr(new, field.name)
        if value == getattr(old, field.name):
            continue
        wanted = field.encode_name
        for key in [key for key in table if key != wanted]:
            if wanted in (canonical_key(key), _SPELLINGS.get(canonical_key(key))):
                del table[key]
        if value is None:
            table.pop(wanted, None)
        else:
            table[wanted] = msgspec.to_builtins(value)
