"""An open gate: all that its approver is deciding, and the words for it."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field, JsonValue

from tailplane.facts.base import Frozen
from tailplane.facts.changes import DocumentProposed, FlightProposed, Manifest, RulesProposed, WorkItemProposed
from tailplane.facts.envelope import Destination
from tailplane.facts.ledger import Ledger
from tailplane.facts.lifecycle import Evaluated, GateAnswered, Verdict
from tailplane.facts.loop import Asked, LandingProposed, Outcome
from tailplane.facts.reading import ledger_of
from tailplane.facts.record import (
    Entry,
    changed_paths,
    current_attempt,
    every,
    flights_proposed,
    names_proposed,
    newest,
    opening_of,
)
from tailplane.facts.repairs import RepairChosen
from tailplane.facts.standing import Standing
from tailplane.facts.testing import TestsRan
from tailplane.reports.escaping import spelt_out
from tailplane.reports.patches import OPAQUE
from tailplane.reports.repairs import repair_rows
from tailplane.reports.view import FlightView, reads_notes
from tailplane.reports.wording import Answer, Row, answers_in, counted, goes_to
from tailplane.reports.work_items import field_label, planned_writes

_SHOWN_IN_PLACE = ("change.manifest", "landing.proposal", "loop.question")


class Gate(Frozen):
    flight: int
    obligation: str
    approver: str | None
    description: str
    when: str | None
    required: bool
    """Whether the landing waits for it."""
    since: datetime
    kind: str | None
    intent: str
    repository: str | None
    opened_by: str
    destination: Destination
    proposal: LandingProposed | None
    work_items: tuple[WorkItemProposed, ...]
    ledger: Ledger | None
    changed: tuple[str, ...] | None
    diff: str = ""
    """The change to the files, escaped and redacted for reading."""
    damage: str | None = None
    """Why the change cannot be read from the store, and so cannot be approved."""
    stale: str | None = None
    """Why a change to the rules can no longer be applied."""
    rejections: tuple[GateAnswered, ...] = ()
    """Those of earlier attempts."""
    outcome: Outcome | None
    """Work that is blocked or exhausted does not land, whatever is approved."""
    tests: TestsRan | None = None
    """The runner's own run, on the final tree."""
    repair: RepairChosen | None = None
    reads_notes: bool = Field(default=False, exclude=True)
    """Whether a new attempt would be told why this one was rejected."""
    unsandboxed: bool = False
    rules: RulesProposed | None
    flights_proposed: tuple[FlightProposed, ...] = ()
    names_proposed: tuple[DocumentProposed, ...] = ()
    questions: tuple[str, ...]
    answers: tuple[Answer | None, ...]
    """One for each question."""
    evidence: dict[str, JsonValue]
    """The facts that the obligation asks to have attached."""
    others: dict[str, Verdict]
    """The flight's other obligations that apply to it."""
    obstacles: tuple[str, ...]
    """Those of them that are required and violated or unevaluable, which no approval here mends."""
    shown: str
    """The hash of the work, which an answer is bound to."""

    def for_reading(self) -> Self:
        """A copy with invisible characters spelt out, since a page or a terminal would drop them."""
        readable: Self = _spelt_out_within(self)
        return readable

    def warnings(self) -> Iterator[str]:
        """What the approver must know before answering."""
        if self.outcome in ("blocked", "exhausted"):
            yield f"The work is {self.outcome}, so an approval does not land it."
        elif self.obstacles:
            yield f"The work does not meet {', '.join(self.obstacles)}, so an approval does not land it."
        if self.stale:
            yield f"An approval would apply nothing: {self.stale}"
        if self.unsandboxed:
            yield "The flight was opened with --unsandboxed, to run code outside the sandbox."
        if count := self.diff.count(f"\n{OPAQUE}"):
            yield (
                f"Of {counted(count, 'binary file')}, only the size, hash and text can be shown. "
                f"To inspect the rest, run `tailplane apply {self.flight}` in a spare checkout."
            )

    def particulars(self) -> Iterator[Row]:
        yield Row("Asked because:", self.when or "it applies to every such flight")
        unheeded = "" if self.required else ", which does not wait for this gate"
        yield Row("Goes to:", goes_to(self.destination.kind) + unheeded)
        if self.repair:
            yield from repair_rows(self.repair)
        if self.rules and self.rules.by_agent:
            yield Row("An agent wrote:", names=list(self.rules.documents))
        if not (self.proposal or self.rules or self.work_items or self.flights_proposed or self.names_proposed):
            yield Row("Proposal:", "none was handed in")
        if self.destination.kind == "flight" and not self.flights_proposed:
            yield Row("Proposed flights:", "none")

    def attachments(self) -> Iterator[tuple[str, JsonValue]]:
        """The evidence that has no place of its own on the gate, by label. A string is the agent's own text."""
        for name, fact in self.evidence.items():
            if name == "loop.digest" and isinstance(fact, dict):
                yield "What was tried", str(fact["text"])
            elif name not in _SHOWN_IN_PLACE:
                yield name, fact


