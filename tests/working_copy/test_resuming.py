"""`resume` keeps an agent's edits, however its attempt ended, unless they broke the scope or `--fresh` is given."""

import re
from dataclasses import replace

import pytest

from tailplane.facts.lifecycle import Rerun
from tailplane.facts.loop import ToolCalled
from tailplane.facts.record import current_patch
from tailplane.settings import home
from tailplane.store.home import Store
from tests.support.cli import as_json, refusal, tailplane, use
from tests.support.models import call, fail
from tests.support.rules import IN_SCOPE, PRODUCES, apply_rules, human, kind, loop, root
from tests.support.server import client_for, running_server
from tests.working_copy.test_changing import DONE, MOVES, RAISE, changing

ROUND = call("edit_file", path="src/tax.py", old="ROUND = 2", new="ROUND = 3")
STRAY = call("write_file", path="NOTES", content="Elsewhere.\n")
OUTAGE = fail(401, "The key was revoked.")
GREEN = {"green": {"check": "machine", "rule": "tests-pass"}}
TESTS = ("--tests", "grep -q 'ROUND = 3' src/tax.py", "--unsandboxed")
SCOPED = {"context": {"scope": "src/**"}, "obligations": {"in-scope": IN_SCOPE}}
KEPT, GONE = "The earlier edits are still in the files", "The earlier edits are gone"


@pytest.fixture
def fly(serve, repo, tmp_path):
    def fly(*script, fix=None, flags=(), code=3):
        apply_rules(tmp_path, root({"widening": human(when="envelope widens")}), fix=fix or changing())
        serve(*script)
        return tailplane("fly", "Raise the rate", "--kind", "fix", "--repo", repo.path, *flags, code=code).out

    return fly


def added(flight, *flags):
    return re.findall(r"^\+(?!\+)(.*)", tailplane("diff", flight, *flags).out, re.MULTILINE)


def told(model):
    return model.requests[0].text


def test_after_failed_tests_the_next_attempt_mends_the_edits(fly, serve):
    assert "A new attempt keeps the edits" in fly(RAISE, *DONE, fix=changing(obligations=GREEN), flags=TESTS)
    model = serve(ROUND, *DONE)

    said = tailplane("resume", 1)

    assert "It starts with the earlier edits in place" in said.err
    assert "Attempt 2 began with the earlier edits in place" in said.out
    assert KEPT in told(model)
    assert added(1) == added(1, "--attempt", 2) == ["RATE = 5", "ROUND = 3"]
    assert added(1, "--attempt", 1) == ["RATE = 5"]
    assert [as_json("diff", 1, "--attempt", one)["accepted"] for one in (1, 2)] == [False, True]
    assert "has had 2 attempts" in refusal("diff", 1, "--attempt", 3)


def test_kept_edits_are_judged_again_though_the_new_attempt_makes_none(fly, serve):
    fly(RAISE, *DONE, fix=changing(obligations={"ok": human(when="change.manifest touches src/**")}))
    tailplane("reject", 1, "ok", "--reason", "Explain it.", code=3)
    serve(*DONE)
    assert as_json("resume", 1, code=3)["changed"] == ["src/tax.py"]
    assert "+RATE = 5" in as_json("gates", 1)[0]["diff"]


def test_fresh_starts_from_the_commit_and_the_old_edits_can_still_be_had(fly, serve, repo):
    fly(RAISE, *DONE, fix=changing(obligations={"ok": human()}))
    model = serve(ROUND, *DONE)

    assert as_json("resume", 1, "--fresh", code=3)["earlier_edits"] == "fresh"

    assert f"{GONE}, as a person asked" in told(model)
    assert added(1) == ["ROUND = 3"]
    tailplane("apply", 1, "--attempt", 1, "--repo", repo.path)
    assert (repo.path / "src/tax.py").read_text() == "RATE = 5\nROUND = 2\n"


@pytest.mark.parametrize(("ending", "code", "carrying"), [(DONE, 3, 1), ((OUTAGE,), 1, 2)], ids=["held", "failed"])
def test_edits_that_broke_the_scope_are_left_out(fly, serve, ending, code, carrying):
    fly(RAISE, STRAY, *ending, fix=changing(**SCOPED), code=code)
    model = serve(ROUND, *DONE)

    assert "as the earlier edits broke the scope" in tailplane("resume", 1).out

    assert f"{GONE}, as they broke the scope" in told(model)
    assert (added(carrying), added(1, "--attempt", 1)) == (["ROUND = 3"], ["Elsewhere.", "RATE = 5"])


