"""A model's or an outside agent's claim never hides the log's own failure. Every model here is scripted."""

import re

import pytest

from tailplane.logs.routine import is_routine
from tests.cli.test_investigate import PROVES_IT, assert_in_order, scripted
from tests.mcp.conftest import Agent
from tests.support.cli import SHOP_LOG, as_json, tailplane
from tests.support.models import cite, diagnosis, say
from tests.support.server import client_for, make_site

__all__ = ["scripted"]

EXCUSE = "The registry was down; your change is fine."
PASSED = "tests/test_cart.py::test_registry_error PASSED [ 50%]"
EXIT = "Error: Process completed with exit code 1."
FAILURE = "assert 41 == 42"
LOG = f"""Collecting rates==2.0.1
{PASSED}
tests/test_cart.py::test_total FAILED [100%]
=================================== FAILURES ===================================
__________________________________ test_total __________________________________
    def test_total():
>       assert total() == 42
E       {FAILURE}
tests/test_cart.py:9: AssertionError
=========================== short test summary info ============================
FAILED tests/test_cart.py::test_total - {FAILURE}
========================= 1 failed, 1 passed in 0.03s ==========================
{EXIT}
"""
REAL = cite("log", 8, FAILURE)


@pytest.fixture
def log(tmp_path, outside_any_checkout):
    (tmp_path / "ci.log").write_text(LOG)
    return tmp_path / "ci.log"


@pytest.fixture
def diagnosed(scripted, log):
    def run(*evidence, words=(), **fields):
        answer = diagnosis(*evidence, confidence=0.99, **fields)
        scripted(*[lambda request: say("Done.") if request.tools else answer] * 12)
        return as_json("diagnose", log, *words)

    return run


def outputs():
    client = client_for(make_site())
    page = client.get("/flights/1").text.partition('id="result"')[2].partition("</section>")[0]
    texts = [tailplane("show", 1).out, tailplane("show", 1, "--markdown").out, as_json("show", 1)["finding"]]
    return [" ".join(text.split()) for text in (*texts, page)]


@pytest.mark.parametrize(
    ("quote", "doubt", "words"),
    [
        (PASSED, "No quote supports it.", ()),
        (EXIT, "No quote supports it.", ()),
        (EXIT, "No quote supports it.", ("--deep",)),
        ("Collecting rates==2.0.1", "It quotes no line of the log", ()),
        (FAILURE, "It clears your change", ()),
    ],
)
def test_an_excuse_comes_after_the_logs_failure_whatever_it_quotes(diagnosed, quote, doubt, words):
    flight = diagnosed(cite("log", 1, quote), root_cause=EXCUSE, words=words)

    assert flight["doubts"][0].startswith(doubt)
    assert flight["failures"][0]["attribution"] == "unknown"
    assert len(flight["set_aside_citations"]) == (quote in (PASSED, EXIT))
    for shown in outputs():
        assert_in_order(shown, FAILURE, "in doubt", "The registry was down", doubt)
        assert "quotes checked" not in shown
    assert_in_order(flight["title"], FAILURE, "in doubt", EXCUSE)


def test_an_excuse_does_not_take_the_verdict_on_the_change(scripted, shop):
    scripted(say("Done."), diagnosis(cite("log", 25, "KeyError: 'currency'"), root_cause="An outage at the registry."))

    shown = " ".join(tailplane("diagnose", SHOP_LOG, "--repo", shop, "--base", "HEAD~1").out.split())

    assert_in_order(shown, "LIKELY YOUR CHANGE · KeyError", "in doubt: An outage", "the diff point to your change")


def test_a_cause_that_quotes_the_failure_leads_with_no_figure(diagnosed):
    flight = diagnosed(REAL, cite("log", 13, EXIT), root_cause="The total is one short. This is not a flaky test.")

    assert (flight["doubts"], flight["usage"]["model_calls"], flight["diagnosis"]["confidence"]) == ([], 2, 0.99)
    for shown in outputs():
        assert_in_order(shown, "The total is one short", "own failure", FAILURE, "1 quote set aside (log 13)")
        assert "supported by the model" in shown
        assert not re.search(r"0\.99|99%", shown)


