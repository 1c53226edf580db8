"""One exception tree. Every message names the cause and the next step."""


class TabopsError(Exception):
    """The work failed."""

    exit_code = 1


class InputError(TabopsError):
    """Bad usage, configuration or input."""

    exit_code = 2


class RefusedError(TabopsError):
    """Stopped by a guard or a permission."""

    exit_code = 3
