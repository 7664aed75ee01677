"""Lets the thread that watches some work stop the thread that does it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from threading import RLock

from tailplane.facts.claim import RecordPort
from tailplane.facts.diagnosis import Seen
from tailplane.facts.record import RunnerFact


class Cancelled(BaseException):
    """Unwinds work that nobody waits for any more, past every handler of errors."""


class Cancellation:
    def __init__(self) -> None:
        self._lock = RLock()
        self._cancelled = False
        self._abort: Callable[[], object] | None = None

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
            if self._abort:
                self._abort()

    def check(self) -> None:
        if self._cancelled:
            raise Cancelled

    @contextmanager
    def held_off(self) -> Iterator[None]:
        """Run the block to its end, or not at all."""
        with self._lock:
            self.check()
            yield

    @contextmanager
    def aborted_by(self, abort: Callable[[], object]) -> Iterator[None]:
        with self.held_off():
            self._abort = abort
        try:
            yield
        finally:
            with self._lock:
                self._abort = None


class CancellablePort:
    """A thread that hung cannot be killed. When it does go on, this keeps it from writing to the flight."""

    def __init__(self, port: RecordPort, cancellation: Cancellation) -> None:
        self._port = port
        self._cancellation = cancellation

    def send(self, *facts: RunnerFact) -> None:
        with self._cancellation.held_off():
            self._port.send(*facts)

    def put_blob(self, blocks: Iterable[bytes]) -> str:
        # The blocks may come from a download that stalls, so cancelling does not wait for them.
        return self._port.put_blob(self._until_cancelled(blocks))

    def read_blob(self, digest: str) -> Iterator[bytes]:
        return self._until_cancelled(self._port.read_blob(digest))

    def recall(self, fingerprints: Sequence[str]) -> dict[str, Seen]:
        return self._port.recall(fingerprints)

    def _until_cancelled(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        for block in blocks:
            self._cancellation.check()
            yield block
