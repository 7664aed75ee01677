"""`diagnose` with `prove`, and the proof in its short result."""

import json

import pytest

from tailplane.agent.prompting.text import estimate_tokens
from tailplane.facts.proof import Hunk
from tailplane.mcp.summary import summary_of
from tailplane.reports.view import FlightView
from tests.cli.diagnose.test_prove import Shop
from tests.support import proofs
from tests.support.cli import SHOP_LOG
from tests.support.sandbox import use_sandbox


@pytest.mark.service
def test_prove_runs_experiments_in_the_sandbox_and_the_summary_carries_the_proof(agent, tmp_path, monkeypatch):
    use_sandbox(monkeypatch)
    guilty = (shop := Shop(tmp_path / "red")).break_tax()
    summary = agent.ask("diagnose", source=str(shop.log), repo=str(shop.path), base=shop.base, prove=True)
    assert summary["failures"][0]["proof"] == {
        "verdict": "commit",
        "confirmed": True,
        "commit": guilty,
        "subject": "Raise the rate",
        "hunks": [{"path": "cart.py", "first": 1, "last": 1, "lines": ["-RATE = 2", "+RATE = 3"]}],
        "with_cause": {"failed": 5, "passed": 0},
        "without_cause": {"failed": 0, "passed": 5},
    }
    assert summary["failures"][0]["attribution_is"] == "proved"
    runs = agent.ask("diagnose", flight=1, whole=True)["failures"][0]["proof"]["runs"]
    assert f"{len(runs)} runs" in summary["omitted"]
    assert "give it alone" in agent.ask("diagnose", error=True, flight=1, prove=True)


def test_an_agent_cannot_choose_the_command_or_leave_the_sandbox(agent):
    for argument in ({"tests": "true"}, {"unsandboxed": True}):
        assert "do not fit" in agent.ask("diagnose", error=True, source=str(SHOP_LOG), prove=True, **argument)


def test_a_large_unconfirmed_proof_is_summarised_with_what_stopped_it(agent):
    view = FlightView.model_validate(agent.ask("diagnose", source=str(SHOP_LOG), whole=True))
    assert "proof" not in summary_of(view)["failures"][0]
    guessed = view.failures[0].model_copy(update={"attribution": "this-change"})
    assert summary_of(view.model_copy(update={"failures": (guessed,)}))["failures"][0]["attribution_is"] == "likely"
    hunks = (Hunk(path="a/" * 100, first=1, last=2, lines=("+" + "x/9_Z" * 200,) * 30),) * 30
    found = proofs.first_pass_with(proofs.out_of_budget().model_copy(update={"hunks": hunks}))
    summary = summary_of(view.model_copy(update={"failures": found.failures * 20}))
    assert estimate_tokens(json.dumps(summary)) <= 1200
    proof = summary["failures"][0]["proof"]
    assert (proof["confirmed"], proof["obstacle"]) == (False, "All 10 runs are used: allow more.")
    assert f"{30 - len(proof['hunks'])} hunks" in summary["omitted"]
