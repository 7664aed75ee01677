"""The rules that tailplane judges by itself. No person's answer is an input to any of them."""

from collections.abc import Callable

from tailplane.facts.envelope import MachineRule
from tailplane.facts.ledger import LedgerConcluded
from tailplane.facts.lifecycle import Verdict
from tailplane.facts.loop import Diagnosed, LandingProposed, LoopEnded, ToolCalled
from tailplane.facts.testing import TestsRan
from tailplane.rules.scopes import covers
from tailplane.rules.work import Work

_NAMED = 20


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
    return Verdict(state="violated", why=f"The investigation ended {concluded.stop_reason}{still_open}.")


def _tests_pass(work: Work) -> Verdict:
    """It depends on nothing in `produces`, so leaving a fact out cannot switch it off."""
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
