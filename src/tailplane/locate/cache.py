"""A cache in one SQLite file. Any error with it is treated as a miss."""

import sqlite3
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tailplane.files import make_private_folder

MAX_BYTES = 512 << 20
_SCHEMA = """
CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, day INTEGER, checksum INTEGER, value BLOB);
"""
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class Cache:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "index.sqlite"
        self._today = int(time.time() // 86400)

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        found: dict[str, bytes] = {}
        with suppress(sqlite3.Error, OSError, UnicodeError), self._open() as db:
            marks = ",".join("?" * len(keys))
            rows = db.execute(f"SELECT key, day, checksum, value FROM entries WHERE key IN ({marks})", keys).fetchall()
            found = {key: value for key, _, check, value in rows if type(value) is bytes and zlib.crc32(value) == check}
            if stale := [(self._today, key) for key, day, *_ in rows if day != self._today]:
                db.executemany("UPDATE entries SET day = ? WHERE key = ?", stale)
        return found

    def put(self, values: Mapping[str, bytes]) -> None:
        rows = [(key, self._today, zlib.crc32(value), value) for key, value in values.items()]
        with suppress(sqlite3.Error, OSError, UnicodeError), self._open() as db:
            db.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", rows)
            while _used_bytes(db) > MAX_BYTES and _drop_oldest_quarter(db):
                pass

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        make_private_folder(self._file.parent)
        try:
            with closing(sqlite3.connect(self._file, timeout=2)) as db, db:
                db.executescript(f"PRAGMA synchronous = OFF; {_SCHEMA}")
                yield db
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _DAMAGE:
                self._file.unlink(missing_ok=True)
            raise


def _used_bytes(db: sqlite3.Connection) -> int:
    pages, free, size = (
        int(db.execute(f"PRAGMA {name}").fetchone()[0]) for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


def _drop_oldest_quarter(db: sqlite3.Connection) -> int:
    oldest = "SELECT rowid FROM entries ORDER BY day, rowid LIMIT (SELECT count(*) / 4 + 1 FROM entries)"
    return db.execute(f"DELETE FROM entries WHERE rowid IN ({oldest})").rowcount
