"""Tools that keep the ledger. Each gives what it changed as facts, and the toolbox records them."""

from abc import abstractmethod
from typing import Literal

from tailplane import ledger
from tailplane.agent.evidence.citations import misquoted_from_log
from tailplane.agent.evidence.observations import Seen, observe
from tailplane.agent.evidence.sources import Sources
from tailplane.agent.ledger_facts import changes, concluded
from tailplane.agent.prompting.ledger_text import in_full
from tailplane.agent.tools.base import Output, Tool
from tailplane.facts.ledger import EvidenceKind
from tailplane.ledger import Investigation
from tailplane.ledger.checks import position, still_going
from tailplane.reports.doubts import misquote
from tailplane.reports.wording import counted


class LedgerTool(Tool):
    product = "loop.ledger"


class Operation(LedgerTool):
    @abstractmethod
    def apply(self, state: Investigation, sources: Sources) -> Investigation: ...

    def run(self, sources: Sources) -> Output:
        before = sources.ledger
        after = self.apply(before, sources)
        fact = changes(before, after)
        if fact.evidence:
            (entry,) = fact.evidence
            summary = f"{entry.kind} recorded" + ("" if entry.verified else " as reported, not verified")
            return Output(summary, "", facts=(fact,), about=entry.id)
        item = fact.gaps[-1] if fact.gaps else fact.hypotheses[-1]
        caveat = "" if fact.gaps or fact.hypotheses[-1].verified else ", on evidence that is reported, not verified"
        return Output(item.status + caveat, "", facts=(fact,), about=item.id)


class AddHypothesis(Operation):
    """Add a possible answer, as one sentence that evidence can support or refute."""

    name = "add_hypothesis"

    statement: str

    def apply(self, state: Investigation, sources: Sources) -> Investigation:
        return ledger.add_hypothesis(state, sources.redact(self.statement))


class AddGap(Operation):
    """Add a question that must be answered before the hypotheses in `blocks`, such as ["H1"], can be decided."""

    name = "add_gap"

    question: str
    blocks: list[str]

    def apply(self, state: Investigation, sources: Sources) -> Investigation:
        return ledger.add_gap(state, sources.redact(self.question), self.blocks)


class AddEvidence(Operation):
    """Add evidence; a reading tool's result is evidence already. An observation needs a `source` (log, diff, ticket
    or a path) and an exact `quote`, which is checked. A derivation or inference `cites` earlier evidence."""

    name = "add_evidence"

    summary: str
    kind: EvidenceKind
    cites: list[str] | None = None
    source: str | None = None
    quote: str | None = None

    def apply(self, state: Investigation, sources: Sources) -> Investigation:
        still_going(state)
        quotes = self.kind == "observation" or self.quote
        source, quote, verified = observe(self.source or "", self.quote or "", sources) if quotes else Seen()
        summary = sources.redact(self.summary)
        if verified:
            _refuse_misquotes(summary, sources)
        return ledger.add_evidence(state, summary, self.kind, self.cites or (), source, quote, verified=verified)


class DecideHypothesis(Operation):
    """Decide a hypothesis, such as H1, by citing evidence, such as ["E2"]."""

    name = "decide_hypothesis"

    hypothesis: str
    verdict: Literal["supported", "refuted"]
    cites: list[str]

    def apply(self, state: Investigation, sources: Sources) -> Investigation:
        after = ledger.decide_hypothesis(state, self.hypothesis, self.verdict, self.cites)
        if self.verdict == "supported":
            _refuse_misquotes(changes(state, after).hypotheses[-1].statement, sources)
        return after


class ResolveGap(Operation):
    """Close a gap, such as G1, by citing the evidence that answers it."""

    name = "resolve_gap"

    gap: str
    cites: list[str]

    def apply(self, state: Investigation, sources: Sources) -> Investigation:
        return ledger.resolve_gap(state, self.gap, self.cites)


class SupersedeHypothesis(Operation):
    """Replace a decided hypothesis with a statement that newer evidence supports. Both are kept."""

    name = "supersede_hypothesis"

    hypothesis: str
    statement: str
    cites: list[str]

    def apply(self, state: Investigation, sources: Sources) -> Investigation:
        statement = sources.redact(self.statement)
        _refuse_misquotes(statement, sources)
        return ledger.supersede_hypothesis(state, self.hypothesis, statement, self.cites)


class ReadEvidence(LedgerTool):
    """Read the whole of an entry of evidence, such as E1."""

    name = "read_evidence"

    evidence: str

    def run(self, sources: Sources) -> Output:
        entries = sources.ledger.evidence
        entry = entries[position(self.evidence, "E", len(entries))]
        summary = entry.kind + ("" if entry.verified else ", reported and not verified")
        return Output(summary, in_full(entry, sources), about=entry.id)


class Confrontation(LedgerTool):
    """List what is still open."""

    name = "confrontation"

    def run(self, sources: Sources) -> Output:
        unproven = ledger.confrontation(sources.ledger)
        return Output(counted(len(unproven.ids), "item open", "items open"), str(unproven))


class RequestStop(LedgerTool):
    """End the investigation. goal_answered is refused while anything is open; abandoned shows what still is."""

    name = "request_stop"

    reason: Literal["goal_answered", "abandoned"]

    def run(self, sources: Sources) -> Output:
        ledger.request_stop(sources.ledger, self.reason)
        return Output(self.reason, "", facts=(concluded(sources.ledger, self.reason),))


def _refuse_misquotes(claim: str, sources: Sources) -> None:
    if invented := misquoted_from_log(claim, sources):
        raise ledger.Refused(f"{misquote(invented[0])} Only a claim that quotes the log exactly can stand.")


LEDGER_TOOLS: tuple[type[Tool], ...] = (
    AddHypothesis, AddGap, AddEvidence, DecideHypothesis, ResolveGap, SupersedeHypothesis, ReadEvidence, Confrontation,
    RequestStop,
)  # fmt: skip
