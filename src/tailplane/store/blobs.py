"""Large things, stored once, compressed, by hash."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from operator import call
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Literal

import zstandard
from sqlalchemy import Select, exists, select

from tailplane.facts.errors import Damaged, Pruned, needing_room
from tailplane.facts.record import EMPTY_BLOB
from tailplane.store.database import Database
from tailplane.store.schema import blob_parts, blob_uses, blobs

SPOOL_BYTES = 32 << 20
Trying = Callable[[Callable[[], Any]], Any]
"""Runs a step that is safe to repeat, perhaps with retries, and returns its result."""
BlobState = Literal["held", "pruned", "damaged"]


class Blobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, blocks: Iterable[bytes], *, trying: Trying = call) -> str:
        hasher, compressor = hashlib.sha256(), zstandard.ZstdCompressor(level=1, write_checksum=True)
        size, lengths = 0, []
        # The blocks may be a slow download, so the write lock is taken only once they are all here.
        with needing_room("temporary files"), SpooledTemporaryFile(SPOOL_BYTES) as spool:
            for block in blocks:
                hasher.update(block)
                size += len(block)
                lengths.append(spool.write(compressor.compress(block)))
            digest = hasher.hexdigest()
            trying(partial(self._keep, digest, size, spool, lengths))
        return digest

    def holds(self, digest: str) -> bool:
        return self.stored_at(digest) is not None

    def stored_at(self, digest: str) -> datetime | None:
        with self._database.reading() as connection:
            moment: datetime | None = connection.scalar(select(blobs.c.stored_at).where(blobs.c.hash == digest))
        return moment

    def require(self, digest: str) -> datetime:
        """When the blob was last stored. Raises `Pruned` or `Damaged` if it is not there."""
        while not (moment := self.stored_at(digest)):
            self._explain_absence(digest)
        return moment

    def state(self, digest: str) -> BlobState:
        """Whether the blob is held, pruned or damaged. This reads all of it."""
        try:
            for _ in self.read(digest):
                pass
        except Pruned:
            return "pruned"
        except Damaged:
            return "damaged"
        return "held"

    def read(self, digest: str, start: int = 0, stop: int | None = None, *, trying: Trying = call) -> Iterator[bytes]:
        """The blocks as they were put, or a slice of them. Raises `Pruned` or `Damaged`.

        Each block has a checksum, unless release 0.1.0 stored it. The whole is hashed before its last block is given.
        """
        size, parts = trying(partial(self._shape, digest))
        hasher = hashlib.sha256() if (start, stop) == (0, None) else None
        if not parts and digest != EMPTY_BLOB:
            raise _damaged(digest)
        # One query a part, so that a reader who stops early holds no connection.
        for part in range(parts)[start:stop]:
            query = select(blob_parts.c.data).where(blob_parts.c.hash == digest, blob_parts.c.part == part)
            if (data := trying(partial(self._value, query))) is None:
                trying(partial(self.require, digest))
            block = _unpacked(digest, data, size)
            if hasher:
                hasher.update(block)
                if part == parts - 1 and hasher.hexdigest() != digest:
                    raise _damaged(digest)
            yield block

    def _shape(self, digest: str) -> tuple[int, int]:
        while True:
            with self._database.reading() as connection:
                row = connection.execute(select(blobs.c.size, blobs.c.parts).where(blobs.c.hash == digest)).first()
            if row:
                break
            self._explain_absence(digest)
        if not all(isinstance(number, int) and number >= 0 for number in row):
            raise _damaged(digest)
        return row.size, row.parts

    def _explain_absence(self, digest: str) -> None:
        """Raise `Damaged` if a flight still uses the missing blob, or else `Pruned`. Returns if it is back."""
        asked = select(exists().where(blobs.c.hash == digest), exists().where(blob_uses.c.hash == digest))
        with self._database.reading() as connection:
            is_back, is_used = connection.execute(asked).one()
        if is_back:
            return
        if is_used:
            raise _damaged(digest, "is missing, and was never pruned")
        raise Pruned(f"Blob {digest[:12]} has been pruned from the store: run the flight again from its source.")

    def _keep(self, digest: str, size: int, spool: IO[bytes], lengths: list[int]) -> None:
        spool.seek(0)
        # Read before the lock is taken, since a large one takes a while.
        is_damaged = self.holds(digest) and self.state(digest) == "damaged"
        with self._database.writing(f"blob {digest}") as connection:
            now = datetime.now(UTC)
            # Marked as new, so that it is not pruned before a fact can name it.
            again = blobs.update().where(blobs.c.hash == digest)
            is_there = connection.execute(again.values(stored_at=now, unclaimed=blobs.c.unclaimed + 1)).rowcount
            if is_there and not is_damaged:
                return
            self._database.check_room_for(sum(lengths))
            connection.execute(blob_parts.delete().where(blob_parts.c.hash == digest))
            if is_there:
                connection.execute(again.values(size=size, parts=len(lengths)))
            else:
                row = {"hash": digest, "size": size, "parts": len(lengths), "stored_at": now, "unclaimed": 1}
                connection.execute(blobs.insert(), row)
            for part, length in enumerate(lengths):
                connection.execute(blob_parts.insert(), {"hash": digest, "part": part, "data": spool.read(length)})

    def _value(self, query: Select[Any]) -> Any:
        with self._database.reading() as connection:
            return connection.scalar(query)


def _unpacked(digest: str, data: object, most_bytes: int) -> bytes:
    with suppress(zstandard.ZstdError):
        # A damaged header may claim any size, and that much memory would be asked for.
        if isinstance(data, bytes) and zstandard.frame_content_size(data) <= most_bytes:
            return zstandard.decompress(data)
    raise _damaged(digest)


def _damaged(digest: str, how: str = "does not match its hash") -> Damaged:
    return Damaged(
        f"The store is damaged: blob {digest[:12]} {how}. "
        "Run the flight again from its source, which stores it afresh, or restore a backup."
    )
