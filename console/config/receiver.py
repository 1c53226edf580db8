"""The settings of one receiver of alerts: `[alerts.NAME]` in `config.toml`."""

import re
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import Annotated, Literal

from msgspec import Meta
from msgspec.structs import fields

from console.config.environment import Duration, Section

_ADDRESS = re.compile(r"[\w.+'=-]+@[\w.-]+", re.ASCII)
_SHARED_KEYS = ("kind", "severity", "digest", "timezone", "timeout")
_URL_KEYS = ("url_env", "url_file", "url_command", "ca_file")
_MAIL_KEYS = (
    *("to", "sender", "host", "port", "tls", "ca_file"),
    *("username", "password_env", "password_file", "password_command"),
)
_KEYS_OF_KIND = {"email": _MAIL_KEYS, "command": ("command",)}


class Receiver(Section, frozen=True, kw_only=True):
    # What takes the alerts.
    kind: Literal["slack", "teams", "email", "webhook", "command"]
    # The least severity that it is told of.
    severity: Literal["critical", "error", "warning"] = "warning"
    # A time of day such as `"07:30"`. With one, it gets one message a day and no others.
    digest: str | None = None
    # The zone of `digest`, such as `"Europe/Berlin"`. Unset, it is UTC.
    timezone: str | None = None
    # The longest wait for an answer.
    timeout: Duration = "30s"
    # A PEM file of the authorities to trust, in place of the system's.
    ca_file: str | None = None

    # Where the URL of Slack, Teams or a webhook lives.
    url_env: str | None = None
    url_file: str | None = None
    url_command: str | None = None

    # The addresses that get the mail.
    to: tuple[str, ...] = ()
    # The address that it comes from.
    sender: str | None = None
    # The SMTP server.
    host: str | None = None
    # Its port. Unset, it is 587, 465 or 25, to go with `tls`.
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    # How the connection to it is encrypted.
    tls: Literal["starttls", "implicit", "none"] = "starttls"
    # The account, if the server wants a sign-in.
    username: str | None = None
    # Where that account's password lives.
    password_env: str | None = None
    password_file: str | None = None
    password_command: str | None = None

    # A shell command, which gets each alert as JSON on its standard input.
    command: str | None = None

    def __post_init__(self) -> None:
        allowed = (*_SHARED_KEYS, *_KEYS_OF_KIND.get(self.kind, _URL_KEYS))
        for field in fields(self):
            if field.name not in allowed and getattr(self, field.name) != field.default:
                raise ValueError(f"remove {field.name}, which the kind {self.kind} does not take")
        self.require_durations("timeout")
        self.last_digest_time(datetime.now(UTC))
        if self.kind == "email":
            self._check_mail()
        elif self.kind != "command":
            self.secret_ref("url").require_one()
            if "://" in (self.url_file or self.url_env or ""):
                raise ValueError("the URL is a secret, so give url_file a file that holds it")
        elif not self.command:
            raise ValueError("add command, the program that gets each alert")

    def last_digest_time(self, now: datetime) -> datetime | None:
        """When its latest digest fell due. None if it takes none."""
        local = now.astimezone(self._zone())
        if self.digest is None:
            return None
        if not (match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", self.digest.strip())):
            raise ValueError('write digest as a time of day on the 24-hour clock, like "07:30"')
        due = datetime.combine(local.date(), time(int(match[1]), int(match[2])), local.tzinfo)
        # Times of one zone compare by the wall clock, which repeats an hour each autumn.
        return due if due.timestamp() <= now.timestamp() else due - timedelta(days=1)

    def _zone(self) -> tzinfo:
        if self.timezone is None:
            return UTC
        from zoneinfo import ZoneInfo

        try:
            return ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise ValueError('write timezone as a name like "Europe/Berlin"') from None

    def _check_mail(self) -> None:
        if not (self.to and self.sender and self.host):
            raise ValueError("an e-mail receiver needs to, sender and host")
        if not re.fullmatch(r"[\w.-]+|[\da-fA-F:]+", self.host):
            raise ValueError("write host as a bare name, like smtp.example.com, and set port apart")
        for address in (*self.to, self.sender):
            if not _ADDRESS.fullmatch(address):
                raise ValueError(f"{address!r} is not a bare address, like ops@example.com")
        if self.username:
            self.secret_ref("password").require_one()
            if self.tls == "none":
                raise ValueError("a password is only sent over TLS, so remove tls or username")
        elif self.secret_ref("password"):
            raise ValueError("add username, to go with the password")
