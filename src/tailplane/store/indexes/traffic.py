"""For a fleet's operator: how many flights wait, are leased and have ended, and which runners are present."""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple, get_args

from sqlalchemy import Connection, func, select, true

from tailplane.facts.fleet import ADVERT_SECONDS, Advert, SeenRunner
from tailplane.facts.lifecycle import Ending, Waiting
from tailplane.store.accounts import ACCOUNTS
from tailplane.store.database import Database
from tailplane.store.schema import accounts, facts, flights, runners

_FORGOTTEN_AFTER = timedelta(seconds=3 * ADVERT_SECONDS)


class Backlog(NamedTuple):
    flights: int
    since: datetime | None
    """When the one that has waited longest began to."""


def backlogs(connection: Connection) -> dict[str | None, Backlog]:
    """The waiting flights of each environment. A wait starts at the newest fact, so time at a gate is left out."""
    began = select(facts.c.at).where(facts.c.flight == flights.c.flight, facts.c.seq == flights.c.last_seq)
    query = select(flights.c.environment, func.count(), func.min(began.scalar_subquery()))
    rows = connection.execute(query.where(flights.c.waiting == "runner").group_by(flights.c.environment))
    return {environment: Backlog(count, since) for environment, count, since in rows}


def leases(connection: Connection) -> dict[str | None, int]:
    """How many flights are leased in each environment."""
    query = select(flights.c.environment, func.count()).where(flights.c.leased == true())
    return dict(connection.execute(query.group_by(flights.c.environment)).all())


def waits(connection: Connection) -> dict[str, int]:
    return _counts(connection, "waiting", get_args(Waiting))


def endings(connection: Connection) -> dict[str, int]:
    return _counts(connection, "ending", get_args(Ending))


class Runners:
    """The runners that have lately advertised. This is only for display: Temporal decides who gets a flight."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def saw(self, account: str, advert: Advert) -> None:
        now, same = datetime.now(UTC), (runners.c.account == account) & (runners.c.name == advert.name)
        with self._database.writing(ACCOUNTS) as connection:
            connection.execute(runners.delete().where(same | (runners.c.seen_at < now - _FORGOTTEN_AFTER)))
            connection.execute(
                runners.insert(),
                {"account": account, "name": advert.name, "seen_at": now, "advert": advert.model_dump_json()},
            )

    def forget(self, account: str, name: str) -> None:
        with self._database.writing(ACCOUNTS) as connection:
            connection.execute(runners.delete().where(runners.c.account == account, runners.c.name == name))

    def present(self) -> list[SeenRunner]:
        lately = runners.c.seen_at >= datetime.now(UTC) - _FORGOTTEN_AFTER
        query = select(runners, accounts.c.environments.is_not(None).label("limited")).join(accounts).where(lately)
        with self._database.reading() as connection:
            rows = connection.execute(query.order_by(runners.c.account, runners.c.name)).all()
        return [
            SeenRunner(
                **dict(Advert.model_validate_json(row.advert)),
                account=row.account,
                seen_at=row.seen_at,
                limited=row.limited,
            )
            for row in rows
        ]


def _counts(connection: Connection, field: str, values: tuple[str, ...]) -> dict[str, int]:
    query = select(flights.c[field], func.count()).where(flights.c[field].in_(values)).group_by(flights.c[field])
    return dict.fromkeys(values, 0) | dict(connection.execute(query).all())
