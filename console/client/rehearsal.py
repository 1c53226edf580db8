"""Trying on a throwaway data source what tabops relies on in a Tableau."""

from typing import ClassVar, Literal

from console.client.audit import WriteRecord
from console.client.protocol import Call, Record, Role

# `differs`: not as tabops would like it, which the detail makes up for or warns of.
CheckResult = Literal["ok", "differs", "unavailable", "failed"]

# The checks that the engine acts on.
FRESH_READ = "fresh query"
ROW_FILTER = "row filter"
GENERATED_MODEL = "generated model"


class RehearsalCheck(Record, frozen=True, kw_only=True):
    check: str
    result: CheckResult
    # What was seen, and what follows from it.
    detail: str


class RehearsalRecord(WriteRecord, frozen=True, kw_only=True):
    server: str = ""
    # The server's version and build. What was learned holds for no other.
    release: str = ""
    site: str = ""
    project: str = ""
    account: str = ""
    checks: list[RehearsalCheck] = []
    # The same checks as text, with no names, hosts or words of the server's.
    report: str = ""


class RehearsalPreview(Record, frozen=True, kw_only=True):
    id: str
    environment: str
    release: str
    # What will be done, in sentences.
    description: str


class PreviewRehearsal(Call[RehearsalPreview], frozen=True, kw_only=True):
    """Changes nothing."""

    environment: str
    project: str
    # Unset: the environment's first site.
    site: str | None = None


class RunRehearsal(Call[RehearsalRecord], frozen=True, kw_only=True):
    preview: str
    ticket: str = ""


class GetRehearsal(Call[RehearsalRecord | None], frozen=True, kw_only=True):
    """The environment's last rehearsal."""

    role: ClassVar[Role] = "operator"
    environment: str
