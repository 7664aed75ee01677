"""The operations on an investigation. Each returns a new state, with any new item last in its list."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, get_args

from tailplane.facts.ledger import DepthBudget, Evidence, EvidenceKind, Gap, Hypothesis
from tailplane.facts.text import clip
from tailplane.ledger.checks import (
    cited,
    one_statement,
    position,
    positions,
    room_for_one_more,
    still_going,
    unblocked,
)
from tailplane.ledger.state import Investigation, Refused

GOAL_CHARS = 2_000
QUOTE_CHARS = 4_000
_ABSOLUTE = DepthBudget()
_STATEMENT_CHARS = 90
_ITEMS_SPELT_OUT = 40


class OpenItem(NamedTuple):
    id: str
    statement: str
    blocks: tuple[str, ...] = ()

    def __str__(self) -> str:
        more = "…" if len(self.blocks) > 2 else ""
        blocks = f" (blocks {','.join(self.blocks[:2])}{more})" if self.blocks else ""
        return f"{self.id} {self.statement}{blocks}"


@dataclass(frozen=True)
class Confrontation:
    """What is still open. It is true while the goal is unanswered, and its text is told to the agent."""

    hypotheses: tuple[OpenItem, ...]
    gaps: tuple[OpenItem, ...]
    nothing_claimed: bool

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(item.id for item in (*self.hypotheses, *self.gaps))

    def __bool__(self) -> bool:
        return self.nothing_claimed or bool(self.hypotheses or self.gaps)

    def __str__(self) -> str:
        if self.nothing_claimed:
            return "There is no hypothesis yet: add one, gather evidence, and decide it by citing that evidence."
        if not self:
            return "Nothing is open."
        items = (*self.hypotheses, *self.gaps)
        rest = " ".join(item.id for item in items[_ITEMS_SPELT_OUT:])
        lines = [*map(str, items[:_ITEMS_SPELT_OUT]), *([f"Also open: {rest}"] if rest else [])]
        return "\n".join(["Still open:", *lines, "Cite evidence to settle each, or stop with abandoned."])


def create_investigation(goal: str, budget: DepthBudget = _ABSOLUTE) -> Investigation:
    for name, cap in budget:
        most = getattr(_ABSOLUTE, name)
        if not 1 <= cap <= most:
            raise Refused(f"The cap on {name} is {cap:,}: set it between 1 and {most:,}.")
    return Investigation(one_statement(goal, "goal", GOAL_CHARS), budget)


def add_hypothesis(state: Investigation, statement: str) -> Investigation:
    still_going(state)
    return _with(state, hypotheses=state.hypotheses.append(_new_hypothesis(state, statement)))


def add_evidence(
    state: Investigation,
    summary: str,
    kind: EvidenceKind,
    cites: Sequence[str] = (),
    source: str = "",
    quote: str = "",
    *,
    verified: bool = True,
    body: str | None = None,
) -> Investigation:
    """Add an entry. The ledger checks no source: a caller that could not either passes `verified=False`."""
    still_going(state)
    room_for_one_more(len(state.evidence), state.budget.evidence, "entries of evidence", "decide from what you have")
    if kind not in get_args(EvidenceKind):
        raise Refused("The kind of evidence must be observation, derivation or inference: choose one.")
    if kind == "observation" and not source.strip():
        raise Refused("An observation needs a source: say where it was seen.")
    if len(quote) > QUOTE_CHARS:
        raise Refused(f"The quote has {len(quote):,} characters: quote {QUOTE_CHARS:,} at most.")
    grounds = cited(state, cites) if cites or kind != "observation" else []
    entry = Evidence(
        id=f"E{len(state.evidence) + 1}",
        kind=kind,
        summary=one_statement(summary, "summary"),
        source=one_statement(source, "source") if source.strip() else "",
        quote=quote,
        cites=_ids(grounds),
        verified=verified and _all_verified(grounds),
        body=body,
    )
    return _with(state, evidence=state.evidence.append(entry))


def add_gap(state: Investigation, question: str, blocks: Sequence[str]) -> Investigation:
    still_going(state)
    room_for_one_more(len(state.gaps), state.budget.gaps, "gaps", "resolve those that are open")
    blocked = [_current(state, at).id for at in positions(blocks, "H", len(state.hypotheses), "blocks")]
    gap = Gap(id=f"G{len(state.gaps) + 1}", question=one_statement(question, "question"), blocks=tuple(blocked))
    return _with(state, gaps=state.gaps.append(gap))


def decide_hypothesis(
    state: Investigation, hypothesis: str, verdict: Literal["supported", "refuted"], cites: Sequence[str]
) -> Investigation:
    still_going(state)
    at = position(hypothesis, "H", len(state.hypotheses))
    undecided = _current(state, at)
    if undecided.status != "open":
        _not_proved(undecided)
        raise Refused(f"{undecided.id} is already {undecided.status}: if newer evidence disagrees, supersede it.")
    if verdict not in ("supported", "refuted"):
        raise Refused("The verdict must be supported or refuted: choose one.")
    unblocked(state, undecided.id)
    return _with(state, hypotheses=state.hypotheses.set(at, _decided(state, undecided, verdict, cited(state, cites))))


def add_proved(state: Investigation, statement: str, cites: Sequence[str]) -> Investigation:
    """Add what experiments proved, citing their runs. No agent's tool leads here."""
    still_going(state)
    grounds = cited(state, cites)
    if not all(entry.is_a_run for entry in grounds):
        raise Refused("Only experiments prove a hypothesis: cite their runs, and nothing else.")
    proved = _decided(state, _new_hypothesis(state, statement), "proved", grounds)
    return _with(state, hypotheses=state.hypotheses.append(proved))


