"""The life of the engine's process: the lock, the socket, signals and a clean stop."""

import asyncio
import ctypes
import fcntl
import gc
import os
import shutil
import signal
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from aiohttp import web

from console import __version__
from console.client.launch import ALREADY_RUNNING, is_running
from console.client.wire import short_address
from console.config.file import ConfigFile
from console.config.home import Home
from console.engine.api import build_app
from console.engine.core import open_engine
from console.engine.logs import start_logging
from console.errors import InputError, TabopsError

_GRACE_SECONDS = 0.1
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_LARGE_BLOCK_BYTES = 4 << 20


def serve(home: Home, *, quiet: bool = False) -> None:
    """Run until `tabops stop` or a signal."""
    os.umask(0o077)
    _give_back_large_blocks()
    home.create()
    with ExitStack() as on_exit:
        on_exit.enter_context(_sole_engine(home))
        config = ConfigFile(home.config_file)
        # Relative paths in the configuration start from its folder.
        os.chdir(home.config_file.parent)
        start_logging(home.logs, to_stderr=not quiet)
        asyncio.run(_run(home, config, on_exit))


async def _run(home: Home, config: ConfigFile, on_exit: ExitStack) -> None:
    async with open_engine(home, config) as engine:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(number, engine.stop_requested.set)
        loop.add_signal_handler(signal.SIGHUP, config.refresh)
        runner = web.AppRunner(build_app(engine), access_log=None, shutdown_timeout=_GRACE_SECONDS)
        await runner.setup()
        try:
            listener = _bind(home, config.settings.engine.socket_group)
            # Removed last, since `tabops stop` waits for that.
            on_exit.callback(home.socket.unlink, missing_ok=True)
            await web.SockSite(runner, listener).start()
            # The objects made at start are never freed, so the collector need not walk them.
            gc.freeze()
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
            engine.activity.log("info", f"tabops {__version__} engine started")
            await engine.stop_requested.wait()
        finally:
            await runner.cleanup()


def _give_back_large_blocks() -> None:
    """Left alone, glibc keeps a freed block of up to 32 MB for each thread that has used one."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGE_BLOCK_BYTES)
        # Each download thread would otherwise keep its own arena of freed memory.
        mallopt(_M_ARENA_MAX, 2)


@contextmanager
def _sole_engine(home: Home) -> Iterator[None]:
    try:
        lock = home.lock.open("a+")
    except OSError as error:
        raise InputError(
            f"Cannot open {home.lock}: {error.strerror}. Run the engine as the home's owner."
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.seek(0)
            raise TabopsError(
                f"{ALREADY_RUNNING} on this store, at {lock.read() or home.socket}. "
                "Use that one, or run `tabops stop`."
            ) from None
        if is_running(home):
            raise InputError(
                f"The engine of another home listens on {home.socket}. Change TABOPS_SOCKET."
            )
        lock.truncate(0)
        lock.write(str(home.socket))
        lock.flush()
        yield


def _bind(home: Home, group: str | None) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    try:
        if home.socket.is_socket():
            home.socket.unlink()
        with short_address(home.socket) as address:
            listener.bind(address)
        if group:
            shutil.chown(home.socket, group=group)
        home.socket.chmod(0o660 if group else 0o600)
    except (OSError, LookupError) as error:
        listener.close()
        raise InputError(
            f"Cannot listen on {home.socket}: {getattr(error, 'strerror', None) or error}. Its "
            "folder must be writable, and the engine's user must be in socket_group."
        ) from None
    return listener
