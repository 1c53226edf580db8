"""Asks the engine for a preview, and shows its progress meanwhile."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace
from textual.app import ComposeResult

from console.client.protocol import Event
from console.client.pushes import DiscardPreview, Preview, PreviewPush, PushRequest, TableUpload
from console.errors import TabopsError
from console.ui.kit.dialogs import Dialog, ask
from console.ui.kit.host import Host
from console.ui.kit.reader import Label
from console.ui.kit.text import MUTED, line
from console.ui.screens.push.progress import PREVIEW_STAGES, StageProgress

Made = TypeVar("Made")


@dataclass(frozen=True)
class PreviewRequest:
    """All that it takes to make a preview, and to make it again."""

    request: PushRequest
    file: Path | None = None
    # In place of `file`, for a target with several tables.
    files: Mapping[str, Path] = field(default_factory=dict)


class Preparing(Dialog[Made | TabopsError]):
    def __init__(
        self, make: Callable[[str], Awaitable[Made]], on_abandoned: Callable[[Made], None]
    ) -> None:
        super().__init__("Making the preview")
        self._make = make
        self._on_abandoned = on_abandoned
        self._progress = StageProgress(PREVIEW_STAGES)
        self._stages = Label(self._progress.lines(), classes="paragraph")

    def body(self) -> ComposeResult:
        yield self._stages
        yield Label(line("Nothing is sent to the server yet.", MUTED))

    def on_mount(self) -> None:
        self.app.subscribe(self, self._on_engine_event)
        # The wait outlives this dialog, so that a preview made after an Escape is discarded.
        self.app.attempt(None, self._wait)

    async def _wait(self) -> None:
        try:
            made = await self._make(self._progress.ticket)
        except TabopsError as error:
            self.close(error)
            return
        if self.is_active:
            self.close(made)
        else:
            self._on_abandoned(made)

    def _on_engine_event(self, event: Event) -> None:
        if self._progress.note(event):
            self._stages.show(self._progress.lines())


async def prepare(
    app: Host,
    make: Callable[[str], Awaitable[Made]],
    on_abandoned: Callable[[Made], None] = lambda made: None,
) -> Made | None:
    """What `make(ticket)` returns, or None after Escape."""
    answer = await ask(app, Preparing(make, on_abandoned))
    if isinstance(answer, TabopsError):
        raise answer
    return answer


async def make_preview(app: Host, order: PreviewRequest) -> Preview | None:
    async def make(ticket: str) -> Preview:
        request = order.request
        if order.file:
            upload = await app.client.upload_file(order.file)
            request = replace(request, upload=upload.id, upload_name=order.file.name)
        uploads = [
            TableUpload(table=table, upload=(await app.client.upload_file(file)).id, name=file.name)
            for table, file in order.files.items()
        ]
        request = replace(request, uploads=uploads)
        return await app.client.call(PreviewPush(request=request, ticket=ticket))

    return await prepare(app, make, lambda preview: discard(app, preview))


def discard(app: Host, preview: Preview) -> None:
    async def tell_engine() -> None:
        # A preview that nobody discards expires.
        with suppress(TabopsError):
            await app.client.call(DiscardPreview(preview=preview.id))

    if app.is_running:
        app.attempt(None, tell_engine)
