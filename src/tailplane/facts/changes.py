"""Facts about what a flight changed or proposed, and how its landing went."""

from typing import Literal

from tailplane.facts.base import Frozen
from tailplane.facts.envelope import TrackerAction

Direction = Literal["tightens", "loosens", "same"]


class Manifest(Frozen):
    kind: Literal["change.manifest"] = "change.manifest"
    paths: tuple[str, ...]
    """Every file that the work changed at any point, whether or not it was later restored."""
    undone: bool = False
    """Whether every one of them was."""
    patch: str | None = None
    """The blob of the final change, where a runner made one and it was not undone."""


class RuleChange(Frozen):
    field: str
    direction: Direction
    why: str


class RulesProposed(Frozen):
    kind: Literal["rules.proposal"] = "rules.proposal"
    documents: dict[str, str | None]
    """The new text by the document's name, or None to remove it."""
    base: dict[str, int]
    """The versions that were in force when the change was compared."""
    direction: Direction
    changes: tuple[RuleChange, ...]
    diff: str
    by_agent: bool = False


class Landed(Frozen):
    kind: Literal["landing.done"] = "landing.done"
    summary: str
    url: str | None = None
    branch: str | None = None
    fields: dict[str, str] = {}
    """The values written to a work item, by field."""
    flights: tuple[int, ...] = ()
    """Those that it opened."""


class LandingFailed(Frozen):
    kind: Literal["landing.failed"] = "landing.failed"
    reason: str
    mendable: bool = False
    """The flight stays open with its approvals, and `resume` tries the landing again."""


class Unadmitted(Frozen):
    """The destination does not accept the work, and a runner must put it aside for a person to look at."""

    kind: Literal["flight.unadmitted"] = "flight.unadmitted"


class Preserved(Frozen):
    kind: Literal["flight.preserved"] = "flight.preserved"
    summary: str
    branch: str | None = None
    """None if it could not be pushed."""
    withheld: bool = False
    """Whether the work was kept off the remote, for want of a person's consent."""


# What an agent asks to have done outside the repository. Nothing is done until the flight lands.


class FlightProposed(Frozen):
    kind: Literal["proposal.flight"] = "proposal.flight"
    work_kind: str
    intent: str
    note: str = ""


class WorkItemProposed(Frozen):
    kind: Literal["proposal.work-item"] = "proposal.work-item"
    action: TrackerAction
    fields: dict[str, str]


class DocumentProposed(Frozen):
    kind: Literal["proposal.document"] = "proposal.document"
    name: str
    content: str
