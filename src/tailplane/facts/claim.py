"""What a runner is handed, and its one way back to the record."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Protocol, Self

from pydantic import Field

from tailplane.facts.base import Frozen
from tailplane.facts.diagnosis import Seen
from tailplane.facts.envelope import Envelope
from tailplane.facts.findings import Finding
from tailplane.facts.intent import Intent, PinnedRepository
from tailplane.facts.lifecycle import Task
from tailplane.facts.record import Fact, RunnerFact, opening_of
from tailplane.facts.testing import Running


class Claim(Frozen):
    flight: int
    generation: int
    intent: Intent
    repository: PinnedRepository | None
    envelope: Envelope
    model: str | None
    environment: str | None = None
    note: str = ""
    running: Running = Running()
    findings: tuple[Finding, ...] = ()
    task: Task = "work"
    opened_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    earlier: tuple[Annotated[Fact, Field(discriminator="kind")], ...] = ()
    """The flight's facts before this lease."""
    seconds_spent: float = 0
    """Of this attempt's wall clock, under earlier leases."""

    @classmethod
    def of(cls, facts: Sequence[Fact], flight: int, generation: int, **more: Any) -> Self:
        opened = opening_of(facts)
        # These facts were validated when they were read, and a validator for all their kinds is slow to build.
        return cls.model_construct(
            flight=flight,
            generation=generation,
            intent=opened.intent,
            repository=opened.repository,
            envelope=opened.envelope,
            model=opened.model,
            environment=opened.environment,
            note=opened.note,
            running=opened.running,
            earlier=tuple(facts),
            **more,
        )


class RecordPort(Protocol):
    def report(self, *facts: RunnerFact) -> None:
        """Append the facts together, or raise `LeaseLost`.

        An outcome, such as `LoopEnded`, ends the lease: the control plane then evaluates the work and may land it.
        """

    def check_lease(self) -> None:
        """Raise `LeaseLost` if the flight was stopped or taken over."""

    def put_blob(self, blocks: Iterable[bytes]) -> str:
        """Store the blocks and return their hash."""

    def read_blob(self, digest: str) -> Iterator[bytes]:
        """The blocks as they were put, with the same boundaries."""

    def recall(self, fingerprints: Sequence[str]) -> dict[str, Seen]:
        """Those of these failures that other builds of the flight's repository had."""
