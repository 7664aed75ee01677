"""Real processes that skip the second of imports, for tests of signals, crashes and rivals.

Where start-up is the subject, or a limit must be inherited, use `tests.support.cli.start`.
"""

import atexit
import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def _server():
    ours, theirs = socket.socketpair()
    # A process with threads cannot fork safely, and output is buffered as it is for users.
    variables = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONUNBUFFERED": ""}
    command = [sys.executable, "-P", Path(__file__).with_name("fork_server.py")]
    with theirs:
        server = subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=variables)
    atexit.register(server.communicate, timeout=30)
    atexit.register(ours.close)
    return ours


class Fork:
    """`python ARGUMENTS...` in this folder and environment. It behaves as a `Popen` with three pipes."""

    def __init__(self, *arguments):
        self._channel, theirs = socket.socketpair()
        (its_in, stdin), (stdout, its_out), (stderr, its_err) = os.pipe(), os.pipe(), os.pipe()
        handed = [theirs.detach(), its_in, its_out, its_err]
        socket.send_fds(_server(), [b"."], handed)
        for descriptor in handed:
            os.close(descriptor)
        self.stdin, self.stdout, self.stderr = os.fdopen(stdin, "wb"), os.fdopen(stdout, "rb"), os.fdopen(stderr, "rb")
        request = [str(Path.cwd()), dict(os.environ), list(map(str, arguments))]
        self._channel.sendall(json.dumps(request).encode() + b"\n")
        self._told = self._channel.makefile("rb")
        self.pid, self.returncode = int(self._told.readline()), None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.communicate()

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def wait(self, timeout=120):
        if self.returncode is None:
            self._channel.settimeout(timeout)
            with self._channel, self._told:
                try:
                    self.returncode = int(self._told.readline())
                finally:
                    self.kill()
        return self.returncode

    def communicate(self, timeout=120):
        self.stdin.close()
        with ThreadPoolExecutor() as readers:
            said = readers.map(_rest_of, (self.stdout, self.stderr))
            self.wait(timeout)
            return tuple(said)


def _rest_of(pipe):
    if pipe.closed:
        return b""
    with pipe:
        return pipe.read()


def fork(*words):
    """Starts `tailplane WORDS...`."""
    return Fork("-m", "tailplane", *words)


def run_forked(*arguments, code=0):
    """Runs `python ARGUMENTS...` to its end."""
    process = Fork(*arguments)
    _, err = process.communicate()
    assert process.returncode == code, err
