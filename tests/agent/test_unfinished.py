"""A reply that is not finished never ends a loop as if it were, and a busy provider is asked again."""

from dataclasses import replace

import pytest

from tailplane.agent.loop import run_loop
from tailplane.agent.model import conversation
from tailplane.facts.errors import ServiceError
from tailplane.facts.loop import Diagnosed, LandingProposed, ModelCalled, Notice, ToolCalled
from tests.agent.rounds.support import PROPOSE, READ, deep, fly, with_loop
from tests.agent.support import ERROR, ERROR_LINE, assign
from tests.support.models import EVERY_PROTOCOL, Reply, cite, diagnosis, fail, say

FOUND = diagnosis(cite("log", ERROR_LINE, ERROR))
OVERLOADED = Reply("The cause\n", ends="overloaded")
UNFINISHED = {
    "cut off at the token limit": replace(PROPOSE, cut=True),
    "all thinking": Reply(thinking="Let me see."),
    "was empty": say(""),
    "declined": replace(PROPOSE, ends="refused"),
    "no sign that it was whole": replace(PROPOSE, ends="early"),
}


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(conversation, "BACK_OFF_SECONDS", (0.001, 0.001))


def task(model, **settings):
    return assign(model.name, moves=("read", "propose-landing"), produces=("landing.proposal",), **settings)


def limits(model):
    names = ("max_tokens", "max_completion_tokens", "max_output_tokens")
    return [next(request.body[name] for name in names if name in request.body) for request in model.requests]


@pytest.mark.parametrize("protocol", EVERY_PROTOCOL)
@pytest.mark.parametrize("words", UNFINISHED)
def test_an_unfinished_reply_fails_a_task_and_its_calls_are_not_run(serve_as, protocol, words):
    assignment = task(serve_as(protocol, UNFINISHED[words]))
    with pytest.raises(ServiceError, match=f"did not finish its reply .*{words}"):
        run_loop(assignment)
    assert assignment.port.of(ToolCalled) == []


@pytest.mark.parametrize("words", UNFINISHED)
def test_an_unfinished_reply_ends_no_round(serve_as, words):
    with pytest.raises(ServiceError, match=words):
        fly(deep(serve_as("anthropic", READ, UNFINISHED[words])))


@pytest.mark.parametrize("flaw", [{"cut": True}, {"ends": "refused"}, {"ends": "early"}])
def test_an_unfinished_diagnosis_is_not_used_even_if_it_parses(serve, flaw):
    assignment = assign(serve(say("Found."), replace(FOUND, **flaw)).name)
    with pytest.raises(ServiceError, match="did not finish"):
        run_loop(assignment)
    assert assignment.port.of(Diagnosed) == []


def test_a_model_may_have_nothing_to_add_to_its_result(serve):
    model = serve(PROPOSE, say(""))
    assert run_loop(task(model)).outcome == "completed"
    assert len(model.requests) == 2


@pytest.mark.parametrize(
    ("protocol", "name", "expected"),
    [
        ("openai", "house-model", [8192, 16_384, 16_384]),
        ("anthropic", "claude-sonnet-5-5", [32_000, 64_000, 64_000]),
        ("responses", "gpt-6.1-sol", [32_000, 64_000, 64_000]),
    ],
)
def test_the_reply_limit_is_sized_by_the_model_and_grows_after_a_cut(serve_as, protocol, name, expected):
    model = serve_as(protocol, Reply(thinking="Hm.", cut=True), PROPOSE, say("Done."), model=name)
    assignment = task(model)
    assert run_loop(assignment).outcome == "completed"
    assert limits(model) == expected
    assert ["was discarded" in request.text for request in model.requests] == [False, True, False]
    assert len(assignment.port.of(LandingProposed)) == 1


@pytest.mark.parametrize(
    ("cap", "prices"), [({"tokens": 20_000}, {}), ({"cost": 0.02}, {"input_price": 1, "output_price": 1})]
)
def test_a_cap_shortens_a_thinking_models_reply_rather_than_forbid_the_request(serve_as, cap, prices):
    model = serve_as("responses", PROPOSE, say("Done."))
    assert run_loop(with_loop(task(model, **prices), **cap)).outcome == "completed"
    assert 8192 < limits(model)[1] < limits(model)[0] < 20_000


@pytest.mark.parametrize("protocol", EVERY_PROTOCOL)
@pytest.mark.parametrize(
    "mishap", [OVERLOADED, Reply(ends="overloaded"), Reply("The cause\n", ends="early"), fail(529, "Overloaded")]
)
def test_an_overload_or_a_broken_stream_is_asked_again(serve_as, protocol, mishap):
    model = serve_as(protocol, READ, mishap, mishap, say("Found."), FOUND, context=32_768)
    assignment = assign(model.name)
    assert run_loop(assignment).outcome == "completed"
    assert model.requests[1].body == model.requests[3].body
    assert assignment.port.diagnosed.diagnosis.evidence
    assert sum("asked again" in notice.text for notice in assignment.port.of(Notice)) == 2


def test_retries_end_and_each_is_charged(serve):
    assignment = assign(serve(OVERLOADED).name)
    with pytest.raises(ServiceError, match="is down"):
        run_loop(assignment)
    assert [call.cost > 0 for call in assignment.port.of(ModelCalled)] == [True] * 3


def test_no_retry_passes_the_wall_clock_or_a_cap(serve_as, monkeypatch):
    monkeypatch.setattr(conversation, "BACK_OFF_SECONDS", (0.001,) * 50)
    model = serve_as("anthropic", OVERLOADED)
    assert run_loop(with_loop(assign(model.name), tokens=8000)).spent == "tokens"
    assert 1 < len(model.requests) < 10

    monkeypatch.setattr(conversation, "BACK_OFF_SECONDS", (600,))
    model = serve_as("anthropic", OVERLOADED)
    with pytest.raises(ServiceError, match="is down"):
        run_loop(assign(model.name, wall_clock=60))
    assert len(model.requests) == 1
