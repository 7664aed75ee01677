"""How many flights wait for a runner, are leased and have ended. Each count is read through an index."""

from datetime import datetime
from typing import NamedTuple, get_args

from sqlalchemy import Connection, func, select, true

from tailplane.facts.lifecycle import Ending, Waiting
from tailplane.store.schema import facts, flights


class Backlog(NamedTuple):
    flights: int
    since: datetime | None
    """When the one that has waited longest began to."""


def backlogs(connection: Connection) -> dict[str | None, Backlog]:
    """By environment. A flight's wait began with its newest fact, so its time at a gate does not count."""
    began = select(facts.c.at).where(facts.c.flight == flights.c.flight, facts.c.seq == flights.c.last_seq)
    query = select(flights.c.environment, func.count(), func.min(began.scalar_subquery()))
    rows = connection.execute(query.where(flights.c.waiting == "runner").group_by(flights.c.environment))
    return {environment: Backlog(count, since) for environment, count, since in rows}


def leases(connection: Connection) -> dict[str | None, int]:
    """By environment."""
    query = select(flights.c.environment, func.count()).where(flights.c.leased == true())
    return dict(connection.execute(query.group_by(flights.c.environment)).all())


def waits(connection: Connection) -> dict[str, int]:
    return _counts(connection, "waiting", get_args(Waiting))


def endings(connection: Connection) -> dict[str, int]:
    return _counts(connection, "ending", get_args(Ending))


def _counts(connection: Connection, field: str, values: tuple[str, ...]) -> dict[str, int]:
    query = select(flights.c[field], func.count()).where(flights.c[field].in_(values)).group_by(flights.c[field])
    return dict.fromkeys(values, 0) | dict(connection.execute(query).all())
