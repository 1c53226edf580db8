"""Revisions, newest first, above what changed in the one under the cursor."""

from collections.abc import Iterator
from typing import Any, ClassVar

from msgspec.structs import replace
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical

from console.client.insight import (
    APPROXIMATE,
    AcknowledgeFindings,
    Change,
    Finding,
    ListChanges,
    ListFindingGaps,
    ListRevisions,
    Revision,
)
from console.client.paging import PAGE, async_pages
from console.client.reports import CHANGE_COLUMNS, Row, change_rows
from console.linediff import changed_lines
from console.text import counted, plain_line, some
from console.ui.kit.detail import Detail
from console.ui.kit.dialogs import confirm
from console.ui.kit.host import Host
from console.ui.kit.keys import Key
from console.ui.kit.reader import Paragraph
from console.ui.kit.rows import TableColumn, View, Window
from console.ui.kit.split import Split
from console.ui.kit.text import BAD, GOOD, MUTED, STRONG, WARNING, joined, line
from console.ui.kit.times import clock
from console.ui.widgets import placed
from console.ui.widgets.placed import PlacedTable

_MARK_STYLES = {"-": "red", "+": GOOD, " ": "", "...": MUTED}
_MOST_LINES = 3000
_FINDINGS = {
    "security_removed": "security removed",
    "security_changed": "security changed",
    "security_unused": "security not applied",
    "connection_moved": "connection moved",
    "security_bypassable": "filter can be bypassed",
    "security_exposed": "secured rows exposed",
    "password_embedded": "password embedded",
    "entitlement_stale": "rows for leavers",
    "entitlement_missing": "people without rows",
}


def _what(revision: Revision) -> Text:
    """Findings come first, and an open one is marked as well as coloured."""
    flags = {}
    for each in sorted(revision.findings, key=lambda each: each.state != "open"):
        name = _FINDINGS.get(each.finding, each.finding)
        flags[name if each.state != "open" else f"! {name}"] = each.state
    return joined(
        *(line(flag, BAD if state == "open" else MUTED) for flag, state in flags.items()),
        revision.summary if revision.change_count or not flags else "",
        by="; ",
    )


_WHEN = TableColumn[Revision]("When", lambda row: clock.minute(row.at), 16)
_ASSET = TableColumn[Revision]("Asset", lambda row: row.name, 16, grow=2, most=44)
_BY = TableColumn[Revision]("Published by", lambda row: row.publisher, 12, grow=1, most=24)
_WHAT = TableColumn[Revision]("Change", _what, 25, grow=4)


