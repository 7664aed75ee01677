"""Facts that only the control plane writes."""

from typing import Literal

from tailplane.facts.base import Frozen
from tailplane.facts.envelope import Envelope
from tailplane.facts.intent import Intent, PinnedRepository
from tailplane.facts.testing import Running

Stage = Literal["created", "ready", "leased", "worked", "evaluated", "ended"]
Ending = Literal["landed", "failed", "grounded", "withdrawn"]
Waiting = Literal["runner", "gate", "question", "person", "host", "halted"]
Task = Literal["work", "land"]
ObligationState = Literal["satisfied", "violated", "awaiting", "not-attached", "unevaluable"]
Edits = Literal["kept", "fresh", "out-of-scope"]
"""What `resume` did with the edits so far: kept them, or left them out as asked or because they broke the scope."""


class Handover(Frozen):
    """What a flight takes over from one that failed or was stopped with edits or experiments made."""

    flight: int
    by: str
    edits: Edits | None
    patch: str | None = None
    paths: tuple[str, ...] = ()
    account: tuple[tuple[str, str], ...] = ()
    """For the agent, under headings: what was tried, and why it ended."""
    said: tuple[tuple[str, str], ...] = ()
    """People's answers, notes and reasons, likewise."""


class Opened(Frozen):
    kind: Literal["flight.opened"] = "flight.opened"
    intent: Intent
    repository: PinnedRepository | None = None
    envelope: Envelope
    model: str | None = None
    environment: str | None = None
    by: str = ""
    note: str = ""
    """From the agent that proposed this flight."""
    ancestors: tuple[int, ...] = ()
    """The flight that proposed this one, then the one that proposed that."""
    running: Running = Running()
    redactions: tuple[int, ...] = ()
    """A mark for each of the opener's `redact` patterns. A file is shown later only where all of them are known."""
    continues: Handover | None = None


class Leased(Frozen):
    kind: Literal["flight.leased"] = "flight.leased"
    generation: int
    runner: str
    task: Task = "work"
    holder: str | None = None
    """The account of a fleet's runner. None for a process that holds the store itself."""


class Verdict(Frozen):
    state: ObligationState
    why: str


class Evaluated(Frozen):
    kind: Literal["flight.evaluated"] = "flight.evaluated"
    obligations: dict[str, Verdict]


class Admitted(Frozen):
    """The destination accepts the work, and a runner must take it there."""

    kind: Literal["flight.admitted"] = "flight.admitted"


class Checkpoint(Frozen):
    """Where a flight was stopped, and by which field of its rules."""

    stage: Stage
    field: str


class Held(Frozen):
    """The flight stays open, and cannot go on by itself."""

    kind: Literal["flight.held"] = "flight.held"
    waiting: Waiting
    reason: str
    checkpoint: Checkpoint | None = None


class Rerun(Frozen):
    """The work starts again, as a new attempt."""

    kind: Literal["flight.rerun"] = "flight.rerun"
    cause: Literal["resumed", "answered", "handed-off"]
    reason: str
    """Why the last attempt was not the end."""
    note: str = ""
    """What a person said: their answer, or their advice."""
    by: str = ""
    edits: Edits | None = None
    """Set by `resume`, if there were any. A resumed attempt starts from the pinned commit unless they are kept."""

    @property
    def starts_clean(self) -> bool:
        return self.cause == "resumed" and self.edits != "kept"


class Continued(Frozen):
    """Follows the ending, which stands: the work goes on in another flight."""

    kind: Literal["flight.continued"] = "flight.continued"
    flight: int


class Released(Frozen):
    """The lease ended with its task unfinished, so the next one carries on with it."""

    kind: Literal["flight.released"] = "flight.released"
    reason: str


class GateAnswered(Frozen):
    kind: Literal["gate.answered"] = "gate.answered"
    obligation: str
    approved: bool
    by: str
    reason: str = ""
    shown: str
    """The hash of the work that was decided on."""


class Ended(Frozen):
    kind: Literal["flight.ended"] = "flight.ended"
    ending: Ending
    reason: str = ""
    checkpoint: Checkpoint | None = None
