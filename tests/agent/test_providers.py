"""What each provider needs: signed thinking, cache marks, current names, and Ollama's address and context."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from pydantic_ai.providers import _model_deprecations as deprecations

from tailplane.agent.loop import run_loop
from tailplane.agent.model.options import ModelOptions
from tailplane.agent.model.providers import ping_model
from tailplane.facts.errors import ServiceError
from tailplane.facts.loop import ModelCalled, Notice
from tailplane.runner.equipment import equip
from tailplane.settings import load_settings
from tests.agent.rounds.support import CLAIM, DECIDE, PROPOSE, READ, deep, fly
from tests.agent.support import ERROR, ERROR_LINE, LOG, assign
from tests.support.models import Reply, cite, diagnosis, fail, say

ROOT = Path(__file__).parents[2]
FOUND = diagnosis(cite("log", ERROR_LINE, ERROR))
TASK = {"moves": ("read", "propose-landing"), "produces": ("landing.proposal",)}


def thoughtful(*replies):
    return [replace(reply, thinking="Let me see.") for reply in replies]


def thoughts(model):
    return [json.dumps(request.body["messages"]).count('"signature"') for request in model.requests]


def notices(assignment):
    return " ".join(notice.text for notice in assignment.port.of(Notice))


def test_signed_thinking_goes_back_only_while_what_came_before_it_is_unchanged(serve_as):
    model = serve_as("anthropic", *thoughtful(READ, READ, PROPOSE, say("Done.")), model="claude-sonnet-5-5")
    assert run_loop(assign(model.name, tool_calls=2, **TASK)).outcome == "completed"
    assert thoughts(model) == [0, 1, 0, 1]


def test_signed_thinking_survives_a_spent_round_a_second_try_and_a_shortened_prompt(serve_as):
    overflow = fail(400, "prompt is too long: 30000 tokens > 7000 maximum")
    script = thoughtful(CLAIM, Reply(), READ, READ, DECIDE, overflow, PROPOSE, say("Done."))
    model = serve_as("anthropic", *script, model="claude-sonnet-5-5")
    ended, _ = fly(deep(model, tool_calls=2, logs={None: LOG * 3}, window=300))
    assert ended.outcome == "completed"
    assert thoughts(model)[:6] == [0, 1, 1, 1, 0, 1]


def test_a_task_marks_its_growing_prompt_for_the_cache(serve_as):
    model = serve_as("anthropic", READ, PROPOSE, say("Done."))
    run_loop(assign(model.name, **TASK))
    for request in model.requests:
        assert "cache_control" in request.body or "cache_control" in request.body["messages"][-1]["content"][-1]


def test_a_bare_gpt_name_speaks_the_responses_protocol(serve_as):
    model = serve_as("responses", *thoughtful(READ, say("No currency."), FOUND))
    assignment = assign(model.name.removeprefix("openai:"))
    assert run_loop(assignment).outcome == "completed"
    assert LOG[0] in model.requests[1].results[0]
    assert [item["encrypted_content"] for item in model.requests[1].body["input"] if item.get("type") == "reasoning"]
    assert model.requests[2].body["text"]["format"]["type"] == "json_schema"
    assert [citation.quote for citation in assignment.port.diagnosed.diagnosis.evidence] == [ERROR]
    assert [call.input_tokens > 0 for call in assignment.port.of(ModelCalled)] == [True] * 3
    assert "answered" in ping_model(model.name, ModelOptions())


@pytest.mark.parametrize("tokens", [1000, 100_000])
def test_the_setting_is_the_reply_limit(serve_as, monkeypatch, tokens):
    monkeypatch.setenv("TAILPLANE_REPLY_TOKENS", str(tokens))
    model = serve_as("anthropic", say("Found."), FOUND, model="claude-sonnet-5-5")
    run_loop(replace(assign(model.name), options=equip(load_settings()).options))
    assert [request.body["max_tokens"] for request in model.requests] == [tokens] * 2


def test_nothing_that_a_user_reads_names_a_deprecated_model():
    deprecated = {name for table in vars(deprecations).values() if isinstance(table, dict) for name in table}
    files = [ROOT / "README.md", ROOT / "action.yml"]
    for folder in ("src", "docs", "examples"):
        files += [
            path for path in (ROOT / folder).rglob("*") if path.suffix in (".py", ".md", ".yml", ".yaml", ".html")
        ]
    named = {
        name for path in files for name in re.findall(r"\b(?:claude|gpt|gemini)-[\w.-]*\w", path.read_text("utf-8"))
    }
    assert "gpt-5" in deprecated
    assert "claude-sonnet-5-5" in named
    assert named & deprecated == set()


def test_a_retired_model_is_explained_and_no_warning_escapes(serve_as, recwarn):
    model = serve_as("anthropic", say("Hm."), fail(404, "model: claude-sonnet-4-5"), model="claude-sonnet-4-5")
    assignment = assign(model.name)
    with pytest.raises(ServiceError, match=r"not found .* it on 2026-11-30, so choose claude-sonnet-5-5"):
        run_loop(assignment)
    assert "is not current" in notices(assignment)
    assert [warning for warning in recwarn if "claude" in str(warning.message)] == []


@pytest.mark.parametrize("written", ["http://{}", "http://{}/", "http://{}/v1/", "http://{}/api", "{}"])
def test_ollama_is_reached_at_its_address_however_written(serve_as, monkeypatch, written):
    model = serve_as("ollama", say("Yes."))
    monkeypatch.setenv("OLLAMA_BASE_URL", written.format(model.env()["OLLAMA_BASE_URL"].removeprefix("http://")))
    assert "answered" in ping_model(model.name, ModelOptions())


@pytest.mark.parametrize(("context", "declared"), [(2048, None), (4096, None), (4096, 32_768), (32_768, None)])
def test_ollamas_context_is_found_out_and_kept_to(serve_as, context, declared):
    def reply(request):
        return FOUND if "response_format" in request.body else say("No currency.")

    model = serve_as("ollama", reply, context=context)
    assignment = assign(model.name, logs={None: LOG * 3}, window=300, context_tokens=declared)
    run_loop(assignment)
    assert model.prompts_cut == 0
    assert ERROR in model.requests[0].text
    assert assignment.port.diagnosed.diagnosis.evidence
    assert (f"{context:,} tokens" in notices(assignment)) == (context < 32_768)


def test_work_that_outgrows_ollamas_context_fails_and_names_the_remedy(serve_as):
    model = serve_as("ollama", replace(READ, text="and so on, " * 200))
    with pytest.raises(ServiceError, match=r"too small a context .*OLLAMA_CONTEXT_LENGTH"):
        run_loop(assign(model.name, tool_calls=20, **TASK))
    assert model.prompts_cut == 0


def test_a_reply_to_a_prompt_that_ollama_cut_is_discarded(serve_as):
    model = serve_as("ollama", lambda request: say("Blind." if len(json.dumps(request.body)) > 4 * 4096 else "Seen."))
    # Runs of one character are estimated at far fewer tokens than this server counts.
    assignment = assign(model.name, logs={None: ["=" * 400] * 100}, window=100, produces=())
    run_loop(assignment)
    assert model.prompts_cut == len(model.requests) - 1 > 0
    assert assignment.port.prose.endswith("Seen.")
    assert "reply is discarded" in notices(assignment)
