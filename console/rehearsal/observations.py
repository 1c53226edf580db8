"""What a rehearsal finds, in words that are safe to show to anyone."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from console import __version__
from console.client.rehearsal import CheckResult, RehearsalCheck
from console.errors import RefusedError, TabopsError
from console.tableau.errors import SetupError, TableauError, ThrottledError, UnreachableError

# After these, each further check would only wait and fail in the same way.
_ENDS_ALL = (SetupError, ThrottledError, UnreachableError, RefusedError)


class Observation(NamedTuple):
    result: CheckResult
    # Fixed wording alone, as it goes into the report.
    meaning: str
    # The server's own words, which may hold names and hosts.
    said: str = ""

    @property
    def detail(self) -> str:
        return f"{self.meaning} {self.said}".strip()

    def named(self, check: str) -> RehearsalCheck:
        return RehearsalCheck(check=check, result=self.result, detail=self.detail)


def from_error(error: TabopsError, consequence: str, result: CheckResult = "failed") -> Observation:
    if isinstance(error, TableauError):
        code = f", {error.code}" if (error.code or "").isdecimal() else ""
        consequence += f" ({error.cause}{code})"
    return Observation(result, f"{consequence}.", str(error))


class Observations:
    def __init__(self, on_each: Callable[[int], None]) -> None:
        self._by_check: dict[str, Observation] = {}
        self._on_each = on_each

    def add(self, check: str, observation: Observation) -> None:
        self._by_check[check] = observation
        self._on_each(len(self._by_check))

    async def observe(self, check: str, work: Awaitable[Observation], if_refused: str) -> None:
        """`if_refused` says what follows from an error, which is raised if it ends all checks."""
        try:
            self.add(check, await work)
        except TabopsError as error:
            self.add(check, from_error(error, if_refused))
            if isinstance(error, _ENDS_ALL):
                raise

    def is_ok(self, check: str) -> bool:
        return self._by_check[check].result == "ok"

    def checks(self) -> list[RehearsalCheck]:
        return [observation.named(check) for check, observation in self._by_check.items()]

    def report(self, release: str, sign_in: str) -> str:
        head = f"A rehearsal by tabops {__version__} on Tableau {release}, signed in by {sign_in}."
        lines = (f"{o.result:12}{check}: {o.meaning}" for check, o in self._by_check.items())
        return "\n".join((head, "", *lines, ""))
