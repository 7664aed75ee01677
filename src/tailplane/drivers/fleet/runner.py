"""A runner's process: it takes flights from its environments' task queues, and keeps their leases by heartbeat."""

import asyncio
import logging
import signal
import time
from contextlib import suppress
from datetime import timedelta

from anyio import CapacityLimiter, to_thread
from prometheus_client import Counter, Gauge, Histogram
from structlog.contextvars import bind_contextvars
from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.service import RPCError
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker

from tailplane.agent.model.providers import load_model
from tailplane.drivers.fleet.client import RunnerClient, TokenRefused, Unreachable
from tailplane.drivers.fleet.connection import CARRY, Temporal, environment_queue, has_no_server
from tailplane.drivers.fleet.disk import Disk
from tailplane.drivers.fleet.one_flight import FlightRun
from tailplane.drivers.fleet.wire import Turn, Welcome
from tailplane.drivers.monitoring import CHECK_SECONDS, process_registry
from tailplane.facts.errors import BadInput, DiskFull, LeaseLost, ServiceError, TailplaneError
from tailplane.facts.fleet import ADVERT_SECONDS, Advert
from tailplane.runner.equipment import Equipment
from tailplane.settings import NO_MODEL, Settings

_log = logging.getLogger(__name__)
_HEARTBEAT = timedelta(seconds=2)
_AFTER_A_FAULT = timedelta(seconds=10)
_RETRY_SECONDS = 1
_SLOT_SECONDS = 5
_PRUNE_SECONDS = 3600
_SECONDS = (1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600)


class _NoRoom(Exception):
    """This runner is draining, or its disk or its slots are full, and another runner may be idle."""


