import pytest

from tailplane.agent.toolbox import Toolbox
from tailplane.facts.ledger import LedgerConcluded, LedgerOpened, RoundEnded
from tailplane.facts.loop import LandingProposed
from tests.agent.rounds.support import CLAIM, DECIDE, PROPOSE, READ, again, deep, fly
from tests.agent.support import ERROR, ERROR_LINE
from tests.support.models import call, cite, diagnosis, fail, say

DONE = say("Done.")
FIRST_LINE = "Collecting rates==2.0.1"


def test_a_model_that_stops_at_once_is_confronted_until_it_proves_its_claim(serve):
    model = serve(DONE, CLAIM, READ, DONE, DECIDE, DONE, PROPOSE)
    assignment = deep(model)
    ended, ledger = fly(assignment)

    assert (ended.outcome, ledger.stop_reason) == ("completed", "goal_answered")
    first, second = assignment.port.of(RoundEnded)
    assert "no hypothesis" in first.confrontation
    assert first.confrontation in model.requests[1].text
    assert second.confrontation in model.requests[4].text
    assert [FIRST_LINE in request.text for request in model.requests[3:]] == [True, False, False, True]
    assert model.requests[-1].tools == ["propose_landing"]
    assert len(assignment.port.of(LandingProposed)) == 1


def test_a_model_that_never_proves_it_ends_with_its_open_items_on_the_record(serve_as):
    model = serve_as("openai", CLAIM, call("add_gap", question="Which order?", blocks=["H1"]), PROPOSE, DONE)
    assignment = deep(model)
    ended, ledger = fly(assignment)

    assert (ended.outcome, ledger.rounds, len(model.requests)) == ("completed", 3, 6)
    assert assignment.port.of(LedgerConcluded) == [LedgerConcluded(stop_reason="budget_exhausted", open=("H1", "G1"))]


def test_an_answer_from_before_a_decision_is_asked_for_again(serve_as):
    better = call("propose_landing", title="Proved", description="See billing/invoice.py:99.")
    model = serve_as("openai", CLAIM, PROPOSE, READ, DECIDE, call("request_stop", reason="goal_answered"), better)
    assignment = deep(model)
    fly(assignment)

    assert "some citations do not check" in model.requests[-1].text
    assert [proposal.title for proposal in assignment.port.of(LandingProposed)] == ["No currency", "Proved"]


@pytest.mark.parametrize(
    ("script", "outcome", "reason", "requests"),
    [
        ((CLAIM, call("ask", question="Which currency?")), "blocked", "abandoned", 2),
        ((fail(400, "This model does not support tools."), DONE), "completed", "abandoned", 2),
        ((call("resolve_gap", gap="G7", cites=[]),), "completed", "budget_exhausted", 6),
    ],
    ids=["a question", "no tools", "only refused calls"],
)
def test_rounds_do_not_spin(serve_as, script, outcome, reason, requests):
    model = serve_as("openai", *script)
    ended, ledger = fly(deep(model, budget={"rounds": 1 if reason == "budget_exhausted" else 9}))
    assert (ended.outcome, ledger.stop_reason, len(model.requests)) == (outcome, reason, requests)


def test_the_prefix_is_stable_and_marked_for_the_cache(serve):
    model = serve(CLAIM, READ, DONE, READ, DONE, DECIDE, PROPOSE, DONE)
    fly(deep(model))

    def prefix(body):
        opening = next(message for message in body["messages"] if message["role"] == "user")
        return body["tools"], body.get("system") or body["messages"][0], opening["content"][0]

    tools, system, briefing = prefix(model.requests[0].body)
    assert len(model.requests) == 8
    assert all(prefix(request.body) == (tools, system, briefing) for request in model.requests)
    if model.name.startswith("anthropic"):
        assert all("cache_control" in block for block in (tools[-1], system[-1], briefing))


def test_spent_calls_leave_the_ledger_bound_and_come_back_next_round(serve):
    model = serve(READ, CLAIM, DONE, DECIDE, PROPOSE, DONE)
    fly(deep(model, tool_calls=1))

    assert ["read_log" in request.tools for request in model.requests[:4]] == [True, False, False, True]
    assert "decide_hypothesis" in model.requests[1].tools
    assert "You have used this round's 1 tool calls" in model.requests[1].text


def test_the_diagnosis_is_written_from_the_ledger(serve_as):
    model = serve_as("openai", CLAIM, READ, DONE, DECIDE, DONE, diagnosis(cite("log", ERROR_LINE, ERROR)))
    assignment = deep(model, produces=("loop.diagnosis",))
    fly(assignment)

    assert "H1 supported by E1: An order has no currency." in model.requests[-1].text
    assert FIRST_LINE in model.requests[-1].text
    assert assignment.port.diagnosed.diagnosis.evidence[0].first == ERROR_LINE


def test_it_carries_on_after_a_crash_in_the_middle_of_a_round(serve_as):
    model = serve_as("anthropic", DECIDE, PROPOSE, DONE)
    assignment = deep(model)
    toolbox = Toolbox(assignment)
    toolbox.call(*READ.calls[0])
    toolbox.end_round()
    toolbox.call(*CLAIM.calls[0])
    toolbox.call("read_log", {"first": 7, "last": 7})
    _, ledger = fly(again(assignment))

    assert (ledger.stop_reason, ledger.rounds, len(assignment.port.of(LedgerOpened))) == ("goal_answered", 1, 1)
    assert "test_step_7.py" in model.requests[0].text
    assert FIRST_LINE not in model.requests[0].text
