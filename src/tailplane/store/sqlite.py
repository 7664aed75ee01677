"""The store as one file, which has one writer at a time."""

import atexit
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

from filelock import FileLock
from sqlalchemy import URL, Connection, Dialect, Engine, create_engine, event
from sqlalchemy.exc import DBAPIError
from sqlalchemy.util import LRUCache

from tailplane.facts.errors import DiskFull, ServiceError
from tailplane.store.database import BUSY_SECONDS, Database
from tailplane.store.upgrade import is_current, upgrade

FILE_NAME = "tailplane.db"
_MAPPED_BYTES = 2**31
_LOG_BYTES = 8 << 20
_SPARE_BYTES = 16 * 10**6
# A quota, a limit on a file's size and a full disk under the log's index are each reported as an I/O error.
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMOPEN", "SQLITE_IOERR_SHMSIZE")
# Whoever is still using the store after this long will empty the log when they leave.
_CLOSING_SECONDS = 0.5
_OPEN: WeakKeyDictionary[Engine, Path] = WeakKeyDictionary()


class SQLite(Database):
    # A process may open many stores, as an evaluation does. They share compiled statements, which are kept by dialect.
    _compiled: ClassVar[LRUCache[Any, Any]] = LRUCache(500)
    _dialect: ClassVar[Dialect | None] = None

    def __init__(self, path: Path) -> None:
        self.path, self.where = path, str(path)
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
            max_overflow=-1,
            execution_options={"compiled_cache": self._compiled},
        )
        self._engine.dialect = SQLite._dialect = self._dialect or self._engine.dialect
        event.listen(self._engine, "connect", _configure)
        _OPEN[self._engine] = path
        # SQLite does not wait for a rival while it switches to WAL, so commands take turns to set a store up.
        with FileLock(path.with_suffix(".lock")):
            # Others may be able to read a home that was there already. SQLite gives its side files the same mode.
            with suppress(FileExistsError):
                path.touch(mode=0o600, exist_ok=False)
            with self.reading() as connection:
                if not (current := is_current(connection)):
                    connection.exec_driver_sql("PRAGMA auto_vacuum = INCREMENTAL")
                # A file that was restored from a backup is current, and has no log yet.
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            if not current:
                with self.writing() as connection:
                    upgrade(connection)

    @contextmanager
    def erasing(self, subject: str) -> Iterator[Connection]:
        with self.writing(subject) as connection:
            connection.exec_driver_sql("PRAGMA secure_delete = ON")
            try:
                yield connection
            finally:
                connection.exec_driver_sql("PRAGMA secure_delete = FAST")

    def map_into_memory(self) -> None:
        event.listen(self._engine, "connect", _map)
        self._engine.dispose()

    def check_room_for(self, size: int) -> None:
        """Keep spare room too: deleting takes space, so a store that filled its disk could not be pruned."""
        disk = shutil.disk_usage(self.path.parent)
        # It is written twice: to the write-ahead log, and then to the file.
        needed = 2 * size + min(self.path.stat().st_size, _SPARE_BYTES)
        if disk.total and disk.free < needed:
            short = f"{-((disk.free - needed) // 10**6):,} MB more is needed"
            raise DiskFull(self.path, short, "free some space, or run `tailplane prune`")

    def run_script(self, script: str) -> None:
        """Run SQL on a new connection, so that its pragmas affect no other."""
        with self._explaining(), closing(sqlite3.connect(self.path, BUSY_SECONDS)) as connection:
            _configure(connection, None)
            connection.executescript(script)

    def _begin(self, connection: Connection, subject: str | None) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            if lacks_room(cause):
                raise DiskFull(self.path, cause) from error
            raise ServiceError(
                f"The store at {self.path} cannot be used ({cause}): "
                "check the disk and the file, or set TAILPLANE_HOME to another folder."
            ) from error


def lacks_room(error: BaseException | None) -> bool:
    return getattr(error, "sqlite_errorname", None) in _NO_ROOM


@atexit.register
def close_open_files() -> None:
    """Moves each store's write-ahead log into its file, so that with nothing running the file alone is the record."""
    for engine, path in list(_OPEN.items()):
        if not path.exists():
            continue
        # Take the lock, or two commands that end together could each leave the checkpoint to the other.
        turn = FileLock(path.with_suffix(".lock"), timeout=4 * _CLOSING_SECONDS)
        # A log that cannot be moved, as on a full disk, loses nothing: it stays, and the next command reads it.
        with suppress(OSError, sqlite3.Error), turn:
            engine.dispose()
            # SQLite does this itself at the last close, but a thread that was left behind may never close.
            with closing(connect_to_existing(path, _CLOSING_SECONDS)) as connection:
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def connect_to_existing(path: Path, patience: float) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", patience, uri=True, isolation_level=None)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA synchronous = NORMAL")
    # Some builds overwrite whatever is deleted, so that nothing could be deleted on a full disk.
    connection.execute("PRAGMA secure_delete = FAST")
    # Without a limit, the write-ahead log would stay as large as the largest blob.
    connection.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")


def _map(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute(f"PRAGMA mmap_size = {_MAPPED_BYTES}")
