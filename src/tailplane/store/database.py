"""Connections and transactions, on either database."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from sqlalchemy import Connection, Engine

from tailplane.facts.errors import ServiceError

BUSY_SECONDS = 60


class StoreUnavailable(ServiceError):
    """The database did not answer, and may soon. A write that was being committed may or may not have been kept."""


class Database(ABC):
    where: str
    """For people to read. It holds no password."""
    _engine: Engine

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A connection with no transaction: each statement sees what was committed before it."""
        with self._explaining(), self._engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self, subject: str | None = None) -> Iterator[Connection]:
        """One transaction, in which what it reads stays true.

        With no `subject`, nobody else writes until it ends. With one, that is promised only of the subject and
        of those that it goes on to `hold`, so that other writers need not wait.
        """
        with self.reading() as connection, connection.begin():
            self._begin(connection, subject)
            yield connection

    def erasing(self, subject: str) -> AbstractContextManager[Connection]:
        """As `writing`, and overwrites what it deletes where the database can. That takes as much room as it frees."""
        return self.writing(subject)

    def reserving(self, subject: str, patience: float) -> AbstractContextManager[bool]:
        """Try to lock the subject across all machines, until the block or the process ends. Yields the success."""
        return nullcontext(True)

    @abstractmethod
    def map_into_memory(self) -> None:
        """Memory-map the database, for a server. Scans take half the time, but the pages count as its memory."""

    def check_room_for(self, size: int) -> None:  # noqa: B027
        """Raise `DiskFull` if a write of this size will not fit. Only a local database can tell."""

    def close(self) -> None:
        self._engine.dispose()

    @abstractmethod
    def _begin(self, connection: Connection, subject: str | None) -> None: ...

    @abstractmethod
    def _explaining(self) -> AbstractContextManager[None]:
        """Turns the driver's errors into ours."""


def hold(connection: Connection, subject: str) -> None:
    """Keeps other writers off the subject until the transaction ends. Nothing to a reader, or to a sole writer.

    So that no two wait for each other, the order is: one flight or the webhooks, a build, the rules, new flights.
    """
    if take := connection.get_execution_options().get("hold"):
        take(subject)
