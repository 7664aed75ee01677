"""What becomes of a flight once its work is reported, or a gate is answered."""

from collections.abc import Callable, Sequence

from tailplane.facts.changes import Landed, LandingFailed, Preserved
from tailplane.facts.envelope import DestinationKind, Envelope
from tailplane.facts.errors import BadInput
from tailplane.facts.lifecycle import (
    Admitted,
    Checkpoint,
    Ended,
    Evaluated,
    Held,
    Rerun,
)
from tailplane.facts.loop import LoopEnded
from tailplane.facts.record import Fact, current_attempt, every, opening_of
from tailplane.flights.destinations.airspace import land_registration
from tailplane.flights.destinations.flights import land_flights
from tailplane.flights.destinations.rules import land_rule_change
from tailplane.flights.holds import holding, unfinished, unmet
from tailplane.flights.rulebook.proposals import compare_documents
from tailplane.rules.obligations import evaluate
from tailplane.store.records import LockedRecord

# The destinations inside the store. Each lands in the transaction that accepts the work, and so may raise
# `BadInput` only before it writes anything.
LANDERS: dict[DestinationKind, Callable[[LockedRecord], Landed | LandingFailed]] = {
    "airspace-registration": land_registration,
    "envelope-change": land_rule_change,
    "flight": land_flights,
}


def settle(record: LockedRecord, reported: Fact) -> None:
    """Act on a runner's report. It runs in the report's own transaction, so no crash can come between the two."""
    match reported:
        case Landed():
            record.append(Ended(ending="landed"))
        case Preserved():
            judge(record)
        case LandingFailed(reason=reason, mendable=True):
            checkpoint = _at_destination(opening_of(record.facts()).envelope)
            record.append(Held(waiting="person", reason=reason, checkpoint=checkpoint))
        case LandingFailed(reason=reason):
            checkpoint = _at_destination(opening_of(record.facts()).envelope)
            record.append(Ended(ending="failed", reason=reason, checkpoint=checkpoint))
        case LoopEnded(outcome="failed", reason=reason):
            record.append(Ended(ending="failed", reason=reason))
        case LoopEnded():
            if _hands_off(reported, record.facts()):
                record.append(Rerun(cause="handed-off", reason=reported.reason))
            else:
                judge(record)


def judge(record: LockedRecord) -> None:
    """Evaluate the obligations, then hold the work, land it here, or admit it for a runner to land."""
    unsound = compare_documents(record)
    facts = record.facts()
    envelope, verdicts = opening_of(facts).envelope, evaluate(facts)
    record.append(Evaluated(obligations=verdicts))
    if held := unfinished(envelope, current_attempt(facts)) or unsound or unmet(envelope, verdicts):
        record.append(*holding(facts, held, verdicts))
    elif envelope.destination.kind == "none":
        record.append(Ended(ending="landed"))
    elif lander := LANDERS.get(envelope.destination.kind):
        landing: Landed | LandingFailed
        try:
            landing = lander(record)
        except BadInput as error:
            landing = LandingFailed(reason=str(error))
        record.append(landing)
        settle(record, landing)
    else:
        record.append(Admitted())


def _hands_off(report: LoopEnded, facts: Sequence[Fact]) -> bool:
    loop = opening_of(facts).envelope.loop
    if (report.outcome, report.spent, loop.on_exhaustion) != ("exhausted", "wall-clock", "handoff-to-agent"):
        return False
    reruns = sum(rerun.cause == "handed-off" for rerun in every(facts, Rerun))
    return loop.budget.attempts is None or reruns < loop.budget.attempts


def _at_destination(envelope: Envelope) -> Checkpoint:
    return Checkpoint(stage="evaluated", field=f"destinations.{envelope.destination.name}")
