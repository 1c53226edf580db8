"""All that is wrong, of which the banner has room for only the start."""

from console.client.admin import Status
from console.ui.kit.dialogs import Notice
from console.ui.kit.text import BAD, WARNING, joined, line


def problems_notice(outage: str | None, status: Status | None, notice: str) -> Notice:
    problems = [*filter(None, [outage]), *(status.problems if status else [])]
    notes = [joined(line("problem", BAD), text) for text in problems]
    warnings = status.warnings if status else []
    notes += [joined(line("warning", WARNING), text) for text in warnings]
    paragraphs = [
        *(notes or [line("The engine reports no problem. T lists all else that needs a person.")]),
        line(notice),
    ]
    return Notice("Problems and warnings", line("").join(text + "\n\n" for text in paragraphs))
