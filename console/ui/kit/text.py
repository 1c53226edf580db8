"""Styled text that is safe to draw. A plain string must never reach a stock Textual widget."""

from rich.text import Span, Text

from console.text import plain_block, plain_line

# The terminal's own 16 colours, so that its palette decides what is readable.
GOOD = "green"
WARNING = "yellow"
BAD = "bold red"
ACCENT = "cyan"
MUTED = "dim"
STRONG = "bold"
PRODUCTION = "bold reverse red"

_STATES = {
    GOOD: "success ok done verified added used",
    WARNING: "warning incomplete unverified interrupted paused changed renamed stale held "
    "partial left",
    BAD: "critical failure failed error refused removed",
    ACCENT: "processing reprocessing running sending",
    MUTED: "unknown debug skipped cancelled unchanged released",
}
_STATE_STYLES = {word: style for style, words in _STATES.items() for word in words.split()}


def line(value: object, style: str = "") -> Text:
    """One line, with markup and control codes shown as they are. None is blank."""
    return _styled("" if value is None else plain_line(str(value)), style)


def block(value: str, style: str = "") -> Text:
    """Like `line`, but line breaks stay."""
    return _styled(plain_block(value).expandtabs(4), style)


def _styled(text: str, style: str) -> Text:
    # A span, as the style of a whole Text would spread to whatever is appended to it.
    return Text(text, end="", spans=[Span(0, len(text), style)] if style and text else None)


def as_text(value: object) -> Text:
    return value if isinstance(value, Text) else line(value)


def joined(*parts: object, by: str = "  ") -> Text:
    """The parts that are not empty, side by side."""
    texts = [as_text(part) for part in parts if part]
    return texts[0].copy() if len(texts) == 1 else line(by).join(texts)


def state(word: str | None) -> Text:
    """A status in its colour. The word carries the meaning; the colour only helps."""
    return line(word, _STATE_STYLES.get((word or "").lower(), ""))


def production(environment: str) -> Text:
    """The name of a production environment, with that word after it unless it is that word."""
    if environment.casefold() == "production":
        return line(environment, PRODUCTION)
    return joined(environment, line("production", PRODUCTION), by=" ")


def number(value: int, style: str = "") -> Text:
    """A count, with zero muted so that the others stand out."""
    return line(f"{value:,}", style if value else MUTED)


def bar(done: float, total: float | None, width: int) -> Text:
    filled = min(width, int(width * done / total)) if total else 0
    return line("█" * filled, ACCENT) + line("░" * (width - filled), MUTED)
