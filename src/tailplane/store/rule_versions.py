"""Every version of every rule document. The newest of each is the one in force."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, func, select

from tailplane.store.columns import timestamp_text
from tailplane.store.database import hold
from tailplane.store.schema import flights, rule_versions

RULES = "rules"
"""The subject of a write that reads or changes the rules, or the names that they may use."""
ORGANISATION = ""
"""In place of a repository's name, for root and the work kinds."""


class Version(NamedTuple):
    repository: str
    document: str
    version: int
    text: str | None
    """None where this version removed the document."""
    by: str
    at: datetime
    flight: int | None
    """The flight that it was approved in."""
    commit: str | None
    """For a narrowing, the default branch's tip when it was read."""

    def summary(self) -> dict[str, object]:
        """This version as JSON, without its text."""
        told = {"repository": self.repository or None, "at": timestamp_text(self.at), "removed": self.text is None}
        return {name: value for name, value in self._asdict().items() if name != "text"} | told


class Snapshot(NamedTuple):
    """The newest version of each document, removed ones included."""

    newest: dict[str, Version]

    @property
    def texts(self) -> dict[str, str]:
        return {name: one.text for name, one in self.newest.items() if one.text is not None}

    @property
    def versions(self) -> dict[str, int]:
        return {name: one.version for name, one in self.newest.items()}


class RuleVersions:
    """The documents of the organisation, or of one repository, in the caller's transaction."""

    def __init__(self, connection: Connection, repository: str = ORGANISATION) -> None:
        hold(connection, RULES)
        self._connection = connection
        self._repository = repository.lower()

    def in_force(self) -> Snapshot:
        table, same = rule_versions, rule_versions.alias()
        highest = select(func.max(same.c.version)).where(
            same.c.repository == table.c.repository, same.c.document == table.c.document
        )
        rows = self._connection.execute(
            _versions().where(table.c.repository == self._repository, table.c.version == highest.scalar_subquery())
        )
        return Snapshot({row.document: Version._make(row) for row in sorted(rows)})

    def add(
        self, documents: Mapping[str, str | None], by: str, flight: int | None = None, commit: str | None = None
    ) -> dict[str, int]:
        before, at = self.in_force().versions, datetime.now(UTC)
        added = {name: before.get(name, 0) + 1 for name in sorted(documents)}
        for name, version in added.items():
            row = Version(self._repository, name, version, documents[name], by, at, flight, commit)
            self._connection.execute(rule_versions.insert(), row._asdict())
        return added


def history(connection: Connection, repository: str | None = None) -> list[Version]:
    """The versions of one repository's documents, or of all documents, newest first."""
    query = _versions().order_by(rule_versions.c.at.desc(), rule_versions.c.document, rule_versions.c.version.desc())
    if repository is not None:
        query = query.where(rule_versions.c.repository == repository.lower())
    return [Version._make(row) for row in connection.execute(query)]


def narrowed_repositories(connection: Connection) -> list[str]:
    repository = rule_versions.c.repository
    return list(
        connection.scalars(select(repository).where(repository != ORGANISATION).distinct().order_by(repository))
    )


def newest_flight_for(connection: Connection, intent_key: str) -> int | None:
    query = select(func.max(flights.c.flight)).where(flights.c.intent_key == intent_key)
    newest: int | None = connection.execute(query).scalar_one()
    return newest


def _versions() -> Select[*tuple[Any, ...]]:
    return select(*(rule_versions.c[name] for name in Version._fields))
