"""Reads what findings are made of, at a cost that grows with neither the store nor a flight's trace."""

from sqlalchemy import Connection, bindparam, func, select, union_all

from tailplane.facts.record import Entry
from tailplane.store.records import entry_of
from tailplane.store.schema import facts, flights

_NEWEST_COUNTS = (
    "flight.opened", "flight.rerun", "flight.ended", "landing.proposal", "loop.diagnosis", "loop.model-call",
    "ledger.opened", "loop.ledger", "landing.done",
)  # fmt: skip
_OF_FLIGHT = facts.c.flight == bindparam("flight")
# Most of a ledger is checked evidence, which no finding carries. Inside a JSON string, these quotes would be escaped.
_QUALIFIES = (
    ~facts.c.body.startswith('{"kind":"ledger.changed","hypotheses":[],')
    | ~facts.c.body.endswith('"gaps":[]}')
    | facts.c.body.contains('"verified":false')
)
_SEQS = union_all(
    *(select(func.max(facts.c.seq)).where(_OF_FLIGHT, facts.c.kind == kind) for kind in _NEWEST_COUNTS),
    select(facts.c.seq).where(_OF_FLIGHT, facts.c.kind == "finding.disputed"),
    select(facts.c.seq).where(_OF_FLIGHT, facts.c.kind == "ledger.changed", _QUALIFIES),
)
_ESSENTIALS = select(facts).where(_OF_FLIGHT, facts.c.seq.in_(_SEQS)).order_by(facts.c.seq)

_RECENT = (
    select(flights.c.flight, flights.c.kind, flights.c.ending)
    .where(flights.c.intent_key == bindparam("intent_key"), flights.c.flight != bindparam("other_than"))
    .order_by(flights.c.flight.desc())
    .limit(bindparam("recent"))
    .subquery()
)
_WROTE_FIELDS = (facts.c.kind == "landing.done") & facts.c.body.contains('"fields":{"')
_PROPOSED_AT = (
    select(facts.c.at)
    .where(facts.c.flight == _RECENT.c.flight, (facts.c.kind == "landing.proposal") | _WROTE_FIELDS)
    .order_by(facts.c.seq.desc())
    .limit(1)
    .scalar_subquery()
)
_LANDED = (
    select(_RECENT.c.flight, _RECENT.c.kind)
    .where(_RECENT.c.ending == "landed", _RECENT.c.kind.is_not(None))
    .order_by(_PROPOSED_AT.desc().nulls_last(), _RECENT.c.flight.desc())
)


def landed_among(connection: Connection, recent: int, intent_key: str, other_than: int) -> list[tuple[int, str]]:
    """Of an intent's `recent` newest other flights, each landed one with its work kind, the newest proposal first."""
    rows = connection.execute(_LANDED, {"recent": recent, "intent_key": intent_key, "other_than": other_than})
    return [(row.flight, row.kind) for row in rows]


def essentials(connection: Connection, flight: int) -> list[Entry]:
    """The few facts of a flight that are needed to build its finding."""
    return [entry_of(row) for row in connection.execute(_ESSENTIALS, {"flight": flight})]
