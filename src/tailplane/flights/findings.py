"""Which earlier findings a flight is handed, and saying that one is wrong."""

import logging
from collections.abc import Iterator, Sequence

from sqlalchemy import Connection

from tailplane.facts.errors import BadInput
from tailplane.facts.findings import Disputed, Finding, FindingsConsulted
from tailplane.facts.lifecycle import Opened
from tailplane.facts.loop import PhaseChanged
from tailplane.facts.people import Person
from tailplane.facts.record import Fact, current_attempt, newest, opening_of
from tailplane.reports.findings import finding_of
from tailplane.store.home import Store
from tailplane.store.indexes.findings import essentials, landed_among
from tailplane.store.records import opening_in

RECENT_FLIGHTS = 20
REASON_CHARS = 2000
_AT_WORK = PhaseChanged(phase="investigate", state="started")


def findings_for(store: Store, facts: Sequence[Fact], flight: int = 0) -> tuple[Finding, ...]:
    """Newest first, for a flight with these facts so far. An attempt keeps the findings that it began with."""
    attempt = current_attempt(facts)
    try:
        with store.database.reading() as connection:
            if told := newest(attempt, FindingsConsulted):
                return tuple(filter(None, (_read(connection, one.flight) for one in told.findings)))
            return () if _AT_WORK in attempt else tuple(_choose(connection, opening_of(facts), flight))
    except Exception as error:  # Whatever is wrong with another flight's record, this flight can do without it.
        logging.getLogger(__name__).warning(
            "tailplane: Earlier findings could not be read (%s), so this flight has none: "
            "`tailplane verify N` checks a flight's record.",
            type(error).__name__,
        )
        return ()


def dispute(store: Store, flight: int, person: Person, reason: str) -> None:
    if not (reason := reason.strip()):
        raise BadInput("A dispute needs a reason: say what is wrong with --reason.")
    if len(reason) > REASON_CHARS:
        raise BadInput(f"The reason is {len(reason):,} characters, and {REASON_CHARS:,} is the most: shorten it.")
    with store.records.locked(flight) as record:
        if not (finding := _read(record.connection, flight)):
            raise BadInput(
                f"Flight {flight} left no finding, which takes a work kind, a result and a landing: "
                f"`tailplane show {flight}` says how it stands."
            )
        if (disputed := Disputed(by=person.name, reason=reason)) not in finding.disputes:
            record.append(disputed)


def _choose(connection: Connection, opened: Opened, flight: int) -> Iterator[Finding]:
    families, taken = set(opened.envelope.consults), set()
    if opened.intent.key is None or not families:
        return
    for other, kind in landed_among(connection, RECENT_FLIGHTS, opened.intent.key, flight):
        if kind in taken or families.isdisjoint(opening_in(connection, other).envelope.chain):
            continue
        if finding := _read(connection, other):
            taken.add(kind)
            yield finding


def _read(connection: Connection, flight: int) -> Finding | None:
    return finding_of(flight, essentials(connection, flight))
