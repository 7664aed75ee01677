"""The destinations that are inside the store, and so land in the transaction that accepts the work."""

from collections.abc import Callable

from tailplane.facts.changes import Landed, LandingFailed
from tailplane.facts.envelope import DestinationKind
from tailplane.flights.destinations.airspace import land_registration
from tailplane.flights.destinations.flights import land_flights
from tailplane.flights.destinations.rules import land_rule_change
from tailplane.store.records import LockedRecord

# Each raises `BadInput` before it writes anything, or not at all.
LANDERS: dict[DestinationKind, Callable[[LockedRecord], Landed | LandingFailed]] = {
    "airspace-registration": land_registration,
    "envelope-change": land_rule_change,
    "flight": land_flights,
}
