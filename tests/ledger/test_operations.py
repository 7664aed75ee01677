import doctest
from pathlib import Path

import pytest

from tailplane import ledger
from tailplane.facts.intent import Intent
from tailplane.facts.ledger import LedgerConcluded
from tailplane.facts.lifecycle import Opened, Rerun
from tailplane.ledger import DepthBudget, Investigation, Ledger, Refused
from tailplane.rules.obligations import evaluate
from tests.flights.lifecycle.scripted import envelope, machine

ABSOLUTE = {"rounds": 1_000, "hypotheses": 1_000, "evidence": 10_000, "gaps": 1_000}
ONE_MORE = {
    "rounds": ledger.record_round,
    "hypotheses": lambda state: ledger.add_hypothesis(state, "A claim"),
    "evidence": lambda state: ledger.add_evidence(state, "Seen", "observation", source="a.py"),
    "gaps": lambda state: ledger.add_gap(state, "A doubt", ["H1"]),
}
OPERATIONS = {
    "add_hypothesis": ("Another",),
    "add_evidence": ("So", "inference", ["E1"]),
    "add_gap": ("And?", ["H3"]),
    "decide_hypothesis": ("H3", "refuted", ["E1"]),
    "resolve_gap": ("G1", ["E1"]),
    "supersede_hypothesis": ("H1", "Rather", ["E2"]),
    "record_round": (),
    "request_stop": ("abandoned",),
}


@pytest.fixture
def midway():
    """H1 is supported, H2 is blocked by G1, and H3 is open. E2 is newer than the decision, and only reported."""
    state = ledger.create_investigation("Why?")
    for statement in ("Decided", "Blocked", "Free"):
        state = ledger.add_hypothesis(state, statement)
    state = ledger.decide_hypothesis(ONE_MORE["evidence"](state), "H1", "supported", ["E1"])
    state = ledger.add_evidence(state, "Heard", "observation", source="a dashboard", verified=False)
    return ledger.add_gap(state, "Since when?", ["H2"])


@pytest.mark.parametrize(("name", "cap"), [(name, cap) for name, most in ABSOLUTE.items() for cap in (1, most)])
def test_a_cap_is_reached_and_not_passed(name, cap):
    state = ledger.create_investigation("Why?", DepthBudget(**{name: cap}))
    if name == "gaps":
        state = ONE_MORE["hypotheses"](state)
    for _ in range(cap):
        assert state.stop_reason is None
        state = ONE_MORE[name](state)

    assert state.stop_reason == ("budget_exhausted" if name == "rounds" else None)
    with pytest.raises(Refused, match="has ended" if name == "rounds" else f"cap of {cap:,} "):
        ONE_MORE[name](state)


@pytest.mark.parametrize(("name", "cap"), [(name, cap) for name, most in ABSOLUTE.items() for cap in (0, most + 1)])
def test_a_cap_outside_the_absolute_ones_is_refused(name, cap):
    with pytest.raises(Refused, match=f"between 1 and {ABSOLUTE[name]:,}"):
        ledger.create_investigation("Why?", DepthBudget(**{name: cap}))


@pytest.mark.parametrize(
    ("operation", "arguments", "advice"),
    [
        ("decide_hypothesis", ("H4", "supported", ["E1"]), "no hypothesis 'H4': use one of H1 to H3"),
        ("decide_hypothesis", ("H3", "supported", ["E1", "E3"]), "no evidence 'E3': use one of E1 to E2"),
        ("decide_hypothesis", ("H3", "supported", ["H1"]), "no evidence 'H1'"),
        ("decide_hypothesis", ("H3", "supported", []), "`cites` is empty: give"),
        ("decide_hypothesis", ("H3", "supported", "E1"), "must be a list"),
        ("decide_hypothesis", ("H3", "open", ["E1"]), "supported or refuted"),
        ("decide_hypothesis", ("H2", "refuted", ["E1"]), "blocked by G1: resolve"),
        ("decide_hypothesis", ("H1", "refuted", ["E2"]), "already supported: .* supersede it"),
        ("resolve_gap", ("G2", ["E1"]), "no gap 'G2': use G1"),
        ("resolve_gap", ("G1", []), "`cites` is empty"),
        ("add_gap", ("And?", []), "`blocks` is empty"),
        ("add_gap", ("And?", ["H0"]), "no hypothesis 'H0'"),
        ("add_hypothesis", (" \n",), "is empty"),
        ("add_hypothesis", ("x" * 501,), "500 at most"),
        ("add_evidence", ("So", "inference"), "`cites` is empty"),
        ("add_evidence", ("So", "derivation", ["E3"]), "no evidence 'E3'"),
        ("add_evidence", ("Seen", "observation"), "needs a source"),
        ("add_evidence", ("Seen", "observation", [], "a.py", "x" * 4001), "4,000 at most"),
        ("add_evidence", ("So", "hunch", ["E1"]), "observation, derivation or inference"),
        ("supersede_hypothesis", ("H3", "Rather", ["E2"]), "not decided"),
        ("supersede_hypothesis", ("H1", "Rather", ["E1"]), "cite some after E1"),
        ("request_stop", ("goal_answered",), r"H2 Blocked\nH3 Free\nG1 Since when\? \(blocks H2\)"),
        ("request_stop", ("budget_exhausted",), "only the budget"),
    ],
)
def test_a_refusal_says_what_to_do(midway, operation, arguments, advice):
    with pytest.raises(Refused, match=advice):
        getattr(ledger, operation)(midway, *arguments)


