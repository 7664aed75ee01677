"""Obligations, judged against what a flight recorded."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

from tailplane.facts.changes import Manifest, RulesProposed
from tailplane.facts.envelope import Condition, MachineRule, Obligation, Product
from tailplane.facts.ledger import LedgerConcluded
from tailplane.facts.lifecycle import GateAnswered, Verdict
from tailplane.facts.loop import Asked, Diagnosed, LandingProposed, LoopEnded, ToolCalled
from tailplane.facts.proof import ExperimentRan
from tailplane.facts.record import Fact, changed_paths, current_attempt, every, newest, opening_of
from tailplane.facts.repairs import RepairTried
from tailplane.facts.testing import TestsRan
from tailplane.rules.scopes import covers

Needed = TypeVar("Needed")
# An agent may well ask nothing, so the lack of a question is no missing fact.
_OPTIONAL: frozenset[Product] = frozenset({"loop.question"})
_NAMED = 20


class NotProduced(Exception):
    """The fact is outside `produces`."""


class Unrecorded(Exception):
    """The fact is in `produces`, and the attempt left none."""


class Work:
    """A flight's current attempt, as the obligations see it."""

    def __init__(self, facts: Sequence[Fact]) -> None:
        self.facts = facts
        self.attempt = current_attempt(facts)
        self.envelope = opening_of(facts).envelope

    def expect(self, product: Product) -> None:
        if product not in self.envelope.produces:
            raise NotProduced(product)

    def need(self, product: Product, type_: type[Needed]) -> Needed:
        self.expect(product)
        for fact in reversed(self.attempt):
            if fact.kind == product and isinstance(fact, type_):
                return fact
        raise Unrecorded(product)

    def changed(self) -> tuple[str, ...]:
        self.need("change.manifest", Manifest)
        return changed_paths(self.facts)

    @cached_property
    def hash(self) -> str:
        """Identifies the work that a gate shows. It covers what the attempt did, and no decision about it."""
        hasher = hashlib.sha256(str(len(self.facts) - len(self.attempt)).encode())
        for fact in self.attempt:
            if not fact.kind.startswith(("flight.", "gate.")) and fact.kind not in ("landing.done", "landing.failed"):
                hasher.update(fact.model_dump_json(exclude_defaults=True).encode())
        return hasher.hexdigest()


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
        case "moves used include" if condition.argument == "experiment":
            return newest(work.facts, ExperimentRan) is not None
        case "moves used include" if condition.argument == "repair":
            return any(tried.patch for tried in every(work.facts, RepairTried))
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


def _no_file_outside_scope(work: Work) -> Verdict:
    scope = work.envelope.scope
    outside = [path for path in work.changed() if not covers(scope, path)]
    if not outside:
        return Verdict(state="satisfied", why=f"No file outside the scope `{scope}` was changed.")
    more = f" and {len(outside) - _NAMED:,} more" if len(outside) > _NAMED else ""
    return Verdict(state="violated", why=f"Changed outside the scope `{scope}`: {', '.join(outside[:_NAMED])}{more}.")


def _loop_not_exhausted(work: Work) -> Verdict:
    ended = work.need("loop.outcome", LoopEnded)
    if ended.outcome == "exhausted":
        return Verdict(state="violated", why=ended.reason or "The loop ran out of its budget.")
    return Verdict(state="satisfied", why="The loop ended within its budget.")


def _citations_verified(work: Work) -> Verdict:
    if "loop.diagnosis" in work.envelope.produces:
        diagnosed = work.need("loop.diagnosis", Diagnosed)
        if diagnosed.misquoted:
            return Verdict(state="violated", why="The diagnosis quotes words that are not in the log.")
        kept, rejected = diagnosed.diagnosis.evidence, diagnosed.rejected
    else:
        proposal = work.need("landing.proposal", LandingProposed)
        kept, rejected = proposal.citations, proposal.rejected
    if rejected:
        sources = ", ".join(dict.fromkeys(citation.source for citation in rejected[:_NAMED]))
        return Verdict(state="violated", why=f"Citations of these did not check: {sources}.")
    if not kept:
        return Verdict(state="violated", why="The result cites nothing that could be checked.")
    return Verdict(state="satisfied", why="Every citation shown was found in its source.")


def _goal_answered(work: Work) -> Verdict:
    concluded = work.need("loop.ledger", LedgerConcluded)
    if concluded.stop_reason == "goal_answered":
        return Verdict(state="satisfied", why="Every hypothesis is decided, and no gap is open.")
    still_open = f", with {', '.join(concluded.open[:_NAMED])} open" if concluded.open else ""
    how = "stopped for a question" if newest(work.attempt, Asked) else f"ended {concluded.stop_reason}"
    return Verdict(state="violated", why=f"The investigation {how}{still_open}.")


def _tests_pass(work: Work) -> Verdict:
    """Judge the last test run. This ignores `produces`, so that leaving a fact out cannot switch it off."""
    for fact in reversed(work.attempt):
        if isinstance(fact, ToolCalled) and fact.changed:
            break
        if isinstance(fact, TestsRan):
            run = f"`{fact.command}`, run {'in the sandbox' if fact.sandboxed else 'unsandboxed'} on the final tree,"
            holds, why = (fact.comparison.holds, fact.comparison.why) if fact.comparison else (True, "")
            if not fact.passed:
                return Verdict(state="violated", why=f"{run} failed ({fact.summary}). {why}".strip())
            if not holds:
                return Verdict(state="violated", why=f"{run} exited with 0, which is not enough. {why}")
            return Verdict(state="satisfied", why=f"{run} passed. {why}".strip())
    return Verdict(state="unevaluable", why="The runner did not run the tests on the final tree.")


MACHINE_CHECKS: dict[MachineRule, Callable[[Work], Verdict]] = {
    "no-file-outside-scope": _no_file_outside_scope,
    "loop-not-exhausted": _loop_not_exhausted,
    "citations-verified": _citations_verified,
    "goal-answered": _goal_answered,
    "tests-pass": _tests_pass,
}
