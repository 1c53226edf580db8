"""The most that a client may hand to the engine. Each is well above what people really bring."""

from typing import NamedTuple

from console.errors import InputError

LONGEST_USER_NAME = 1000
# The longest text of a call, in characters, by the name of its field.
_LONGEST_TEXTS = {"reason": 2000, "query": 1_000_000}
_LONGEST_TEXT = 10_000


class FileLimit(NamedTuple):
    gigabytes: int
    what: str
    advice: str

    @property
    def bytes(self) -> int:
        return self.gigabytes * 10**9

    def check(self, size: int, name: str = "The file") -> None:
        if size > self.bytes:
            raise InputError(
                f"{name} is over the limit of {self.gigabytes} GB for {self.what}. {self.advice}"
            )


PUSHED_FILE = FileLimit(
    1, "the source of a push", "Check that it is the right one, or push only what changed."
)
PUBLISHED_FILE = FileLimit(100, "a file to publish", "Leave out facts that nobody reads.")


def check_texts(value: object, field: str = "text") -> None:
    """Raise for the first text that is too long, anywhere in a call's JSON."""
    if isinstance(value, str):
        if len(value) > (longest := _LONGEST_TEXTS.get(field, _LONGEST_TEXT)):
            raise InputError(
                f"The {field} has {len(value):,} characters, and the limit is {longest:,}. "
                "Shorten it."
            )
    elif isinstance(value, dict):
        for key, each in value.items():
            check_texts(key, "name")
            check_texts(each, key if str(key).isidentifier() else field)
    elif isinstance(value, list | tuple):
        for each in value:
            check_texts(each, field)
