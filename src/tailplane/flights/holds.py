"""Why reported work cannot land yet, and what to record while it waits."""

from collections.abc import Mapping, Sequence

from tailplane.facts.changes import Manifest, Preserved, Unadmitted
from tailplane.facts.envelope import Envelope
from tailplane.facts.lifecycle import Checkpoint, GateAnswered, Held, ObligationState, Verdict, Waiting
from tailplane.facts.loop import Asked, LoopEnded
from tailplane.facts.record import Fact, changed_paths, current_attempt, every, newest, opening_of
from tailplane.rules.scopes import covers

# The gravest first: a person who could approve should know when that will not be enough.
_BLOCKING: dict[ObligationState, Waiting] = {"unevaluable": "halted", "violated": "person", "awaiting": "gate"}


def unfinished(envelope: Envelope, attempt: Sequence[Fact]) -> Held | None:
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


def unmet(envelope: Envelope, verdicts: dict[str, Verdict]) -> Held | None:
    for state, waiting in _BLOCKING.items():
        if names := [name for name in envelope.destination.requires if verdicts[name].state == state]:
            out_of_scope = state == "violated" and envelope.obligations[names[0]].rule == "no-file-outside-scope"
            field = "context.scope" if out_of_scope else f"obligations.{names[0]}"
            reason = " ".join(f"{name}: {verdicts[name].why}" for name in names)
            return Held(waiting=waiting, reason=reason, checkpoint=Checkpoint(stage="evaluated", field=field))
    return None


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
