"""Drops the blobs that nothing needs any more, in batches between which others can write."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, exists, func, select, true, tuple_

from tailplane.facts.errors import DiskFull
from tailplane.store.database import Database
from tailplane.store.schema import blob_parts, blob_uses, blobs
from tailplane.store.sqlite import SQLite

# A blob is stored before the fact that names it. This is how long it waits for that fact.
UNCLAIMED_FOR = timedelta(days=1)
BATCH_ROWS = 200
BATCH_BYTES = 2 << 20

_STORED_BYTES = (
    select(func.coalesce(func.sum(func.length(blob_parts.c.data)), 0))
    .where(blob_parts.c.hash == blobs.c.hash)
    .scalar_subquery()
    .label("stored_bytes")
)
_PAGES_A_STEP = 256
# Writers are kept out while the log waits for its readers, so it does not wait long.
_LOG_PATIENCE_MILLISECONDS = 100


class Dropped(NamedTuple):
    blobs: int
    stored_bytes: int


class _Found(NamedTuple):
    stored_at: datetime
    hash: str
    stored_bytes: int


def prune_blobs(
    database: Database, now: datetime, cutoff: datetime, spared: Collection[str], *, dry_run: bool
) -> Iterator[Dropped]:
    """Delete the unneeded blobs. Yields after each batch, with no lock held."""
    use = exists().where(blob_uses.c.hash == blobs.c.hash)
    unneeded = (
        (blobs.c.stored_at < cutoff)
        & ((blobs.c.unclaimed == 0) | (blobs.c.stored_at < now - UNCLAIMED_FOR))
        & ~use.where(blob_uses.c.until.is_(None))
        & ~use.where(blob_uses.c.until >= cutoff)
    )
    for page in _pages(database, unneeded):
        for batch in _batches([row for row in page if row.hash not in spared]):
            gone = list(batch) if dry_run else _drop(database, list(batch), unneeded)
            yield Dropped(len(gone), sum(batch[digest] for digest in gone))


def prune_rows(database: Database, table: Table, expired: ColumnElement[bool], *, dry_run: bool) -> Iterator[int]:
    """Delete the expired rows. Yields the size of each batch."""
    (key,) = table.primary_key
    last = ""
    while True:
        with database.reading() as connection:
            keys = connection.scalars(select(key).where(expired, key > last).order_by(key).limit(BATCH_ROWS)).all()
        if not keys:
            return
        last = keys[-1]
        if not dry_run:
            with database.writing(table.name) as connection:
                free = select(key).where(key.in_(keys)).with_for_update(skip_locked=True)
                connection.execute(table.delete().where(key.in_(free)))
        yield len(keys)


def shrink(database: Database) -> Iterator[None]:
    """Give a SQLite file's free pages back to the disk. Yields after each step, with no lock held."""
    if not isinstance(database, SQLite):
        return
    with database.reading() as connection:
        free: int = connection.exec_driver_sql("PRAGMA freelist_count").scalar_one()
    for _ in range(0, free, _PAGES_A_STEP):
        # On a disk that is nearly full, the step can use the room of an emptied log, or make room to empty it.
        with suppress(DiskFull):
            database.run_script("PRAGMA wal_checkpoint(PASSIVE)")
        database.run_script(f"PRAGMA incremental_vacuum({_PAGES_A_STEP})")
        yield
    database.run_script(f"PRAGMA busy_timeout = {_LOG_PATIENCE_MILLISECONDS}; PRAGMA wal_checkpoint(TRUNCATE)")


def _pages(database: Database, unneeded: ColumnElement[bool]) -> Iterator[Sequence[_Found]]:
    """The unneeded blobs in pages, oldest first, read without a lock."""
    order = (blobs.c.stored_at, blobs.c.hash)
    query = select(*order, _STORED_BYTES).where(unneeded).order_by(*order).limit(BATCH_ROWS)
    beyond: ColumnElement[bool] = true()
    while True:
        with database.reading() as connection:
            page = [_Found(*row) for row in connection.execute(query.where(beyond))]
        if not page:
            return
        yield page
        beyond = tuple_(*order) > (page[-1].stored_at, page[-1].hash)


def _batches(rows: Sequence[_Found]) -> Iterator[dict[str, int]]:
    """Group blobs into batches. None is split, so that a reader finds it either whole or pruned."""
    batch: dict[str, int] = {}
    for row in rows:
        if batch and sum(batch.values()) + row.stored_bytes > BATCH_BYTES:
            yield batch
            batch = {}
        batch[row.hash] = int(row.stored_bytes)
    if batch:
        yield batch


def _drop(database: Database, digests: list[str], unneeded: ColumnElement[bool]) -> Sequence[str]:
    try:
        with database.erasing("pruning") as connection:
            return _delete(connection, digests, unneeded)
    except DiskFull:
        # With no room to overwrite them, the freed pages are left for shrinking to cut off the file.
        with database.writing("pruning") as connection:
            return _delete(connection, digests, unneeded)


def _delete(connection: Connection, digests: list[str], unneeded: ColumnElement[bool]) -> Sequence[str]:
    # Checked again under the lock. A writer that stores one again has either updated its row, or will insert it.
    still = select(blobs.c.hash).where(blobs.c.hash.in_(digests), unneeded)
    gone: Sequence[str] = connection.scalars(still.with_for_update(skip_locked=True, of=blobs)).all()
    # Its uses go with it, which is how a pruned blob is told from a lost one.
    for table in (blob_uses, blob_parts, blobs):
        connection.execute(table.delete().where(table.c.hash.in_(gone)))
    return gone
