"""One flight is killed again and again, a stage further each time."""

import signal
import sys
from collections import Counter
from pathlib import Path

import pytest

from tailplane.drivers import embedded
from tailplane.runner.landing import check_run
from tests.support.cli import SHOP_LOG, as_json, refusal, tailplane, use
from tests.support.forges.github_posting import GitHubPostingServer
from tests.support.forks import fork, run_forked
from tests.support.models import ScriptedModel, call, hang, say
from tests.support.rules import apply_rules, human, kind, loop

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGKILL.")


def killed(moment, fact, *words):
    run_forked(Path(__file__).with_name("dying.py"), moment, fact, *words, code=-signal.SIGKILL)
    flight = as_json("show", 1, code=None)
    return flight["stage"], flight["waiting"]


def counts():
    return Counter(fact["kind"] for fact in as_json("facts", 1))


def locks(store):
    return [lock.name for lock in (store.home / "leases").glob("*")]


def test_a_flight_killed_at_every_stage_lands_once(tmp_path, monkeypatch, store):
    produces = ["landing.proposal", "loop.diagnosis", "loop.outcome"]
    apply_rules(tmp_path, post=kind(loop(executor="none"), {"review": human()}, to="check-run", produces=produces))
    monkeypatch.setattr(check_run, "SETTLE_SECONDS", 0)
    with GitHubPostingServer() as github:
        use(monkeypatch, github.env())
        run = github.add_run(pull=github.add_pull_request(number=7, commit="a" * 40))
        run.add_job("test", SHOP_LOG.read_text())

        assert killed("after", "flight.opened", "fly", run.url, "--kind", "post") == ("ready", "runner")
        assert killed("after", "context.log", "resume", 1) == ("leased", None)
        assert killed("before", "flight.evaluated", "resume", 1) == ("leased", None)
        assert killed("after", "flight.held", "resume", 1) == ("evaluated", "gate")
        assert as_json("resume", 1, code=3)["waiting"] == "gate"
        assert killed("after", "flight.admitted", "approve", 1, "review") == ("evaluated", "runner")
        assert github.writes == []

        with fork("resume", 1) as landing:
            github.after_write = lambda _: landing.kill()
            landing.communicate(timeout=60)
        assert (landing.returncode, len(github.writes)) == (-signal.SIGKILL, 1)
        github.after_write = lambda _: None

        flight = as_json("resume", 1)

    assert (flight["ending"], flight["attempts"]) == ("landed", 1)
    assert "currency" in flight["finding"]
    assert (len(github.check_runs), len(list(github.comments))) == (1, 1)
    once = ("context.log", "loop.diagnosis", "landing.proposal", "loop.outcome", "gate.answered", "landing.done")
    assert {name: count for name, count in counts().items() if name in once} == dict.fromkeys(once, 1)
    assert locks(store) == []


def test_a_live_loop_is_not_taken_over_and_a_killed_one_keeps_its_tool_calls(tmp_path, monkeypatch, repo):
    apply_rules(tmp_path, look=kind())
    monkeypatch.setattr(embedded, "_HANDOVER_SECONDS", 0)
    proposing = call("propose_landing", title="Round the tax", description="Round once.")
    script = (hang(), call("read_file", path="shop/tax.py"), proposing, say("Done."))
    with ScriptedModel("openai", *script) as model:
        use(monkeypatch, model.env())
        with fork("fly", "Fix the tax", "--kind", "look", "--repo", repo, "--model", model.name) as flying:
            try:
                assert model.hanging.wait(60)
                assert "being worked on now" in refusal("resume", 1)
            finally:
                flying.kill()
        assert counts()["flight.leased"] == 1

        assert killed("after", "loop.tool-call", "resume", 1) == ("leased", None)
        flight = as_json("resume", 1)

    assert (flight["ending"], flight["attempts"], flight["finding"]) == ("landed", 1, "Round once.")
    assert "RATE = 0.2" in model.requests[2].text
    tools = [fact["tool"] for fact in as_json("facts", 1) if fact["kind"] == "loop.tool-call"]
    assert tools == ["read_file", "propose_landing"]


def test_only_the_locks_of_open_flights_are_kept(flight, store):
    for _ in range(2):
        (store.home / "leases").mkdir(exist_ok=True)
        (store.home / "leases" / f"{flight().n}.lock").touch()
    tailplane("stop", 1)
    refusal("resume", 99)

    tailplane("diagnose", SHOP_LOG)

    assert locks(store) == ["2.lock"]
