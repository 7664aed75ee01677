"""A runner that dies, or only seems to."""

import signal

import pytest

from tests.drivers.fleet.team import TOKEN_CAP
from tests.support.fleet_scripts import ENDING, HangOnce, Pause
from tests.support.models import call

pytestmark = pytest.mark.service
PROPOSE, DONE = ENDING
READ = call("read_file", path="tax.py")
WRITE = call("write_file", path="tax.py", content="RATE = 0.21\n")


def test_a_dead_runners_flights_are_taken_over_with_what_they_had_spent(team):
    shop, lost = ("--repo", team.shop.path), [HangOnce(PROPOSE), HangOnce(PROPOSE)]
    intent = team.model.script(READ, WRITE, lost[0], DONE)
    changing = team.open(intent, "dying", *shop, kind="change")
    capped = team.open(team.model.script(READ, lost[1], DONE), "dying", *shop, kind="capped")
    spared = team.open(team.model.script(READ, *ENDING), "dying", *shop, kind="capped")
    first = team.add_runner("dying")
    for request in lost:
        request.wait()
    team.landed_once(spared)
    first.kill()
    second = team.add_runner("dying")

    view = team.waiting(changing, "gate")
    assert team.holders(changing) == [first.name, second.name]
    assert [one["tool"] for one in team.facts(changing, "loop.tool-call")] == [
        "read_file",
        "write_file",
        "propose_landing",
    ]
    assert (view["usage"]["model_calls"], len(team.model.asked_about(intent))) == (4, 5)
    team.approve(changing)
    team.landed_once(changing)
    assert team.hosted("show", f"tailplane/{changing}:tax.py") == "RATE = 0.21"

    reason = team.waiting(capped, "person")["reason"]
    assert f"of the cap of {TOKEN_CAP:,} are spent, counting what was cut off" in reason


def test_a_paused_runner_that_wakes_can_neither_report_nor_land(team, monkeypatch):
    landing = team.open(team.model.script(WRITE, *ENDING), "pausing", "--repo", team.shop.path, kind="change")
    first = team.add_runner("pausing")
    team.waiting(landing, "gate")

    # The forge's answer that there is no pull request yet reaches the first runner only after the second opened one.
    route, stale = team.forge._api_route, Pause(None)

    def slow_after_the_push(request):
        reply = route(request)
        if not stale.is_reached and team.hosted("branch", "--list", f"tailplane/{landing}"):
            stale(request)
        return reply

    monkeypatch.setattr(team.forge, "_api_route", slow_after_the_push)
    overtaken = Pause(call("propose_landing", title="From the past", description="It is too late."))
    working = team.open(
        team.model.script(lambda request: PROPOSE if overtaken.is_reached else overtaken(request), DONE), "pausing"
    )
    overtaken.wait()
    team.approve(landing)
    stale.wait()
    first.send_signal(signal.SIGSTOP)
    stale.release()
    overtaken.release()

    second = team.add_runner("pausing")
    for flight in (working, landing):
        team.landed_once(flight)
        assert team.holders(flight)[-2:] == [first.name, second.name]
    before = [team.facts(flight) for flight in (working, landing)]

    second.kill()
    first.send_signal(signal.SIGCONT)
    team.landed_once(team.open(team.model.script(*ENDING), "pausing"))
    first.send_signal(signal.SIGTERM)
    assert first.wait(90) == 0
    assert [team.facts(flight) for flight in (working, landing)] == before
    assert team.view(working)["proposal"]["title"] == "Raise the rate"
    assert len(team.pulls_of(landing)) == 1
    assert "Traceback" not in team.log_of(first.name)
