"""Carries a flight until it ends or waits. Its history holds a flight's number and a queue's name, and no more."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from tailplane.drivers.fleet.connection import CARRY

LEASE = timedelta(seconds=10)
# The flight's own budget bounds its work, and the record counts how often its runners were lost.
_UNBOUNDED = timedelta(days=365)
_AT_ONCE = RetryPolicy(initial_interval=timedelta(seconds=1), backoff_coefficient=1)


@workflow.defn(name="flight", sandboxed=False)
class FlightWorkflow:
    def __init__(self) -> None:
        self._may_be_ready = True

    @workflow.run
    async def run(self, flight: int, queue: str) -> None:
        while self._may_be_ready:
            self._may_be_ready = False
            await workflow.execute_activity(
                CARRY,
                flight,
                task_queue=queue,
                heartbeat_timeout=LEASE,
                start_to_close_timeout=_UNBOUNDED,
                retry_policy=_AT_ONCE,
            )

    @workflow.signal
    def ready(self) -> None:
        """Run the activity again: a gate may be answered after the runner left and before this workflow closed."""
        self._may_be_ready = True
