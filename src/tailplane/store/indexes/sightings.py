"""The index of failures: which causes a repository has had, and how often."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Exists,
    Row,
    Select,
    Text,
    case,
    exists,
    func,
    select,
    true,
    type_coerce,
)

from tailplane.facts.base import Attribution
from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Category, Seen
from tailplane.facts.proof import Proved
from tailplane.facts.standing import Standing
from tailplane.logs.fingerprint import says_nothing, stable
from tailplane.reports.proofs import is_sure_or_proved, outdates_the_guess
from tailplane.store.database import Database, hold
from tailplane.store.schema import facts, flights, sightings

# One log or run counts once, however often it was diagnosed.
_BUILDS = func.count(sightings.c.intent_key.distinct())
_MOST_BUILDS = 2**31 - 1
_SIGHTINGS_SEARCHED = 20
_DAY = func.substr(type_coerce(sightings.c.at, Text), 1, 10).label("day")


def _has_fact(kind: str, flight: ColumnElement[int] | int = sightings.c.flight) -> Exists:
    return exists().where(facts.c.flight == flight, facts.c.kind == kind)


_OWN = flights.alias("own")
_SIGHTINGS = select(
    sightings,
    _has_fact("proof.ended").label("has_a_proof"),
    exists().where(_OWN.c.flight == sightings.c.flight, _OWN.c.ending == "grounded").label("was_stopped"),
)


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
    proved: Proved | None = None
    """Of that flight's build, and no other."""


class Recurrence(NamedTuple):
    cause: str
    repository: str
    flight: int
    """The one that says most of it."""
    summary: str
    category: Category
    attribution: Attribution
    proved: Proved | None
    builds: Counter[str]
    """By UTC day."""


def cause_of(repository: str, fingerprint: str, category: str, summary: str) -> str:
    """The key that a failure is counted under. A lint error's fingerprint depends on its files, so its words decide."""
    by_words = category == "lint" and not says_nothing(summary)
    name = re.sub(r"\b\d+\b", "", stable(summary)) if by_words else fingerprint
    return hashlib.sha256(f"{repository}\n{name}".encode(errors="replace")).hexdigest()[:16]


def _most_telling(connection: Connection, recent: Sequence[Row[Any]]) -> Row[Any]:
    """The newest sighting with a result. A recent proof outranks it, unless their builds disagree."""
    newest = next((row for row in recent if not row.was_stopped), recent[0])
    for row in (row for row in recent if row.has_a_proof):
        attribution, proved = _verdict(connection, row)
        agrees = row.intent_key == newest.intent_key or newest.attribution in ("unknown", attribution)
        if proved and agrees and not connection.scalar(select(_has_fact("finding.disputed", row.flight))):
            return row
    return newest


def _verdict(connection: Connection, sighting: Row[Any]) -> tuple[Attribution, Proved | None]:
    """The index has no proofs, so a flight that ran experiments is read. A damaged one must not take a list down."""
    if sighting.was_stopped:
        return "unknown", None
    if sighting.has_a_proof:
        bodies = select(facts.c.body).where(facts.c.flight == sighting.flight).order_by(facts.c.seq.desc()).limit(1)
        with suppress(ValueError, LookupError):
            body = connection.scalar(bodies.where(facts.c.kind == "context.first-pass"))
            failure = FirstPass.model_validate_json(body or "").failures[sighting.position]
            if failure.proof and outdates_the_guess(failure):
                return failure.attribution if failure.proof.confirmed else "unknown", failure.proof.proved
    return sighting.attribution, None