class Feed(Vertical):
    """The estate's revisions, or with `asset`, those of that one."""

    app: Host  # type: ignore[assignment]
    KEYS: ClassVar[list[Key]] = [
        Key("f", "narrow", "Show only open security findings, or all again", "findings"),
        Key("x", "acknowledge", "Acknowledge this revision's findings", "acknowledge", "operator"),
    ]

    def __init__(self, asset: int | None = None) -> None:
        super().__init__()
        self._call = ListRevisions(keys=None if asset is None else [asset])
        self._detail = Detail[Revision]("What changed", self._describe, lambda row: row.number)
        across = (_WHEN, _ASSET, _BY, _WHAT, placed.PROJECT, placed.ENVIRONMENT)
        self.table = PlacedTable[Revision](
            "Revisions",
            across if asset is None else (_WHEN, _BY, _WHAT),
            lambda row: row.number,
            source=self._read,
            topics=("changes", "environments"),
            empty=_NO_CHANGES,
            on_move=self._detail.follow,
        )
        self.table.filter_keys = ListRevisions.filter_keys
        self.table.leads_away = asset is None
        self.table.with_copy(lambda row: row.id)
        self.table.with_export("changes", CHANGE_COLUMNS, self._report)

    def compose(self) -> ComposeResult:
        yield Split(self.table, self._detail)

    async def _read(self, view: View, offset: int, limit: int, locate: Any) -> Window[Revision]:
        call = replace(self._call, text=view.text, offset=offset, limit=limit, locate=locate)
        page = await self.app.client.call(call)
        if call.open_findings and not page.total:
            gaps = await self.app.client.call(ListFindingGaps())
            self.table.empty = " ".join([_NO_FINDINGS, *gaps])
        return Window(page.revisions, offset, page.total, page.located)

    def why_not(self, action: str) -> str | None:
        if action == "acknowledge" and not self._open_findings():
            return "This revision has no open finding."
        return None

    def action_narrow(self) -> None:
        wanted = not self._call.open_findings
        self._call = replace(self._call, open_findings=wanted)
        self.table.heading = "Revisions with open findings" if wanted else "Revisions"
        self.table.empty = _NO_FINDINGS if wanted else _NO_CHANGES
        self.table.reload(rewind=True)

    async def action_acknowledge(self) -> None:
        findings = self._open_findings()
        question = "\n\n".join(
            [
                *(each.message for each in findings[:5]),
                f"Close {counted(len(findings), 'finding')} under your name?",
            ]
        )
        if await confirm(self.app, "Acknowledge", question, verb="acknowledge"):
            call = AcknowledgeFindings(numbers=[each.number for each in findings])
            self.app.say(f"Acknowledged {counted(await self.app.client.call(call), 'finding')}.")

    def _open_findings(self) -> list[Finding]:
        row = self.table.current
        return [each for each in row.findings if each.state == "open"] if row else []

    async def _report(self) -> list[Row]:
        call = replace(self._call, text=self.table.view.text, limit=PAGE, changes=True)
        pages = async_pages(self.app.client.call, call)
        return [row async for page in pages for row in change_rows(page.revisions)]

    async def _describe(self, revision: Revision) -> list[Paragraph]:
        changes = await self.app.client.call(ListChanges(revision=revision.number))
        lines: list[Paragraph] = []
        for each in _lines(revision, changes):
            if len(lines) == _MOST_LINES:
                return [*lines, line("The rest is left out. Press e to export it all.", MUTED)]
            lines.append(each)
        return lines


_NO_CHANGES = "No changes yet. They appear when a pull finds something edited, moved or deleted."
_NO_FINDINGS = "No finding is open. Press f for all changes."


def _lines(revision: Revision, changes: list[Change]) -> Iterator[Text]:
    yield joined(
        line(revision.name, STRONG),
        revision.publisher and f"published by {revision.publisher}",
        line(clock.second(revision.at), MUTED),
        revision.deleted_at and line("since deleted", WARNING),
        by=", ",
    )
    if revision.approximate:
        yield line(APPROXIMATE, WARNING)
    for finding in revision.findings:
        yield describe_finding(finding)
        if finding.people and any(name not in finding.message for name in finding.people):
            yield line(f"  People: {some(finding.people, finding.people_count or 0)}")
        if finding.finding.startswith("security"):
            yield from _difference(finding.before, finding.after)
    yield from change_lines(changes)


def change_lines(changes: list[Change]) -> Iterator[Text]:
    for change in changes:
        yield line(change, STRONG)
        yield from _difference(change.before, change.after)


def describe_finding(finding: Finding) -> Text:
    if finding.state == "open":
        return line(f"! {finding.message}", BAD)
    note = (
        f"Resolved {clock.minute(finding.resolved_at)}"
        if finding.state == "resolved"
        else f"Acknowledged by {finding.acknowledged_by} {clock.minute(finding.acknowledged_at)}"
    )
    return line(f"{note}: {finding.message}", MUTED)


def _difference(before: str | None, after: str | None) -> Iterator[Text]:
    for mark, text, spans in changed_lines(before, after):
        shown = line(f"  {mark} {text}", _MARK_STYLES[mark])
        for span in spans:
            # A control code is drawn as several characters, which moves the span.
            start, end = (len(plain_line(f"  {mark} {text[:at]}")) for at in span)
            shown.stylize("bold underline", start, end)
        yield shown
