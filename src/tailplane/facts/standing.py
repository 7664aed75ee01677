"""Where a flight stands: its row in the index, worked out from its facts alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import reduce

from tailplane.facts.changes import Landed, LandingFailed, Preserved, Unadmitted
from tailplane.facts.lifecycle import (
    Admitted,
    Ended,
    Ending,
    Evaluated,
    Held,
    Leased,
    Opened,
    Released,
    Rerun,
    Stage,
    Waiting,
)
from tailplane.facts.loop import LandingProposed, LoopEnded, ModelCalled, Outcome
from tailplane.facts.record import RUNNER_KINDS, Fact


@dataclass(frozen=True)
class Standing:
    """A flight's current state. `after` gives the state that follows one more fact."""

    flight: int
    opened_at: datetime
    kind: str | None = None
    intent: str = ""
    intent_key: str | None = None
    repository: str | None = None
    environment: str | None = None
    opened_by: str = ""
    stage: Stage = "created"
    ending: Ending | None = None
    waiting: Waiting | None = None
    outcome: Outcome | None = None
    generation: int = 0
    leased: bool = False
    holder: str | None = None
    reported: int = 0
    """How many facts the newest lease's runner has sent."""
    model: str | None = None
    title: str = ""
    cost: float = 0.0

    @staticmethod
    def of(flight: int, opened_at: datetime, facts: Iterable[Fact]) -> "Standing":
        return reduce(Standing.after, facts, Standing(flight, opened_at))

    @property
    def needs_the_fleet(self) -> bool:
        return self.waiting == "runner" or (self.leased and self.holder is not None)

    def after(self, fact: Fact) -> "Standing":
        moved = self._moved_by(fact)
        if isinstance(fact, Leased):
            return replace(moved, waiting=None, generation=fact.generation, leased=True, holder=fact.holder, reported=0)
        return replace(moved, reported=self.reported + 1) if self.leased and fact.kind in RUNNER_KINDS else moved

    def _moved_by(self, fact: Fact) -> "Standing":
        match fact:
            case Opened():
                return replace(
                    self,
                    kind=fact.envelope.kind,
                    intent=fact.intent.text,
                    intent_key=fact.intent.key,
                    repository=fact.repository.name if fact.repository else None,
                    environment=fact.environment,
                    opened_by=fact.by,
                    model=fact.model,
                    stage="ready",
                    waiting="runner",
                )
            case Leased(task="work"):
                return replace(self, stage="leased", outcome=None)
            case Rerun():
                return replace(self, stage="ready", waiting="runner", outcome=None, leased=False)
            case Released():
                stage = "ready" if self.stage == "leased" else self.stage
                return replace(self, stage=stage, waiting="runner", leased=False)
            case Admitted() | Unadmitted():
                return replace(self, waiting="runner")
            case Landed() | LandingFailed() | Preserved():
                return replace(self, leased=False)
            case ModelCalled():
                return replace(self, cost=self.cost + (fact.cost or 0))
            case LandingProposed():
                return replace(self, title=fact.headline)
            case LoopEnded():
                return replace(self, stage="worked", outcome=fact.outcome, waiting=None, leased=False)
            case Evaluated():
                return replace(self, stage="evaluated", waiting=None)
            case Held():
                return replace(self, waiting=fact.waiting)
            case Ended():
                return replace(self, stage="ended", ending=fact.ending, waiting=None, leased=False)
        return self


def is_to_be_preserved(facts: Sequence[Fact]) -> bool:
    """Whether a lease to land is only for putting aside work that was not accepted."""
    verdicts = (fact for fact in reversed(facts) if isinstance(fact, Admitted | Unadmitted))
    return isinstance(next(verdicts, None), Unadmitted)


def awaits_mending(facts: Sequence[Fact]) -> bool:
    """Whether the work is accepted, and held only because its landing failed."""
    last = [fact for fact in facts if isinstance(fact, LandingFailed | Held | Evaluated | Admitted | Ended)][-2:]
    return [type(fact) for fact in last] == [LandingFailed, Held]
