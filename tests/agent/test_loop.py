"""The loop against scripted models, over HTTP, in both protocols."""

import json
import re

import pytest

from tailplane.agent.loop import run_loop
from tailplane.agent.prompting.prompt import show_prompt
from tailplane.agent.toolbox import Toolbox
from tailplane.facts.errors import ServiceError
from tailplane.facts.loop import Diagnosed, ModelCalled, Notice, PhaseChanged, ToolCalled
from tests.agent.support import CHANGED, ERROR, ERROR_LINE, LOG, assign
from tests.support.models import Reply, call, cite, diagnosis, fail, say

PROOF = cite("log", ERROR_LINE, "KeyError: 'currency'")
INVENTED = cite("log", 7, "ConnectionError: the database is down")
READ = call("read_log", first=1, last=3)


def fly(model, **settings):
    assignment = assign(model.name, **settings)
    assert run_loop(assignment).outcome == "completed"
    return assignment.port


def notices(port):
    return " ".join(notice.text for notice in port.of(Notice))


def test_a_model_reads_a_file_and_proves_its_diagnosis(serve, repository):
    model = serve(
        call("read_file", path="billing/invoice.py", saying="Let me look.\n"),
        say("The order has no currency."),
        diagnosis(PROOF, cite("billing/invoice.py", 2, CHANGED)),
    )
    port = fly(model, repository=repository)

    assert [(fact.phase, fact.state) for fact in port.of(PhaseChanged)] == [
        (phase, state) for phase in ("investigate", "diagnose") for state in ("started", "done")
    ]
    assert port.prose == "Let me look.\nThe order has no currency."
    (read,) = port.of(ToolCalled)
    assert model.requests[1].results == [b"".join(port.read_blob(read.blob)).decode()]
    assert [(c.source, c.first, c.quote) for c in port.diagnosed.diagnosis.evidence] == [
        ("log", ERROR_LINE, ERROR),
        ("billing/invoice.py", 2, CHANGED),
    ]
    assert model.requests[2].tools == []
    assert "The order has no currency." in model.requests[2].text
    assert "E1 read_file" in model.requests[2].text
    assert [fact.cost > 0 and fact.input_tokens > 0 for fact in port.of(ModelCalled)] == [True] * 3


def test_a_model_that_never_stops_calling_gets_six_calls(serve):
    model = serve(*[READ] * 7, diagnosis(PROOF))
    port = fly(model)

    assert [bool(request.tools) for request in model.requests] == [True] * 6 + [False] * 2
    assert [fact.evidence for fact in port.of(ToolCalled)] == ["E1", "E2", "E3", "E4", "E5", "E6", None]
    assert "You have used all 6 tool calls" in model.requests[6].text
    assert "E6 read_log" in model.requests[6].text
    assert model.requests[6].results == []
    assert port.diagnosed.diagnosis.category == "test"


def test_the_cap_on_requests_holds_when_the_counter_is_broken(serve_as, monkeypatch):
    monkeypatch.setattr(Toolbox, "spent", False)
    model = serve_as("openai", READ)
    port = fly(model, produces=())
    assert len(model.requests) == 7
    assert "cap of 7 requests" in notices(port)
    assert port.of(Diagnosed) == []


def test_twenty_calls_at_once_run_six(serve):
    model = serve(call("read_log", first=1, last=3, times=20), say("Enough."), diagnosis(PROOF))
    port = fly(model)
    assert [fact.refused is None for fact in port.of(ToolCalled)] == [True] * 6 + [False] * 14
    assert model.requests[1].tools == []
    assert "Calls refused: 14." in model.requests[1].text


def test_bad_calls_count_and_each_gets_a_result(serve):
    calls = (("delete_all", {}), ("read_log", '{"first": 1, "la'), ("read_log", {"first": "one"}), ("git_log", {}))
    model = serve(Reply("\n", calls), call("search_log", pattern="Key", times=3), say("Done."), diagnosis(PROOF))
    port = fly(model)
    expected = ["no such tool", "not a JSON object", "first: Input should be", "no repository"]
    assert [words in result for words, result in zip(expected, model.requests[1].results, strict=True)] == [True] * 4
    assert [fact.evidence for fact in port.of(ToolCalled)][4:] == ["E1", "E2", None]


def test_an_invented_quote_gets_one_repair_and_leaves_the_diagnosis_inconclusive(serve):
    model = serve(say("The database."), diagnosis(INVENTED, category="network"))
    found = fly(model).diagnosed
    assert len(model.requests) == 3
    assert INVENTED["quote"] in model.requests[2].text
    assert (found.diagnosis.category, found.diagnosis.confidence, found.diagnosis.evidence) == ("inconclusive", 0.3, ())
    assert [rejected.quote for rejected in found.rejected] == [INVENTED["quote"]]


