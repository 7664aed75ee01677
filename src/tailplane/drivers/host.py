"""Carries a flight for an outside agent: each call claims it, reads its facts, and hands it back."""

import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from tailplane.agent.toolbox import Arguments
from tailplane.drivers.embedded import advertised_environments, carry, sole_carrier
from tailplane.drivers.retrying_port import PatientPort
from tailplane.facts.errors import BadInput, TailplaneError
from tailplane.facts.ledger import LedgerConcluded
from tailplane.facts.record import current_attempt, newest
from tailplane.flights.leases import claim_for_host, hand_back
from tailplane.flights.queries.runners import hosted_flights
from tailplane.own_secrets import require_patterns
from tailplane.reports.view import view_flight
from tailplane.runner.equipment import Equipment
from tailplane.runner.hosting import Reply, Visit, visit
from tailplane.store.home import Store

TIME_TO_PROPOSE = timedelta(minutes=10)
_BRIEF_WAIT_SECONDS = 1


class Host:
    def __init__(self, store: Store, equipment: Equipment) -> None:
        self._store = store
        self._equipment = equipment
        self._served: set[int] = set()

    def brief(self, flight: int) -> Reply:
        return self._serve(flight, lambda _: Reply(""))

    def call(self, flight: int, tool: str, arguments: Arguments) -> Reply:
        return self._serve(flight, lambda call: call.use(tool, arguments))

    def end_round(self, flight: int) -> Reply:
        return self._serve(flight, Visit.end_round)

    def object_to_stopping(self, flight: int) -> str:
        """Why the agent must not stop yet, or nothing if it may. Each objection costs a round."""
        with self._unless_busy(flight) as free:
            reply = self._visit(flight, Visit.try_to_stop) if free else Reply("")
        self._land(flight)
        return reply.text if self._takes_calls(flight) else ""

    def hang_up(self) -> None:
        for flight in sorted(self._served):
            self.leave(flight)

    def leave(self, flight: int) -> None:
        """The agent has disconnected. End the flight if its ledger is concluded, and otherwise leave it waiting."""
        self._close_if_concluded(flight, timedelta())

    def close_forgotten(self) -> None:
        with suppress(TailplaneError):
            for flight in hosted_flights(self._store):
                self._close_if_concluded(flight, TIME_TO_PROPOSE)

    def _serve(self, flight: int, act: Callable[[Visit], Reply]) -> Reply:
        opened = self._store.records.opening(flight)
        require_patterns(opened, self._equipment.redactor)
        # No call outlasts the wall clock, so that is how long one from another process may need waiting for.
        loop = opened.envelope.loop
        patience = loop.budget.wall_clock if loop.executor == "host" else 0
        with sole_carrier(self._store, flight, patience) as sole:
            if not sole:
                raise BadInput(f"Flight {flight} is being worked on elsewhere: see `tailplane show {flight}`.")
            reply = self._visit(flight, act)
        self._served.add(flight)
        self._land(flight)
        return reply if self._takes_calls(flight) else replace(reply, text=f"{reply.text}\n\n{self._where(flight)}")

    def _visit(self, flight: int, act: Callable[[Visit], Reply]) -> Reply:
        environments = advertised_environments(self._store, flight, self._equipment)
        claimed = claim_for_host(self._store, flight, platform.node(), environments)
        try:
            return visit(claimed, PatientPort(self._store, claimed), self._equipment, act)
        finally:
            hand_back(self._store, claimed)

    def _close_if_concluded(self, flight: int, idle: timedelta) -> None:
        with suppress(TailplaneError):
            if self._takes_calls(flight) and self._concluded(flight, idle):
                with self._unless_busy(flight) as free:
                    if free and self._concluded(flight, idle):
                        self._visit(flight, Visit.try_to_stop)
                self._land(flight)

    def _concluded(self, flight: int, idle: timedelta) -> bool:
        entries = self._store.records.entries(flight)
        attempt = current_attempt([entry.fact for entry in entries])
        return bool(newest(attempt, LedgerConcluded)) and datetime.now(UTC) - entries[-1].at >= idle

    @contextmanager
    def _unless_busy(self, flight: int) -> Iterator[bool]:
        with sole_carrier(self._store, flight, _BRIEF_WAIT_SECONDS) as sole:
            yield sole and self._takes_calls(flight)

    def _takes_calls(self, flight: int) -> bool:
        return self._store.records.standing(flight).stage in ("ready", "leased")

    def _land(self, flight: int) -> None:
        standing = self._store.records.standing(flight)
        if standing.ending or standing.waiting == "runner":
            carry(self._store, flight, self._equipment)

    def _where(self, flight: int) -> str:
        view = view_flight(flight, self._store.records.entries(flight))
        if view.ending:
            return f"Flight {flight} has ended, {view.ending}. The user can see it with `tailplane show {flight}`."
        if view.waiting == "question":
            return f"Put the question to the user, who answers with `tailplane answer {flight} TEXT`. Then carry on."
        return f"Flight {flight} takes no more calls for now. The user can see why with `tailplane show {flight}`."
