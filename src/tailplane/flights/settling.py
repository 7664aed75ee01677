"""What becomes of a flight once its work is reported, or a gate is answered."""

from collections.abc import Mapping, Sequence

from tailplane.facts.changes import Landed, LandingFailed, Manifest, Preserved, Unadmitted
from tailplane.facts.envelope import Envelope
from tailplane.facts.errors import BadInput
from tailplane.facts.lifecycle import (
    Admitted,
    Checkpoint,
    Ended,
    Evaluated,
    GateAnswered,
    Held,
    ObligationState,
    Rerun,
    Verdict,
    Waiting,
)
from tailplane.facts.loop import Asked, LoopEnded
from tailplane.facts.record import Fact, changed_paths, current_attempt, every, newest, opening_of
from tailplane.flights.destinations.table import LANDERS
from tailplane.flights.rulebook.proposals import compare_documents
from tailplane.rules.obligations import evaluate
from tailplane.rules.scopes import covers
from tailplane.store.records import LockedRecord

# The gravest first: a person who could approve should know when that will not be enough.
_BLOCKING: dict[ObligationState, Waiting] = {"unevaluable": "halted", "violated": "person", "awaiting": "gate"}


def settle(record: LockedRecord, reported: Fact) -> None:
    """Follows a report in the report's own transaction, so that no crash can come between the two."""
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
    unsound = compare_documents(record)
    facts = record.facts()
    envelope, verdicts = opening_of(facts).envelope, evaluate(facts)
    record.append(Evaluated(obligations=verdicts))
    if held := _unfinished(envelope, current_attempt(facts)) or unsound or _unmet(envelope, verdicts):
        for fact in holding(facts, held, verdicts):
            record.append(fact)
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


def _unfinished(envelope: Envelope, attempt: Sequence[Fact]) -> Held | None:
    loop = f"loops.{envelope.loop.name}"
    match newest(attempt, LoopEnded):
        case LoopEnded(outcome="blocked"):
            asked = newest(attempt, Asked)
            checkpoint = Checkpoint(stage="worked", field=loop)
            return Held(waiting="question", reason=asked.question if asked else "", checkpoint=checkpoint)
        case LoopEnded(outcome="exhausted", reason=reason, spent=spent):
            checkpoint = Checkpoint(stage="worked", field=f"{loop}.budget.{spent or 'wall-clock'}")
            return Held(waiting="person", reason=reason, checkpoint=checkpoint)
    return None


def _unmet(envelope: Envelope, verdicts: dict[str, Verdict]) -> Held | None:
    for state, waiting in _BLOCKING.items():
        if names := [name for name in envelope.destination.requires if verdicts[name].state == state]:
            out_of_scope = state == "violated" and envelope.obligations[names[0]].rule == "no-file-outside-scope"
            field = "context.scope" if out_of_scope else f"obligations.{names[0]}"
            reason = " ".join(f"{name}: {verdicts[name].why}" for name in names)
            return Held(waiting=waiting, reason=reason, checkpoint=Checkpoint(stage="evaluated", field=field))
    return None


def _at_destination(envelope: Envelope) -> Checkpoint:
    return Checkpoint(stage="evaluated", field=f"destinations.{envelope.destination.name}")


def holding(facts: Sequence[Fact], held: Held, verdicts: Mapping[str, Verdict]) -> list[Fact]:
    """What to record of work that cannot land. It is pushed once for each attempt, and not while it only waits."""
    attempt = current_attempt(facts)
    manifest, earlier = newest(attempt, Manifest), newest(attempt, Preserved)
    wanted = opening_of(facts).envelope.destination.preserve_unadmitted and held.waiting in ("person", "halted")
    if not (wanted and manifest and manifest.patch) or (earlier and not earlier.withheld):
        return [held]
    if not (objection := _objection(facts, verdicts)):
        return [Unadmitted()]
    said = Preserved(summary=f"The work is not pushed, as {objection}. `tailplane diff` shows it.", withheld=True)
    return [held] if said == earlier else [said, held]


def _objection(facts: Sequence[Fact], verdicts: Mapping[str, Verdict]) -> str | None:
    # A push cannot be taken back, and a later attempt may hold the very thing that was rejected.
    if any(not answer.approved for answer in every(facts, GateAnswered)):
        return "a person rejected this flight's change"
    paths = changed_paths(facts)
    # Read from the paths, so that neither `requires` nor `produces` can switch a gate off for this push.
    for name, obligation in opening_of(facts).envelope.obligations.items():
        when = obligation.when
        unapproved = obligation.check == "human" and verdicts[name].state != "satisfied"
        if not (unapproved and when and when.test == "change.manifest touches"):
            continue
        if any(covers(when.argument, path) for path in paths):
            return f"it touches files that the gate `{name}` guards, and that gate is not approved"
    return None
