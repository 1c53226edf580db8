"""Hands one alert to one receiver. No error repeats a URL, a password or a command's output."""

import asyncio
import os
import signal
import smtplib
import socket
import ssl
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE
from urllib.parse import urlsplit

import aiohttp
import msgspec

from console.alerts import formats
from console.client.alerts import Alert
from console.config.receiver import Receiver
from console.errors import TabopsError
from console.tableau.threads import Threads
from console.units import parse_duration

_PORTS = {"starttls": 587, "implicit": 465, "none": 25}
_LONGEST_WAIT_SECONDS = 3600


class NotTakenError(TabopsError):
    """The receiver did not take the alert."""

    # The seconds that it asked to be left alone.
    retry_after: float = 0


class PartlyTakenError(NotTakenError):
    """A mail went to some of its addresses. Another try would only repeat it to those."""


async def send(alert: Alert, receiver: Receiver, threads: Threads) -> None:
    """Raises `TabopsError`. Blocking work goes to `threads`, which a silent server cannot fill."""
    seconds = parse_duration(receiver.timeout)
    try:
        if receiver.kind == "email":
            await threads.run(partial(_mail, alert, receiver, seconds))
        elif receiver.command:
            await _run(alert, receiver.command, seconds)
        else:
            await _post(alert, receiver, seconds, threads)
    except TimeoutError:
        raise NotTakenError(f"It gave no answer in {seconds:g} s.") from None
    except (OSError, aiohttp.ClientError, ValueError) as error:
        raise NotTakenError(_explained(error)) from None


async def _post(alert: Alert, receiver: Receiver, seconds: float, threads: Threads) -> None:
    url = (await threads.run(receiver.secret_ref("url").read)).reveal()
    if (scheme := urlsplit(url).scheme) not in ("http", "https"):
        raise NotTakenError("Its URL does not start with https://. Put the whole URL in its place.")
    trust = await threads.run(partial(_trust, receiver)) if scheme == "https" else True
    timeout = aiohttp.ClientTimeout(total=seconds)
    headers = {"Content-Type": "application/json", "Idempotency-Key": alert.id}
    body = msgspec.json.encode(formats.BODIES[receiver.kind](alert))
    async with (
        aiohttp.ClientSession(timeout=timeout, trust_env=True) as session,
        session.post(url, data=body, headers=headers, allow_redirects=False, ssl=trust) as reply,
    ):
        if reply.status >= 300:
            is_passing = reply.status == 429 or reply.status >= 500
            advice = "" if is_passing else " Check its URL."
            error = NotTakenError(f"It answered {reply.status}.{advice}")
            if (wait := reply.headers.get("Retry-After", "")).isdecimal():
                error.retry_after = min(float(wait), _LONGEST_WAIT_SECONDS)
            raise error


def _mail(alert: Alert, receiver: Receiver, seconds: float) -> None:
    # Left to itself, smtplib looks up this machine's name, which can take a minute.
    place = receiver.host or "", receiver.port or _PORTS[receiver.tls], socket.gethostname()
    server: smtplib.SMTP
    if receiver.tls == "implicit":
        server = smtplib.SMTP_SSL(*place, timeout=seconds, context=_trust(receiver))
    else:
        server = smtplib.SMTP(*place, timeout=seconds)
    with closing(server):
        if receiver.tls == "starttls":
            server.starttls(context=_trust(receiver))
        if receiver.username:
            server.login(receiver.username, receiver.secret_ref("password").read().reveal())
        refused = server.send_message(formats.mail(alert, receiver))
        with suppress(OSError):
            server.quit()
    if refused:
        raise PartlyTakenError(f"The mail server refused {', '.join(refused)}. Check `to`.")


async def _run(alert: Alert, command: str, seconds: float) -> None:
    process = await asyncio.create_subprocess_shell(
        command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True
    )
    try:
        async with asyncio.timeout(seconds):
            await process.communicate(msgspec.json.encode(alert) + b"\n")
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise NotTakenError(
            f"Its command exited with {process.returncode}. Run it by hand as the engine's user "
            "to see why."
        )


def _trust(receiver: Receiver) -> ssl.SSLContext:
    file = Path(receiver.ca_file).expanduser() if receiver.ca_file else None
    try:
        return ssl.create_default_context(cafile=file)
    except OSError:
        raise NotTakenError(f"Cannot read certificates from {file}. Check ca_file.") from None


def _explained(error: Exception) -> str:
    match error:
        case ssl.SSLCertVerificationError():
            return "Its certificate is not trusted. Name its authority's certificate in ca_file."
        case ssl.SSLError():
            return "TLS failed. Check its port, and whether it speaks TLS there."
        case smtplib.SMTPAuthenticationError():
            return "The mail server refused the sign-in. Check username and the password."
        case smtplib.SMTPNotSupportedError():
            return f"{error} Check port, tls and username."
        case smtplib.SMTPRecipientsRefused():
            return f"The mail server refused {', '.join(error.recipients)}. Check `to`."
        case smtplib.SMTPResponseException():
            return f"The mail server answered {error.smtp_code}. See its log."
        case smtplib.SMTPServerDisconnected():
            return "The mail server hung up or gave no answer. Check host, port and tls."
        case OSError(errno=int(number)) if number > 0:
            return f"It cannot be reached: {os.strerror(number)}. Check its address."
    return f"It cannot be reached ({type(error).__name__}). Check its address."
