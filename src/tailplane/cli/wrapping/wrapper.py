"""Runs a command as if tailplane were not there, and has a failure diagnosed by another process.

Whatever becomes of that process, this one still ends as the command did.
"""

import errno
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

from tailplane.cli.wrapping.relay import Relay, Transcript, write_all
from tailplane.cli.wrapping.uncommitted import Work, read_work

_STDOUT, _STDERR = 1, 2
_CANNOT_RUN, _NOT_FOUND = 126, 127
# A passing command pays for this look at the checkout.
_LOOK_SECONDS, _LOOK_BYTES = 0.5, 16 << 20


def _signals(names: str) -> list[int]:
    return [getattr(signal, name) for name in names.split() if hasattr(signal, name)]


_FROM_THE_KEYBOARD = _signals("SIGINT SIGQUIT")
_CANCELLING = [*_FROM_THE_KEYBOARD, *_signals("SIGTERM SIGHUP")]
_PASSED_ON = [*_CANCELLING, *_signals("SIGUSR1 SIGUSR2 SIGALRM")]
_NO_FAILURE = [*_CANCELLING, *_signals("SIGPIPE")]


class Request(NamedTuple):
    command: Sequence[str]
    prove: bool = False
    base: str | None = None
    as_json: bool = False
    runs: int | None = None


class Failed(NamedTuple):
    """What the diagnosing process is sent."""

    request: Request
    status: int
    """Negative for a signal."""
    output: bytes
    dropped: int
    """How many bytes the middle of the output lacks."""
    work: Work | None
    """As it was before the command, if that was quick to read."""


def plain_request(arguments: Sequence[str]) -> Request | None:
    """Reads the usual spelling of `run`'s arguments without loading typer, which reads or refuses any other."""
    request, words = Request(()), iter(arguments)
    for word in words:
        if word == "--":
            command = tuple(words)
            return request._replace(command=command) if command else None
        if word == "--prove":
            request = request._replace(prove=True)
        elif word == "--json":
            request = request._replace(as_json=True)
        elif word == "--base":
            request = request._replace(base=next(words, None))
        else:
            break
    return None


def wrap(request: Request) -> NoReturn:
    children, transcript, flight = _Children(), Transcript(), b""
    work = read_work(_LOOK_SECONDS, _LOOK_BYTES)
    try:
        status = _run(request, children, transcript)
    except OSError as error:
        status = _NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN
        _say(f"{request.command[0]!r} cannot be run: {'it was not found' if status == _NOT_FOUND else error.strerror}.")
    else:
        if status and not children.cancelled and -status not in _NO_FAILURE:
            try:
                flight = _diagnose(Failed(request, status, transcript.text(), transcript.dropped, work), children)
            except (OSError, MemoryError) as error:
                _say(f"The diagnosis could not be started: {error!r}.")
    if request.as_json:
        with suppress(OSError):
            write_all(_STDOUT, flight or b"null\n")
    _end_as(status)


class _Children:
    """Starts one process at a time, and passes it the signals that are sent to this one."""

    def __init__(self) -> None:
        self.cancelled = False
        self._process: subprocess.Popen[bytes] | None = None
        self._unsent: list[int] = []
        self._environment = _environment_as_given()
        # One that is ignored, as under nohup, stays ignored in the command too.
        for number in _PASSED_ON:
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._pass_on)

    def start(
        self, command: Sequence[str], stdin: int | None, stdout: int | None, stderr: int | None
    ) -> subprocess.Popen[bytes]:
        self._process = None
        # Inherited files stay open, as make's job server needs.
        self._process = process = subprocess.Popen(
            command, stdin=stdin, stdout=stdout, stderr=stderr, env=self._environment, close_fds=False
        )
        while self._unsent:
            process.send_signal(self._unsent.pop(0))
        return process

    def _pass_on(self, number: int, _frame: object) -> None:
        self.cancelled |= number in _CANCELLING
        if self._process is None:
            self._unsent.append(number)
        elif not (number in _FROM_THE_KEYBOARD and _has_the_keyboard()):
            self._process.send_signal(number)


def _has_the_keyboard() -> bool:
    """If so, the terminal has sent its signal to the command already."""
    if sys.platform == "win32":
        return True
    with suppress(OSError), Path("/dev/tty").open("rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _environment_as_given() -> dict[str, str]:
    """In the C locale Python sets LC_CTYPE for itself. Only Linux can say what it was."""
    variables = dict(os.environ)
    with suppress(OSError):
        given = dict(
            row.partition("=")[::2] for row in os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
        )
        variables.pop("LC_CTYPE", None)
        variables |= {"LC_CTYPE": given["LC_CTYPE"]} if "LC_CTYPE" in given else {}
    return variables


def _run(request: Request, children: _Children, transcript: Transcript) -> int:
    destinations = _destinations(request.as_json)
    ended, end = os.pipe()
    relays = {each: Relay(each, transcript, ended) for each in set(destinations) if each}
    stdout, stderr = (relays[each].inlet if each else None for each in destinations)
    for number in _signals("SIGWINCH"):
        signal.signal(number, lambda *_: _resize(list(relays.values())))
    try:
        process = children.start(request.command, None, stdout, stderr)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        # A shell runs a script that has no `#!` line itself.
        process = children.start(["/bin/sh", "-c", '"$@"', "sh", *request.command], None, stdout, stderr)
    for relay in relays.values():
        os.close(relay.inlet)
        relay.start()
    status = process.wait()
    os.close(end)
    for relay in relays.values():
        relay.join()
        if relay.error:
            _say(f"Some of the command's output could not be written: {relay.error.strerror}.")
    return status


def _resize(relays: Sequence[Relay]) -> None:
    for relay in relays:
        if relay.is_alive():
            relay.resize()


def _destinations(as_json: bool) -> tuple[int | None, int | None]:
    """Of the command's two streams. None is one that is closed. Two that lead to one place share a relay, for order."""
    stdout, stderr = (None if stream is None else stream.fileno() for stream in (sys.__stdout__, sys.__stderr__))
    if as_json or (stdout and stderr and sys.platform != "win32" and os.path.sameopenfile(stdout, stderr)):
        return stderr, stderr
    return stdout, stderr


def _diagnose(failed: Failed, children: _Children) -> bytes:
    """Gives the flight as JSON, if that was asked for."""
    import pickle

    # -P keeps the project's own modules from standing in for tailplane's.
    diagnosing = [sys.executable, "-P", "-m", "tailplane.cli.wrapping.diagnosing"]
    stderr = None if sys.__stderr__ else subprocess.DEVNULL
    process = children.start(diagnosing, subprocess.PIPE, subprocess.PIPE, stderr)
    flight, _ = process.communicate(pickle.dumps(failed))
    if process.returncode < 0 and not children.cancelled:
        _say(f"The diagnosis was ended by signal {-process.returncode}.")
    return flight if flight.endswith(b"\n}\n") else b""


def _say(sentence: str) -> None:
    if sys.__stderr__:
        with suppress(OSError):
            write_all(_STDERR, f"tailplane: {sentence}\n".encode(errors="replace"))


def _end_as(status: int) -> NoReturn:
    if status < 0 and sys.platform != "win32":
        import resource

        # A core of this process would overwrite the command's.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
        # A container's first process cannot signal itself.
        status = 128 - status
    # Python's own shutdown gives up the handlers, so a late signal would replace the status.
    os._exit(status)
