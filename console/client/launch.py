"""Starts the engine on demand, and stops it."""

import os
import sys
import time

from console.client.blocking import Client
from console.client.wire import EngineUnreachableError, open_socket
from console.config.home import Home
from console.errors import InputError, TabopsError

ALREADY_RUNNING = "Another engine is already running"
_PATIENCE_SECONDS = 120
_POLL_SECONDS = 0.02


def is_running(home: Home) -> bool:
    try:
        open_socket(home.socket).close()
    except EngineUnreachableError:
        return False
    return True


def connect(home: Home) -> Client:
    """A client of the home's engine, which is started first if need be."""
    if not is_running(home):
        _require_owner(home)
        home.create()
        _start(home)
    return Client(home.socket)


def stop(home: Home) -> bool:
    """Stop the engine and wait until it has let go of its socket. False if none was running."""
    # These bring in most of the other calls, which a question has no time to import.
    from console.client.admin import Hello, Stop

    client = Client(home.socket)
    try:
        pid = client.call(Hello()).pid
    except EngineUnreachableError:
        return False
    client.call(Stop())
    deadline = time.monotonic() + _PATIENCE_SECONDS
    # The socket is the last thing that an engine removes. A new pid there is a restart.
    while home.socket.exists() and _is_alive(pid):
        if time.monotonic() > deadline:
            raise TabopsError(f"The engine is still stopping. If it hangs, run: kill -9 {pid}")
        time.sleep(_POLL_SECONDS)
    return True


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _require_owner(home: Home) -> None:
    """An operator must not put an engine of their own in the place of a shared one."""
    # A shared socket belongs to a home that exists already.
    is_foreign = home.socket.parent != home.data and not home.data.is_dir()
    for folder in filter(os.path.isdir, {home.data, home.socket.parent}):
        is_public = folder != home.data and os.access(folder, os.W_OK) and os.geteuid() != 0
        is_foreign |= folder.stat().st_uid != os.geteuid() and not is_public
    if is_foreign:
        raise EngineUnreachableError(
            f"The engine is not running at {home.socket}, and only its owner can start it. "
            "Ask them to start the service, or to run `tabops serve`."
        )


def _start(home: Home) -> None:
    import subprocess

    variables = dict(os.environ, TABOPS_SOCKET=str(home.socket))
    if home.config_file.parent == home.data:
        variables["TABOPS_HOME"] = str(home.data)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    output_path = home.logs / "startup.log"
    while time.monotonic() < deadline:
        with output_path.open("a+b") as output:
            output_path.chmod(0o600)
            start = output.tell()
            # -P keeps a folder named `console` in the working directory from being imported.
            engine = subprocess.Popen(
                [sys.executable, "-P", "-m", "console", "serve", "--quiet"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=variables,
                start_new_session=True,
            )
            while engine.poll() is None and time.monotonic() < deadline:
                if is_running(home):
                    # It outlives this process on purpose, so Popen need not warn about it.
                    engine.returncode = 0
                    return
                time.sleep(_POLL_SECONDS)
            output.seek(start)
            said = output.read().decode(errors="replace").strip().removeprefix("Error: ")
        if is_running(home):
            return
        # The one that holds the lock is starting or stopping: either way, try again.
        if ALREADY_RUNNING not in said and engine.returncode is not None:
            kind = InputError if engine.returncode == InputError.exit_code else TabopsError
            raise kind(said or f"The engine could not start. See {output_path}.")
        if f"at {home.socket}" not in said:
            raise TabopsError(said or f"The engine is slow to start. See the logs in {home.logs}.")
    raise TabopsError(f"The engine does not answer at {home.socket}. See the logs in {home.logs}.")
