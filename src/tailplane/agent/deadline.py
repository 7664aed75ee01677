"""Runs work in a watched thread, so Ctrl-C, the wall clock and a stop act at once, whatever it is stuck in."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from itertools import count
from threading import RLock, Thread
from typing import TypeVar

from tailplane.facts.claim import RecordPort
from tailplane.facts.diagnosis import Seen
from tailplane.facts.envelope import Budget
from tailplane.facts.loop import LoopEnded
from tailplane.facts.record import RunnerFact


class Cancelled(BaseException):
    """Unwinds cancelled work. It is a BaseException so that no error handler catches it."""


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
    """Keeps cancelled work from writing to the flight, since a hung thread cannot be killed and may wake."""

    def __init__(self, port: RecordPort, cancellation: Cancellation) -> None:
        self._port = port
        self._cancellation = cancellation

    def report(self, *facts: RunnerFact) -> None:
        with self._cancellation.held_off():
            self._port.report(*facts)

    def check_lease(self) -> None:
        with self._cancellation.held_off():
            self._port.check_lease()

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


Done = TypeVar("Done")

_TICK = 0.1
_TICKS_BETWEEN_POLLS = 5
_TIME_TO_HANG_UP = 0.2


class OutOfTime(Exception):
    """The work was interrupted, and can record nothing more."""


def out_of_time(budget: Budget) -> LoopEnded:
    return LoopEnded(outcome="exhausted", reason=f"The wall clock's {budget.wall_clock} s ran out.", spent="wall-clock")


def watch(
    work: Callable[[RecordPort, Cancellation], Done],
    port: RecordPort,
    seconds: float,
    each_tick: Callable[[], None] = lambda: None,
) -> Done:
    if seconds <= 0:
        raise OutOfTime
    deadline, cancellation = time.monotonic() + seconds, Cancellation()
    future: Future[Done] = Future()

    def run() -> None:
        try:
            future.set_result(work(CancellablePort(port, cancellation), cancellation))
        except BaseException as error:
            future.set_exception(error)

    try:
        # Not an executor, whose threads are joined at exit.
        Thread(target=run, name="tailplane-loop", daemon=True).start()
        for tick in count(1):
            if wait([future], _TICK).done:
                break
            if time.monotonic() >= deadline:
                raise OutOfTime
            each_tick()
            if tick % _TICKS_BETWEEN_POLLS == 0:
                port.check_lease()
        return future.result()
    finally:
        cancellation.cancel()
        wait([future], _TIME_TO_HANG_UP)
