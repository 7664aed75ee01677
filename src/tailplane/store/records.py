"""Each flight's append-only, hash-chained facts, and the index that follows them."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, fields
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, bindparam, func, select, true

from tailplane.facts.context import FirstPass
from tailplane.facts.errors import NotFound
from tailplane.facts.lifecycle import Ended, Evaluated, Opened, Rerun, Waiting
from tailplane.facts.loop import ModelCalled
from tailplane.facts.record import FACT_TYPES, Entry, Fact, current_patch
from tailplane.facts.standing import Standing
from tailplane.store import schema
from tailplane.store.blob_uses import end_uses, index_uses
from tailplane.store.columns import timestamp_text
from tailplane.store.database import Database, hold
from tailplane.store.indexes.listing import index_listing
from tailplane.store.indexes.sightings import index_sightings
from tailplane.store.indexes.spend import index_spend
from tailplane.store.indexes.waiting import close_gates, index_gates
from tailplane.store.schema import flights

LARGEST_FLIGHT = 2**31 - 1
_NEW_FLIGHTS = "new flights"
_NEXT_FLIGHT = select(func.coalesce(func.max(flights.c.flight), 0) + 1)
_OPENING = select(schema.facts.c.body).where(schema.facts.c.flight == bindparam("flight"), schema.facts.c.seq == 1)
# These run for every fact, and building a statement costs more than running it.
_INDEX_ROW = select(flights).where(flights.c.flight == bindparam("flight"))
_UPDATE_INDEX = flights.update().where(flights.c.flight == bindparam("number"))
_INSERT_FACT = schema.facts.insert()
_ENTRIES = (
    select(schema.facts)
    .where(schema.facts.c.flight == bindparam("flight"), schema.facts.c.seq > bindparam("after"))
    .order_by(schema.facts.c.seq)
)
_STANDING_FIELDS = tuple(field.name for field in fields(Standing))


class FleetFlight(NamedTuple):
    """The few columns that the fleet's sweep reads of each flight that waits for a runner or has one."""

    flight: int
    generation: int
    leased: bool


def chain_hash(previous: str, flight: int, seq: int, at: datetime, body: str) -> str:
    return hashlib.sha256(f"{previous}\n{flight}\n{seq}\n{timestamp_text(at)}\n{body}".encode()).hexdigest()


def subject_of(flight: int) -> str:
    return f"flight {flight}"


class LockedRecord:
    """One flight's record, which nobody else can write to until the transaction ends."""

    def __init__(self, connection: Connection, flight: int) -> None:
        hold(connection, subject_of(flight))
        self.connection = connection
        row = index_row(connection, flight)
        self.standing = standing_of(row)
        self._seq: int = row.last_seq
        self._hash: str = row.last_hash

    def facts(self) -> list[Fact]:
        return [entry.fact for entry in _entries(self.connection, self.standing.flight, after=0)]

    def append(self, *facts: Fact) -> None:
        before, flight = self.standing, self.standing.flight
        for fact in facts:
            at, body = datetime.now(UTC), fact.model_dump_json()
            self._seq += 1
            self._hash = chain_hash(self._hash, flight, self._seq, at, body)
            self.connection.execute(
                _INSERT_FACT,
                {"flight": flight, "seq": self._seq, "at": at, "kind": fact.kind, "body": body, "hash": self._hash},
            )
            self.standing = self.standing.after(fact)
            self._index(fact, at)
        index_listing(self.connection, before, self.standing)
        changed = {name: value for name, value in vars(self.standing).items() if value != getattr(before, name)}
        self.connection.execute(
            _UPDATE_INDEX, {**changed, "number": flight, "last_seq": self._seq, "last_hash": self._hash}
        )

    def _index(self, fact: Fact, at: datetime) -> None:
        connection, flight = self.connection, self.standing.flight
        index_uses(connection, flight, fact)
        match fact:
            case FirstPass():
                index_sightings(connection, self.standing, fact)
            case ModelCalled():
                index_spend(connection, self.standing.kind, at, fact)
            case Evaluated():
                index_gates(connection, flight, fact, opening_in(connection, flight).envelope.obligations)
            case Rerun():
                close_gates(connection, flight)
            case Ended():
                close_gates(connection, flight)
                end_uses(connection, flight, at, current_patch(self.facts()))


def new_record(connection: Connection, opened: Opened, *facts: Fact) -> LockedRecord:
    # Not a sequence, which skips numbers after a crash and lets a later flight appear before an earlier one.
    hold(connection, _NEW_FLIGHTS)
    flight: int = connection.execute(_NEXT_FLIGHT).scalar_one()
    blank = Standing(flight=flight, opened_at=datetime.now(UTC))
    connection.execute(flights.insert(), {**asdict(blank), "last_seq": 0, "last_hash": ""})
    record = LockedRecord(connection, flight)
    record.append(opened, *facts)
    return record


