"""The index of failures by fingerprint: which causes a repository has had, and how often."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from typing import NamedTuple

from sqlalchemy import Connection, Text, exists, func, select, true, type_coerce

from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Attribution, Category, Seen
from tailplane.facts.standing import Standing
from tailplane.store.database import Database, hold
from tailplane.store.schema import facts, flights, sightings

# One log or run counts once, however often it was diagnosed.
BUILDS = func.count(sightings.c.intent_key.distinct())
_MOST_BUILDS = 2**31 - 1
_DISPUTED = exists().where(facts.c.flight == sightings.c.flight, facts.c.kind == "finding.disputed")
_DAY = func.substr(type_coerce(sightings.c.at, Text), 1, 10).label("day")


class Recurring(NamedTuple):
    repository: str | None
    fingerprint: str
    builds: int
    first_at: datetime
    last_at: datetime
    flight: int
    """The newest that saw it."""
    summary: str
    category: Category
    attribution: Attribution


class Recurrence(NamedTuple):
    repository: str
    flight: int
    """The newest that saw it."""
    summary: str
    category: Category
    attribution: Attribution
    builds: Counter[str]
    """By UTC day."""


def index_sightings(connection: Connection, standing: Standing, first_pass: FirstPass) -> None:
    hold(connection, f"build {standing.intent_key}")
    connection.execute(sightings.delete().where(sightings.c.flight == standing.flight))
    for position, failure in enumerate(first_pass.failures):
        counted = exists().where(
            sightings.c.repository == _scope(standing.repository),
            sightings.c.fingerprint == failure.fingerprint,
            sightings.c.flight.in_(select(flights.c.flight).where(flights.c.intent_key == standing.intent_key)),
            sightings.c.counts == true(),
        )
        connection.execute(
            sightings.insert(),
            {
                "flight": standing.flight,
                "position": position,
                "repository": _scope(standing.repository),
                "intent_key": standing.intent_key,
                "at": standing.opened_at,
                "counts": not connection.scalar(select(counted)),
                **failure.model_dump(include={"fingerprint", "summary", "category", "attribution"}),
            },
        )


class Sightings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def before(self, standing: Standing, fingerprints: Sequence[str]) -> dict[str, Seen]:
        """What other builds of this flight's repository showed."""
        seen = {}
        with self._database.reading() as connection:
            for fingerprint in fingerprints:
                same = (
                    sightings.c.repository == _scope(standing.repository),
                    sightings.c.fingerprint == fingerprint,
                    sightings.c.intent_key != standing.intent_key,
                )
                builds, first_at = connection.execute(select(BUILDS, func.min(sightings.c.at)).where(*same)).one()
                if not builds:
                    continue
                newest_first = select(sightings).where(*same).order_by(sightings.c.flight.desc()).limit(1)
                last = connection.execute(newest_first).one()
                # A model's diagnosis is about the first cause, and a first pass adds nothing to the summary.
                explained = connection.execute(
                    newest_first.join(flights)
                    .add_columns(flights.c.title)
                    .where(sightings.c.position == 0, flights.c.ending == "landed", flights.c.model.is_not(None))
                    .where(~_DISPUTED)
                ).first()
                seen[fingerprint] = Seen(
                    builds=builds,
                    first_at=first_at,
                    last_at=last.at,
                    flight=(explained or last).flight,
                    attribution=(explained or last).attribution,
                    found=explained.title if explained else None,
                )
        return seen

    def recurring(self, repository: str | None, at_least: int, limit: int) -> list[Recurring]:
        cause = (sightings.c.repository, sightings.c.fingerprint)
        newest = func.max(sightings.c.flight).label("flight")
        totals = select(*cause, BUILDS.label("builds"), func.min(sightings.c.at).label("first_at"), newest)
        if repository:
            totals = totals.where(sightings.c.repository == _scope(repository))
        at_least = min(at_least, _MOST_BUILDS)
        top = totals.group_by(*cause).having(at_least <= BUILDS).order_by(BUILDS.desc(), newest.desc()).limit(limit)
        found = top.subquery()
        query = (
            select(found, sightings.c.at, sightings.c.summary, sightings.c.category, sightings.c.attribution)
            .join(sightings, (sightings.c.flight == found.c.flight) & (sightings.c.fingerprint == found.c.fingerprint))
            .order_by(found.c.builds.desc(), found.c.flight.desc())
        )
        with self._database.reading() as connection:
            return [
                Recurring(
                    row.repository or None, row.fingerprint, row.builds, row.first_at, row.at, row.flight,
                    row.summary, row.category, row.attribution,
                )
                for row in connection.execute(query)
            ]  # fmt: skip


def recurrences(connection: Connection, since: date, limit: int) -> list[Recurrence]:
    lately = (sightings.c.counts == true(), sightings.c.at >= datetime.combine(since, time(), UTC))
    cause = (sightings.c.repository, sightings.c.fingerprint)
    commonest = select(*cause).where(*lately).group_by(*cause).having(func.count() > 1)
    found = []
    for one in connection.execute(commonest.order_by(func.count().desc(), *cause).limit(limit)).all():
        same = (sightings.c.repository == one.repository, sightings.c.fingerprint == one.fingerprint)
        last = connection.execute(select(sightings).where(*same).order_by(sightings.c.flight.desc()).limit(1)).one()
        days = connection.execute(select(_DAY, func.count().label("builds")).where(*same, *lately).group_by("day"))
        builds = Counter({row.day: row.builds for row in days})
        found.append(Recurrence(one.repository, last.flight, last.summary, last.category, last.attribution, builds))
    return found


def _scope(repository: str | None) -> str:
    return (repository or "").lower()
