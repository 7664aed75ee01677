"""Drops what is large and old, and keeps every fact."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event
from typing import TypeVar

from sqlalchemy import select

from tailplane.flights.requests.uploads import KEPT_FOR, Upload
from tailplane.forges.git.mirrors import drop_mirror, mirrors_unused_since
from tailplane.reports.wording import counted
from tailplane.store.home import Store
from tailplane.store.pruning import prune_blobs, prune_rows, shrink
from tailplane.store.records import opening_in
from tailplane.store.schema import flights, sessions, uploads

Step = TypeVar("Step")

# A request reads its mirror before its flight exists.
_MIRROR_GRACE = timedelta(hours=1)
# A request that found its upload in time may still be opening its flight.
_UPLOAD_GRACE = timedelta(hours=1)


@dataclass
class Tally:
    blobs: int = 0
    uploads: int = 0
    sessions: int = 0
    mirrors: int = 0
    bytes: int = 0

    def said(self) -> str:
        """Empty if there was nothing."""
        counts = (
            (self.blobs, "stored log or output", "stored logs and outputs"),
            (self.mirrors, "repository mirror", "repository mirrors"),
            (self.uploads, "expired upload", "expired uploads"),
            (self.sessions, "expired session", "expired sessions"),
        )
        parts = ", ".join(f"{count:,} {one if count == 1 else many}" for count, one, many in counts if count)
        return parts and f"{_size(self.bytes)}: {parts}"


def prune(store: Store, older_than: timedelta, *, dry_run: bool = False, stopping: Event | None = None) -> Tally:
    """Prune in batches that each commit on their own, so it is safe to stop at any point."""
    now, tally, stopping = datetime.now(UTC), Tally(), stopping or Event()
    database, cutoff = store.database, now - older_than

    def paced(steps: Iterable[Step]) -> Iterator[Step]:
        """Pause after each step for as long as it took. SQLite's writers poll for the lock, and need a gap."""
        began = time.monotonic()
        for step in () if stopping.is_set() else steps:
            yield step
            if stopping.wait(0 if dry_run else time.monotonic() - began):
                return
            began = time.monotonic()

    # These first, as removing them needs no room on the disk.
    for mirror in paced(_idle_mirrors(store, before := min(cutoff, now - _MIRROR_GRACE))):
        if (size := drop_mirror(mirror, before, dry_run=dry_run)) is not None:
            tally.mirrors += 1
            tally.bytes += size
    for dropped in paced(prune_blobs(database, now, cutoff, _uploaded(store, now, cutoff), dry_run=dry_run)):
        tally.blobs += dropped.blobs
        tally.bytes += dropped.stored_bytes
    tally.uploads = sum(paced(prune_rows(database, uploads, uploads.c.at < now - KEPT_FOR, dry_run=dry_run)))
    tally.sessions = sum(paced(prune_rows(database, sessions, sessions.c.expires_at <= now, dry_run=dry_run)))
    if not dry_run:
        for _ in paced(shrink(database)):
            pass
    return tally


def _idle_mirrors(store: Store, since: datetime) -> list[Path]:
    if not (unused := mirrors_unused_since(store.home / "repositories", since)):
        return []
    with store.database.reading() as connection:
        still_open = connection.scalars(select(flights.c.flight).where(flights.c.ending.is_(None))).all()
        pinned = [opening_in(connection, flight).repository for flight in still_open]
    read = {Path(one.path).name for one in pinned if one and one.path}
    return [mirror for mirror in unused if mirror.name not in read]


def _uploaded(store: Store, now: datetime, cutoff: datetime) -> set[str]:
    """The blobs of uploads that a request can still name, where their age would not keep them."""
    usable = (uploads.c.at >= now - KEPT_FOR - _UPLOAD_GRACE) & (uploads.c.at <= cutoff + _UPLOAD_GRACE)
    with store.database.reading() as connection:
        found = map(Upload.model_validate_json, connection.scalars(select(uploads.c.body).where(usable)))
        return {part.blob for one in found for part in (*one.logs, one.ticket, one.report) if part}


def _size(count: int) -> str:
    for unit, factor in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if count >= factor:
            return f"{count / factor:,.1f} {unit}"
    return counted(count, "byte")
