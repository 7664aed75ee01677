"""Transactions on PostgreSQL, where writers of different subjects do not wait for one another."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import psycopg
from psycopg import errors, sql
from sqlalchemy import Connection, Table, create_engine, exc, exists, select

from tailplane.facts.errors import BadInput, DiskFull, ServiceError, TailplaneError
from tailplane.store.database import BUSY_SECONDS, Database, StoreUnavailable
from tailplane.store.postgresql.address import Address
from tailplane.store.postgresql.locks import Reservations, key_of
from tailplane.store.schema import metadata
from tailplane.store.sqlite import FILE_NAME, SQLite
from tailplane.store.upgrade import is_current, upgrade

_CONNECTIONS = 20
_WHOLE_STORE = key_of("store")
# Whatever the server's default: a statement that follows a lock must see what its last holder wrote.
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"
_PASSING = (psycopg.OperationalError, psycopg.InterfaceError, errors.IdleInTransactionSessionTimeout)


class PostgreSQL(Database):
    def __init__(self, url: str) -> None:
        address = Address(url)
        self.where = str(address)
        self._reservations = Reservations(address)
        self._engine = create_engine(
            "postgresql+psycopg://",
            creator=address.connect,
            isolation_level="AUTOCOMMIT",
            pool_size=_CONNECTIONS,
            max_overflow=0,
            pool_timeout=BUSY_SECONDS,
            pool_pre_ping=True,
            pool_use_lifo=True,
            use_native_hstore=False,
        )
        with self.reading() as connection:
            if is_current(connection):
                return
            if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
                raise BadInput(f"{self.where} is encoded as {encoding}: create the database with ENCODING 'UTF8'.")
        with self.writing() as connection:
            if not is_current(connection):
                upgrade(connection)

    @contextmanager
    def reserving(self, subject: str, patience: float) -> Iterator[bool]:
        with self._explaining(), self._reservations.reserving(subject, patience) as reserved:
            yield reserved

    def map_into_memory(self) -> None:
        """Does nothing: PostgreSQL has its own cache."""

    def close(self) -> None:
        self._reservations.close()
        super().close()

    def _begin(self, connection: Connection, subject: str | None) -> None:
        if subject is None:
            connection.exec_driver_sql(f"{_BEGIN}; SELECT pg_advisory_xact_lock({_WHOLE_STORE})")
            return
        locks = f"pg_advisory_xact_lock_shared({_WHOLE_STORE}), pg_advisory_xact_lock({key_of(subject)})"
        connection.exec_driver_sql(f"{_BEGIN}; SELECT {locks}")
        connection.execution_options(hold=partial(_hold, connection, {subject}))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except exc.TimeoutError as error:
            raise StoreUnavailable(f"Every connection to {self.where} stayed busy: try again.") from error
        except (exc.DBAPIError, psycopg.Error) as error:
            cause = error.orig if isinstance(error, exc.DBAPIError) else error
            if not isinstance(cause, psycopg.Error):
                raise
            raise self._explained(cause) from error

    def _explained(self, error: psycopg.Error) -> TailplaneError:
        said = str(error).strip().partition("\n")[0].removeprefix("connection failed: ").rstrip(".")
        said = " ".join(said.split())
        if isinstance(error, psycopg.DataError | errors.ProgramLimitExceeded):
            return BadInput(f"PostgreSQL cannot hold that ({said}): use a shorter name or a smaller number.")
        if isinstance(error, errors.DiskFull):
            return DiskFull(self.where, said)
        if isinstance(error, _PASSING):
            return StoreUnavailable(
                f"The store at {self.where} is not available ({said}): "
                "try again, or check PostgreSQL and TAILPLANE_DATABASE_URL."
            )
        return ServiceError(
            f"The store at {self.where} cannot be used ({said}): "
            "name in TAILPLANE_DATABASE_URL a database that is for tailplane alone, and that its user owns."
        )


def copy_home(home: Path, target: PostgreSQL) -> dict[str, int]:
    """Copy a SQLite store into an empty database, in one transaction. Returns each table's row count."""
    if not (home / FILE_NAME).is_file():
        raise BadInput(f"{home} has no {FILE_NAME}: name the home folder to copy with --from.")
    # Holding the source's write lock means that no fact can be added during the copy.
    with closing(SQLite(home / FILE_NAME)) as source, source.writing() as origin, target.writing() as destination:
        for table in metadata.sorted_tables:
            if destination.scalar(select(exists(table.select()))):
                raise BadInput(f"{target.where} already holds {table.name}: copy into a new, empty database.")
        return {table.name: _copy(table, origin, destination) for table in metadata.sorted_tables}


def _hold(connection: Connection, held: set[str], subject: str) -> None:
    if subject not in held:
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(%s::bigint)", (key_of(subject),))
        held.add(subject)


def _copy(table: Table, origin: Connection, destination: Connection) -> int:
    driver = destination.connection.driver_connection
    assert isinstance(driver, psycopg.Connection)
    name, columns = sql.Identifier(table.name), sql.SQL(", ").join(map(sql.Identifier, table.c.keys()))
    with driver.cursor() as cursor:
        with cursor.copy(sql.SQL("COPY {} ({}) FROM STDIN").format(name, columns)) as copy:
            for row in origin.exec_driver_sql(str(table.select().compile(origin))):
                copy.write_row(row)
        copied = cursor.rowcount
        cursor.execute(sql.SQL("ANALYZE {}").format(name))
    return copied
