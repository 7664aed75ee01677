"""Pages of flights: those that match a search, and those that need a person."""

import re
from typing import NamedTuple

from tailplane.facts.people import Person
from tailplane.facts.standing import Standing
from tailplane.flights.gates import gates_among, why_barred
from tailplane.reports.gates import Gate
from tailplane.reports.view import FlightView, view_flight
from tailplane.store.home import Store
from tailplane.store.indexes.listing import Wanted, matching
from tailplane.store.indexes.waiting import Queue, queue_for
from tailplane.store.records import standings_of

_NUMBER = re.compile(r"#?([0-9]{1,9})")


class FlightsPage(NamedTuple):
    flights: list[Standing]
    """Newest first."""
    newer: bool
    older: bool


class Need(NamedTuple):
    standing: Standing
    gates: list[tuple[Gate, str | None]]
    """Each with why this person cannot answer it."""
    view: FlightView | None
    """Where it waits for more than its gates."""


def page_of_flights(
    store: Store, wanted: Wanted, size: int, before: int | None = None, after: int | None = None
) -> FlightsPage:
    with store.database.reading() as connection:
        found = matching(connection, wanted, size + 1, before=before, after=after)
        more = len(found) > size
        flights = standings_of(connection, sorted(found[:size], reverse=True))
    if after is None:
        return FlightsPage(flights, newer=before is not None, older=more)
    return FlightsPage(flights, newer=more, older=True)


def flight_numbered(store: Store, search: str) -> Standing | None:
    if not (number := _NUMBER.fullmatch(search.strip())):
        return None
    with store.database.reading() as connection:
        return next(iter(standings_of(connection, [int(number[1])])), None)


def inbox_of(store: Store, person: Person, skip: int, limit: int) -> tuple[Queue, list[Need]]:
    with store.database.reading() as connection:
        queue = queue_for(connection, person, skip, limit)
        standings = standings_of(connection, queue.flights)
    return queue, [_need(store, person, standing) for standing in standings]


def _need(store: Store, person: Person, standing: Standing) -> Need:
    entries = store.records.entries(standing.flight)
    gates = gates_among(store, standing, entries)
    return Need(
        standing,
        [(gate, why_barred(store, person, gate.approver or "", standing)) for gate in gates],
        None if standing.waiting == "gate" else view_flight(standing.flight, entries),
    )
