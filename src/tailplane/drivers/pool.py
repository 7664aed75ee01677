"""Carries a server's flights in its own process, a few at a time."""

import logging
import platform
import time
from contextlib import suppress
from queue import SimpleQueue
from threading import Event, Lock, Thread

from tailplane.drivers.embedded import advertised_environments, release_orphans, sole_carrier, sweep_locks
from tailplane.drivers.retrying_port import PatientPort
from tailplane.facts.claim import Claim
from tailplane.facts.errors import DiskFull, LeaseLost
from tailplane.facts.standing import Standing
from tailplane.flights.leases import claim, hand_back
from tailplane.runner.attempt import work_unattended
from tailplane.runner.equipment import Equipment
from tailplane.store.database import StoreUnavailable
from tailplane.store.home import Store

_log = logging.getLogger(__name__)
_CLOSING_SECONDS = 3
# Trying again at once could pay a model for one reply after another that cannot be recorded.
FULL_DISK_SECONDS = 30.0


class Pool:
    def __init__(self, store: Store, equipment: Equipment, size: int, sweep_seconds: float = 1) -> None:
        self._store = store
        self._equipment = equipment
        self._sweep_seconds = sweep_seconds
        self._queue: SimpleQueue[int | None] = SimpleQueue()
        self._queued: set[int] = set()
        self._claims: dict[int, Claim] = {}
        self._claiming = Lock()
        self._closing = Event()
        # Daemons, so that a call that cannot be interrupted does not keep the process alive.
        self._workers = [Thread(target=self._serve, name="carrier", daemon=True) for _ in range(size)]
        self._sweeper = Thread(target=self._sweep, name="sweeper", daemon=True)

    def start(self) -> None:
        for thread in (*self._workers, self._sweeper):
            thread.start()

    def attend(self, flight: int) -> None:
        # Two threads may both queue it, which is harmless: only one can claim it.
        if flight not in self._queued:
            self._queued.add(flight)
            self._queue.put(flight)

    def close(self) -> None:
        """Running flights are handed back, for the next runner to carry on from their facts."""
        self._closing.set()
        with self._claiming:
            for claimed in list(self._claims.values()):
                with suppress(DiskFull, StoreUnavailable):  # The next start finds its lock free.
                    hand_back(self._store, claimed, "The server was shut down.")
        for _ in self._workers:
            self._queue.put(None)
        deadline = time.monotonic() + _CLOSING_SECONDS
        for thread in (*self._workers, self._sweeper):
            thread.join(max(0, deadline - time.monotonic()))

    def _sweep(self) -> None:
        """Queue the flights seen waiting in two sweeps, so the command that opened one has time to run it."""
        seen: set[int] | None = None
        while not self._closing.is_set():
            try:
                release_orphans(self._store, self._leased_elsewhere())
                waiting = self._waiting()
                for flight in sorted(waiting if seen is None else waiting & seen):
                    self.attend(flight)
                seen = waiting
            except StoreUnavailable as error:
                _log.warning("Waiting flights could not be looked for. %s", error)
            except DiskFull as full:
                self._wait_for_room(full)
            except Exception:
                _log.exception("Waiting flights could not be looked for.")
            self._closing.wait(self._sweep_seconds)

    def _leased_elsewhere(self) -> list[Standing]:
        """A fleet's runner holds no lock, and may work for another server of this store. Its adverts show it alive."""
        leased = [one for one in self._store.records.leased() if one.flight not in self._claims]
        alive = {one.account for one in self._store.runners.present()} if any(one.holder for one in leased) else ()
        return [one for one in leased if one.holder not in alive]

    def _waiting(self) -> set[int]:
        return {
            one.flight
            for one in self._store.records.waiting_on("runner")
            if one.flight not in self._queued
            and (not one.environment or one.environment in self._environments(one.flight))
        }

    def _environments(self, flight: int) -> tuple[str, ...]:
        return advertised_environments(self._store, flight, self._equipment)

    def _serve(self) -> None:
        while (flight := self._queue.get()) and not self._closing.is_set():
            self._queued.discard(flight)
            try:
                # The sweep says so, once for all flights, and finds this one again.
                with suppress(StoreUnavailable):
                    self._carry(flight)
            except DiskFull as full:
                self._wait_for_room(full)
            except Exception:
                _log.exception("Flight %d could not be carried.", flight, extra={"flight": flight})

    def _carry(self, flight: int) -> None:
        if self._store.records.standing(flight).waiting != "runner":
            return
        with sole_carrier(self._store, flight) as sole:
            while sole and (claimed := self._claim(flight)):
                try:
                    with suppress(LeaseLost):
                        work_unattended(claimed, PatientPort(self._store, claimed), self._equipment)
                except DiskFull as full:
                    # With the flight's lock held, so that no other worker takes it meanwhile.
                    self._wait_for_room(full)
                finally:
                    del self._claims[flight]
        sweep_locks(self._store)

    def _wait_for_room(self, full: DiskFull) -> None:
        _log.warning("%s Flights carry on when there is.", full)
        self._closing.wait(FULL_DISK_SECONDS)

    def _claim(self, flight: int) -> Claim | None:
        environments = self._environments(flight)
        with self._claiming:
            claimed = None if self._closing.is_set() else claim(self._store, flight, platform.node(), environments)
            if claimed:
                self._claims[flight] = claimed
            return claimed
