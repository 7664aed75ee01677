"""One process and all that it starts, watched until they end or pass a limit."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from tailplane.facts.errors import ServiceError
from tailplane.sandbox.limits import Limits, Meter, descendants

_TICK = 0.1


class Finished(NamedTuple):
    status: int
    output: bytes
    """Both streams, as they were interleaved."""
    exceeded: str | None = None
    """The limit that it was stopped at."""

    @property
    def passed(self) -> bool:
        return self.status == 0 and self.exceeded is None

    @property
    def timed_out(self) -> bool:
        return self.exceeded is not None and self.exceeded.endswith(" s")


class _Ends:
    """The start and the end of a stream. Only whole lines, since half of a secret would escape redaction."""

    def __init__(self, kept: int) -> None:
        self._half, self._start, self._end = kept // 2, bytearray(), bytearray()
        self.size = 0

    def add(self, data: bytes) -> None:
        self.size += len(data)
        room = self._half - len(self._start)
        self._start += data[:room]
        self._end += data[room:]
        del self._end[: -self._half]

    def joined(self) -> bytes:
        if self.size == len(self._start) + len(self._end):
            return bytes(self._start + self._end)
        start, end = self._start[: self._start.rfind(b"\n") + 1], self._end.partition(b"\n")[2]
        return bytes(start + f"[{self.size - len(start) - len(end):,} bytes left out]\n".encode() + end)


def supervise(
    command: Sequence[str],
    environment: Mapping[str, str],
    folders: Sequence[Path],
    limits: Limits,
    check: Callable[[], object],
) -> Finished:
    """Run the command in the first of its writable `folders`. It is killed at a limit, or if `check` raises."""
    meter, ends = Meter(limits, folders), _Ends(limits.kept)
    with _start(command, environment, folders[0]) as process:
        assert process.stdout
        pipe, exceeded = process.stdout.fileno(), None
        try:
            while exceeded is None and _still_runs(process, pipe, ends):
                check()
                exceeded = meter.exceeded(process.pid, ends.size)
        finally:
            _kill(process)
        _read(pipe, ends)
    return Finished(process.returncode, ends.joined(), exceeded or meter.disk_exceeded())


def _start(command: Sequence[str], environment: Mapping[str, str], folder: Path) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        raise ServiceError(f"{command[0]} could not be started ({error.strerror}): see `tailplane doctor`.") from None


def _still_runs(process: subprocess.Popen[bytes], pipe: int, ends: _Ends) -> bool:
    if not _read(pipe, ends):
        with suppress(subprocess.TimeoutExpired):
            process.wait(_TICK)
    return process.poll() is None


def _read(pipe: int, ends: _Ends) -> bool:
    """Read output for one tick. Returns False once every writer has closed the pipe."""
    until = time.monotonic() + _TICK
    while (left := until - time.monotonic()) > 0 and select.select([pipe], [], [], left)[0]:
        if not (data := os.read(pipe, 1 << 16)):
            return False
        ends.add(data)
    return True


def _kill(process: subprocess.Popen[bytes]) -> None:
    for member in descendants(process.pid) if process.returncode is None else ():
        with suppress(psutil.Error):
            member.kill()
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
