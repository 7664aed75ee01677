"""Checks a flight's rows as they are stored, taking none of them on trust."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Text, select, type_coerce

from tailplane.facts.record import FACT_TYPES, Fact, current_patch
from tailplane.facts.standing import Standing
from tailplane.store.blob_uses import blobs_named
from tailplane.store.blobs import BlobState
from tailplane.store.home import Store
from tailplane.store.records import chain_hash, index_row, standing_of, subject_of
from tailplane.store.schema import facts


class Audit(NamedTuple):
    facts: list[Fact]
    """Those that can still be read."""
    blobs: dict[str, BlobState]
    broken: list[str]


def audit(store: Store, flight: int) -> Audit:
    columns = (facts.c.seq, type_coerce(facts.c.at, Text).label("at"), facts.c.kind, facts.c.body, facts.c.hash)
    # Under the lock, so that a flight still at work cannot outgrow its index between the two reads.
    with store.database.writing(subject_of(flight)) as connection:
        index = index_row(connection, flight)
        rows = connection.execute(select(*columns).where(facts.c.flight == flight).order_by(facts.c.seq)).all()
    read: list[Fact] = []
    broken, seq, previous = [], 0, ""
    for row in rows:
        try:
            read.append(FACT_TYPES[row.kind].model_validate_json(row.body))
            sound = row.hash == chain_hash(previous, flight, row.seq, datetime.fromisoformat(row.at), row.body)
        except (KeyError, TypeError, ValueError):
            sound = False
        if row.seq != seq + 1:
            broken.append(f"The record has lost what came between fact {seq} and fact {row.seq}.")
        elif not sound:
            broken.append(f"Fact {row.seq} ({row.kind}) does not match its hash.")
        seq, previous = row.seq, row.hash
    if seq != index.last_seq:
        broken.append(f"The record ends at fact {seq}, and should end at fact {index.last_seq}.")
    elif previous != index.last_hash:
        broken.append("The last fact's hash is not the one that the index holds.")
    if not broken and Standing.of(flight, index.opened_at, read) != standing_of(index):
        broken.append("The flight's row in the index does not follow from its facts.")
    named = dict.fromkeys(digest for fact in read for digest in blobs_named(fact))
    blobs = {digest: store.blobs.state(digest) for digest in named}
    # Pruning never takes a flight's final change, nor anything from a flight that is still open.
    is_open, change = store.records.standing(flight).ending is None, current_patch(read)
    for digest, state in blobs.items():
        if state == "damaged" or (state == "pruned" and (is_open or digest == change)):
            blobs[digest] = "damaged"
            fault = "does not match its hash" if store.blobs.holds(digest) else "is missing, and was never pruned"
            broken.append(f"Blob {digest[:12]} {fault}.")
    return Audit(read, blobs, broken)
