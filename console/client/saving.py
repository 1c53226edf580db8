"""Saves a download on the client's side of the socket."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from console.client.blocking import Client
from console.client.history import DropDownload, HeldDownload, ReadDownload
from console.errors import InputError, TabopsError
from console.files import replacing

_MOST_NAME_BYTES = 180


def file_name(held: HeldDownload) -> str:
    """The asset's name without anything that a file system or a shell would act on."""
    stem = re.sub(r"[^\w .,+-]+", "_", held.name).strip(" .-")
    stem = stem.encode()[:_MOST_NAME_BYTES].decode(errors="ignore") or "download"
    return f"{stem}{f'-r{held.revision}' if held.revision else ''}{held.suffix}"


def require_free(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists already. Choose another name, or add --overwrite.")


def save(
    client: Client,
    held: HeldDownload,
    path: Path,
    *,
    overwrite: bool,
    received: Callable[[int], None] = lambda size: None,
) -> None:
    """The file arrives whole or not at all, and only its owner can read it."""
    try:
        with replacing(path) as scratch:
            if not overwrite:
                require_free(path)
            with scratch.open("wb") as file:
                while block := client.call(ReadDownload(handle=held.handle, offset=file.tell())):
                    file.write(block)
                    received(file.tell())
            # Another program may have taken the name meanwhile.
            if not overwrite:
                require_free(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    finally:
        with suppress(TabopsError):
            client.call(DropDownload(handle=held.handle))
