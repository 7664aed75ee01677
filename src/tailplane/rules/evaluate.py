"""Obligations, judged against what a flight recorded."""

from collections.abc import Sequence

from tailplane.facts.changes import Manifest, RulesProposed
from tailplane.facts.envelope import Condition, Obligation, Product
from tailplane.facts.lifecycle import GateAnswered, Verdict
from tailplane.facts.loop import Asked, ToolCalled
from tailplane.facts.record import Fact, every, newest
from tailplane.rules.obligations import MACHINE_CHECKS
from tailplane.rules.scopes import covers
from tailplane.rules.work import NotProduced, Unrecorded, Work

# An agent may well ask nothing, so the lack of a question is no missing fact.
_OPTIONAL: frozenset[Product] = frozenset({"loop.question"})


def evaluate(facts: Sequence[Fact]) -> dict[str, Verdict]:
    work = Work(facts)
    return {name: _judge(name, obligation, work) for name, obligation in work.envelope.obligations.items()}


def _judge(name: str, obligation: Obligation, work: Work) -> Verdict:
    try:
        for product in obligation.evidence:
            work.expect(product)
        if obligation.when and not _holds(obligation.when, work):
            return Verdict(state="not-attached", why=f"Its condition, `{obligation.when}`, does not hold.")
        verdict = MACHINE_CHECKS[obligation.rule](work) if obligation.rule else _answer(name, obligation, work)
        for product in obligation.evidence:
            if product not in _OPTIONAL and verdict.state != "violated":
                work.need(product, object)
    except NotProduced as lack:
        return Verdict(state="not-attached", why=f"This kind of work does not produce `{lack}`.")
    except Unrecorded as lack:
        return Verdict(state="unevaluable", why=f"It depends on `{lack}`, which was not recorded.")
    return verdict


def _holds(condition: Condition, work: Work) -> bool:
    match condition.test:
        case "change.manifest touches":
            return any(covers(condition.argument, path) for path in work.changed())
        case "envelope widens":
            proposal = newest(work.attempt, RulesProposed)
            return proposal is not None and (proposal.direction == "loosens" or proposal.by_agent)
        case "moves used include":
            return any(call.move == condition.argument and not call.refused for call in every(work.facts, ToolCalled))
        case "loop asked for a decision":
            work.expect("loop.question")
            return newest(work.facts, Asked) is not None
        case "loop changed nothing":
            manifest = work.need("change.manifest", Manifest)
            return not manifest.paths or manifest.undone


def _answer(name: str, obligation: Obligation, work: Work) -> Verdict:
    for answer in every(work.attempt, GateAnswered):
        if answer.obligation == name and answer.shown == work.hash:
            if answer.approved:
                return Verdict(state="satisfied", why=f"Approved by {answer.by}.")
            return Verdict(state="violated", why=f"Rejected by {answer.by}: {answer.reason}")
    return Verdict(state="awaiting", why=f"Someone with the role {obligation.approver} must approve it.")