def index_sightings(connection: Connection, standing: Standing, first_pass: FirstPass) -> None:
    hold(connection, f"build {standing.intent_key}")
    connection.execute(sightings.delete().where(sightings.c.flight == standing.flight))
    for position, failure in enumerate(first_pass.failures):
        cause = cause_of(_scope(standing.repository), failure.fingerprint, failure.category, failure.summary)
        counted = exists().where(
            sightings.c.cause == cause,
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
                "cause": cause,
                "counts": is_sure_or_proved(failure) and not connection.scalar(select(counted)),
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
                builds, first_at = connection.execute(select(_BUILDS, func.min(sightings.c.at)).where(*same)).one()
                if not builds:
                    continue
                newest_first = _SIGHTINGS.where(*same).order_by(sightings.c.flight.desc())
                recent = connection.execute(newest_first.limit(_SIGHTINGS_SEARCHED)).all()
                # A model's diagnosis is about the first cause. A repair's title is its patch's, and no diagnosis.
                explained = connection.execute(
                    newest_first.join(flights, flights.c.flight == sightings.c.flight)
                    .add_columns(flights.c.title)
                    .where(sightings.c.position == 0, flights.c.ending == "landed", flights.c.model.is_not(None))
                    .where(~_has_fact("finding.disputed"), ~_has_fact("repair.chosen"))
                    .limit(1)
                ).first()
                told = explained or _most_telling(connection, recent)
                attribution, proved = _verdict(connection, told)
                seen[fingerprint] = Seen(
                    builds=builds,
                    first_at=first_at,
                    last_at=recent[0].at,
                    flight=told.flight,
                    attribution=attribution,
                    found=explained.title if explained else None,
                    proved=proved,
                )
        return seen

    def recurring(self, repository: str | None, at_least: int, limit: int) -> list[Recurring]:
        builds = func.count(case((sightings.c.counts, 1)))
        newest = func.max(sightings.c.flight).label("flight")
        totals = select(sightings.c.cause, builds.label("builds"), func.min(sightings.c.at).label("first_at"), newest)
        if repository:
            totals = totals.where(sightings.c.repository == _scope(repository))
        often = totals.group_by(sightings.c.cause).having(min(at_least, _MOST_BUILDS) <= builds)
        found = often.order_by(builds.desc(), newest.desc()).limit(limit).subquery()
        query = (
            _SIGHTINGS.add_columns(found.c.builds, found.c.first_at)
            .join(found, (sightings.c.flight == found.c.flight) & (sightings.c.cause == found.c.cause))
            .order_by(found.c.builds.desc(), found.c.flight.desc(), sightings.c.position)
        )
        with self._database.reading() as connection:
            # One build may have a lint error in two jobs.
            rows = {row.cause: row for row in connection.execute(query)}
            return [
                Recurring(
                    row.repository or None, row.fingerprint, row.builds, row.first_at, row.at, row.flight,
                    row.summary, row.category, *_verdict(connection, row),
                )
                for row in rows.values()
            ]  # fmt: skip


def recurrences(connection: Connection, since: date, limit: int) -> list[Recurrence]:
    commonest = _counted(since).with_only_columns(sightings.c.cause).group_by("cause").having(func.count() > 1)
    found = []
    for cause in connection.scalars(commonest.order_by(func.count().desc(), "cause").limit(limit)).all():
        newest_first = _SIGHTINGS.where(sightings.c.cause == cause).order_by(sightings.c.at.desc())
        last = _most_telling(connection, connection.execute(newest_first.limit(_SIGHTINGS_SEARCHED)).all())
        days = builds_with(cause, since).with_only_columns(_DAY, func.count().label("builds")).group_by("day")
        builds = Counter({row.day: row.builds for row in connection.execute(days)})
        verdict = _verdict(connection, last)
        found.append(Recurrence(cause, last.repository, last.flight, last.summary, last.category, *verdict, builds))
    return found


def builds_with(cause: str, since: date | None) -> Select[tuple[int]]:
    """A query for one flight of each build that is counted for the cause."""
    return _counted(since).where(sightings.c.cause == cause)


def _counted(since: date | None) -> Select[tuple[int]]:
    query = select(sightings.c.flight).where(sightings.c.counts == true())
    return query.where(sightings.c.at >= datetime.combine(since, time(), UTC)) if since else query


def _scope(repository: str | None) -> str:
    return (repository or "").lower()