@pytest.mark.parametrize(("operation", "arguments"), OPERATIONS.items())
def test_a_call_that_would_work_is_refused_after_the_end(midway, operation, arguments):
    assert getattr(ledger, operation)(midway, *arguments) != midway
    abandoned = ledger.request_stop(midway, "abandoned")

    with pytest.raises(Refused, match=r"has ended \(abandoned\)"):
        getattr(ledger, operation)(abandoned, *arguments)
    assert ledger.confrontation(abandoned).ids == ("H2", "H3", "G1")


def test_the_goal_is_not_answered_by_claiming_nothing():
    with pytest.raises(Refused, match="no hypothesis yet"):
        ledger.request_stop(ledger.create_investigation("Why?"), "goal_answered")


def test_superseding_keeps_both(midway):
    state = ledger.supersede_hypothesis(midway, "H1", "Rather", ["E2"])

    old, *_, new = state.hypotheses
    assert (old.status, old.superseded_by, new.status, new.supersedes) == ("supported", "H4", "supported", "H1")
    with pytest.raises(Refused, match="use H4"):
        ledger.supersede_hypothesis(state, "H1", "Again", ["E2"])


@pytest.mark.parametrize(("cleared_by", "verified"), [("E1", True), ("E2", False)])
def test_a_decision_rests_on_what_resolved_its_gaps(midway, cleared_by, verified):
    state = ledger.decide_hypothesis(ledger.resolve_gap(midway, "G1", [cleared_by]), "H2", "refuted", ["E1"])

    assert state.hypotheses[1].verified is verified


@pytest.mark.parametrize(
    ("was", "now", "flaw"),
    [
        ('"cites":["E1"]', '"cites":[]', "H1 is supported without evidence"),
        ('"observation"', '"inference"', "E1 does not trace"),
        ('"id":"E2"', '"id":"E7"', "do not count up"),
        ('"stop_reason":null', '"stop_reason":"goal_answered"', "with H2 open"),
    ],
)
def test_a_damaged_ledger_is_not_loaded(midway, was, now, flaw):
    stored = Ledger.model_validate_json(midway.as_ledger().model_dump_json().replace(was, now))

    with pytest.raises(Refused, match=flaw):
        Investigation.from_ledger(stored)


@pytest.mark.parametrize(
    ("facts", "state", "why"),
    [
        ([LedgerConcluded(stop_reason="goal_answered")], "satisfied", "Every hypothesis"),
        ([LedgerConcluded(stop_reason="abandoned", open=("H1", "G1"))], "violated", "abandoned, with H1, G1 open"),
        ([LedgerConcluded(stop_reason="budget_exhausted")], "violated", "budget_exhausted"),
        ([], "unevaluable", "loop.ledger"),
        ([LedgerConcluded(stop_reason="goal_answered"), Rerun(cause="resumed", reason="")], "unevaluable", "ledger"),
        (None, "not-attached", ""),
    ],
)
def test_the_goal_answered_rule(facts, state, why):
    rules = envelope({"it": machine("goal-answered")}, produces=() if facts is None else ("loop.ledger",))

    verdict = evaluate([Opened(intent=Intent(text="Why?"), envelope=rules), *(facts or ())])["it"]

    assert verdict.state == state
    assert why in verdict.why


def test_the_documented_example_runs():
    page = (Path(__file__).parents[2] / "docs/reference/ledger.md").read_text("utf-8")
    example = doctest.DocTestParser().get_doctest(page.replace("```", ""), {}, "ledger.md", None, 0)

    failed, attempted = doctest.DocTestRunner().run(example)

    assert attempted
    assert not failed
