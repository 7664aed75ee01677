"""Errors, the wall clock, Ctrl-C and a stop from elsewhere."""

import signal
import socket
from threading import Event
from threading import enumerate as threads

import pytest

from tailplane.agent.loop import run_loop
from tailplane.agent.model.options import ModelOptions, provider_secrets, qualify
from tailplane.agent.model.providers import load_model, ping_model
from tailplane.facts.errors import BadInput, LeaseLost, ServiceError
from tailplane.facts.loop import Diagnosed, ToolCalled
from tests.agent.support import assign
from tests.support.models import call, fail, garbage, hang, say
from tests.support.waiting import once


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (fail(404, "model: gpt-0"), "was not found"),
        (fail(429, "Slow down."), "hit a rate limit"),
        (fail(503, "Back soon.\nSorry."), "is down"),
        (fail(400, "prompt is too long: 900 tokens > 512 maximum"), "too small a context"),
        (garbage(), "malformed reply"),
        (garbage(b"event: message_start\ndata: {oops\n\n"), "malformed reply"),
    ],
)
def test_a_failure_is_one_line_that_names_its_cause(serve, reply, words):
    with pytest.raises(ServiceError, match=words) as raised:
        run_loop(assign(serve(reply).name))
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("padding", [0, 170])
def test_an_error_that_echoes_the_key_is_redacted(serve, padding):
    model = serve(call("read_log", first=1, last=2), lambda request: fail(401, f"{'x' * padding} Bad: {request.key}"))
    assignment = assign(model.name)
    with pytest.raises(ServiceError, match="refused the key") as raised:
        run_loop(assignment)
    assert model.key[:10] not in str(raised.value) + assignment.port.everything()
    assert raised.value.__suppress_context__
    assert len(assignment.port.of(ToolCalled)) == 1


def test_a_provider_that_is_not_listening(monkeypatch):
    monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0.001)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        with pytest.raises(ServiceError, match="could not be reached"):
            run_loop(assign("openai-chat:local"))


def test_ctrl_c_aborts_the_request_and_keeps_the_prose(serve):
    model = serve(hang("Reading the log.\nIt may be"))
    assignment = assign(model.name)
    once(lambda: assignment.port.prose, lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        run_loop(assignment)
    assert model.hung_up.wait(10)
    assert assignment.port.prose == "Reading the log.\nIt may be"
    assert assignment.port.of(Diagnosed) == []


def test_a_stop_from_elsewhere_aborts_the_request(serve_as):
    model = serve_as("openai", hang())
    assignment = assign(model.name)
    once(model.hanging.is_set, lambda: setattr(assignment.port, "stopped", True))
    with pytest.raises(LeaseLost):
        run_loop(assignment)
    assert model.hung_up.wait(10)


def test_a_stop_before_the_first_byte_of_a_reply_aborts_the_request(serve):
    stopped = Event()

    def late(_):
        assignment.port.stopped = True
        stopped.wait(20)
        return hang()

    model = serve(late)
    assignment = assign(model.name)
    with pytest.raises(LeaseLost):
        run_loop(assignment)
    stopped.set()
    assert model.hung_up.wait(10)


def test_the_wall_clock_interrupts_a_hung_request(serve_as, time_passes):
    model = serve_as("openai", time_passes)
    assert run_loop(assign(model.name)).outcome == "exhausted"
    assert model.hung_up.wait(10)


def test_the_wall_clock_interrupts_a_hung_tool_which_then_records_nothing(serve_as, time_passes):
    entered, released = Event(), Event()

    class Stuck:
        def paths(self):
            entered.set()
            time_passes()
            released.wait(20)
            return ["a.py"]

    model = serve_as("openai", call("list_directory"))
    assignment = assign(model.name, repository=Stuck())
    assert run_loop(assignment).outcome == "exhausted"
    assert entered.is_set()
    released.set()
    for thread in threads():
        if thread.name == "tailplane-loop":
            thread.join(5)
    assert assignment.port.of(ToolCalled) == []
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("llama3", "not PROVIDER:NAME"),
        ("test", "not PROVIDER:NAME"),
        ("antropic:claude-sonnet-4-6", "no model provider 'antropic'"),
        ("claude-sonnet-4-6", "set ANTHROPIC_API_KEY"),
        ("gpt-5", "set OPENAI_API_KEY"),
        ("azure:mine", "set AZURE_OPENAI_ENDPOINT"),
        ("cohere:command-r", r"install 'pydantic-ai-slim\[cohere\]'"),
    ],
)
def test_a_model_that_cannot_run_is_refused(name, words):
    with pytest.raises(BadInput, match=words):
        load_model(name)


def test_checking_sends_nothing_and_a_ping_one_request(serve):
    model = serve(say("Yes."), lambda request: fail(401, f"Bad: {request.key}"))
    load_model(model.name)
    assert model.requests == []
    assert "answered" in ping_model(model.name, ModelOptions())
    with pytest.raises(ServiceError, match=r"refused the key .*Bad: \[redacted\]"):
        ping_model(model.name, ModelOptions())


def test_only_bare_names_imply_a_provider():
    assert qualify("claude-opus-4-6") == "anthropic:claude-opus-4-6"
    assert qualify("gpt-5") == "openai:gpt-5"
    assert qualify("ollama:gpt-oss:20b") == "ollama:gpt-oss:20b"


def test_keys_are_secrets_but_placeholders_are_not(monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", "a-real-looking-key\n")
    monkeypatch.setenv("AWS_SESSION_TOKEN", "a-session-token")
    monkeypatch.setenv("OLLAMA_API_KEY", "ollama")
    assert {"a-real-looking-key", "a-session-token"} <= set(provider_secrets())
    assert "ollama" not in provider_secrets()