def test_after_a_providers_failure_a_new_flight_takes_the_edits_over_once(fly, serve):
    assert "tailplane resume 1 to carry on in a new flight" in fly(RAISE, OUTAGE, code=1)
    model = serve(*DONE)

    flight = as_json("resume", 1, "--note", "The key is back.")

    assert (flight["flight"], flight["continues"], flight["changed"]) == (2, 1, ["src/tax.py"])
    assert all(part in told(model) for part in (KEPT, "edit_file", "The key is back."))
    assert added(2) == ["RATE = 5"]
    assert [as_json("show", 1)[key] for key in ("ending", "continued_as")] == ["failed", 2]
    assert "already carried on as flight 2" in refusal("resume", 1)
    assert all(as_json("verify", one)["intact"] for one in (1, 2))
    tailplane("replay", 1)


def test_a_flight_that_spent_its_tokens_is_stopped_and_carried_on(fly, serve):
    capped = kind(loop(moves=MOVES, budget={"tokens": 16_000}), produces=[*PRODUCES, "change.manifest"])
    wordy = replace(RAISE, text="Let me think. " * 3_000)
    assert "tailplane stop 1, then tailplane resume 1" in fly(wordy, *DONE, fix=capped)
    assert "carry its edits into a new flight" in refusal("resume", 1)
    tailplane("stop", 1, code=None)
    serve(ROUND, *DONE)
    tailplane("resume", 1)
    assert added(2) == ["RATE = 5", "ROUND = 3"]


def test_a_new_flight_is_held_to_the_rules_now_in_force(fly, serve, tmp_path):
    fly(RAISE, OUTAGE, code=1)
    gated = changing(obligations={"ok": human(when="change.manifest touches src/**")})
    apply_rules(tmp_path, root({"widening": human(when="envelope widens")}), fix=gated)
    serve(*DONE)
    assert as_json("resume", 1, code=3)["waiting"] == "gate"


def test_the_pages_offer_both_ways_and_show_each_attempt(fly, serve):
    fly(RAISE, *DONE, fix=changing(obligations=GREEN), flags=TESTS)
    serve(STRAY, OUTAGE, ROUND, *DONE)
    client = client_for()
    assert all(part in client.get("/inbox").text for part in ("A new attempt keeps the edits", "Start afresh"))

    client.post("/inbox/1/steer", data={"attempt": 1, "decision": "fresh"})

    page = client.get("/flights/1").text
    assert all(part in page for part in ("from the pinned commit, as asked", "/flights/1/attempts/1", "Run again"))
    assert "+RATE = 5" in client.get("/flights/1/attempts/1").text
    response = client.post("/inbox/1/steer", data={"attempt": 2, "decision": "resume"})
    assert response.headers["location"] == "/flights/2?acted=2"
    assert added(2) == ["Elsewhere.", "ROUND = 3"]
    assert "carries on flight 1" in client.get("/flights/2").text


def test_through_a_server(fly, serve, monkeypatch):
    fly(RAISE, *DONE, fix=changing(obligations={"ok": human()}))
    serve(ROUND, *DONE, STRAY, *DONE)
    with running_server() as server:
        use(monkeypatch, {"TAILPLANE_URL": server.url, "TAILPLANE_TOKEN": server.token})
        assert as_json("resume", 1, "--fresh", code=3)["earlier_edits"] == "fresh"
        tailplane("stop", 1, code=None)
        assert as_json("resume", 1, code=3)["flight"] == 2
        assert (added(1, "--attempt", 1), added(2)) == (["RATE = 5"], ["Elsewhere.", "ROUND = 3"])
        assert "no attempt 9" in refusal("diff", 1, "--attempt", 9)


def test_a_resume_that_an_earlier_release_recorded_still_started_clean(fly):
    fly(RAISE, *DONE, code=0)
    edit = next(one.fact for one in Store(home()).records.entries(1) if isinstance(one.fact, ToolCalled))
    recorded = Rerun.model_validate_json('{"kind": "flight.rerun", "cause": "resumed", "reason": ""}')
    assert (current_patch([edit]), current_patch([edit, recorded])) == (edit.patch, None)
