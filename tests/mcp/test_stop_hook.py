import io
import json

import pytest

from tests.support.cli import as_json, tailplane
from tests.support.forges.git_folder import GitFolder


@pytest.fixture
def hook(monkeypatch):
    def run(folder, event=None):
        event = event or json.dumps({"hook_event_name": "Stop", "stop_hook_active": True, "cwd": str(folder)})
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(event.encode())))
        result = tailplane("hook", "stop")
        return result.json if result.out else None

    return run


def test_each_block_is_a_round_so_the_agent_is_let_go(agent, repo, hook):
    agent.open()
    assert "no hypothesis" in hook(repo.path)["reason"]
    agent("add_hypothesis", statement="Tax is added twice.")
    for _ in range(4):
        block = hook(repo.path / "src")
        assert block["decision"] == "block"
        assert "flight 1" in block["reason"]
        assert "H1 Tax is added twice." in block["reason"]
    assert hook(repo.path) is None
    (ledger,) = [fact for fact in as_json("facts", 1) if fact["kind"] == "loop.ledger"]
    assert (ledger["stop_reason"], ledger["open"]) == ("budget_exhausted", ["H1"])
    assert as_json("show", 1)["ending"] == "landed"
    assert hook(repo.path) is None


def test_another_checkout_a_broken_event_and_a_proved_answer_do_not_block(agent, repo, hook, tmp_path):
    agent.open()
    assert hook(GitFolder(tmp_path / "other" / "shop").path) is None
    assert hook(repo.path, "{not json") is None
    agent.prove()
    assert hook(repo.path) is None
    assert "Tax is added twice." in as_json("show", 1)["finding"]
