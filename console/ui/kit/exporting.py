"""Asks where a table's rows should go, and writes them there."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from console.errors import InputError
from console.export import to_json, write_csv
from console.files import replacing
from console.text import counted
from console.ui.kit.dialogs import Prompt, ask, confirm
from console.ui.kit.host import Host
from console.ui.kit.paths import typed_path

_HINT = "A name ending in .csv or .json. The file is written on the host that runs this console."


ReadRows = Callable[[], Awaitable[Sequence[object]]]


async def export(app: Host, name: str, columns: Sequence[str], read_rows: ReadRows) -> None:
    typed = await ask(app, Prompt("Export this view", "File", f"{name}.csv", _HINT))
    if typed is None:
        return
    path = typed_path(typed)
    if path.suffix.lower() not in (".csv", ".json"):
        raise InputError(f"Nothing was written: {path.name} must end in .csv or .json.")
    question = f"{path} exists already. Replace it?"
    if os.path.lexists(path) and not await confirm(app, "Export", question, verb="replace"):
        return
    rows = await read_rows()
    try:
        await asyncio.to_thread(_write, path, rows, columns)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    app.say(f"Wrote {counted(len(rows), 'row')} to {path}")


def _write(path: Path, rows: Sequence[object], columns: Sequence[str]) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as out:
        if path.suffix.lower() == ".json":
            out.write(to_json(rows) + "\n")
        else:
            write_csv(out, rows, columns)
