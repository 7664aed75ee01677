"""Finding flights: by what they were opened for, by a search, or by who they wait for."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tailplane.code.checkout import find_checkout
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import log_key, run_key
from tailplane.facts.people import Person
from tailplane.facts.standing import Standing
from tailplane.flights.gates import gates_among, why_barred
from tailplane.flights.intents.files import STDIN, opened_logs
from tailplane.flights.intents.tickets import address_of, file_key, name_in, names_a_file
from tailplane.forges.addresses import parse_run_address
from tailplane.forges.items.names import Link, item_key
from tailplane.logs.reading.cleaning import clean
from tailplane.own_secrets import redactor_for
from tailplane.reports.gates import Gate
from tailplane.reports.view import FlightView, view_flight
from tailplane.settings import load_settings
from tailplane.store.home import Store
from tailplane.store.indexes.listing import Wanted, matching
from tailplane.store.indexes.waiting import Queue, queue_for
from tailplane.store.records import standings_of


def find_flights(
    store: Store, keys: Sequence[str], text: str | None, limit: int | None, before: int | None = None
) -> list[Standing]:
    """By key, and else by the intent's text. No file is read, so a server may pass on what it was sent."""
    known = {key for key in keys if store.records.recent(1, intent_key=key)}
    if not known:
        return [] if keys and text is None else store.records.recent(limit, intent=text, before=before)
    found = [standing for key in known for standing in store.records.recent(limit, intent_key=key, before=before)]
    return sorted(found, key=lambda standing: -standing.flight)[:limit]


def in_pages(
    read_page: Callable[[int, int | None], list[FlightView]], limit: int | None, page_size: int = 200
) -> Iterator[FlightView]:
    """Newest first, holding one page at a time. `read_page` takes a size and the last page's last flight."""
    given, before = 0, None
    while size := page_size if limit is None else min(limit - given, page_size):
        yield from (page := read_page(size, before))
        if len(page) < size:
            return
        given, before = given + size, page[-1].flight


def intent_keys(intent: str) -> Iterator[str]:
    """Each key that it can have, since that depends on the work kind. No request is made."""
    name = name_in(intent)
    if name and (address := address_of(name, find_checkout(Path.cwd()))):
        yield item_key(address)
        return
    if isinstance(name, Link):
        yield name.key
    if key := _run_key(intent):
        yield key
    elif not name and intent != STDIN and names_a_file(intent):
        yield from _file_keys(intent)


def _file_keys(source: str) -> Iterator[str]:
    redactor, digests = redactor_for(load_settings()), []
    yield redactor.redact(file_key(source))
    # A ticket is still found when its file has been emptied or deleted.
    with suppress(BadInput), opened_logs(source) as logs:
        for log in logs:
            hasher = hashlib.sha256()
            for block in clean(log.chunks, redactor):
                hasher.update(block)
            digests.append(hasher.hexdigest())
        yield log_key(digests)


def _run_key(intent: str) -> str | None:
    address = parse_run_address(intent)
    if address and address.host and address.run_id:
        from tailplane.forges.gitlab.instance import configured_instance

        gitlab = configured_instance()
        repository = gitlab.project_in(address.repository) if address.host == gitlab.host else address.repository
        return run_key(address.host, repository, address.run_id)
    return None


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
