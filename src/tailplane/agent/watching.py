"""Runs work in a daemon thread while the caller's thread watches it.

So Ctrl-C, the wall clock and a stop from elsewhere take effect at once, whatever the work is stuck in.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from itertools import count
from threading import Thread
from typing import TypeVar

from tailplane.agent.deadline import CancellablePort, Cancellation
from tailplane.facts.claim import RecordPort
from tailplane.facts.envelope import Budget
from tailplane.facts.loop import LoopEnded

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
                port.send()
        return future.result()
    finally:
        cancellation.cancel()
        wait([future], _TIME_TO_HANG_UP)
