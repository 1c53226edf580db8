"""The pushes that this console has sent. They belong to the app, so no screen can stop one."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import lru_cache

from console.client.holds import Revocation
from console.client.protocol import Event
from console.client.pushes import PushResult
from console.errors import TabopsError
from console.ui.kit.host import Host
from console.ui.kit.text import GOOD, WARNING
from console.ui.screens.push.progress import StageProgress

Ending = PushResult | Revocation | TabopsError


@dataclass
class SentPush:
    # Such as "Push to sales".
    title: str
    targets: list[str]
    environment: str | None
    progress: StageProgress
    # Makes the preview again, with a notice, if the push does not go through.
    preview_again: Callable[[str], None] | None = None
    ending: Ending | None = None
    # Redraws the screen that shows this push, and says whether that screen is in sight.
    on_news: Callable[[], bool] = lambda: False


class Runs:
    def __init__(self, app: Host) -> None:
        self._app = app
        # The last push to each target.
        self.latest: dict[str, SentPush] = {}
        app.subscribe(None, self._on_engine_event)

    def start(self, run: SentPush, send: Callable[[], Awaitable[PushResult | Revocation]]) -> None:
        async def follow() -> None:
            try:
                run.ending = await send()
            except TabopsError as error:
                run.ending = error
            if not run.on_news():
                self._announce(run.title, run.ending)

        self.latest.update(dict.fromkeys(run.targets, run))
        self._app.attempt(None, follow)

    def _announce(self, title: str, ending: Ending) -> None:
        where = "P, then :result, shows the result."
        if isinstance(ending, TabopsError):
            self._app.complain(f"{title}: {ending}")
        elif ending.exit_code:
            self._app.complain(f"{title}: {ending.state}. {where}")
        else:
            style = WARNING if ending.state == "unverified" else GOOD
            self._app.say(f"{title}: {ending.state}. {where}", style)

    def _on_engine_event(self, event: Event) -> None:
        for run in self.latest.values():
            if run.ending is None and run.progress.note(event):
                run.on_news()
                return


@lru_cache(1)
def runs_of(app: Host) -> Runs:
    return Runs(app)
