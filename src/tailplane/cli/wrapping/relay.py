"""Passes a command's output on, byte for byte and as it comes, and keeps a copy in memory."""

import os
import select
import subprocess
import sys
import threading
from collections import deque
from contextlib import suppress

_READ_BYTES = 1 << 16
# More than a pipe holds, so it covers all that a command wrote before it ended.
_BYTES_AFTER_THE_END = 2 << 20
_FIRST_BYTES, _LAST_BYTES = 16 << 20, 48 << 20


class Transcript:
    """The output of both streams. Of a huge one it keeps the start and the end."""

    def __init__(self) -> None:
        self._first, self._last = bytearray(), deque[bytes]()
        self._last_bytes = self.dropped = 0
        self._lock = threading.Lock()

    def add(self, data: bytes) -> None:
        with self._lock:
            if len(self._first) < _FIRST_BYTES:
                self._first += data
                return
            self._last.append(data)
            self._last_bytes += len(data)
            while self._last_bytes > _LAST_BYTES:
                size = len(self._last.popleft())
                self._last_bytes -= size
                self.dropped += size

    def text(self) -> bytes:
        first, last = bytes(self._first), b"".join(self._last)
        if not self.dropped:
            return first + last
        # Half a secret matches no pattern, so the lines that the gap cuts go too.
        return first.rpartition(b"\n")[0] + b"\n[output left out]\n" + last.partition(b"\n")[2]


class Relay(threading.Thread):
    """The command writes to `inlet`, which is a terminal if `destination` is one."""

    def __init__(self, destination: int, transcript: Transcript, ended: int) -> None:
        """`ended` becomes readable when the command has ended."""
        super().__init__(daemon=True)
        self._destination, self._transcript, self._ended = destination, transcript, ended
        self._unfinished_line = b""
        self.error: OSError | None = None
        """What kept output from its destination, other than a reader that went away."""
        self._outlet, self.inlet = _terminal_like(destination) or os.pipe()
        self.resize()

    def resize(self) -> None:
        if sys.platform != "win32" and os.isatty(self._outlet):
            import termios

            with suppress(termios.error, OSError):
                termios.tcsetwinsize(self._outlet, termios.tcgetwinsize(self._destination))

    def run(self) -> None:
        try:
            self._copy()
        except BrokenPipeError:
            pass
        except OSError as error:
            self.error = error
        finally:
            # If the destination is gone, the command learns so from its next write.
            os.close(self._outlet)
            self._transcript.add(self._unfinished_line and self._unfinished_line + b"\n")

    def _copy(self) -> None:
        left = _BYTES_AFTER_THE_END
        while True:
            ready = [self._outlet] if sys.platform == "win32" else _readable(self._outlet, self._ended)
            if self._outlet not in ready or left <= 0:
                self._hand_over()
                return
            if not (data := self._read()):
                return
            left -= len(data) if self._ended in ready else 0
            self._keep(data)
            write_all(self._destination, data)

    def _read(self) -> bytes:
        # A terminal's end is an error.
        with suppress(OSError):
            return os.read(self._outlet, _READ_BYTES)
        return b""

    def _keep(self, data: bytes) -> None:
        """Whole lines, so that the other stream cannot land in the middle of one."""
        data = self._unfinished_line + data
        end = data.rfind(b"\n") + 1 or (len(data) if len(data) > _READ_BYTES else 0)
        self._transcript.add(data[:end])
        self._unfinished_line = data[end:]

    def _hand_over(self) -> None:
        """The command left a process behind that may still write. It is neither waited for nor cut off."""
        subprocess.call(
            ["/bin/sh", "-c", "exec 3<&0; command -p cat <&3 2>/dev/null &"],
            stdin=self._outlet,
            stdout=self._destination,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


def write_all(destination: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(destination, rest) :]
        except BlockingIOError:
            select.select([], [destination], [])


def _readable(outlet: int, ended: int) -> list[int]:
    ready = select.select([outlet, ended], [], [])[0]
    # The command's last write may have come between the looks at the two.
    return ready if outlet in ready else [ended, *select.select([outlet], [], [], 0)[0]]


def _terminal_like(destination: int) -> tuple[int, int] | None:
    if sys.platform == "win32" or not os.isatty(destination):
        return None
    import termios

    try:
        outlet, inlet = os.openpty()
        modes = termios.tcgetattr(inlet)
        # The real terminal turns line feeds into CRLF, and must be the only one to.
        modes[1] &= ~termios.OPOST
        termios.tcsetattr(inlet, termios.TCSANOW, modes)
    except (OSError, termios.error):
        return None
    return outlet, inlet
