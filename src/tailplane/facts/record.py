"""Every kind of fact that a record can hold."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple, TypeVar, get_args

from tailplane.facts import changes, context, findings, ledger, lifecycle, loop, proof, repairs, testing

RunnerFact = (
    context.JobsLocated
    | context.LogRead
    | context.DiffRead
    | context.FirstPass
    | context.Located
    | findings.FindingsConsulted
    | loop.PhaseChanged
    | loop.Notice
    | loop.Prose
    | loop.ModelCalled
    | loop.ToolCalled
    | loop.Diagnosed
    | loop.LandingProposed
    | loop.Asked
    | loop.Digest
    | loop.LoopEnded
    | ledger.LedgerOpened
    | ledger.LedgerChanged
    | ledger.RoundEnded
    | ledger.LedgerConcluded
    | changes.Manifest
    | testing.TestsRan
    | proof.ExperimentRan
    | proof.Established
    | proof.ProofEnded
    | repairs.RepairTried
    | repairs.RepairChosen
    | changes.FlightProposed
    | changes.WorkItemProposed
    | changes.DocumentProposed
    | changes.Landed
    | changes.LandingFailed
    | changes.Preserved
)
Fact = (
    lifecycle.Opened
    | lifecycle.Leased
    | lifecycle.Evaluated
    | lifecycle.Admitted
    | changes.Unadmitted
    | lifecycle.Held
    | lifecycle.Rerun
    | lifecycle.Released
    | lifecycle.GateAnswered
    | lifecycle.Ended
    | lifecycle.Continued
    | changes.RulesProposed
    | findings.Disputed
    | RunnerFact
)

FACT_TYPES: dict[str, type[Fact]] = {type_.model_fields["kind"].default: type_ for type_ in get_args(Fact)}
RUNNER_KINDS = frozenset(kind for kind, type_ in FACT_TYPES.items() if type_ in get_args(RunnerFact))

EMPTY_BLOB = hashlib.sha256().hexdigest()

F = TypeVar("F", bound=Fact)


class Entry(NamedTuple):
    """A fact in its place in a flight's hash chain."""

    seq: int
    at: datetime
    hash: str
    fact: Fact


def every(facts: Iterable[Fact], type_: type[F]) -> list[F]:
    return [fact for fact in facts if isinstance(fact, type_)]


def newest(facts: Sequence[Fact], type_: type[F]) -> F | None:
    return next((fact for fact in reversed(facts) if isinstance(fact, type_)), None)


def current_attempt(facts: Sequence[Fact]) -> Sequence[Fact]:
    """The facts since the work last started afresh. An attempt outlives a lease that was interrupted."""
    start = next((at for at in reversed(range(len(facts))) if isinstance(facts[at], lifecycle.Rerun)), 0)
    return facts[start:]


def earlier_attempts(facts: Sequence[Fact]) -> Sequence[Fact]:
    """The facts before those of `current_attempt`."""
    return facts[: len(facts) - len(current_attempt(facts))]


def attempt_ends(facts: Sequence[Fact]) -> list[int]:
    """For each attempt, how many facts the record held when it was over."""
    return [*(at for at, fact in enumerate(facts) if isinstance(fact, lifecycle.Rerun)), len(facts)]


def current_work(facts: Sequence[Fact]) -> Sequence[Fact]:
    """The attempts that share one working copy: those since the work last started from the pinned commit."""
    return facts[max((at for at, fact in enumerate(facts) if _drops_edits(fact)), default=0) :]


def _drops_edits(fact: Fact) -> bool:
    if isinstance(fact, repairs.RepairChosen):
        return not fact.by_model
    return isinstance(fact, lifecycle.Rerun) and fact.starts_clean


def current_patch(facts: Sequence[Fact]) -> str | None:
    """The blob of the change as it stands, even if the work was cut short. It is empty if all was undone."""
    work = current_work(facts)
    own = (fact for fact in work if isinstance(fact, loop.ToolCalled | repairs.RepairChosen | changes.Manifest))
    holders = [*_handed_over(work), *own]
    return next((one.patch for one in reversed(holders) if one.patch), None)


