"""One exception tree. Every message names the cause and the next step."""

from collections.abc import Sequence


class TabopsError(Exception):
    """The work failed."""

    exit_code = 1

    def __init__(self, *args: object, remedy: Sequence[str] = ()) -> None:
        """`remedy` names the settings that the message advises, so a form can point at them."""
        super().__init__(*args)
        self.remedy = list(remedy)


class InputError(TabopsError):
    """Bad usage, configuration or input."""

    exit_code = 2


class RefusedError(TabopsError):
    """Stopped by a guard or a permission."""

    exit_code = 3
