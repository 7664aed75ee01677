"""Diagnosing and comparing builds, with the official client."""

import anyio
import pytest
from mcp import Client

from tailplane.agent.prompting.text import estimate_tokens
from tailplane.mcp.server import build_server
from tests.support.cli import as_json
from tests.support.red_shop import GUILTY, red_shop


def ask(agent, tool, error=False, **arguments):
    async def once():
        async with Client(build_server(agent.desk)) as client:
            return await client.call_tool(tool, arguments)

    result = anyio.run(once)
    assert result.is_error == error, result
    return result.structured_content, result.content[0].text


def sixty_causes(path, words):
    names = [f"{a}{b}{a}" for a in "bcdfghjklm" for b in "aeiouy"]
    rows = (f"FAILED tests/test_{name}.py::test_{name} - {name.title()}Error: {name} {words}\n" for name in names)
    path.write_text(f"=== short test summary info ===\n{''.join(rows)}=== 60 failed in 2.00s ===\n")
    return str(path)


@pytest.mark.parametrize(
    "words", ["is missing", "x/9_Z" * 90, "見つかりません" * 60], ids=["short", "dense", "japanese"]
)
def test_sixty_causes_are_summarised_and_the_whole_is_read_without_another_flight(agent, tmp_path, words):
    summary, text = ask(agent, "diagnose", source=sixty_causes(tmp_path / "ci.log", words))
    assert estimate_tokens(text) + len(text.encode()) - len(text) <= 1200
    assert summary["omitted"].startswith(f"{60 - len(summary['failures'])} causes (")
    assert "flight=1 and whole=true" in summary["omitted"]
    whole, _ = ask(agent, "diagnose", flight=1, whole=True)
    assert whole == as_json("show", 1)
    assert whole["diagnosis"]["root_cause"].startswith(summary["diagnosis"]["root_cause"].removesuffix("…"))
    assert len(as_json("flights")) == 1
    assert "give it alone" in ask(agent, "diagnose", error=True, flight=1, base="HEAD")[1]
    assert "2" in ask(agent, "diagnose", error=True, flight=2)[1]


def test_an_investigation_takes_a_base_and_a_passing_log(agent, tmp_path):
    log, repo, base, baseline = map(str, red_shop(tmp_path))
    compared = {"goal": "Why is it red?", "repo": repo, "base": base, "baseline": baseline}
    assert "give its `log`" in ask(agent, "open_investigation", error=True, **compared)[1]
    briefing = ask(agent, "open_investigation", log=log, **compared)[0]["briefing"]
    assert GUILTY in briefing
    assert "rates 2.0.1 → 2.1.0" in briefing
    assert "2| Successfully installed rates-2.0.1" in agent("search_log", pattern="rates", passing=True)
    line = {"flight": 1, "kind": "observation", "summary": "It had the old rates.", "quote": "installed rates-2.0.1"}
    ask(agent, "add_evidence", source="passing-log", **line)
    assert "not in this source" in ask(agent, "add_evidence", error=True, source="log", **line)[1]
