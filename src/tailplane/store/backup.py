"""A copy of a SQLite store as it was at one moment, taken while others go on writing."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tailplane.facts.errors import BadInput, DiskFull, ServiceError, needing_room
from tailplane.store.database import BUSY_SECONDS
from tailplane.store.sqlite import FILE_NAME, connect_to_existing, lacks_room

_SIDE_FILES = ("-wal", "-shm", "-journal")


class Backup(NamedTuple):
    flights: int
    bytes: int


def back_up(home: Path, target: Path) -> Backup:
    """Copy the store atomically. It is not migrated first, so an older release can open the copy."""
    source = home / FILE_NAME
    if not source.is_file():
        raise BadInput(f"{home} has no {FILE_NAME}, so there is nothing to back up: check TAILPLANE_HOME.")
    try:
        _check_free(source, target)
        with needing_room(target), TemporaryDirectory(prefix=".tailplane-backup-", dir=target.parent) as folder:
            draft = Path(folder, FILE_NAME)
            draft.touch(mode=0o600)
            flights = _copy(source, draft, target)
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            # Taking the name first fails if a file has come meanwhile, which a rename alone would replace.
            target.touch(mode=0o600, exist_ok=False)
            draft.replace(target)
    except OSError as error:
        raise BadInput(f"Cannot write {target} ({error.strerror}): name a new file in a folder of yours.") from error
    return Backup(flights, target.stat().st_size)


def _check_free(source: Path, target: Path) -> None:
    if target.is_dir():
        raise BadInput(f"{target} is a folder: name a new file in it.")
    if target.resolve() in [Path(f"{source.resolve()}{ending}") for ending in ("", *_SIDE_FILES)]:
        raise BadInput(f"{target} is part of the store itself: name another file.")
    if os.path.lexists(target):
        raise BadInput(f"{target} already exists, and a backup replaces nothing: name a new file.")
    for ending in _SIDE_FILES:
        if os.path.lexists(stale := f"{target}{ending}"):
            raise BadInput(f"SQLite would read {stale} as part of the backup: name another file.")


def _copy(source: Path, draft: Path, target: Path) -> int:
    """Returns how many flights the copy holds."""
    try:
        with closing(connect_to_existing(source, BUSY_SECONDS)) as store:
            # One read transaction, which copies rows and not pages, so nothing that was deleted comes along.
            store.execute("VACUUM INTO ?", (str(draft.absolute()),))
        with closing(connect_to_existing(draft, BUSY_SECONDS)) as copy:
            (verdict,) = copy.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise sqlite3.DatabaseError(" ".join(verdict.split()))
            flights: int = copy.execute("SELECT count(*) FROM flights").fetchone()[0]
    except sqlite3.Error as error:
        if lacks_room(error):
            raise DiskFull(target, error, "free some space, or name a file on another disk") from error
        raise ServiceError(
            f"The store at {source} could not be copied ({error}): check the disk and the file."
        ) from error
    return flights
