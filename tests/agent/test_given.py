"""The first prompt, and citing what tools return, through commands and a scripted model over HTTP."""

import pytest

from tailplane.agent.prompting.log_excerpt import with_gaps_marked, without_noise
from tailplane.facts.diagnosis import Citation, Line
from tailplane.flights.service import LocalService
from tailplane.web.viewer.cited_text import source_of
from tests.support.cli import as_json, refusal
from tests.support.models import call, cite, diagnosis, say
from tests.support.red_shop import GUILTY, UNSUMMARISED, red_shop


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    log, repo, base, baseline = red_shop(tmp_path_factory.mktemp("given"))
    return log, "--repo", repo, "--base", base, "--baseline", baseline


def test_the_first_prompt_has_the_guilty_hunk_its_commit_and_the_versions_and_no_noise(build):
    prompt = as_json("diagnose", *build, "--show-prompt")["prompt"]
    assert f"| {GUILTY}\n" in prompt
    assert prompt.index(GUILTY) < prompt.index("+    return x + 2")
    assert "Simplify rounding (changes shop/money.py)" in prompt
    assert "\nrates 2.0.1 → 2.1.0\n" in prompt
    assert "| E       assert 2.3 == 2.26" in prompt
    assert "six-1.16.0\n… 40 lines\n43| " in prompt
    for noise in ("PASSED", "git init", "unknown", "+Step number 0 of docs", "+Step number 0 of .github"):
        assert noise not in prompt


def test_a_failed_chore_and_the_last_pass_before_a_hang_are_not_noise():
    texts = ["a ... ok", "hint: error in your refspec", "hint: use main", "b ... ok", "c ... ok", "d ... ok", "Killed"]
    kept = without_noise([Line(n, text) for n, text in enumerate(texts, 1)], {7})
    assert with_gaps_marked(kept, 20) == (
        "…\n2| hint: error in your refspec\n…\n5| c ... ok\n6| d ... ok\n7| Killed\n… 13 lines"
    )


@pytest.mark.parametrize("depth", [(), ("--deep",)])
def test_what_tools_returned_is_cited_verified_and_viewed(build, serve_as, depth):
    evidence = [
        cite("diff", 1, UNSUMMARISED),
        cite("E2", 1, "Simplify rounding"),
        cite("shop/money.py", 802, "def round_cents(x):\n    return round(x, 2)"),
        cite("E4", 1, "Successfully installed rates-2.0.1"),
        cite("passing-log", 1, "41 passed in 1.90s"),
    ]
    cause = 'It broke in "Simplify rounding". The passing log says "installed rates-2.0.1".'
    model = serve_as(
        "openai",
        call("git_diff", path="docs/page10.md"),
        call("git_log"),
        call("git_show", path="shop/money.py", rev=build[4], first=800),
        call("search_log", pattern="rates", passing=True),
        call("read_log", first=43, last=99, passing=True),
        *([call("request_stop", reason="abandoned")] if depth else [say("That is all.")]),
        diagnosis(*evidence, root_cause=cause),
    )
    flight = as_json("diagnose", *build, *depth, "--model", model.name, code=None)
    assert "lines 43-43 of 43, in passing-log" in str(model.requests[5].body)
    assert flight["rejected_citations"] == []
    assert flight["diagnosis"]["category"] == "test"
    cited = flight["diagnosis"]["evidence"]
    sources = ["E1 (git_diff)", "E2 (git_log)", "E3 (git_show)", "passing-log", "passing-log"]
    assert [one["source"] for one in cited] == sources
    assert cited[2]["quote"] == "801| def round_cents(x):\n802|     return round(x, 2)"
    assert [one["status"] for one in as_json("verify", 1)["citations"]] == ["unchanged"] * 5
    service = LocalService()
    facts = [entry.fact for entry in service.store.records.entries(1)]
    for one in cited:
        source = source_of(service.store.blobs, service.redactor, facts, Citation(**one))
        assert "\n".join(line.text for line in source.text.lines(one["first"], one["last"])) == one["quote"]


def test_no_line_passes_as_another_sources(build, serve_as):
    false = [
        cite("log", 1, UNSUMMARISED),
        cite("log", 2, "Successfully installed rates-2.0.1"),
        cite("E2", 1, UNSUMMARISED),
        cite("diff", 1, "+Step number 31 of docs/page7.md"),
        cite("E1", 1, "E1 git_diff: 1 file changed"),
    ]
    answer = diagnosis(*false, root_cause='The log says "installed rates-2.0.1".')
    script = call("git_diff", path="docs/page10.md"), call("search_log", pattern="rates", passing=True), say("So.")
    model = serve_as("anthropic", *script, answer, answer)
    flight = as_json("diagnose", *build, "--model", model.name, code=None)
    assert [one["quote"] for one in flight["rejected_citations"]] == [one["quote"] for one in false]
    assert flight["diagnosis"]["evidence"] == []
    assert "installed rates-2.0.1" in " ".join(flight["doubts"])


def test_fly_compares_a_log_as_diagnose_does(build):
    flown = as_json("fly", *build, "--kind", "diagnose")["failures"][0]
    assert "rates 2.0.1 → 2.1.0" in " ".join(flown["because"])
    assert flown["because"] == as_json("diagnose", *build)["failures"][0]["because"]
    assert "name its log" in refusal("fly", "why/not", *build[1:])