class Runner:
    def __init__(
        self, advert: Advert, client: RunnerClient, settings: Settings, equipment: Equipment, drain_seconds: float
    ) -> None:
        self._advert, self._client, self._settings, self._equipment = advert, client, settings, equipment
        assert equipment.checkouts
        self._temporal, self._disk = Temporal(settings), Disk(equipment.checkouts.mirrors, settings.retention)
        self._drain_seconds = drain_seconds
        self._draining, self._leaving = asyncio.Event(), asyncio.Event()
        self._refusal: TailplaneError | None = None
        self._environments: list[str | None] = []
        self._connection: Client | None = None
        self._server_answers = False
        self.meters = _Metrics(advert.concurrency)
        self.meters.draining.set_function(self._draining.is_set)

    @property
    def takes_flights(self) -> bool:
        return not (self._draining.is_set() or self._disk.is_full())

    async def services(self) -> dict[str, bool]:
        """Whether the server and Temporal answer. The server is judged by the last advert."""
        temporal = False
        with suppress(RPCError):
            if self._connection:
                temporal = await self._connection.service_client.check_health(timeout=timedelta(seconds=CHECK_SECONDS))
        return {"server": self._server_answers, "temporal": temporal}

    async def run(self) -> None:
        """Take flights until drained. Raises if the server refuses this runner."""
        # Each queue's worker would otherwise fill the whole concurrency by itself.
        self._slots = CapacityLimiter(self._advert.concurrency)
        self.meters.busy.set_function(lambda: self._slots.borrowed_tokens)
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._drain)
        joining, drained = asyncio.create_task(self._join()), asyncio.create_task(self._draining.wait())
        await asyncio.wait([joining, drained], return_when=asyncio.FIRST_COMPLETED)
        try:
            if joining.done():
                await self._work(joining.result(), drained)
        finally:
            await asyncio.to_thread(self._client.leave, self._advert)
        if self._refusal:
            raise self._refusal

    async def _join(self) -> list[Worker]:
        self._welcomed = welcome = await self._welcome()
        await asyncio.to_thread(check_agreement, self._settings, welcome)
        self._environments = [*self._advert.environments, *([] if welcome.limited else [None])]
        self._server_answers = True
        self._connection = client = await self._temporal.connect(self._advert.name)
        return [
            Worker(
                client,
                task_queue=environment_queue(welcome.fleet, environment),
                activities=[self._carry],
                max_concurrent_activities=self._advert.concurrency,
                # Each poll that a frozen runner leaves open swallows a flight for the length of a lease.
                activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
                max_heartbeat_throttle_interval=_HEARTBEAT,
                # `_leaving` ends a drain, so that a second signal can cut it short.
                graceful_shutdown_timeout=timedelta(days=365),
            )
            for environment in self._environments
        ]

    async def _welcome(self) -> Welcome:
        said = ""
        while True:
            try:
                return await self._advertise()
            except TokenRefused as error:
                raise BadInput(str(error)) from None
            except Unreachable as error:
                if said != (said := str(error)):
                    _log.warning("%s It will be tried again.", said)
                await asyncio.sleep(_RETRY_SECONDS)

    async def _work(self, workers: list[Worker], drained: asyncio.Task[bool]) -> None:
        polling = [asyncio.create_task(worker.run()) for worker in workers]
        chores = [asyncio.create_task(one()) for one in (self._keep_advertising, self._keep_pruning, self._find_server)]
        _log.info("Taking flights for: %s.", ", ".join(name or "no named environment" for name in self._environments))
        await asyncio.wait([*polling, drained], return_when=asyncio.FIRST_COMPLETED)
        if failed := next((task.exception() for task in polling if task.done()), None):
            self._quit(ServiceError(f"Temporal at {self._temporal.address} refused this runner: {failed}"))
        await asyncio.gather(
            *(worker.shutdown() for worker in workers if worker.is_running), *polling, return_exceptions=True
        )
        for chore in chores:
            chore.cancel()

    async def _advertise(self) -> Welcome:
        state = {"draining": self._draining.is_set(), "disk_full": self._disk.is_full()}
        return await asyncio.to_thread(self._client.advertise, self._advert.model_copy(update=state))

    async def _keep_advertising(self) -> None:
        while True:
            await asyncio.sleep(ADVERT_SECONDS)
            try:
                welcome = await self._advertise()
            except TokenRefused as error:
                self._quit(BadInput(str(error)))
            except TailplaneError as error:
                self._server_answers = False
                _log.warning("%s", error)
            else:
                self._server_answers = True
                try:
                    check_unmoved(self._welcomed, welcome)
                except BadInput as error:
                    self._quit(error)

    async def _keep_pruning(self) -> None:
        while True:
            await asyncio.to_thread(self._disk.prune)
            await asyncio.sleep(_PRUNE_SECONDS)

    async def _find_server(self) -> None:
        """Warn if no server polls Temporal. It is no error, since the server may be about to connect."""
        await asyncio.sleep(ADVERT_SECONDS)
        if self._connection and await has_no_server(self._connection, self._welcomed.fleet):
            _log.warning(
                "The server has not been seen on Temporal at %s, so no flight may come: give both the same "
                "TAILPLANE_TEMPORAL.",
                self._temporal.address,
            )

    def _drain(self) -> None:
        if self._draining.is_set():
            self._leaving.set()
            return
        _log.info("Draining, for up to %g s. A second signal hands the flights back now.", self._drain_seconds)
        self._draining.set()
        asyncio.get_running_loop().call_later(self._drain_seconds, self._leaving.set)

    def _quit(self, refusal: TailplaneError) -> None:
        self._refusal = refusal
        self._draining.set()
        self._leaving.set()

    @activity.defn(name=CARRY)
    async def _carry(self, flight: int) -> None:
        info, delay, began = activity.info(), None, time.monotonic()
        # Every line of this task, and of the thread that works for it, then has the number.
        bind_contextvars(flight=flight)
        turn = Turn(run=str(info.workflow_run_id), activity=info.activity_id, attempt=info.attempt)
        flight_run = FlightRun(flight, turn, self._advert, self._client, self._equipment)
        try:
            await self._attend(flight_run)
            self.meters.carried.inc()
            self.meters.seconds.observe(seconds := time.monotonic() - began)
            _log.info("Flight %d needs this runner no more.", flight, extra={"seconds": round(seconds, 3)})
            return
        except TokenRefused as error:
            self._quit(BadInput(str(error)))
        except asyncio.CancelledError:
            if (why := activity.cancellation_details()) and why.cancel_requested:
                raise
            _log.warning("Flight %d is given up. Temporal has taken it back.", flight)
        except _NoRoom:
            _log.debug("Flight %d is left for a runner with room.", flight, extra={"flight": flight})
        except LeaseLost as error:
            self.meters.given_up.inc()
            _log.warning("Flight %d is given up. %s", flight, error, extra={"flight": flight})
        except Exception as error:
            self.meters.faults.inc()
            known = isinstance(error, TailplaneError)
            _log.error("Flight %d could not be carried. %s", flight, error, exc_info=not known)
            if isinstance(error, DiskFull) and self._disk.is_full():
                await asyncio.to_thread(flight_run.hand_back)
            else:
                # The lease is left to count as lost, so a flight that no runner can hold ends at last.
                delay = _AFTER_A_FAULT
        # Raised out here, so that the cause, which may quote a log or a key, stays out of Temporal's history.
        # The BENIGN category only keeps the SDK from logging the error again.
        raise ApplicationError(
            "The runner gave the flight up.", next_retry_delay=delay, category=ApplicationErrorCategory.BENIGN
        )

    async def _attend(self, flight_run: FlightRun) -> None:
        if not self.takes_flights:
            raise _NoRoom
        running = asyncio.create_task(to_thread.run_sync(flight_run.run, abandon_on_cancel=True, limiter=self._slots))
        deadline = time.monotonic() + _SLOT_SECONDS
        try:
            while not (await asyncio.wait([running], timeout=_HEARTBEAT.seconds / 4))[0]:
                if self._leaving.is_set() or (self._draining.is_set() and not flight_run.has_begun):
                    flight_run.given_up.set()
                    await asyncio.to_thread(flight_run.hand_back)
                    # Time to stop a sandbox and remove a working copy.
                    await asyncio.wait([running], timeout=_HEARTBEAT.seconds if flight_run.has_begun else 0)
                    raise LeaseLost("This runner is shutting down.")
                if not flight_run.has_begun and time.monotonic() > deadline:
                    raise _NoRoom
                activity.heartbeat()
            running.result()
        finally:
            flight_run.given_up.set()
            running.cancel()


