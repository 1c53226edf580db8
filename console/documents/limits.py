"""Bounds the work of reading a document or a query, by count, so that every machine agrees.

A small file can ask for a product of its parts, such as each of 1,000 columns in each of 1,000
tables. Code that multiplies calls `spend`, and whoever began the work says what is `allowed`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from console.documents.model import DocumentError

# A step is about a microsecond of work. A link that the document keeps costs memory too.
LINK_STEPS = 10
MAX_DOCUMENT_STEPS = 5_000_000
# A larger file is allowed more.
_BYTES_A_STEP = 10


class TooManyStepsError(BaseException):
    """No `Exception`, so that code that gets past a part which it cannot read lets it through."""


@dataclass
class Allowance:
    most: int
    spent: int = 0


_ALLOWANCE: ContextVar[Allowance | None] = ContextVar("allowance", default=None)


def spend(steps: int) -> None:
    if allowance := _ALLOWANCE.get():
        allowance.spent += steps
        if allowance.spent > allowance.most:
            raise TooManyStepsError


@contextmanager
def allowed(steps: int) -> Iterator[Allowance]:
    """Raises TooManyStepsError. What is spent inside does not count for any work around it."""
    token = _ALLOWANCE.set(allowance := Allowance(steps))
    try:
        yield allowance
    finally:
        _ALLOWANCE.reset(token)


@contextmanager
def bounded_document(size: int = 0) -> Iterator[None]:
    """For work on a document of this many bytes. Raises DocumentError."""
    most = MAX_DOCUMENT_STEPS + size // _BYTES_A_STEP
    try:
        with allowed(most):
            yield
    except TooManyStepsError:
        raise DocumentError(
            f"Tracing its lineage takes more than the limit of {most:,} steps, as very many fields "
            "each lead to very many others or to very many tables. Split it in Tableau."
        ) from None
