"""Previews a publish. `SendPush` then sends it like any other preview."""

import asyncio
import shutil
import tempfile
from functools import partial
from pathlib import Path

from console.client.protocol import Caller
from console.client.publishing import PreviewPublish
from console.client.pushes import Preview
from console.engine.core import Engine
from console.engine.handlers import handler
from console.push.publish.prepare import Publisher


@handler
async def preview_publish(engine: Engine, caller: Caller, call: PreviewPublish) -> Preview:
    pull = partial(engine.pulls.pull, by=caller.name, wait=False)
    context = engine.pushes.context
    # The file must outlive this call: it is sent once the preview has been confirmed.
    context.home.pushes.mkdir(mode=0o700, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=context.home.pushes, prefix="publish-"))
    file = folder / "file"
    try:
        with engine.uploads.claim(caller, call.upload) as upload:
            await asyncio.to_thread(shutil.move, upload, file)
        operation = await Publisher(context, caller, call, pull).prepare(file)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return await engine.writes.preview(operation, call.ticket)
