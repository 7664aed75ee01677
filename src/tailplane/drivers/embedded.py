"""Carries a flight in this process until it ends or waits."""

import platform
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from filelock import FileLock, Timeout

from tailplane.drivers.retrying_port import PatientPort
from tailplane.facts.errors import BadInput, DiskFull, LeaseLost
from tailplane.facts.record import RunnerFact
from tailplane.facts.standing import Standing
from tailplane.flights import steering
from tailplane.flights.access import local_person
from tailplane.flights.leases import claim, interrupt_judged, release
from tailplane.runner.attempt import work
from tailplane.runner.equipment import Equipment
from tailplane.store.database import StoreUnavailable
from tailplane.store.home import Store

Watcher = Callable[[RunnerFact], None]
# Long enough for a process that has just reported to let go.
_HANDOVER_SECONDS = 2


def carry(store: Store, flight: int, equipment: Equipment, watcher: Watcher = lambda _: None) -> None:
    """Ctrl-C stops a flight that is at work. One whose work is done stays open, and the interrupt is raised again."""
    advertised = advertised_environments(store, flight, equipment)
    with sole_carrier(store, flight) as sole:
        try:
            while sole and (claimed := claim(store, flight, platform.node(), advertised)):
                with suppress(LeaseLost):
                    work(claimed, PatientPort(store, claimed), equipment, watcher)
        except DiskFull as full:
            raise DiskFull(full.place, full.cause, f"free some space, then `tailplane resume {flight}`") from full
        except StoreUnavailable as error:
            raise StoreUnavailable(f"{error} Then `tailplane resume {flight}` carries the flight on.") from error
        except KeyboardInterrupt:
            if interrupt_judged(store, flight):
                raise
            # The flight may have ended just before the key was pressed.
            with suppress(BadInput):
                steering.stop(store, flight, local_person())
    sweep_locks(store)


def runner_is_gone(store: Store, flight: int) -> AbstractContextManager[bool]:
    """Whether the process that leased the flight has died. If so, no other can take the flight meanwhile."""
    standing = store.records.standing(flight)
    # A fleet's runner holds no lock here, and Temporal notices when it is gone.
    return sole_carrier(store, flight) if standing.leased and not standing.holder else nullcontext(False)


def release_orphans(store: Store, leased: Iterable[Standing]) -> None:
    for standing in leased:
        with sole_carrier(store, standing.flight, patience=0) as sole:
            if sole:
                with store.records.locked(standing.flight) as record:
                    if record.standing.leased and record.standing.generation == standing.generation:
                        release(record, "Its runner went away.")


@contextmanager
def sole_carrier(store: Store, flight: int, patience: float = _HANDOVER_SECONDS) -> Iterator[bool]:
    """Lock the flight, and yield whether that worked. A dead process's lock is free, so its lease can be ended."""
    lock = FileLock(store.home / "leases" / f"{flight}.lock")
    try:
        lock.acquire(timeout=patience)
    except Timeout:
        yield False
        return
    try:
        # The file is for this home, and outlasts a restart of the database. This is for other machines.
        with store.database.reserving(f"carrying {flight}", patience) as reserved:
            yield reserved
    finally:
        lock.release()


def sweep_locks(store: Store) -> None:
    """Only an ended flight's lock may go: two processes could each hold one that was removed and made again."""
    for lock in (store.home / "leases").glob("*.lock"):
        with suppress(OSError, ValueError, BadInput):
            if store.records.standing(int(lock.stem)).ending:
                lock.unlink()


def advertised_environments(store: Store, flight: int, equipment: Equipment) -> tuple[str, ...]:
    if equipment.environment:
        return (equipment.environment,)
    return (store.records.opening(flight).envelope.environments or ())[:1]
