import pytest

from tailplane.facts.errors import BadInput, ServiceError
from tailplane.facts.ledger import LedgerConcluded
from tailplane.facts.lifecycle import Rerun
from tailplane.facts.loop import ModelCalled
from tests.agent.rounds.support import CLAIM, READ, again, deep, fly, with_loop
from tests.agent.support import assign
from tests.support.models import PROTOCOLS, Reply, hang
from tests.support.waiting import once

PIECE = "and so on " * 15


@pytest.mark.parametrize(
    ("cap", "most", "prices"),
    [("tokens", 20_000, {}), ("cost", 0.02, {"input_price": 1, "output_price": 1}), ("cost", 0.16, {})],
)
def test_a_cap_stops_the_loop_before_the_request_that_would_pass_it(serve_as, cap, most, prices):
    model = serve_as("anthropic", CLAIM, READ, model="claude-sonnet-4-6")
    assignment = deep(model, budget={cap: most}, **prices)
    ended, _ = fly(assignment)

    calls = assignment.port.of(ModelCalled)
    assert (ended.outcome, ended.spent) == ("exhausted", cap)
    assert len(calls) == len(model.requests) > 1
    assert sum(call.cost if cap == "cost" else call.input_tokens + call.output_tokens for call in calls) <= most
    assert assignment.port.of(LedgerConcluded) == [LedgerConcluded(stop_reason="budget_exhausted", open=("H1",))]


def test_a_cap_spans_the_attempts_of_any_kind(serve_as):
    model = serve_as("openai", READ)
    assignment = with_loop(assign(model.name), tokens=50_000)
    earlier = ModelCalled(model=model.name, tools=(), input_tokens=46_000, output_tokens=0, cost=None)
    assignment.port.report(earlier, Rerun(cause="resumed", reason=""))
    ended, _ = fly(again(assignment))
    assert (ended.spent, model.requests) == ("tokens", [])


def test_a_cost_cap_on_a_model_with_no_price_is_refused(serve_as):
    model = serve_as("openai", READ, model="home-made")
    with pytest.raises(BadInput, match="has no known price"):
        fly(deep(model, budget={"cost": 5}))
    assert not model.requests


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    ("kind", "cap", "most"), [("text", "tokens", 20_000), ("thinking", "cost", 0.02), ("arguments", "tokens", 20_000)]
)
def test_a_reply_that_never_ends_is_hung_up_on_at_the_cap_and_counted(serve_as, protocol, kind, cap, most):
    model = serve_as(protocol, Reply(PIECE, endless=kind))
    assignment = deep(model, budget={cap: most}, input_price=1, output_price=1)
    ended, _ = fly(assignment)

    (call,) = assignment.port.of(ModelCalled)
    assert (ended.outcome, ended.spent) == ("exhausted", cap)
    assert 0.9 * most < (call.cost if cap == "cost" else call.input_tokens + call.output_tokens) <= most
    assert model.hung_up.wait(10)


def test_with_no_cap_a_reply_that_never_ends_fails_the_flight(serve_as):
    model = serve_as("openai", Reply(PIECE, endless="thinking"))
    with pytest.raises(ServiceError, match="was cut off after about"):
        fly(deep(model))
    assert model.hung_up.wait(10)


def test_a_reply_that_the_wall_clock_cuts_off_still_counts(serve_as, time_passes):
    assignment = deep(serve_as("openai", hang(f"{PIECE}\n")))
    once(lambda: assignment.port.prose.endswith("\n"), time_passes)
    ended, _ = fly(assignment)

    (call,) = assignment.port.of(ModelCalled)
    assert (ended.spent, call.output_tokens >= 45) == ("wall-clock", True)