def resolve_gap(state: Investigation, gap: str, cites: Sequence[str]) -> Investigation:
    still_going(state)
    at = position(gap, "G", len(state.gaps))
    if state.gaps[at].status != "open":
        raise Refused(f"{state.gaps[at].id} is already resolved: go on to what is still open.")
    resolved = state.gaps[at].model_copy(update={"status": "resolved", "cites": _ids(cited(state, cites))})
    return _with(state, gaps=state.gaps.set(at, resolved))


def supersede_hypothesis(state: Investigation, hypothesis: str, statement: str, cites: Sequence[str]) -> Investigation:
    """Replace a decided hypothesis, keeping both. One of `cites` must be newer than the old decision."""
    still_going(state)
    at = position(hypothesis, "H", len(state.hypotheses))
    old = _current(state, at)
    if old.status == "open":
        raise Refused(f"{old.id} is not decided, so there is nothing to supersede: decide it.")
    _not_proved(old)
    unblocked(state, old.id)
    grounds = cited(state, cites)
    if all(int(entry.id[1:]) <= old.decided_after for entry in grounds):
        raise Refused(f"{old.id} was decided with all that evidence known: cite some after E{old.decided_after}.")
    new = _decided(state, _new_hypothesis(state, statement, supersedes=old.id), "supported", grounds)
    hypotheses = state.hypotheses.set(at, old.model_copy(update={"superseded_by": new.id})).append(new)
    return _with(state, hypotheses=hypotheses)


def record_round(state: Investigation) -> Investigation:
    """Count a round. The last round of the budget ends the investigation."""
    still_going(state)
    after = _with(state, rounds=state.rounds + 1)
    spent = after.rounds >= state.budget.rounds
    return replace(after, lifecycle="concluded", stop_reason="budget_exhausted") if spent else after


def request_stop(state: Investigation, reason: Literal["goal_answered", "abandoned"]) -> Investigation:
    still_going(state)
    if reason not in ("goal_answered", "abandoned"):
        raise Refused("Stop with goal_answered or abandoned: only the budget can declare budget_exhausted.")
    if reason == "goal_answered" and (unproven := confrontation(state)):
        raise Refused(f"The goal is not answered. {unproven}")
    return replace(state, lifecycle="concluded", stop_reason=reason)


def confrontation(state: Investigation) -> Confrontation:
    return Confrontation(
        hypotheses=tuple(
            OpenItem(one.id, clip(one.statement, _STATEMENT_CHARS)) for one in state.hypotheses if one.status == "open"
        ),
        gaps=tuple(
            OpenItem(gap.id, clip(gap.question, _STATEMENT_CHARS), gap.blocks)
            for gap in state.gaps
            if gap.status == "open"
        ),
        nothing_claimed=not state.hypotheses,
    )


def _with(state: Investigation, **changes: Any) -> Investigation:
    return replace(state, lifecycle="investigating", **changes)


def _new_hypothesis(state: Investigation, statement: str, supersedes: str | None = None) -> Hypothesis:
    room_for_one_more(len(state.hypotheses), state.budget.hypotheses, "hypotheses", "decide those that you have")
    number = len(state.hypotheses) + 1
    return Hypothesis(id=f"H{number}", statement=one_statement(statement, "statement"), supersedes=supersedes)


def _current(state: Investigation, at: int) -> Hypothesis:
    hypothesis = state.hypotheses[at]
    if hypothesis.superseded_by:
        raise Refused(f"{hypothesis.id} was superseded: use {hypothesis.superseded_by}.")
    return hypothesis


def _not_proved(hypothesis: Hypothesis) -> None:
    if hypothesis.status == "proved":
        raise Refused(f"{hypothesis.id} was proved by experiment, and stands: add a hypothesis of your own.")


def _decided(state: Investigation, hypothesis: Hypothesis, status: str, grounds: Sequence[Evidence]) -> Hypothesis:
    """The hypothesis, decided. It is verified only if the evidence that resolved its gaps is too."""
    cleared = [gap for gap in state.gaps if {hypothesis.id, hypothesis.supersedes}.intersection(gap.blocks)]
    beneath = [entry for gap in cleared for entry in cited(state, gap.cites)]
    decision = {"status": status, "cites": _ids(grounds), "verified": _all_verified([*grounds, *beneath])}
    return hypothesis.model_copy(update={**decision, "decided_after": len(state.evidence)})


def _ids(entries: Sequence[Evidence]) -> tuple[str, ...]:
    return tuple(entry.id for entry in entries)


def _all_verified(entries: Sequence[Evidence]) -> bool:
    return all(entry.verified for entry in entries)
