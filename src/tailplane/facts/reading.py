"""What is read back from a flight's facts: its ledger, its proofs, and the time that an attempt has used."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from tailplane.facts.context import FirstPass
from tailplane.facts.intent import Intent, RunSubject
from tailplane.facts.ledger import (
    Evidence,
    Gap,
    Hypothesis,
    Ledger,
    LedgerChanged,
    LedgerConcluded,
    LedgerOpened,
    RoundEnded,
)
from tailplane.facts.lifecycle import Leased, Released, Rerun
from tailplane.facts.loop import ToolCalled
from tailplane.facts.proof import EXPERIMENT, Established, ExperimentRan, Proof, ProofEnded
from tailplane.facts.record import Entry, Fact, opening_of


def ledger_of(facts: Iterable[Fact]) -> Ledger | None:
    """Rebuild the ledger from the facts. A new attempt resets the rounds and keeps the items."""
    opened, stop_reason, rounds = None, None, 0
    hypotheses: dict[str, Hypothesis] = {}
    evidence: dict[str, Evidence] = {}
    gaps: dict[str, Gap] = {}
    for fact in facts:
        match fact:
            case LedgerOpened():
                opened, stop_reason, rounds = fact, None, 0
            case LedgerChanged():
                hypotheses.update((one.id, one) for one in fact.hypotheses)
                evidence.update((one.id, one) for one in fact.evidence)
                gaps.update((one.id, one) for one in fact.gaps)
            case RoundEnded():
                rounds = fact.round
            case LedgerConcluded():
                stop_reason = fact.stop_reason
    if opened is None:
        return None
    return Ledger(
        goal=opened.goal,
        budget=opened.budget,
        lifecycle="concluded" if stop_reason else "investigating" if hypotheses or evidence or rounds else "open",
        stop_reason=stop_reason,
        rounds=rounds,
        hypotheses=tuple(hypotheses.values()),
        evidence=tuple(evidence.values()),
        gaps=tuple(gaps.values()),
    )


def results_with_id(facts: Iterable[Fact], evidence: str) -> Iterator[tuple[str, str]]:
    """The tool and the blob of each result that has this id. A run's tool is `experiment`."""
    for fact in facts:
        if isinstance(fact, ToolCalled) and fact.blob and fact.evidence == evidence:
            yield fact.tool, fact.blob
        elif isinstance(fact, LedgerChanged):
            yield from (
                (EXPERIMENT, one.body) for one in fact.evidence if one.body and one.is_a_run and one.id == evidence
            )


def proofs_of(attempt: Iterable[Fact]) -> dict[str, Proof]:
    """By fingerprint. A proof that is under way, or was stopped, has only its runs and findings."""
    proofs: dict[str, Proof] = {}
    for fact in attempt:
        match fact:
            case ExperimentRan():
                so_far = proofs.get(fact.fingerprint, Proof())
                proofs[fact.fingerprint] = so_far.model_copy(update={"runs": (*so_far.runs, fact.run)})
            case Established():
                so_far = proofs.get(fact.fingerprint, Proof())
                standing = () if fact.afresh else so_far.established
                proofs[fact.fingerprint] = so_far.model_copy(update={"established": (*standing, fact.text)})
            case ProofEnded():
                proofs[fact.fingerprint] = fact.proof
    return proofs


def waits_for_a_run(intent: Intent) -> bool:
    """Whether the flight waits for a CI run to end. That wait is not charged to the agent's wall clock."""
    return isinstance(intent.subject, RunSubject) and intent.subject.wait


def seconds_worked(entries: Sequence[Entry]) -> float:
    """The time that this attempt has used. A lease counts only up to its last fact: a crash may be noticed late."""
    waits = waits_for_a_run(opening_of([entries[0].fact]).intent)
    seconds, leased = 0.0, False
    for before, entry in pairwise(entries):
        match entry.fact:
            case Rerun():
                seconds, leased = 0.0, False
            case Leased() | Released():
                leased = isinstance(entry.fact, Leased)
            case FirstPass() if waits and not isinstance(before.fact, ProofEnded):
                seconds = 0.0
            case _ if leased:
                seconds += max((entry.at - before.at).total_seconds(), 0)
    return seconds
