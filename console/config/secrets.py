"""Secrets: where they live, how the engine reads them, and how they stay out of sight."""

import json
import os
import stat
from collections.abc import Callable
from pathlib import Path

import msgspec

from console.errors import InputError

MASK = "********"
_COMMAND_TIMEOUT_SECONDS = 30
# Masking anything shorter would garble ordinary words.
_SHORTEST_MASKED = 6

_seen: set[str] = set()
_handed_over: dict[str, str] = {}


class Secret:
    """A value that cannot be printed by accident, and that `mask` removes from any text."""

    __slots__ = ("_value",)

    def __init__(self, value: str) -> None:
        self._value = value
        if len(value) >= _SHORTEST_MASKED:
            _seen.add(value)

    def reveal(self) -> str:
        return self._value

    def __repr__(self) -> str:
        return MASK


def mask(text: str) -> str:
    """`text` without any secret that this process has read."""
    for value in sorted(_seen, key=len, reverse=True):
        text = text.replace(value, MASK)
    return text


def hand_over(variables: dict[str, str]) -> Callable[[], None]:
    """Take variables that the owner set after this process had started. Returns the undo."""
    before = {name: _handed_over[name] for name in variables if name in _handed_over}
    _handed_over.update(variables)

    def undo() -> None:
        for name in variables:
            _handed_over.pop(name, None)
        _handed_over.update(before)

    return undo


class SecretRef(msgspec.Struct, frozen=True):
    """Where a secret lives. `key` is the stem of its settings, as in `token` for `token_file`."""

    key: str
    env: str | None = None
    file: str | None = None
    command: str | None = None

    def __bool__(self) -> bool:
        return bool(self.env or self.file or self.command)

    def require_one(self) -> None:
        if sum(map(bool, (self.env, self.file, self.command))) != 1:
            key = self.key
            raise ValueError(f"set exactly one of {key}_env, {key}_file and {key}_command")

    def read(self) -> Secret:
        """Resolve the reference. Blocks: call it from a thread."""
        if self.env:
            value = self._read_variable(self.env)
        elif self.file:
            value = self._read_file(Path(self.file).expanduser())
        else:
            value = self._run_command(self.command or "")
        if not (value := value.strip()):
            raise InputError(f"The {self.key} is empty. Put it where the configuration says.")
        return Secret(value)

    def _read_variable(self, name: str) -> str:
        value = _handed_over.get(name, os.environ.get(name))
        if value is None:
            # The name is left out: a secret is sometimes typed in its place.
            raise InputError(
                f"The variable that {self.key}_env names is not set in the engine. Export it, run "
                f"`tabops stop` and try again, or use {self.key}_file."
            )
        return value

    def _read_file(self, path: Path) -> str:
        try:
            with path.open("rb") as file:
                if os.fstat(file.fileno()).st_mode & (stat.S_IRWXG | stat.S_IRWXO):
                    raise InputError(
                        f"Others can read or change the {self.key} file. Run: chmod 600 {path}"
                    )
                data = file.read()
            # chardet would take a random token that starts with BM or MZ for a binary format.
            return data.decode(json.detect_encoding(data))
        except OSError as error:
            raise InputError(
                f"Cannot read the {self.key} file {path}: {error.strerror}. Check {self.key}_file."
            ) from None
        except UnicodeError:
            raise InputError(
                f"The {self.key} file {path} is not Unicode text. Save it as UTF-8."
            ) from None

    def _run_command(self, command: str) -> str:
        import subprocess

        advice = "Run it by hand as the engine's user to see why."
        try:
            done = subprocess.run(
                command,
                shell=True,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_COMMAND_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise InputError(
                f"{self.key}_command gave no answer in {_COMMAND_TIMEOUT_SECONDS} s. {advice}"
            ) from None
        if done.returncode:
            # Its output may hold the secret, so none of it is repeated.
            raise InputError(f"{self.key}_command exited with {done.returncode}. {advice}")
        return done.stdout.decode(errors="replace")
