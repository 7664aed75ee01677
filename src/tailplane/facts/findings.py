"""What an earlier flight found. A finding is read from that flight's facts, and is stored nowhere else."""

from datetime import datetime
from typing import Literal

from tailplane.facts.base import Frozen
from tailplane.facts.diagnosis import Citation
from tailplane.facts.ledger import StopReason

CitationStatus = Literal["unchanged", "moved", "changed", "gone", "pruned", "damaged", "unmerged"]
Tree = Literal["same", "moved", "not-fetched"]


class Disputed(Frozen):
    """A person says that the flight's finding is wrong. It is the one fact that may follow an ending."""

    kind: Literal["finding.disputed"] = "finding.disputed"
    by: str
    reason: str


class Provenance(Frozen):
    """From the control plane's own records, and never from what the agent said."""

    flight: int
    work_kind: str
    chain: dict[str, int]
    """The work kind, then each kind that it extends, with the version that was in force."""
    found_at: datetime
    models: tuple[str, ...]
    commits: dict[str, str]
    """By repository."""


class Finding(Frozen):
    provenance: Provenance
    title: str
    text: str
    citations: tuple[Citation, ...] = ()
    stop_reason: StopReason | None = None
    unproven: tuple[str, ...] = ()
    """What its ledger left open, each with its id."""
    unverified: tuple[str, ...] = ()
    """What was reported and could not be checked, and the hypotheses that rest on it."""
    disputes: tuple[Disputed, ...] = ()
    hidden: tuple[str, ...] = ()
    """The patterns of the paths that its flight could not read."""


class CitationNow(Frozen):
    source: str
    first: int
    last: int
    status: CitationStatus
    now: str | None = None
    """Where the lines are, as `path:first-last`, when they have moved."""


class Consulted(Frozen):
    flight: int
    trees: dict[str, Tree]
    """By repository."""
    citations: tuple[CitationNow, ...] = ()
    withheld: bool = False
    """Whether its text was kept from the agent, because it draws on a file that is hidden from this flight."""


class FindingsConsulted(Frozen):
    """Which findings the agent was handed, and what has become of the lines that they cite."""

    kind: Literal["context.findings"] = "context.findings"
    findings: tuple[Consulted, ...]
