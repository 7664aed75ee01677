"""The record's port for work in this process, which outlasts a restart of the database."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from threading import Lock
from typing import TypeVar

from tailplane.facts.claim import Claim
from tailplane.facts.diagnosis import Seen
from tailplane.facts.errors import LeaseLost
from tailplane.facts.record import RunnerFact
from tailplane.flights.leases import StorePort
from tailplane.store.database import StoreUnavailable
from tailplane.store.home import Store

Done = TypeVar("Done")

PATIENCE_SECONDS = 60
_log = logging.getLogger(__name__)


class PatientPort:
    def __init__(self, store: Store, claimed: Claim) -> None:
        self._store, self._flight = store, claimed.flight
        self._port = StorePort(store, claimed.flight, claimed.generation)
        self._sent: int | None = 0
        """None after a send that was cut short."""
        self._sending = Lock()

    def report(self, *facts: RunnerFact) -> None:
        with self._sending:
            after, self._sent = self._sent, None
            if after is None:
                after = _patiently(lambda: self._store.records.standing(self._flight)).reported
            # With `after`, facts whose commit went unanswered are not appended twice.
            _patiently(partial(self._port.report, *facts, after=after))
            self._sent = after + len(facts)

    def check_lease(self) -> None:
        _patiently(self._port.check_lease)

    def put_blob(self, blocks: Iterable[bytes]) -> str:
        return self._store.blobs.put(blocks, trying=_patiently)

    def read_blob(self, digest: str) -> Iterator[bytes]:
        return self._store.blobs.read(digest, trying=_patiently)

    def recall(self, fingerprints: Sequence[str]) -> dict[str, Seen]:
        return _patiently(partial(self._port.recall, fingerprints))


def _patiently(act: Callable[[], Done]) -> Done:
    try:
        return act()
    except StoreUnavailable as error:
        _log.warning("%s Waiting up to %d s for it.", error, PATIENCE_SECONDS)
    from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_exponential

    retrying = Retrying(
        retry=retry_if_exception_type(StoreUnavailable),
        stop=stop_after_delay(PATIENCE_SECONDS),
        wait=wait_exponential(multiplier=0.1, max=1),
        reraise=True,
    )
    try:
        return retrying(act)
    except StoreUnavailable as error:
        # A ServiceError would fail the flight, which can be carried on from its facts.
        raise LeaseLost(str(error)) from error
