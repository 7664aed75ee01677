"""Citations of lines that the flight itself wrote."""

from tests.support.cli import SHOP_LOG, as_json, refusal, tailplane
from tests.support.forges.landing_flights import apply_kind
from tests.support.models import Reply, call, say

EDITS = Reply(
    calls=(
        ("edit_file", {"path": "src/tax.py", "old": "RATE = 1", "new": "RATE = 5"}),
        ("write_file", {"path": "src/new.py", "content": "NEW = 1\n"}),
    )
)
PROPOSES = call("propose_landing", title="Raise", description="See src/tax.py:1, src/tax.py:2 and src/new.py:1.")
KIND = {
    "extends": "review",
    "accepts": ["log", "repository", "tracker"],
    "consults": ["mine"],
    "loops": {
        "work": {
            "executor": "frontier",
            "moves": ["read", "edit", "write", "propose-landing"],
            "budget": {"wall-clock": "1m"},
            "on-exhaustion": "handoff-to-human",
        }
    },
}


def test_they_are_unmerged_until_the_change_is_committed(repo, serve, tmp_path):
    def statuses(code=0):
        return [one["status"] for one in as_json("verify", 1, "--repo", repo.path, code=code)["citations"]]

    apply_kind(tmp_path, KIND)
    (tmp_path / "ticket.md").write_text("Raise the rate\n")
    fly = ("fly", tmp_path / "ticket.md", "--kind", "mine", "--repo", repo.path)
    serve(EDITS, PROPOSES, say("Done."))
    tailplane(*fly)
    assert statuses() == ["unmerged", "unchanged", "unmerged"]
    assert "\n+RATE = 5\n" in tailplane("diff", 1).out

    later = serve(PROPOSES, say("Done."))
    tailplane(*fly)
    assert "src/tax.py:1 unmerged" in later.requests[0].text

    tailplane("apply", 1, "--repo", repo.path)
    repo.git("add", "src")
    repo.commit("Merge", {})
    assert statuses() == ["unchanged"] * 3
    repo.commit("Again", {"src/tax.py": "RATE = 7\nROUND = 2\n"})
    assert statuses(code=1) == ["changed", "unchanged", "unchanged"]


def test_a_path_is_refused_for_a_log(repo):
    assert "not a log" in refusal("fly", SHOP_LOG, "--kind", "triage", "--repo", repo.path, "--path", "src")


def test_a_change_made_for_a_log_is_shown_with_its_proposal(repo, serve, tmp_path):
    apply_kind(tmp_path, KIND)
    serve(EDITS, PROPOSES, say("Done."))
    said = tailplane("fly", SHOP_LOG, "--kind", "mine", "--repo", repo.path).out
    assert "See src/tax.py:1" in said
    assert "no model" not in said
