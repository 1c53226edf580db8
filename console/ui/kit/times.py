"""Times as the operator chose to see them: local or UTC."""

import re
from datetime import UTC, datetime

_UNITS = ((86400, "d"), (3600, "h"), (60, "m"))
_STAMP = re.compile(r"\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")


class Clock:
    """Takes the engine's timestamps. None gives an empty string."""

    utc = False

    def now(self) -> datetime:
        return datetime.now(UTC)

    def face(self) -> str:
        return self._zoned(self.now()).strftime("%H:%M %Z")

    def minute(self, stamp: str | None) -> str:
        """`2026-01-31 08:00`, 16 cells."""
        return self._format(stamp, "%Y-%m-%d %H:%M")

    def in_sentence(self, text: str) -> str:
        """The engine writes its sentences for any reader, so their times are in UTC."""

        def shown(match: re.Match[str]) -> str:
            try:
                return self.minute(match[0])
            except (ValueError, OverflowError):
                return match[0]

        return _STAMP.sub(shown, text)

    def second(self, stamp: str | None) -> str:
        """`2026-01-31 08:00:00 UTC`."""
        return self._format(stamp, "%Y-%m-%d %H:%M:%S %Z")

    def time_of_day(self, stamp: str | None) -> str:
        return self._format(stamp, "%H:%M:%S")

    def age(self, stamp: str | None) -> str:
        """`<1m`, `5m`, `3h`, `12d`. No seconds, so that an idle screen has nothing to repaint."""
        if stamp is None:
            return ""
        seconds = abs((self.now() - datetime.fromisoformat(stamp)).total_seconds())
        return next((f"{seconds // size:.0f}{u}" for size, u in _UNITS if seconds >= size), "<1m")

    def ago(self, stamp: str | None) -> str:
        return f"{self.age(stamp)} ago" if stamp else "never"

    def _format(self, stamp: str | None, pattern: str) -> str:
        return self._zoned(datetime.fromisoformat(stamp)).strftime(pattern) if stamp else ""

    def _zoned(self, moment: datetime) -> datetime:
        return moment.astimezone(UTC if self.utc else None)


clock = Clock()
