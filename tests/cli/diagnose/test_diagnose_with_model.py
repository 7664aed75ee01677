"""The four endings, through the command, with scripted models."""

import signal
import sys
from pathlib import Path

import pytest

from tailplane.settings import home
from tests.support.cli import SHOP_LOG, as_json, tailplane
from tests.support.forks import fork
from tests.support.models import call, cite, diagnosis, fail, hang, say

ERROR = cite("log", 25, "E       KeyError: 'currency'")


def test_the_agent_stops_asking_and_its_trace_replays_with_no_model(serve, shop):
    model = serve(
        call("read_file", path="shop/invoice.py"),
        say("Guests have no currency."),
        diagnosis(ERROR, cite("shop/invoice.py", 11, 'code = order["currency"]'), root_cause="The default is gone."),
    )

    result = tailplane("diagnose", SHOP_LOG, "--repo", shop)

    assert "Guests have no currency." in result.err
    assert "The default is gone." in result.out
    flight = as_json("show", 1)
    assert (flight["kind"], flight["ending"], flight["first_pass"]) == ("diagnose", "landed", False)
    assert (flight["usage"]["model_calls"], flight["usage"]["tool_calls"]) == (3, 1)
    assert "The default is gone." in flight["finding"]
    replayed = tailplane("replay", 1).out
    assert all(text in replayed for text in ("def total_line", "Guests have no currency.", "tokens in"))
    assert len(model.requests) == 3


def test_the_budget_runs_out_and_a_diagnosis_still_comes(serve):
    serve(*[call("read_log", first=1, last=5)] * 6, say("Out of calls."), diagnosis(ERROR, confidence=0.5))

    flight = as_json("diagnose", SHOP_LOG)

    assert (flight["outcome"], flight["usage"]["tool_calls"]) == ("completed", 6)


def test_an_error_marks_its_phase_shows_the_first_pass_and_stores_no_key(serve):
    model = serve(lambda request: fail(401, f"Incorrect API key provided: {request.key}"))

    result = tailplane("diagnose", SHOP_LOG, code=1)

    assert all(text in result.out for text in ("KeyError: 'currency'", "First pass", "Failed in the investigate phase"))
    assert as_json("show", 1)["finding"] is None
    assert model.key not in result.out + result.err
    assert not any(model.key.encode() in file.read_bytes() for file in home().rglob("*") if file.is_file())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_aborts_the_request_and_leaves_the_trace_but_no_result(serve):
    model = serve(hang("So far so good.\n"))
    command = fork("diagnose", SHOP_LOG)
    assert any(b"So far so good." in line for line in command.stderr)

    command.send_signal(signal.SIGINT)
    _, err = command.communicate(timeout=30)

    assert command.returncode == 130
    assert b"Traceback" not in err
    assert model.hung_up.wait(10)
    flight = as_json("show", 1)
    assert (flight["ending"], flight["diagnosis"], flight["finding"]) == ("grounded", None, None)
    assert "So far so good." in tailplane("replay", 1).out


def test_a_log_with_no_failure_costs_no_model_call(serve):
    model = serve(say("unused"))
    Path("green.log").write_text("collected 4 items\n\n====== 4 passed in 0.02s ======\n")

    assert as_json("diagnose", "green.log")["diagnosis"]["category"] == "inconclusive"
    assert model.requests == []


def test_show_prompt_sends_nothing_and_opens_no_flight(serve):
    model = serve(say("unused"))

    prompt = tailplane("diagnose", SHOP_LOG, "--show-prompt").out

    assert "KeyError: 'currency'" in prompt
    assert (model.requests, as_json("flights")) == ([], [])


def test_a_price_override_gives_a_cost(serve):
    serve(say("Clear."), diagnosis(ERROR))
    tailplane("config", "set", "input-price", "1000000")
    tailplane("config", "set", "output-price", "0")

    usage = as_json("diagnose", SHOP_LOG)["usage"]

    assert usage["cost"] == usage["input_tokens"]