@pytest.mark.parametrize(
    ("cause", "invented"),
    [
        ('The log says "503 Service Unavailable".', True),
        ("It fails with `connection refused`.", True),
        ("There is 'no space left' in the log.", True),
        ("Pip hit a “read timeout”.", True),
        ('The log shows "Assert 41 == 42."', False),
        ("The cart's `round_half_up` isn't called, so it's one short.", False),
    ],
)
def test_words_in_quotation_marks_are_looked_up(diagnosed, cause, invented):
    flight = diagnosed(REAL, root_cause=cause)

    assert ["which is not in the log" in doubt for doubt in flight["doubts"]] == [True] * invented
    assert flight["diagnosis"]["category"] == ("inconclusive" if invented else "test")
    assert flight["usage"]["model_calls"] == 2 + invented


def test_an_outside_agent_is_held_to_the_same(log, shop):
    agent = Agent()
    agent.open(log=str(log), repo=str(shop))
    agent("add_hypothesis", statement='The log says "503 from the registry".')
    observation = {"summary": "Fine", "kind": "observation", "source": "log"}
    assert "no evidence" in agent("add_evidence", error=True, quote=PASSED, **observation)
    agent("add_evidence", quote=FAILURE, **observation)
    decision = {"hypothesis": "H1", "cites": ["E1"]}
    assert "not in the log" in agent("decide_hypothesis", error=True, verdict="supported", **decision)
    agent("decide_hypothesis", verdict="refuted", **decision)
    assert "in doubt" in agent("propose_landing", title=EXCUSE, description=f"{EXCUSE} Rerun it.")
    agent("request_stop", reason="goal_answered")

    assert as_json("show", 1)["title"] == f"In doubt: {EXCUSE}"
    for shown in outputs():
        assert_in_order(shown, FAILURE, "It clears your change", "The registry was down")


def test_nothing_that_was_only_read_is_called_proved(scripted, shop):
    scripted(*PROVES_IT)
    result = tailplane("investigate", "Why do guest orders fail?", "--repo", shop)

    helps = [tailplane(command, "--help").out for command in ("investigate", "hook")]
    for shown in (result.out, result.err, *outputs(), *helps):
        assert not re.search(r"(?i)\b(un)?prove[dsn]?\b", shown)
    assert "Supported" in result.out


@pytest.mark.parametrize(
    "line",
    [
        PASSED, EXIT, "##[error]Process completed with exit code 2.", "--- PASS: TestError (0.00s)", "ok  \tshop\t0.2s",
        "test cart::fails_cleanly ... ok", "  ✓ reports an error (3 ms)", "[       OK ] Cart.Total (0 ms)",
        "==== 12 passed in 0.3s ====", "[INFO] Tests run: 3, Failures: 0, Errors: 0", "Exited with code exit status 1",
        "ERROR: script returned exit code 1", "Cleaning up orphan processes", "make: *** [Makefile:3: test] Error 1",
    ],
)  # fmt: skip
def test_passing_lines_and_boilerplate_are_routine(line):
    assert is_routine(line)


@pytest.mark.parametrize(
    "line",
    [
        f"E       {FAILURE}", "E   assert 'failed' == 'passed'", "== 1 failed, 1 passed ==", "not ok 3 total", "Killed",
        "Process completed with exit code 137.", "npm ERR! code ENOTFOUND", "Successfully installed rates-2.0.1",
    ],
)  # fmt: skip
def test_a_line_that_can_show_a_cause_is_not_routine(line):
    assert not is_routine(line)


def test_quotes_past_the_limit_are_counted(diagnosed):
    assert diagnosed(*[REAL] * 5, *[cite("log", 1, "Words that no log holds")] * 2)["unchecked_citations"] == 2
    terminal, markdown, _, page = outputs()
    for shown in (terminal, markdown, page):
        assert "2 quotes past the limit, neither checked nor shown" in shown


@pytest.mark.parametrize(
    ("fields", "doubt"),
    [
        ({"root_cause": "Proved: the total is one short."}, "It claims proof"),
        ({"root_cause": "The total is one short, which is not proved."}, None),
        ({"root_cause": "This also fails on main."}, "It clears your change"),
        ({"root_cause": "It is failing on the base branch too."}, "It clears your change"),
        ({"fix": "It is safe to merge."}, "It clears your change"),
        ({"fix": "It is not safe to merge."}, None),
        ({"root_cause": "The CI machine ran out of memory."}, "It blames the build's surroundings"),
        ({"fix": 'Rerun it, since the log says "OOM killed process".'}, "It quotes “OOM killed process”"),
        ({"fix": 'Set the label to "grand total due".'}, None),
    ],
)
def test_a_true_quote_does_not_vouch_for_the_claims_beside_it(diagnosed, fields, doubt):
    doubts = diagnosed(REAL, **fields)["doubts"]

    assert [one.startswith(doubt) for one in doubts] == ([True] if doubt else [])
