"""How the values of one column are written, and the types that have few ways to be."""

from collections.abc import Mapping

from tableauhyperapi import escape_string_literal

from console.errors import InputError
from console.push.sources.columns import HyperColumn

_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), "true"),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), "false"),
}


class MisfitError(InputError):
    """A value that its column cannot hold. The text goes on from the value: "is not a date"."""


def matches(value: str, pattern: str) -> str:
    """SQL for: all of `value` matches `pattern`."""
    return f"({value} ~ {escape_string_literal(f'^(?:{pattern})$')})"


class Spelling:
    """Hyper's casts round, cut and guess, so they only get values that `plain` vouches for.

    Every other distinct value passes through `read`, which respells it or refuses it.
    """

    # For types that the world writes in two ways: a pattern for the values that prove each way.
    proofs: Mapping[str, str] = {}

    def __init__(self, column: HyperColumn, way: str | None = None) -> None:
        self.column = column
        # The way that an option or the column's own values have settled on, and the proof.
        self.way = way
        self.proof: str | None = None

    def plain(self, value: str) -> str:
        """SQL that is true where casting the text `value` is sure to give the right answer."""
        return self._castable(value)

    def read(self, text: str) -> str:
        """`text` in a form that Hyper casts exactly."""
        raise MisfitError(f"is not a value of type {self.column.type}")

    def _castable(self, value: str) -> str:
        return f"(TRY_CAST({value} AS {self.column.type}) IS NOT NULL)"

    def _because(self) -> str:
        return f' like "{self.proof}" in the same column' if self.proof else ""


class TextSpelling(Spelling):
    def plain(self, value: str) -> str:
        return f"(length({value}) <= {self.column.size[0]})" if self.column.size else "TRUE"

    def read(self, text: str) -> str:
        raise MisfitError(f"has {len(text)} characters, and the column holds {self.column.size[0]}")


class BooleanSpelling(Spelling):
    def plain(self, value: str) -> str:
        return f"({value} IN ('true', 'false'))"

    def read(self, text: str) -> str:
        if value := _BOOLEANS.get(text.strip().lower()):
            return value
        raise MisfitError("is not true, false, yes, no, 1 or 0")
