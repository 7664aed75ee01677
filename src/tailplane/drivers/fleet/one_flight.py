"""One flight, from when Temporal hands it to this runner until it ends or waits."""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from tailplane.drivers.fleet.client import HttpPort, RunnerClient
from tailplane.drivers.fleet.wire import Grant, Turn
from tailplane.facts.errors import LeaseLost, needing_room
from tailplane.facts.fleet import Advert
from tailplane.runner.attempt import work_unattended
from tailplane.runner.equipment import Equipment

_log = logging.getLogger(__name__)


class FlightRun:
    def __init__(self, flight: int, turn: Turn, advert: Advert, client: RunnerClient, equipment: Equipment) -> None:
        self._flight, self._turn, self._advert = flight, turn, advert
        self._client, self._equipment = client, equipment
        self._port: HttpPort | None = None
        self.has_begun = False
        self.given_up = Event()

    @needing_room("temporary files")
    def run(self) -> None:
        """Claim and work on leases until none is granted. The server refuses a turn that Temporal has ended."""
        self.has_begun = True
        while not self.given_up.is_set() and (grant := self._claim()):
            claim = grant.claim
            _log.info("Flight %d is leased, to %s.", claim.flight, claim.task, extra={"flight": claim.flight})
            with TemporaryDirectory(prefix="tailplane-", ignore_cleanup_errors=True) as cache, suppress(LeaseLost):
                self._port = HttpPort(self._client, claim, self.given_up, Path(cache))
                work_unattended(claim, self._port, self._equipped_for(grant))

    def hand_back(self) -> None:
        if self._port:
            self._port.hand_back()

    def _equipped_for(self, grant: Grant) -> Equipment:
        """Add the server's settings. The runner's own prices win, since it may use another account."""
        own, options = self._equipment, self._equipment.options
        if options.input_price is None and options.output_price is None:
            options = replace(options, input_price=grant.input_price, output_price=grant.output_price)
        return replace(own, redactor=own.redactor.with_patterns(grant.redact), options=options)

    def _claim(self) -> Grant | None:
        return self._client.claim(self._flight, self._advert, self._turn, self.given_up)
