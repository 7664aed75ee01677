"""What an investigation set out to settle and what it has established, as the record holds it."""

from typing import Literal

from tailplane.facts.base import Frozen
from tailplane.facts.diagnosis import Citation
from tailplane.facts.proof import EXPERIMENT

Status = Literal["open", "supported", "refuted", "proved"]
"""Only the runner's experiments make a hypothesis `proved`."""
EvidenceKind = Literal["observation", "derivation", "inference"]
StopReason = Literal["goal_answered", "abandoned", "budget_exhausted"]
Lifecycle = Literal["open", "investigating", "concluded"]

MOST_ROUNDS = 1_000
MOST_HYPOTHESES = 1_000
MOST_EVIDENCE = 10_000
MOST_GAPS = 1_000


class DepthBudget(Frozen):
    rounds: int = MOST_ROUNDS
    hypotheses: int = MOST_HYPOTHESES
    evidence: int = MOST_EVIDENCE
    gaps: int = MOST_GAPS


class Hypothesis(Frozen):
    id: str
    statement: str
    status: Status = "open"
    cites: tuple[str, ...] = ()
    verified: bool = True
    """False when its decision rests on an observation that was reported and could not be checked."""
    decided_after: int = 0
    """How many entries of evidence there were when it was decided."""
    supersedes: str | None = None
    superseded_by: str | None = None


class Evidence(Frozen):
    id: str
    kind: EvidenceKind
    summary: str
    source: str = ""
    quote: str = ""
    cites: tuple[str, ...] = ()
    verified: bool = True
    """False for an observation that was reported and could not be checked, and for all that rests on one."""
    body: str | None = None
    """Names the full evidence, which is kept elsewhere. In a flight, it is a blob."""

    @property
    def is_a_run(self) -> bool:
        """Whether it is one of the runner's experiments. What an agent states has no body."""
        return self.body is not None and self.source == EXPERIMENT

    @property
    def output(self) -> Citation | None:
        """Names the whole output of the tool or the run that this stands for. Nothing in it is quoted."""
        source = f"{self.id} ({self.source.partition(' ')[0]})"
        return Citation(source=source, first=1, last=1, quote="") if self.body else None


class Gap(Frozen):
    id: str
    question: str
    blocks: tuple[str, ...]
    status: Literal["open", "resolved"] = "open"
    cites: tuple[str, ...] = ()


class Ledger(Frozen):
    """A whole investigation as plain data."""

    goal: str
    budget: DepthBudget
    lifecycle: Lifecycle = "open"
    stop_reason: StopReason | None = None
    rounds: int = 0
    hypotheses: tuple[Hypothesis, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    gaps: tuple[Gap, ...] = ()


class LedgerOpened(Frozen):
    kind: Literal["ledger.opened"] = "ledger.opened"
    goal: str
    budget: DepthBudget


class LedgerChanged(Frozen):
    """The items that one operation added or altered, as they now stand."""

    kind: Literal["ledger.changed"] = "ledger.changed"
    hypotheses: tuple[Hypothesis, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    gaps: tuple[Gap, ...] = ()


class RoundEnded(Frozen):
    kind: Literal["ledger.round"] = "ledger.round"
    round: int
    confrontation: str = ""
    """What the agent was then confronted with, if it was."""


class LedgerConcluded(Frozen):
    kind: Literal["loop.ledger"] = "loop.ledger"
    stop_reason: StopReason
    open: tuple[str, ...] = ()
    """The ids of what was still open."""
