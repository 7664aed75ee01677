"""A webhook that reports a failed run: kept until its flight is open, and diagnosed once, within the day's cap."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import Connection, and_, func, select

from tailplane.agent.model.options import ModelOptions
from tailplane.agent.model.providers import check_price
from tailplane.facts.errors import BadInput
from tailplane.facts.intent import Intent, PinnedRepository, RunSubject, run_key
from tailplane.facts.lifecycle import Opened
from tailplane.facts.loop import ModelCalled
from tailplane.facts.people import Person
from tailplane.flights.intents.builds import resolve_run
from tailplane.flights.opening import Options, open_within
from tailplane.forges.addresses import RunAddress
from tailplane.settings import NO_MODEL, Settings
from tailplane.store.home import Store
from tailplane.store.records import entry_of
from tailplane.store.schema import deliveries, facts, flights
from tailplane.store.schema import pending_deliveries as pending

Planner = Callable[[Options, Intent, PinnedRepository | None], Opened]
TRIED_FOR = timedelta(hours=6)


class Delivery(NamedTuple):
    forge: str
    id: str | None
    run: RunAddress
    """Its host is from the configuration, never from the payload."""
    attempt: int
    """Differs each time that the run is tried."""

    @property
    def attempt_key(self) -> str:
        return f"{run_key(self.run.host or '', self.run.repository, self.run.run_id or 0)}/{self.attempt}"

    @property
    def sender(self) -> Person:
        return Person(f"{self.forge} webhook", frozenset())

    @property
    def key(self) -> str | None:
        return f"{self.forge}:{self.id}" if self.id else None


class Receipt(NamedTuple):
    flight: int
    opened: bool
    """False where an earlier delivery opened it."""


def open_delivered(store: Store, settings: Settings, delivery: Delivery, plan: Planner) -> Receipt | None:
    """Open the delivery's flight, or find the one that it opened before. None if the run was cancelled on purpose.

    A delivery is recorded only together with its flight, so one that fails can be sent again.
    """
    with store.database.reading() as connection:
        if earlier := _earlier(connection, delivery):
            return earlier
    intent, repository, _ = resolve_run(delivery.run, None, wait=False)
    if isinstance(intent.subject, RunSubject) and intent.subject.run.result == "cancelled":
        return None
    options = Options(settings.webhook_kind)
    planned = plan(options, intent, repository)
    if planned.envelope.destination.opens:
        raise BadInput(f"{options.kind} opens other flights, which no cap would cover: set another webhook-kind.")
    if planned.model:
        planned = _capped(planned, min(settings.webhook_flight_cap, settings.webhook_daily_cap))
        try:
            check_price(planned.model or "", ModelOptions(settings.input_price, settings.output_price))
        except BadInput as error:
            why = f"No model was used, because webhooks have a spending cap. {error}"
        else:
            if receipt := _record(store, delivery, planned, settings.webhook_daily_cap):
                return receipt
            why = (
                f"No model was used, because today's webhook cap of ${settings.webhook_daily_cap:g} is spent, or held "
                "by open flights: diagnose the run by hand, or raise webhook-daily-cap."
            )
        intent = intent.model_copy(update={"caveats": (*intent.caveats, why)})
        try:
            planned = plan(replace(options, model=NO_MODEL), intent, repository)
        except BadInput as error:
            raise BadInput(f"{why} No first pass could fly instead. {error}") from error
    receipt = _record(store, delivery, planned, settings.webhook_daily_cap)
    assert receipt
    return receipt


def _capped(planned: Opened, most: float) -> Opened:
    envelope, loop = planned.envelope, planned.envelope.loop
    cost = most if loop.budget.cost is None else min(most, loop.budget.cost)
    loop = loop.model_copy(update={"budget": loop.budget.model_copy(update={"cost": cost})})
    return planned.model_copy(update={"envelope": envelope.model_copy(update={"loop": loop})})


def _record(store: Store, delivery: Delivery, planned: Opened, daily_cap: float) -> Receipt | None:
    """None if the cap has no room for it. One transaction, so that neither rivals nor a burst can slip past."""
    charge = (planned.envelope.loop.budget.cost or 0) if planned.model else 0
    with store.database.writing("webhooks") as connection:
        if earlier := _earlier(connection, delivery):
            return earlier
        committed = _committed_today(connection)
        if planned.model and (not charge or round(committed + charge, 9) > daily_cap):
            return None
        flight = open_within(connection, planned)
        row = {"attempt": delivery.attempt_key, "delivery": delivery.key, "flight": flight, "charge": charge}
        connection.execute(deliveries.insert(), row)
    return Receipt(flight, opened=True)


def _earlier(connection: Connection, delivery: Delivery) -> Receipt | None:
    same = deliveries.c.attempt == delivery.attempt_key
    if delivery.key:
        same |= deliveries.c.delivery == delivery.key
    flight = connection.scalar(select(deliveries.c.flight).where(same))
    return Receipt(flight, opened=False) if flight else None


_STORED = TypeAdapter(Delivery)


def keep(store: Store, delivery: Delivery) -> None:
    """Store a delivery until its flight is open. A forge sends each only once, so it must survive a restart."""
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


_UNSETTLED = (
    select(deliveries.c.attempt, deliveries.c.charge, flights.c.flight, flights.c.cost, facts.c.at)
    .add_columns(flights.c.ending, flights.c.waiting)
    .join(flights, flights.c.flight == deliveries.c.flight)
    .join(facts, and_(facts.c.flight == flights.c.flight, facts.c.seq == flights.c.last_seq))
    .where(deliveries.c.ended_at.is_(None))
)


def _committed_today(connection: Connection) -> float:
    """What today's webhook flights have spent or may still spend. Needs the write lock.

    A flight that was at work on both sides of midnight counts in full on both days.
    """
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    still_open = 0.0
    for row in connection.execute(_UNSETTLED).all():
        if row.ending:
            known = row.ending != "grounded" and _is_fully_priced(connection, row.flight)
            settled = {"charge": row.cost if known else max(row.cost, row.charge), "ended_at": row.at}
            connection.execute(deliveries.update().where(deliveries.c.attempt == row.attempt), settled)
        elif row.at >= midnight:
            still_open += max(row.charge, row.cost)
        # One that has waited for a person since before today spends nothing unless a person says so.
        elif row.waiting in (None, "runner"):
            still_open += max(row.charge - row.cost, 0)
    ended = connection.scalar(select(func.sum(deliveries.c.charge)).where(deliveries.c.ended_at >= midnight))
    return still_open + (ended or 0)


def _is_fully_priced(connection: Connection, flight: int) -> bool:
    """A provider that reports no usage still charges, as one may for a request that was stopped or cut off."""
    of_interest = facts.c.kind.in_(("loop.model-call", "flight.released"))
    rows = connection.execute(select(facts).where(facts.c.flight == flight, of_interest))
    calls = [entry_of(row).fact for row in rows]
    return all(isinstance(call, ModelCalled) and call.input_tokens and call.cost is not None for call in calls)
