"""Compares targets with the server, and shows how each table stands."""

from textual.app import ComposeResult

from console.client.holds import Verification, Verify
from console.errors import TabopsError
from console.ui.kit.reader import Fact, Paragraph
from console.ui.kit.text import BAD, GOOD, MUTED, STRONG, WARNING, block, joined, line
from console.ui.screens.push.page import PushingPage, Summary

_STYLES = {"clean": GOOD, "repaired": WARNING, "unknown": WARNING, "drift": BAD}
_WAITING = "Reading the server. People on hold who have come back are removed again."


class VerifyScreen(PushingPage):
    TITLE = "Verify"
    DEFAULT_CLASSES = "alone"
    AUTO_FOCUS = "Summary"

    def __init__(self, targets: list[str]) -> None:
        super().__init__()
        self._targets, self.subject = targets, ", ".join(targets) or "every target"
        self._summary = Summary("The server against the last push and the holds")

    def body(self) -> ComposeResult:
        yield self._summary

    def on_mount(self) -> None:
        self._summary.show(line(_WAITING, MUTED))
        self.app.attempt(self, self._verify)

    async def _verify(self) -> None:
        try:
            results = await self.call(Verify(targets=self._targets))
        except TabopsError as error:
            self._summary.show(block(str(error), BAD))
        else:
            self._summary.show([each for result in results for each in _describe(result)][1:])


def _describe(result: Verification) -> list[Paragraph]:
    outcome = joined(line(result.state, _STYLES[result.state]), block(result.message))
    return [
        "",
        Fact("Target", line(result.target, STRONG)),
        Fact("Table", f"{result.table} of {result.datasource} in {result.environment}"),
        Fact("Outcome", outcome),
        *(Fact("Remains", block(each.sentence, WARNING)) for each in result.remaining),
    ]