def test_a_diff_line_passed_off_as_a_log_line_is_rejected(serve):
    found = fly(serve(say("The change."), diagnosis(cite("log", 5, CHANGED), PROOF))).diagnosed
    assert [citation.quote for citation in found.diagnosis.evidence] == [ERROR]
    assert [(rejected.source, rejected.quote) for rejected in found.rejected] == [("log", CHANGED)]


@pytest.mark.parametrize(
    ("repair", "sources", "rejected"),
    [
        (diagnosis(PROOF, cite("diff", 5, CHANGED)), ["log", "diff"], 0),
        (diagnosis(PROOF), ["log"], 1),
        (diagnosis(INVENTED), ["log"], 2),
        (say("Sorry."), ["log"], 1),
        (fail(500, "Oops"), ["log"], 1),
    ],
    ids=["repaired", "left out", "made worse", "malformed", "provider down"],
)
def test_a_repair_never_loses_what_was_proven(serve_as, repair, sources, rejected):
    found = fly(serve_as("openai", say("The change."), diagnosis(PROOF, cite("log", 5, CHANGED)), repair)).diagnosed
    assert [citation.source for citation in found.diagnosis.evidence] == sources
    assert (found.diagnosis.category, len(found.rejected)) == ("test", rejected)


def test_empty_and_cut_replies_still_end_in_a_diagnosis(serve):
    port = fly(serve(say(""), say('{"category": "te', cut=True), say(f"Here:\n```json\n{diagnosis(PROOF).text}\n```")))
    assert "was empty" in notices(port)
    assert "cut off" in notices(port)
    assert port.diagnosed.diagnosis.category == "test"


@pytest.mark.parametrize(
    "reply", [say(""), say("No idea."), diagnosis(PROOF, category="gremlins"), diagnosis(confidence=85)]
)
def test_a_diagnosis_that_is_malformed_twice_is_an_error(serve_as, reply):
    model = serve_as("openai", say("Thinking."), reply)
    with pytest.raises(ServiceError, match="twice sent a malformed diagnosis"):
        fly(model)
    assert len(model.requests) == 3


def test_a_wordy_diagnosis_is_cut_and_a_secret_in_any_reply_is_hidden(serve_as):
    def leak(request):
        return diagnosis(PROOF, cite(request.key, 1, f"token {request.key}"), root_cause=f"{request.key} why " * 99)

    model = serve_as("openai", lambda r: call("search_log", pattern=r.key, saying=f"{r.key} \ud83d"), say("So."), leak)
    port = fly(model)
    assert len(port.diagnosed.diagnosis.root_cause) == 700
    assert model.key not in port.everything()


def test_a_model_with_no_tools_and_no_schemas_gets_a_diagnosis(serve_as):
    model = serve_as(
        "openai",
        fail(400, "tiny:1b does not support tools"),
        say("The key is missing."),
        fail(400, "response_format is unavailable"),
        diagnosis(PROOF),
    )
    port = fly(model)
    assert [bool(request.tools) for request in model.requests] == [True, False, False, False]
    assert ["response_format" in request.body for request in model.requests] == [False, False, True, False]
    assert port.diagnosed.diagnosis.evidence


@pytest.mark.parametrize(
    ("complaint", "declared"),
    [("prompt is too long: 9000 tokens > 2048 maximum", None), ("Context size exceeded.", None), ("unused", 2048)],
)
def test_a_small_context_gets_a_diagnosis(serve, complaint, declared):
    def small(request):
        if len(request.text) // 3 > 1700:
            return fail(400, complaint)
        return diagnosis(PROOF) if "JSON" in request.text else say("The key is missing.")

    model = serve(small)
    port = fly(model, logs={None: LOG * 3}, window=300, context_tokens=declared)
    assert port.diagnosed.diagnosis.evidence
    assert ("did not fit" in notices(port)) == (declared is None)
    assert ERROR in model.requests[-2].text


def test_prices_can_be_given_for_an_unknown_model(serve_as):
    model = serve_as("openai", say("Hm."), model="house-model")
    assert fly(model, produces=()).of(ModelCalled)[0].cost is None
    assert "set both" in notices(fly(model, produces=(), input_price=2))
    (priced,) = fly(model, produces=(), input_price=2, output_price=10).of(ModelCalled)
    assert priced.cost == pytest.approx(priced.input_tokens * 2e-6 + priced.output_tokens * 10e-6)


def test_show_prompt_is_what_is_sent(serve_as, repository):
    model = serve_as("openai", say("Hm."))
    shown = show_prompt(assign(model.name, repository=repository))
    assert model.requests == []
    fly(model, repository=repository, produces=())
    _, instructions, message, tools = re.split(r"\s*^# \w+\n\n", shown, flags=re.MULTILINE)
    body = model.requests[0].body
    assert [instructions, message] == [sent["content"] for sent in body["messages"]]
    assert [json.loads(line) for line in tools.splitlines()] == [tool["function"] for tool in body["tools"]]
