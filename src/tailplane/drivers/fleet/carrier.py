"""The server's side of a fleet: every flight that needs a runner has a workflow.

The record is written first and Temporal told second. A sweep of the record mends any crash between the two.
"""

import asyncio
import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from heapq import nsmallest
from threading import Thread

from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import Worker

from tailplane.drivers.embedded import release_orphans
from tailplane.drivers.fleet.connection import Temporal, environment_queue, workflow_id, workflow_queue
from tailplane.drivers.fleet.wire import Turn
from tailplane.drivers.fleet.workflow import FlightWorkflow
from tailplane.facts.errors import NotFound, ServiceError
from tailplane.facts.standing import Standing
from tailplane.settings import Settings
from tailplane.store.home import Store
from tailplane.store.records import FleetFlight

_log = logging.getLogger(__name__)
_SWEEP_SECONDS = 1
# A longer queue is swept less often, so that the server spends no more on it.
_SWEPT_A_SECOND = 2000
# Only a workflow that was terminated by hand, or that Temporal lost, needs this.
_CHECK_AGAIN_SECONDS = 300
_CHECKS_A_SWEEP = 20
_CALLS_AT_ONCE = 16
_TIMEOUT = timedelta(seconds=5)


class FleetCarrier:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._fleet, self._temporal = store, settings.fleet, Temporal(settings)
        self._client: Client | None = None
        self._told: dict[int, tuple[int, float]] = {}
        """For each flight that needs a runner, its generation when Temporal was last told of it, and when."""
        self._loop = asyncio.new_event_loop()
        self._calls = asyncio.Semaphore(_CALLS_AT_ONCE)
        self._closing = asyncio.Event()
        self._thread = Thread(target=lambda: self._loop.run_until_complete(self._run()), name="fleet", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def attend(self, flight: int) -> None:
        asyncio.run_coroutine_threadsafe(self._attend(flight), self._loop)

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(_TIMEOUT.seconds)

    def is_current(self, flight: int, turn: Turn) -> bool:
        try:
            asking = asyncio.run_coroutine_threadsafe(self._is_current(flight, turn), self._loop)
            return asking.result(_TIMEOUT.seconds)
        except (RPCError, TimeoutError) as error:
            raise self._unreachable() from error

    def is_up(self) -> bool:
        if not self._client:
            return False
        asking = self._client.service_client.check_health(timeout=_TIMEOUT)
        with suppress(RPCError, TimeoutError):
            return asyncio.run_coroutine_threadsafe(asking, self._loop).result(_TIMEOUT.seconds)
        return False

    async def _run(self) -> None:
        running = asyncio.create_task(self._serve())
        await self._closing.wait()
        running.cancel()
        await asyncio.wait([running], timeout=_TIMEOUT.seconds)

    async def _serve(self) -> None:
        self._client = await self._temporal.connect()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._run_workflows(self._client))
            tasks.create_task(self._keep_sweeping())
            tasks.create_task(self._recall_workflows(self._client))

    async def _recall_workflows(self, client: Client) -> None:
        """Note the workflows already running, so that the sweep cancels those whose flights were stopped."""
        query = f"TaskQueue = '{workflow_queue(self._fleet)}' AND ExecutionStatus = 'Running'"
        while True:
            with suppress(RPCError):
                async for running in client.list_workflows(query, rpc_timeout=_TIMEOUT):
                    if (flight := running.id.rpartition("/")[2]).isdecimal():
                        self._told.setdefault(int(flight), (-1, -math.inf))
                return
            await asyncio.sleep(_TIMEOUT.seconds)

    async def _run_workflows(self, client: Client) -> None:
        while True:
            try:
                # A history is a few events, and with no cache nothing waits on a server that has gone.
                queue = workflow_queue(self._fleet)
                await Worker(client, task_queue=queue, workflows=[FlightWorkflow], max_cached_workflows=0).run()
            except Exception as error:
                _log.warning("Temporal at %s refused to run workflows: %s", self._temporal.address, error)
                await asyncio.sleep(_TIMEOUT.seconds)

    async def _keep_sweeping(self) -> None:
        """Tell Temporal of flights seen in two sweeps. The delay lets a command run the flight that it opened."""
        seen: set[int] = set()
        while True:
            try:
                needy = await asyncio.to_thread(self._needing_a_runner)
                due = {flight for flight in needy.keys() & seen if self._has_changed(needy[flight])}
                due.update(self._longest_unchecked(), self._told.keys() - needy.keys())
                await asyncio.gather(*map(self._attend, sorted(due)))
                seen = set(needy)
            except ServiceError as error:
                _log.warning("Waiting flights could not be looked for. %s", error)
            except Exception:
                _log.exception("Waiting flights could not be looked for.")
            await asyncio.sleep(max(_SWEEP_SECONDS, len(seen) / _SWEPT_A_SECOND))

    def _needing_a_runner(self) -> dict[int, FleetFlight]:
        release_orphans(self._store, self._store.records.leased_outside_the_fleet())
        return {need.flight: need for need in self._store.records.needing_the_fleet()}

    def _has_changed(self, need: FleetFlight) -> bool:
        told = self._told.get(need.flight)
        return not told or (not need.leased and told[0] != need.generation)

    def _longest_unchecked(self) -> list[int]:
        limit = time.monotonic() - _CHECK_AGAIN_SECONDS
        stale = ((at, flight) for flight, (_, at) in self._told.items() if at < limit)
        return [flight for _, flight in nsmallest(_CHECKS_A_SWEEP, stale)]

    async def _attend(self, flight: int) -> None:
        async with self._calls:
            try:
                await self._tell_temporal(await asyncio.to_thread(self._store.records.standing, flight))
            except NotFound:
                _log.warning("Temporal carries a flight %d that is not here: give each store its own `fleet`.", flight)
                self._told.pop(flight, None)
            except (RPCError, ServiceError) as error:
                _log.warning("Temporal will be told of flight %d later. %s", flight, error, extra={"flight": flight})
            except Exception:
                _log.exception("Temporal could not be told of flight %d.", flight, extra={"flight": flight})

    async def _tell_temporal(self, standing: Standing) -> None:
        flight, told = standing.flight, self._told.get(standing.flight)
        if not self._client:
            return
        if not standing.needs_the_fleet:
            if standing.ending in ("grounded", "withdrawn"):
                with _unless_closed():
                    await self._client.get_workflow_handle(workflow_id(self._fleet, flight)).cancel(
                        rpc_timeout=_TIMEOUT
                    )
            self._told.pop(flight, None)
            return
        # Only after a lease can a workflow be about to close on a flight that is ready again.
        signals = not standing.leased and standing.generation > 0 and (not told or told[0] != standing.generation)
        await self._client.start_workflow(
            FlightWorkflow.run,
            args=(flight, environment_queue(self._fleet, standing.environment)),
            id=workflow_id(self._fleet, flight),
            task_queue=workflow_queue(self._fleet),
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            start_signal="ready" if signals else None,
            rpc_timeout=_TIMEOUT,
        )
        self._told[flight] = (-1 if standing.leased else standing.generation, time.monotonic())

    async def _is_current(self, flight: int, turn: Turn) -> bool:
        if not self._client:
            raise self._unreachable()
        with _unless_closed():
            handle = self._client.get_workflow_handle(workflow_id(self._fleet, flight))
            described = await handle.describe(rpc_timeout=_TIMEOUT)
            pending = {(one.activity_id, one.attempt) for one in described.raw_description.pending_activities}
            is_running = described.status == WorkflowExecutionStatus.RUNNING and described.run_id == turn.run
            return is_running and (turn.activity, turn.attempt) in pending
        return False

    def _unreachable(self) -> ServiceError:
        return ServiceError(f"Temporal at {self._temporal.address} does not answer: check it, and TAILPLANE_TEMPORAL.")


@contextmanager
def _unless_closed() -> Iterator[None]:
    try:
        yield
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