class Records:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, opened: Opened, *facts: Fact) -> int:
        with self._database.writing(_NEW_FLIGHTS) as connection:
            return new_record(connection, opened, *facts).standing.flight

    @contextmanager
    def locked(self, flight: int) -> Iterator[LockedRecord]:
        with self._database.writing(subject_of(flight)) as connection:
            yield LockedRecord(connection, flight)

    def standing(self, flight: int) -> Standing:
        with self._database.reading() as connection:
            return standing_of(index_row(connection, flight))

    def entries(self, flight: int, after: int = 0) -> list[Entry]:
        with self._database.reading() as connection:
            found = _entries(connection, flight, after) if 0 < flight <= LARGEST_FLIGHT else []
            if not found:
                index_row(connection, flight)  # Raises if there is no such flight.
            return found

    def facts(self, flight: int) -> list[Fact]:
        return [entry.fact for entry in self.entries(flight)]

    def lengths(self, watched: Collection[int]) -> dict[int, int]:
        """How many facts each of these flights has."""
        query = select(flights.c.flight, flights.c.last_seq).where(flights.c.flight.in_(watched))
        with self._database.reading() as connection:
            return {row.flight: row.last_seq for row in connection.execute(query)}

    def opening(self, flight: int) -> Opened:
        with self._database.reading() as connection:
            index_row(connection, flight)
            return opening_in(connection, flight)

    def recent(
        self,
        limit: int | None = None,
        intent_key: str | None = None,
        intent: str | None = None,
        before: int | None = None,
    ) -> list[Standing]:
        query = select(flights).order_by(flights.c.flight.desc()).limit(limit and min(limit, LARGEST_FLIGHT))
        if before is not None:
            query = query.where(flights.c.flight < before)
        if intent_key is not None:
            query = query.where(flights.c.intent_key == intent_key)
        if intent is not None:
            query = query.where(flights.c.intent == intent)
        with self._database.reading() as connection:
            return [standing_of(row) for row in connection.execute(query)]

    def waiting_on(self, *whom: Waiting) -> list[Standing]:
        """The flights that wait on any of these, oldest first."""
        return self._oldest_first(flights.c.waiting.in_(whom))

    def needing_the_fleet(self) -> list[FleetFlight]:
        """The flights for which `Standing.needs_the_fleet` is true."""
        query = select(*(flights.c[name] for name in FleetFlight._fields)).where(
            (flights.c.waiting == "runner") | ((flights.c.leased == true()) & flights.c.holder.is_not(None))
        )
        with self._database.reading() as connection:
            return list(map(FleetFlight._make, connection.execute(query).all()))

    def leased_outside_the_fleet(self) -> list[Standing]:
        return self._oldest_first((flights.c.leased == true()) & flights.c.holder.is_(None))

    def leased(self) -> list[Standing]:
        return self._oldest_first(flights.c.leased == true())

    def at_work(self) -> list[Standing]:
        """The flights that are ready or leased, oldest first."""
        return self._oldest_first(flights.c.stage.in_(("ready", "leased")))

    def _oldest_first(self, condition: ColumnElement[bool]) -> list[Standing]:
        query = select(flights).where(condition).order_by(flights.c.flight)
        with self._database.reading() as connection:
            return [standing_of(row) for row in connection.execute(query)]


def index_row(connection: Connection, flight: int) -> Row[Any]:
    row = connection.execute(_INDEX_ROW, {"flight": flight}).first() if 0 < flight <= LARGEST_FLIGHT else None
    if row is None:
        raise NotFound(f"There is no flight {flight}: `tailplane flights` lists them.")
    return row


def standing_of(row: Row[Any]) -> Standing:
    return Standing(**{name: getattr(row, name) for name in _STANDING_FIELDS})


def standings_of(connection: Connection, wanted: Sequence[int]) -> list[Standing]:
    """The standings of these flights in the order given, skipping any that do not exist."""
    rows = {row.flight: row for row in connection.execute(select(flights).where(flights.c.flight.in_(wanted)))}
    return [standing_of(rows[flight]) for flight in wanted if flight in rows]


def _entries(connection: Connection, flight: int, after: int) -> list[Entry]:
    return [entry_of(row) for row in connection.execute(_ENTRIES, {"flight": flight, "after": after}).all()]


def entry_of(row: Sequence[Any]) -> Entry:
    """`row` is a whole row of `facts`. It is unpacked, since reading a thousand rows by name is slow."""
    _, seq, at, kind, body, hash_ = row
    return Entry(seq, at, hash_, FACT_TYPES[kind].model_validate_json(body))


def opening_in(connection: Connection, flight: int) -> Opened:
    return Opened.model_validate_json(connection.execute(_OPENING, {"flight": flight}).scalar_one())