def check_agreement(settings: Settings, welcome: Welcome) -> None:
    if welcome.namespace != settings.temporal_namespace:
        raise BadInput(
            f"The server's flights are in Temporal's namespace {welcome.namespace}, and this runner's is "
            f"{settings.temporal_namespace}: give both the same temporal-namespace."
        )
    if (model := settings.model or welcome.model) and model != NO_MODEL:
        try:
            load_model(model)
        except BadInput as error:
            raise BadInput(f"{error} A runner whose flights need no model takes TAILPLANE_MODEL=none.") from None


def check_unmoved(first: Welcome, now: Welcome) -> None:
    if (first.namespace, first.fleet) != (now.namespace, now.fleet):
        raise BadInput(
            f"The server's fleet is now {now.fleet} in the namespace {now.namespace}, and was {first.fleet} in "
            f"{first.namespace}: give every server the same settings, and start this runner again."
        )


class _Metrics:
    def __init__(self, concurrency: int) -> None:
        self.registry = kept = process_registry()
        Gauge("tailplane_runner_slots", "Its concurrency.", registry=kept).set(concurrency)
        self.busy = Gauge("tailplane_runner_busy_slots", "Flights that it is working on.", registry=kept)
        self.draining = Gauge("tailplane_runner_draining", "1 once it has been told to stop.", registry=kept)
        self.seconds = Histogram(
            "tailplane_runner_turn_seconds", "How long it had a flight.", buckets=_SECONDS, registry=kept
        )
        turns = Counter("tailplane_runner_turns", "Flights that it has had.", ["result"], registry=kept)
        self.carried, self.given_up, self.faults = map(turns.labels, ("carried", "given-up", "fault"))
