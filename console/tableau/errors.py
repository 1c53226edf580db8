"""What can go wrong on the way to Tableau. No message holds a secret or a raw reply."""

from collections.abc import Iterator
from contextlib import contextmanager

from console.config.secrets import mask
from console.errors import TabopsError
from console.text import plain_line


class TableauError(TabopsError):
    """A fault that trying again will not cure, unless `passing` is set."""

    passing = False
    # A few stable words, the same for every failure of its kind.
    cause = "refused by the server"

    def __init__(self, problem: str, fix: str, *, code: str | None = None) -> None:
        self.problem = plain_line(mask(problem))
        self.fix = fix
        # Tableau's six digits, where it gave any.
        self.code = code
        super().__init__(f"{self.problem} {fix}")


class PassingError(TableauError):
    """Worth another try later. The gateway has already made several."""

    passing = True
    # The server may have acted on the request all the same.
    may_have_arrived = True
    # Seconds that the server asked to be left alone.
    retry_after: float | None = None


class UnreachableError(PassingError):
    cause = "server unreachable"
    may_have_arrived = False


class TimedOutError(PassingError):
    cause = "timed out"


class CutShortError(PassingError):
    cause = "connection lost"


class ServerFaultError(PassingError):
    cause = "server error"


class GarbledReplyError(PassingError):
    cause = "unexpected reply"


class ThrottledError(PassingError):
    cause = "throttled"
    may_have_arrived = False


class SessionLostError(PassingError):
    cause = "session lost"
    may_have_arrived = False


class SetupError(TableauError):
    """Nothing on the site can work until a setting is mended. No single asset is to blame."""

    exit_code = 2
    cause = "bad settings"


class AddressError(SetupError):
    cause = "wrong address"


class TlsError(SetupError):
    cause = "TLS"


class SecretError(SetupError):
    cause = "secret unreadable"


class SignInRefusedError(SetupError):
    cause = "sign-in refused"


class SiteError(SetupError):
    cause = "no such site"


class RedirectedError(SetupError):
    cause = "redirected elsewhere"


class ForbiddenError(TableauError):
    cause = "permission denied"


class NotFoundError(TableauError):
    """Tableau itself says that this workbook, data source or project does not exist."""

    cause = "not found"


class CorruptFileError(TableauError):
    cause = "corrupt file"


class TooLargeError(TableauError):
    """A download went past its limit."""

    cause = "too large"


class UnsupportedError(TableauError):
    cause = "not supported by the server"


class RepositoryError(TableauError):
    cause = "Repository unavailable"


class JobRunningError(TableauError):
    """409094. Wait, upload again and submit again."""

    cause = "another job is running"


class PayloadTooLargeError(TableauError):
    """413000."""

    cause = "payload too large"


class NotHyperError(TableauError):
    """404008."""

    cause = "not live-to-Hyper"


class NotOwnerError(ForbiddenError):
    """403032."""

    cause = "not the owner"


class UploadGoneError(TableauError):
    """404015: the upload is used up or has expired."""

    cause = "upload gone"


class OutcomeUnknownError(TableauError):
    """A change was sent and may or may not have been accepted."""

    cause = "outcome unknown"


class DuplicateRequestError(OutcomeUnknownError):
    """The server has seen this request id before, and does not say what became of it."""


def not_tableau(what: str, code: str | None = None) -> GarbledReplyError:
    return GarbledReplyError(
        f"The server answered with {what}.",
        "Check that the URL is Tableau's, and that no proxy or maintenance page is in the way.",
        code=code,
    )


@contextmanager
def unless_refused() -> Iterator[None]:
    """Suppresses a refusal of what is optional. A passing fault or a bad setting is raised."""
    try:
        yield
    except (PassingError, SetupError):
        raise
    except TableauError:
        pass
