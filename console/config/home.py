"""Where tabops keeps its files."""

import os
from pathlib import Path
from typing import NamedTuple

from console.errors import InputError


class Home(NamedTuple):
    config_file: Path
    data: Path
    logs: Path
    socket: Path

    @classmethod
    def at(cls, folder: Path, socket: Path | None = None) -> "Home":
        """Everything in one folder, as with `TABOPS_HOME`."""
        folder = folder.expanduser().absolute()
        return cls(
            folder / "config.toml", folder, folder / "logs", socket or folder / "engine.sock"
        )

    @classmethod
    def from_environment(cls) -> "Home":
        shared = os.environ.get("TABOPS_SOCKET")
        socket = Path(shared).expanduser().absolute() if shared else None
        if folder := os.environ.get("TABOPS_HOME"):
            return cls.at(Path(folder), socket)

        from platformdirs import PlatformDirs

        folders = PlatformDirs("tabops")
        data = folders.user_data_path
        # Not the XDG runtime folder: that is removed at log-out, and the engine runs on.
        socket = socket or data / "engine.sock"
        return cls(folders.user_config_path / "config.toml", data, folders.user_log_path, socket)

    @property
    def store(self) -> Path:
        return self.data / "store.db"

    @property
    def lock(self) -> Path:
        return self.data / "engine.lock"

    @property
    def uploads(self) -> Path:
        return self.data / "uploads"

    @property
    def secrets(self) -> Path:
        """Secrets that were pasted into the console, one private file each."""
        return self.data / "secrets"

    @property
    def pushes(self) -> Path:
        """The kept versions of pushed tables."""
        return self.data / "pushes"

    def create(self) -> None:
        for folder in (self.data, self.config_file.parent, self.logs):
            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                raise InputError(
                    f"Cannot create {folder}: {error.strerror}. "
                    "Set TABOPS_HOME to a folder that you can write to."
                ) from None
