"""The index of open gates, and the order in which flights need a person."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, case, exists, false, func, select

from tailplane.facts.envelope import Obligation
from tailplane.facts.intent import rule_change_prefix
from tailplane.facts.lifecycle import Evaluated, Waiting
from tailplane.facts.people import ADMIN, Person
from tailplane.store.schema import accounts, flights, gates

ON_A_PERSON: tuple[Waiting, ...] = ("gate", "question", "person", "halted")


class Queue(NamedTuple):
    flights: list[int]
    """The part that was asked for."""
    yours: int
    """How many at the head of the whole queue this person can move on."""
    total: int


def close_gates(connection: Connection, flight: int) -> None:
    connection.execute(gates.delete().where(gates.c.flight == flight))


def index_gates(
    connection: Connection, flight: int, evaluated: Evaluated, obligations: Mapping[str, Obligation]
) -> None:
    close_gates(connection, flight)
    for name, obligation in obligations.items():
        if (verdict := evaluated.obligations.get(name)) and verdict.state == "awaiting":
            connection.execute(
                gates.insert(), {"flight": flight, "obligation": name, "role": obligation.approver or ""}
            )


def queue_for(connection: Connection, person: Person, skip: int, limit: int) -> Queue:
    """Their gates, then questions, work to do and stuck flights, then other people's gates. Oldest first in each."""
    at_a_gate, waits = flights.c.waiting == "gate", flights.c.waiting.in_(ON_A_PERSON)
    anothers = at_a_gate & ~_may_answer(connection, person)
    rank = case(
        (anothers, 4), (at_a_gate, 0), (flights.c.waiting == "question", 1), (flights.c.stage == "ready", 2), else_=3
    )
    total, others = connection.execute(select(func.count(), func.count(case((anothers, 1)))).where(waits)).one()
    part = select(flights.c.flight).where(waits).order_by(rank, flights.c.flight).offset(skip).limit(limit)
    return Queue(list(connection.scalars(part)), total - others, total)


def is_left_to_opener(connection: Connection, person: Person, flight: int, role: str) -> bool:
    """Whether this gate is on an admin's own rule change, and no other user could answer it."""
    gate = select(gates.c.flight).join(flights, gates.c.flight == flights.c.flight)
    left = gate.where(gates.c.flight == flight, gates.c.role == role, _left_to_opener(connection, person))
    return connection.execute(left).first() is not None


def _left_to_opener(connection: Connection, person: Person) -> ColumnElement[bool]:
    """The gates on this admin's rule changes that nobody else could answer, so a sole admin can undo a change."""
    users = select(accounts.c.name, accounts.c.roles).where(accounts.c.kind == "user")
    roles = {name: held.split(",") for name, held in connection.execute(users)} if person.holds(ADMIN) else {}
    others = {role for name, held in roles.items() if name != person.name for role in held}
    if person.name not in roles or ADMIN in others:
        return false()
    return flights.c.intent_key.startswith(rule_change_prefix()) & gates.c.role.not_in(sorted(others))


def _may_answer(connection: Connection, person: Person) -> ColumnElement[bool]:
    gate = exists().where(gates.c.flight == flights.c.flight)
    if person.roles is None:
        return gate
    theirs = gate if person.holds(ADMIN) else gate.where(gates.c.role.in_(sorted(person.roles)))
    return ((flights.c.opened_by != person.name) & theirs) | gate.where(_left_to_opener(connection, person))
