"""Deliveries whose flights are not open yet. A forge sends each once, so they must outlast the server."""

from datetime import UTC, datetime, timedelta

from pydantic import TypeAdapter
from sqlalchemy import select

from tailplane.flights.requests.webhooks import Delivery
from tailplane.store.home import Store
from tailplane.store.schema import pending_deliveries as pending

TRIED_FOR = timedelta(hours=6)
_STORED = TypeAdapter(Delivery)


def keep(store: Store, delivery: Delivery) -> None:
    row = {"attempt": delivery.attempt_key, "body": _STORED.dump_json(delivery).decode(), "at": datetime.now(UTC)}
    with store.database.writing("webhooks") as connection:
        connection.execute(pending.delete().where(pending.c.attempt == delivery.attempt_key))
        connection.execute(pending.insert(), row)


def kept(store: Store) -> list[Delivery]:
    with store.database.reading() as connection:
        return [_STORED.validate_json(body) for body in connection.scalars(select(pending.c.body).order_by("at"))]


def drop(store: Store, delivery: Delivery, *, only_if_old: bool = False) -> None:
    same = pending.c.attempt == delivery.attempt_key
    if only_if_old:
        same &= pending.c.at < datetime.now(UTC) - TRIED_FOR
    with store.database.writing("webhooks") as connection:
        connection.execute(pending.delete().where(same))
