"""From the pure ledger's states to the facts that record them, and back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from pyrsistent.typing import PVector

from tailplane.agent.assignment import Assignment
from tailplane.facts.intent import ItemSubject
from tailplane.facts.ledger import (
    MOST_EVIDENCE,
    MOST_HYPOTHESES,
    DepthBudget,
    Evidence,
    Gap,
    Hypothesis,
    LedgerChanged,
    LedgerConcluded,
    LedgerOpened,
    RoundEnded,
    StopReason,
)
from tailplane.facts.loop import LoopEnded, ToolCalled
from tailplane.facts.proof import EXPERIMENT, ExperimentRan
from tailplane.facts.reading import ledger_of
from tailplane.facts.record import Fact, current_attempt, newest
from tailplane.facts.text import clip
from tailplane.ledger import Investigation, add_evidence, add_proved, confrontation, create_investigation, record_round
from tailplane.ledger.checks import STATEMENT_CHARS
from tailplane.ledger.operations import GOAL_CHARS
from tailplane.reports.escaping import one_line
from tailplane.reports.proofs import proved_claim
from tailplane.reports.trace import experiment_text

Item = TypeVar("Item", Hypothesis, Evidence, Gap)


def opening(assignment: Assignment) -> LedgerOpened:
    claim, budget = assignment.claim, assignment.claim.envelope.loop.budget
    goal = " ".join(assignment.redactor.redact(claim.intent.text).split())
    # The intent of a failed build is only where to find it.
    if assignment.context.logs and claim.envelope.loop.executor != "host":
        goal = f"Why did this build fail? {goal}"
    if isinstance(item := claim.intent.subject, ItemSubject) and not item.is_mentioned:
        goal = f"Where does the change for this ticket go, how is it made, and what could go wrong? {item.title}"
    # Runs have a budget of their own, and take none of the agent's room.
    evidence = min((budget.evidence or MOST_EVIDENCE) + len(assignment.experiments), MOST_EVIDENCE)
    depth = DepthBudget(rounds=budget.rounds, hypotheses=budget.hypotheses or MOST_HYPOTHESES, evidence=evidence)
    return LedgerOpened(goal=create_investigation(clip(goal, GOAL_CHARS), depth).goal, budget=depth)


def state_of(facts: Iterable[Fact]) -> Investigation | None:
    recorded = ledger_of(facts)
    return Investigation.from_ledger(recorded) if recorded else None


def changes(before: Investigation, after: Investigation) -> LedgerChanged:
    return LedgerChanged(
        hypotheses=_differing(before.hypotheses, after.hypotheses),
        evidence=tuple(after.evidence[at] for at in range(len(before.evidence), len(after.evidence))),
        gaps=_differing(before.gaps, after.gaps),
    )


def changed(state: Investigation, fact: LedgerChanged) -> Investigation:
    return replace(
        state,
        lifecycle="investigating",
        hypotheses=_placed(state.hypotheses, fact.hypotheses),
        evidence=_placed(state.evidence, fact.evidence),
        gaps=_placed(state.gaps, fact.gaps),
    )


def observed(state: Investigation, call: ToolCalled) -> LedgerChanged:
    """A tool's result as an observation, with its text behind the id."""
    source = " ".join([call.tool, *(str(value) for value in call.arguments.values() if value is not None)])
    source = clip(source, STATEMENT_CHARS // 2)
    summary = clip(f"{source}: {call.summary}", STATEMENT_CHARS)
    return changes(state, add_evidence(state, summary, "observation", source=source, body=call.blob))


def experimented(state: Investigation, assignment: Assignment) -> LedgerChanged:
    """Each run as an observation, with its output behind the id, and each confirmed proof as a proved hypothesis."""
    after, first_pass = state, assignment.context.first_pass
    # A ledger that an earlier attempt kept holds the first of them already.
    runs = dict(zip((entry.id for entry in state.evidence if entry.is_a_run), assignment.experiments, strict=False))
    for ran in assignment.experiments[len(runs) :][: state.budget.evidence - len(state.evidence)]:
        summary = clip(f"{EXPERIMENT}: {experiment_text(ran)} · {one_line(ran.run.command)}", STATEMENT_CHARS)
        after = add_evidence(after, summary, "observation", source=EXPERIMENT, body=ran.blob)
        runs[after.evidence[-1].id] = ran
    for failure in first_pass.failures if first_pass else ():
        cites = _decisive({name: ran for name, ran in runs.items() if ran.fingerprint == failure.fingerprint})
        if failure.proof and failure.proof.confirmed and cites and len(after.hypotheses) < state.budget.hypotheses:
            claim = clip(one_line(f"{proved_claim(failure.proof)} The failure: {failure.summary}"), STATEMENT_CHARS)
            if not any(one.status == "proved" and one.statement == claim for one in after.hypotheses):
                after = add_proved(after, claim, cites)
    return changes(state, after)


def _decisive(runs: Mapping[str, ExperimentRan]) -> list[str]:
    """The last run of each step and result. Where a cause was confirmed by pairs, the search for it is left out."""
    last = {(ran.run.step, ran.run.result): name for name, ran in runs.items()}
    has_pairs = any(step == "confirm" for step, _ in last)
    return [name for (step, _), name in last.items() if not has_pairs or step in ("confirm", "whole-step")]


def concluded(state: Investigation, reason: StopReason) -> LedgerConcluded:
    return LedgerConcluded(stop_reason=reason, open=confrontation(state).ids)


def round_over(state: Investigation) -> tuple[RoundEnded | LedgerConcluded, ...]:
    if not (unproven := confrontation(state)):
        return (concluded(state, "goal_answered"),)
    after = record_round(state)
    if after.stop_reason:
        return RoundEnded(round=after.rounds), concluded(after, after.stop_reason)
    return (RoundEnded(round=after.rounds, confrontation=str(unproven)),)


def cut_short(facts: Sequence[Fact], ended: LoopEnded) -> list[LedgerConcluded]:
    """Return the facts that record the ledger's open items, if the attempt ends before the ledger does."""
    state = state_of(facts)
    if state is None or state.stop_reason or not newest(current_attempt(facts), LedgerOpened):
        return []
    return [concluded(state, "budget_exhausted" if ended.outcome == "exhausted" else "abandoned")]


def _differing(before: PVector[Item], after: PVector[Item]) -> tuple[Item, ...]:
    return tuple(item for at, item in enumerate(after) if at >= len(before) or item is not before[at])


def _placed(items: PVector[Item], news: Iterable[Item]) -> PVector[Item]:
    for item in news:
        items = items.set(int(item.id[1:]) - 1, item)
    return items
