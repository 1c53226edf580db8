"""Turns a refusal or a network fault into one of our errors."""

import json
import ssl
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import requests
from urllib3 import exceptions as transport

from console.tableau import errors
from console.tableau.errors import TableauError, not_tableau
from console.tableau.replies import error_of

_LONGEST_QUOTE = 300
_LATER = "Try again later."
_ASK = "Ask a Tableau administrator to grant it."
_UPLOAD_LIMIT = "Send fewer rows, or raise api.server.update_uploaded_file.max_size_in_mb."
_GONE = "It may have been deleted: pull the environment again."

# By Tableau's code: the error, what it means and the next step.
_KNOWN: dict[str, tuple[type[TableauError], str, str]] = {
    "401003": (
        errors.SiteError,
        "The site does not exist, or the account cannot enter it",
        "Use the name that follows /site/ in the browser's address.",
    ),
    "403010": (errors.SessionLostError, "The session is for another site", _LATER),
    "403019": (errors.ForbiddenError, "The account may not download this workbook", _ASK),
    "403028": (errors.ForbiddenError, "The account may not download this data source", _ASK),
    "403032": (
        errors.NotOwnerError,
        "The account may not write to this data source",
        "Make it the owner, with the Overwrite permission.",
    ),
    "403062": (
        TableauError,
        "The data source has several connections",
        "Name one as the target's connection.",
    ),
    "403157": (
        errors.UnsupportedError,
        "This feature is switched off on the server",
        "Ask a Tableau administrator to enable it.",
    ),
    "403800": (errors.ForbiddenError, "The account lacks API Access to this data source", _ASK),
    "404000": (errors.SiteError, "The site no longer exists", "Check the environment's sites."),
    "404004": (errors.NotFoundError, "The data source does not exist", _GONE),
    "404005": (errors.NotFoundError, "The project does not exist", _GONE),
    "404006": (errors.NotFoundError, "The workbook does not exist", _GONE),
    "404008": (
        errors.NotHyperError,
        "The data source is not a live connection to a Hyper file",
        "Publish it from a .hyper file with `tabops publish`.",
    ),
    "404015": (errors.UploadGoneError, "The server no longer has the upload", "Send it again."),
    "404027": (errors.NotFoundError, "The flow does not exist", _GONE),
    "404049": (errors.NotFoundError, "The virtual connection does not exist", _GONE),
    "404020": (
        TableauError,
        "The data source has no such connection",
        "Check the target's connection.",
    ),
    "409094": (
        errors.JobRunningError,
        "Another job is updating this data source",
        "Try again when it has finished.",
    ),
}


def refusal(response: requests.Response, body: bytes) -> TableauError:
    """The error for a reply that is no success."""
    status = response.status_code
    code, words = _tableau_error(body)
    label = f"error {code}" if code else f"HTTP {status}"
    if code in _KNOWN:
        kind, problem, fix = _KNOWN[code]
        return kind(f"{problem} ({label}).", fix, code=code)
    if status == 401:
        return errors.SessionLostError(
            f"Tableau keeps ending the session ({label}).",
            "If another program signs in with the same token, give tabops a token of its own.",
            code=code,
        )
    if status == 413:
        problem = f"The server refused the upload as too large ({label})."
        return errors.PayloadTooLargeError(problem, _UPLOAD_LIMIT, code=code)
    if status in (408, 429) or status >= 500:
        return _overload(response, label, code)
    if not code:
        return not_tableau(f"HTTP {status} without a Tableau error", str(status))
    said = f"({label}): {words[:_LONGEST_QUOTE].rstrip('.')}." if words else f"({label})."
    if status == 403:
        return errors.ForbiddenError(f"The account lacks a permission {said}", _ASK, code=code)
    fix = "Run `tabops env test` to check the environment."
    return TableauError(f"Tableau refused the request {said}", fix, code=code)


def _overload(response: requests.Response, label: str, code: str | None) -> TableauError:
    error: errors.PassingError
    if response.status_code == 429:
        fix = "Try again later, or lower max_concurrency."
        error = errors.ThrottledError(f"Tableau is throttling requests ({label}).", fix, code=code)
    else:
        problem = f"The server failed or is restarting ({label})."
        error = errors.ServerFaultError(problem, _LATER, code=code)
    error.retry_after = _retry_after(response)
    return error


def _tableau_error(body: bytes) -> tuple[str | None, str]:
    """The code and the words of an error in REST's XML or in VizQL Data Service's JSON."""
    with suppress(ValueError, KeyError, TypeError):
        reply = json.loads(body)
        return str(reply["errorCode"]), str(reply.get("message") or "")
    return error_of(body)


def header_time(response: requests.Response, name: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(response.headers.get(name, ""))
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _retry_after(response: requests.Response) -> float | None:
    with suppress(ValueError):
        seconds = float(response.headers.get("Retry-After", ""))
        return min(seconds, 86400.0) if seconds >= 0 else None
    if until := header_time(response, "Retry-After"):
        # By the server's own clock, which may differ from ours.
        now = header_time(response, "Date") or datetime.now(UTC)
        return max((until - now).total_seconds(), 0.0)
    return None


def network_fault(error: Exception, server: str) -> TableauError:
    """The error for a request that got no whole reply."""
    causes = list(_causes(error))

    def found(*kinds: type[BaseException]) -> BaseException | None:
        return next((cause for cause in causes if isinstance(cause, kinds)), None)

    if isinstance(bad := found(ssl.SSLCertVerificationError), ssl.SSLCertVerificationError):
        return errors.TlsError(
            f"The certificate of {server} is not trusted: {bad.verify_message.rstrip('.')}.",
            "Set ca_file to your CA's certificate, and use the host name on the certificate.",
        )
    reason = str(getattr(found(ssl.SSLError), "reason", ""))
    if any(word in reason for word in ("VERSION", "HANDSHAKE", "RECORD_LAYER", "PROTOCOL_ERROR")):
        fix = "Check the port, and whether the URL should start with http://."
        return errors.TlsError(f"{server} does not speak TLS as expected ({reason}).", fix)
    if found(requests.exceptions.ProxyError):
        fix = "Check HTTPS_PROXY and NO_PROXY where the engine starts."
        return errors.UnreachableError(f"The proxy did not connect to {server}.", fix)
    if found(transport.NewConnectionError, transport.ConnectTimeoutError):
        why = next((c.strerror for c in causes if isinstance(c, OSError) and c.strerror), None)
        fix = "Check the URL, the network and that the server is up."
        return errors.UnreachableError(f"Cannot reach {server}: {why or 'no answer'}.", fix)
    if found(TimeoutError, transport.ReadTimeoutError):
        fix = "Try again later, or raise the environment's timeout."
        return errors.TimedOutError(f"{server} did not answer in time.", fix)
    return errors.CutShortError(f"The connection to {server} broke before the reply ended.", _LATER)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