def offers(work: Gate | FlightView) -> Iterator[tuple[str, str]]:
    """A heading and the agent's own text, for each write to a tracker, flight and name that it proposes."""
    for write in work.work_items:
        for name, value in write.fields.items():
            repeated = work.proposal is not None and value == work.proposal.description
            label = field_label(write, name)
            yield (f"{label}: the proposed description", "") if repeated else (f"{label}:", value)
    for number, flight in enumerate(work.flights_proposed, 1):
        yield f"Proposed flight {number} of {len(work.flights_proposed)}: {flight.work_kind}", flight.intent
        if flight.note:
            yield "Note to its agent:", flight.note
    yield from ((f"To register: {one.name}", one.content) for one in work.names_proposed)


def _spelt_out_within(value: Any) -> Any:
    match value:
        case str():
            return spelt_out(value)
        case BaseModel():
            return value.model_copy(update={name: _spelt_out_within(item) for name, item in value})
        case dict():
            return {_spelt_out_within(name): _spelt_out_within(item) for name, item in value.items()}
        case tuple() if hasattr(value, "_make"):
            return value._make(map(_spelt_out_within, value))
        case tuple() | list():
            return type(value)(map(_spelt_out_within, value))
    return value


def gates_of(standing: Standing, entries: Sequence[Entry], shown: str, diff: str = "") -> list[Gate]:
    facts = [entry.fact for entry in entries]
    attempt, envelope = current_attempt(facts), opening_of(facts).envelope
    evaluated = newest(attempt, Evaluated)
    if evaluated is None:
        return []
    since = next(entry.at for entry in entries[-len(attempt) :] if isinstance(entry.fact, Evaluated))
    applying = {name: verdict for name, verdict in evaluated.obligations.items() if verdict.state != "not-attached"}
    return [
        Gate(
            flight=standing.flight,
            obligation=name,
            approver=obligation.approver,
            description=obligation.description,
            when=str(obligation.when) if obligation.when else None,
            required=name in envelope.destination.requires,
            since=since,
            kind=standing.kind,
            intent=standing.intent,
            repository=standing.repository,
            opened_by=standing.opened_by,
            destination=envelope.destination,
            proposal=newest(attempt, LandingProposed),
            work_items=planned_writes(facts),
            ledger=ledger_of(facts),
            changed=changed_paths(facts) if newest(attempt, Manifest) else None,
            diff=diff,
            rejections=tuple(one for one in every(facts[: -len(attempt)], GateAnswered) if not one.approved),
            outcome=standing.outcome,
            tests=newest(attempt, TestsRan),
            repair=newest(attempt, RepairChosen),
            reads_notes=reads_notes(facts),
            unsandboxed=opening_of(facts).running.unsandboxed,
            flights_proposed=flights_proposed(attempt),
            names_proposed=names_proposed(facts),
            rules=newest(attempt, RulesProposed),
            questions=tuple(asked.question for asked in every(facts, Asked)),
            answers=answers_in(facts),
            evidence={
                fact.kind: fact.model_dump(mode="json", exclude={"kind"})
                for fact in attempt
                if fact.kind in obligation.evidence
            },
            others={other: verdict for other, verdict in applying.items() if other != name},
            obstacles=tuple(
                other
                for other, verdict in applying.items()
                if other in envelope.destination.requires and verdict.state in ("violated", "unevaluable")
            ),
            shown=shown,
        )
        for name, obligation in envelope.obligations.items()
        if evaluated.obligations[name].state == "awaiting"
    ]
