"""A real server and a real, tiny model. Its answers are mostly nonsense, so this tests the protocol and the checks."""

import pytest

from tailplane.agent.loop import run_loop
from tailplane.facts.loop import ModelCalled, Notice
from tests.agent.support import DIFF, LOG, assign
from tests.support.models.llama import llama_server


@pytest.mark.service
def test_llama_cpp_with_an_undeclared_small_context_gives_a_checked_diagnosis(monkeypatch, tmp_path):
    # Too wide to fit. The padding is words, since a digit costs a token and two quotes of digits would fill a reply.
    log = [f"{text:<20}{' without any warning at all' if 'passed' in text else ''}" for text in LOG]
    with llama_server(1024, tmp_path / "llama.log") as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        assignment = assign("openai-chat:smollm", logs={None: log}, window=60, wall_clock=300)
        assert run_loop(assignment).outcome == "completed"

    port = assignment.port
    assert "1,024 tokens" in port.of(Notice)[0].text
    assert port.prose.strip()
    calls = port.of(ModelCalled)
    assert len(calls) >= 2
    assert all(call.input_tokens > 0 and call.output_tokens > 0 and call.cost is None for call in calls)
    found = port.diagnosed.diagnosis
    sources = {"log": [text.rstrip() for text in log], "diff": DIFF.split("\n")}
    for citation in found.evidence:
        assert citation.quote == "\n".join(sources[citation.source][citation.first - 1 : citation.last])
    assert found.evidence or (found.category == "inconclusive" and found.confidence <= 0.3)
