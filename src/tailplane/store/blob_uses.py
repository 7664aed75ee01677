"""Which flights need which blobs, and until when."""

from collections.abc import Iterator
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import Connection, bindparam, select

from tailplane.facts.record import Fact
from tailplane.store.schema import blob_uses, blobs

_NAMES_A_BLOB = ("blob", "body", "patch")
_USE = select(blob_uses.c.hash).where(blob_uses.c.flight == bindparam("flight"), blob_uses.c.hash == bindparam("hash"))
_THE_BLOB = blobs.c.hash == bindparam("digest")
# No flight waits for another over a blob that they share: a count left too high only keeps it longer.
_UNCLAIMED = select(blobs.c.hash).where(_THE_BLOB, blobs.c.unclaimed > 0).with_for_update(skip_locked=True)
_CLAIM = blobs.update().where(_THE_BLOB).values(unclaimed=blobs.c.unclaimed - 1)


def blobs_named(fact: Fact) -> list[str]:
    return list(dict.fromkeys(_blobs_in(fact)))


def index_uses(connection: Connection, flight: int, fact: Fact) -> None:
    for digest in blobs_named(fact):
        use = {"flight": flight, "hash": digest}
        if connection.scalar(_USE, use):
            continue
        connection.execute(blob_uses.insert(), use)
        if connection.scalar(_UNCLAIMED, {"digest": digest}):
            connection.execute(_CLAIM, {"digest": digest})


def end_uses(connection: Connection, flight: int, at: datetime, change: str | None) -> None:
    """Let an ended flight's blobs expire, except `change`, its final patch, which may be the only copy."""
    ended = blob_uses.update().where(blob_uses.c.flight == flight, blob_uses.c.hash != (change or ""))
    connection.execute(ended.values(until=at))


def _blobs_in(value: object) -> Iterator[str]:
    """The hashes in a model's blob fields. Mappings are skipped, since a user or a model chose their keys."""
    if isinstance(value, tuple | list):
        for item in value:
            yield from _blobs_in(item)
    elif isinstance(value, BaseModel):
        for name, item in value:
            if name in _NAMES_A_BLOB and isinstance(item, str):
                yield item
            else:
                yield from _blobs_in(item)
