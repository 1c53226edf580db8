"""An alert as each kind of receiver takes it. Whatever a name holds, it stays text."""

from collections.abc import Callable
from datetime import datetime
from email import policy, utils
from email.message import EmailMessage

import msgspec

from console.alerts.rules import headline
from console.client.alerts import Alert
from console.config.receiver import Receiver
from console.text import plain_line

# Slack takes 3,000 characters a block, 4,000 of text and 50 blocks. Teams takes 28 kB in all.
_SLACK_BLOCK, _SLACK_BYTES, _SLACK_LINES = 3000, 30_000, 45
_TEAMS_BYTES, _TEAMS_LINES = 20_000, 45
_LONGEST_SUBJECT = 150
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def lines(alert: Alert) -> list[str]:
    listed = [
        *(f"{headline(item)}. {item.text}" for item in alert.items),
        *(f"{headline(item, 'cleared')}." for item in alert.cleared),
    ]
    return [plain_line(line) for line in (alert.text, *listed)]


def slack(alert: Alert) -> object:
    """A `plain_text` block has no markup. `text` is what a notification shows."""
    shown = _fitted(lines(alert), _SLACK_LINES, _SLACK_BYTES)

    def plain(line: str) -> object:
        return {"type": "plain_text", "text": _escaped(line), "emoji": False}

    return {
        "text": _escaped(f"tabops: {shown[0]}"),
        "mrkdwn": False,
        "unfurl_links": False,
        "blocks": [
            *({"type": "section", "text": plain(line)} for line in shown),
            {"type": "context", "elements": [plain(_footer(alert))]},
        ],
    }


def teams(alert: Alert) -> object:
    """A `TextBlock` would be read as Markdown, and a `TextRun` is not."""
    shown = [*_fitted(lines(alert), _TEAMS_LINES, _TEAMS_BYTES), _footer(alert)]
    runs = ({"type": "TextRun", "text": line} for line in shown)
    card = {
        "type": "AdaptiveCard",
        "version": "1.4",
        "body": [{"type": "RichTextBlock", "inlines": [run]} for run in runs],
    }
    kind = "application/vnd.microsoft.card.adaptive"
    return {
        "type": "message",
        "attachments": [{"contentType": kind, "contentUrl": None, "content": card}],
    }


BODIES: dict[str, Callable[[Alert], object]] = {
    "slack": slack,
    "teams": teams,
    "webhook": lambda alert: alert,
}


def mail(alert: Alert, receiver: Receiver) -> EmailMessage:
    subject = alert.text
    if alert.item and alert.event in ("appeared", "worsened", "cleared"):
        subject = headline(alert.item, alert.event)
    message = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
    # Mail programs, and Python too, would decode a name that is written like `=?utf-8?q?...?=`.
    message["Subject"] = f"[tabops] {plain_line(subject)}".replace("=?", "= ?")[:_LONGEST_SUBJECT]
    message["From"], message["To"] = receiver.sender, ", ".join(receiver.to)
    message["Date"] = utils.format_datetime(datetime.fromisoformat(alert.at))
    message["Message-ID"] = f"<{alert.id}@{(receiver.sender or '').partition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content("\n\n".join([*lines(alert), _footer(alert)]), cte="quoted-printable")
    return message


def _footer(alert: Alert) -> str:
    return f"tabops alert {alert.id}, {alert.at}"


def _escaped(line: str) -> str:
    escaped = line.translate(_ENTITIES)
    # A cut must not fall inside an entity.
    return escaped if len(escaped) <= _SLACK_BLOCK else _escaped(f"{line[: len(line) // 2]}...")


def _fitted(all_lines: list[str], most: int, room: int) -> list[str]:
    shown = []
    for line in all_lines[:most]:
        if (room := room - len(msgspec.json.encode(line))) < 0:
            break
        shown.append(line)
    rest = len(all_lines) - len(shown)
    return [*shown, f"And {rest:,} more. See `tabops today`."] if rest else shown
