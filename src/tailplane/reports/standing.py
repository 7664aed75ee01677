"""How a flight stands, in words: what stopped it, and what becomes of its edits."""

from typing import NamedTuple

from tailplane.facts.ledger import Ledger
from tailplane.facts.lifecycle import Checkpoint, ObligationState
from tailplane.facts.loop import Outcome
from tailplane.reports.trace import STARTS_FROM
from tailplane.reports.view import FlightView
from tailplane.reports.wording import WAITING_ON, Tone

OBLIGATION_STATES: dict[ObligationState, tuple[Tone, str]] = {
    "satisfied": ("good", "Met"),
    "violated": ("bad", "Not met"),
    "awaiting": ("warn", "Waiting"),
    "unevaluable": ("bad", "Cannot tell"),
}


class Status(NamedTuple):
    headline: str
    tone: Tone
    reason: str = ""
    checkpoint: Checkpoint | None = None

    @property
    def with_checkpoint(self) -> str:
        """The headline, for a form that cannot fold the checkpoint away."""
        if self.checkpoint is None:
            return self.headline
        return f"{self.headline.removesuffix('.')} (stage {self.checkpoint.stage}, field {self.checkpoint.field})."


def status_of(view: FlightView) -> Status | None:
    """None for a flight that has landed, whose result speaks for it."""
    phase = next((name for name, state in view.phases.items() if state in ("failed", "started")), None)
    during = f" in the {phase} phase" if phase else ""
    reason = view.reason or ""
    if view.ending == "failed" and view.repair and not view.repair.patch:
        return Status("No patch.", "warn", reason)
    if view.ending == "failed":
        return Status(f"Failed{during}.", "bad", reason, view.checkpoint)
    if view.ending in ("grounded", "withdrawn"):
        return Status(reason or ("Stopped." if view.ending == "grounded" else "Withdrawn."), "")
    if view.landing_failed:
        return Status("Accepted, but it could not land.", "bad", reason, view.checkpoint)
    if view.waiting:
        tone: Tone = "busy" if view.waiting in ("runner", "host") else "warn"
        return Status(f"{WAITING_ON[view.waiting]}.", tone, reason, view.checkpoint)
    return None if view.ending else Status(f"Still open{during}.", "busy")


def ledger_as_it_stands(ledger: Ledger | None, outcome: Outcome | None) -> Ledger | None:
    """The record calls a ledger abandoned once its agent asks a question, but the answer reopens it."""
    is_paused = ledger and outcome == "blocked" and ledger.stop_reason == "abandoned"
    return ledger.model_copy(update={"stop_reason": None}) if ledger and is_paused else ledger


def started_from(view: FlightView) -> str | None:
    if view.earlier_edits is None:
        return None
    if view.attempts == 1:
        subject, earlier = f"This flight carries on flight {view.continues}. It", f"{view.continues}"
    else:
        subject, earlier = f"Attempt {view.attempts}", f"{view.flight} --attempt {view.attempts - 1}"
    return f"{subject} began {STARTS_FROM[view.earlier_edits]}. The earlier edits: `tailplane diff {earlier}`."


def on_resume(view: FlightView) -> str | None:
    """What `resume` would do with the flight's edits or experiments. None if it has none."""
    if view.edits_on_resume is None and view.runs_on_resume:
        return "A new flight keeps the runs that were made."
    if view.edits_on_resume is None:
        return None
    attempt = "attempt" if view.may_rerun else "flight"
    if view.edits_on_resume == "out-of-scope":
        return f"The edits broke the scope, so a new {attempt} starts from the pinned commit."
    return f"A new {attempt} keeps the edits{'' if view.may_rerun else ', if they are within its scope'}."
