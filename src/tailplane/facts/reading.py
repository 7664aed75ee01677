"""A flight's ledger, read back from its facts."""

from collections.abc import Iterable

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
from tailplane.facts.record import Fact


def ledger_of(facts: Iterable[Fact]) -> Ledger | None:
    """Each attempt opens the ledger again, with fresh rounds and every item as the last one left it."""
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
