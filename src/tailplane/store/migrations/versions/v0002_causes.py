"""Failures are counted by cause, unsure ones are not counted, and flights can be listed by who opened them."""

import json

from alembic import op
from sqlalchemy import Column, Text, text

from tailplane.store.indexes.sightings import cause_of

revision = "0002"
down_revision = "0001"

Plain = Text().with_variant(Text(collation="C"), "postgresql")
_SURE_ENOUGH = 0.7
_FIRST_PASS = text("SELECT body FROM facts WHERE flight = :flight AND kind = 'context.first-pass' ORDER BY seq DESC")
_SET_CAUSE = text("UPDATE sightings SET cause = :cause, counts = :counts WHERE flight = :flight AND position = :at")


def upgrade() -> None:
    op.add_column("listing", Column("opened_by", Plain))
    op.execute("UPDATE listing SET opened_by = (SELECT opened_by FROM flights WHERE flights.flight = listing.flight)")
    op.create_index("flights_by_opener", "flights", ["opened_by"])

    op.drop_index("sightings_by_time", "sightings")
    op.add_column("sightings", Column("cause", Plain))
    _count_again()
    op.create_index("sightings_by_time", "sightings", ["cause", "at", "counts"])


def _count_again() -> None:
    connection, counted = op.get_bind(), set()
    for row in connection.execute(text("SELECT * FROM sightings ORDER BY flight, position")).all():
        cause = cause_of(row.repository, row.fingerprint, row.category, row.summary)
        is_sure = _was_sure(connection.scalar(_FIRST_PASS, {"flight": row.flight}))
        if counts := is_sure and (cause, row.intent_key) not in counted:
            counted.add((cause, row.intent_key))
        connection.execute(_SET_CAUSE, {"cause": cause, "counts": counts, "flight": row.flight, "at": row.position})


def _was_sure(first_pass: str | None) -> bool:
    """These records have one confidence for the whole build. A damaged one must not keep the store from opening."""
    try:
        return bool(json.loads(first_pass or "")["diagnosis"]["confidence"] >= _SURE_ENOUGH)
    except (ValueError, LookupError, TypeError):
        return False
