"""A program in a real pty, with the time at which each thing reached the screen."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from pathlib import Path
from typing import NamedTuple

import pyte

_PATIENCE_SECONDS = 120
# A frame can arrive in several reads. Reading it out first keeps pyte's own time out of a figure.
_FRAME_GAP_SECONDS = 0.001


class KeyTime(NamedTuple):
    seconds: float
    # Of the program's main thread, up to a moment after the paint.
    cpu_seconds: float


class PtyScreen:
    def __init__(self, command, variables, size):
        self._screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self._screen)
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
        # The time and size of each burst of output.
        self.frames = []
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            command,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=variables | {"TERM": "xterm-256color", "LANG": "C.UTF-8"},
            start_new_session=True,
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        os.close(self._master)
        self.process.terminate()
        self.process.wait()

    def row(self, y):
        cells = self._screen.buffer[y]
        return "".join(cells[x].data for x in range(self._screen.columns))

    def top(self, rows=8):
        return "\n".join(map(self.row, range(rows)))

    def wait_for(self, condition):
        """When the output that made `condition()` true had arrived."""
        deadline = time.perf_counter() + _PATIENCE_SECONDS
        while not condition():
            if time.perf_counter() > deadline:
                raise TimeoutError("\n".join(self._screen.display))
            self._read(1)
        return self.frames[-1][0]

    def time_keys(self, keys, condition):
        """The time from sending `keys` to the paint that makes `condition()` true."""
        assert not condition(), "the screen must change for there to be anything to time"
        cpu, sent = self._cpu_seconds(), time.perf_counter()
        self.send(keys)
        return KeyTime(self.wait_for(condition) - sent, self._cpu_at_frame - cpu)

    def send(self, keys):
        os.write(self._master, keys.encode())

    def watch(self, seconds):
        """The frames that arrive in this time."""
        first, end = len(self.frames), time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self._read(left)
        return self.frames[first:]

    def _cpu_seconds(self):
        return int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[0]) / 1e9

    def _read(self, seconds):
        data = b""
        while select.select([self._master], [], [], _FRAME_GAP_SECONDS if data else seconds)[0]:
            data += os.read(self._master, 1 << 16)
            arrived = time.perf_counter()
        if data:
            self._cpu_at_frame = self._cpu_seconds()
            self.frames.append((arrived, len(data)))
            self._stream.feed(data)
