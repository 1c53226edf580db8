"""One archive that restores a home: the store, the configuration and the kept pushes."""

import os
import tarfile
from contextlib import suppress
from pathlib import Path

from console.config.home import Home
from console.errors import InputError, RefusedError
from console.files import replacing
from console.store.database import copy_store


def back_up(home: Home, destination: Path) -> None:
    """Safe while the engine runs. Secrets are left out."""
    _require_store(home)
    if destination.exists():
        raise InputError(f"{destination} exists already. Choose another name, or remove it.")
    if not os.access(destination.parent, os.W_OK):
        raise InputError(f"Cannot write to {destination.parent}. Choose another folder.")
    with (
        replacing(destination) as scratch,
        tarfile.open(scratch, "w:gz", compresslevel=3, dereference=True) as archive,
    ):
        # The store goes first, so that every version it names has been written by then.
        store = scratch.with_name(home.store.name)
        copy_store(home.store, store)
        archive.add(store, store.name)
        if home.config_file.exists():
            archive.add(home.config_file, home.config_file.name)
        for path in sorted(home.pushes.rglob("*")):
            # A running push may remove its scratch files meanwhile.
            with suppress(FileNotFoundError):
                archive.add(path, str(path.relative_to(home.data)), recursive=False)


def _require_store(home: Home) -> None:
    try:
        is_ours = home.store.stat().st_uid == os.geteuid() or os.geteuid() == 0
    except PermissionError:
        is_ours = False
    except FileNotFoundError:
        raise InputError(
            f"There is no store in {home.data}. Run this as the engine's user, in its TABOPS_HOME."
        ) from None
    if not is_ours:
        raise RefusedError("Only the engine's owner can read the store. Run this as that user.")