def has_edits(facts: Sequence[Fact]) -> bool:
    return current_patch(facts) not in (None, EMPTY_BLOB)


def changed_paths(facts: Sequence[Fact]) -> tuple[str, ...]:
    """Every file that the work touched, by its manifests. Edits that are carried on bring their paths along."""
    work = current_work(facts)
    lists = [*(one.paths for one in _handed_over(work)), *(one.paths for one in every(work, changes.Manifest))]
    return tuple(dict.fromkeys(path for paths in lists for path in paths))


def touched_paths(facts: Sequence[Fact]) -> tuple[str, ...]:
    """`changed_paths`, plus the files changed by a repair or by tool calls that no manifest lists yet."""
    called = (path for call in every(current_work(facts), loop.ToolCalled) for path in call.changed)
    repaired = (path for chosen in every(current_work(facts), repairs.RepairChosen) for path in chosen.paths)
    return tuple(dict.fromkeys([*changed_paths(facts), *called, *repaired]))


def _handed_over(work: Sequence[Fact]) -> list[lifecycle.Handover]:
    return [opened.continues for opened in every(work[:1], lifecycle.Opened) if opened.continues]


def earlier_edits(facts: Sequence[Fact]) -> lifecycle.Edits | None:
    """What became of the edits from before the current attempt. None if there were none."""
    attempt = current_attempt(facts)
    if not isinstance(rerun := attempt[0], lifecycle.Rerun):
        return next((one.edits for one in _handed_over(attempt)), None)
    if rerun.cause == "resumed":
        return rerun.edits
    return "kept" if has_edits(facts[: -len(attempt)]) else None


def edits_on_resume(facts: Sequence[Fact]) -> lifecycle.Edits | None:
    """What a new attempt would do with the edits. A file outside the scope counts even once it is restored."""
    if not has_edits(facts):
        return None
    evaluated, obligations = newest(current_attempt(facts), lifecycle.Evaluated), opening_of(facts).envelope.obligations
    broken = (name for name, one in evaluated.obligations.items() if one.state == "violated") if evaluated else ()
    return "out-of-scope" if any(obligations[name].rule == "no-file-outside-scope" for name in broken) else "kept"


def was_cut_short(facts: Sequence[Fact]) -> bool:
    """Whether the flight failed or was stopped."""
    ended = newest(facts, lifecycle.Ended)
    return ended is not None and ended.ending in ("failed", "grounded")


def runs_on_resume(facts: Sequence[Fact]) -> list[proof.ExperimentRan]:
    """The experiments that `resume` would hand to a new flight. Those in the user's own job cannot be carried on."""
    if (chosen := newest(current_attempt(facts), repairs.RepairChosen)) and not chosen.patch:
        return []
    return every(facts, proof.ExperimentRan) if was_cut_short(facts) and not opening_of(facts).running.own_job else []


def flights_proposed(attempt: Sequence[Fact]) -> tuple[changes.FlightProposed, ...]:
    return tuple(dict.fromkeys(every(attempt, changes.FlightProposed)))


def documents_proposed(attempt: Sequence[Fact]) -> tuple[changes.DocumentProposed, ...]:
    """The last document proposed under each name."""
    return tuple({one.name: one for one in every(attempt, changes.DocumentProposed)}.values())


def names_proposed(facts: Sequence[Fact]) -> tuple[changes.DocumentProposed, ...]:
    """The repositories and environments proposed for registration, each recorded as a document."""
    registers = opening_of(facts).envelope.destination.kind == "airspace-registration"
    return documents_proposed(current_attempt(facts)) if registers else ()


def opening_of(facts: Sequence[Fact]) -> lifecycle.Opened:
    opened = facts[0]
    assert isinstance(opened, lifecycle.Opened), "Every record starts with its opening."
    return opened
