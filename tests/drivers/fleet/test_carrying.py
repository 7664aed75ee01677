"""Which runner takes a flight, how many at once, and how it lets go of one."""

import signal

import pytest

from tests.support.fleet_scripts import ENDING, HangOnce, Pause
from tests.support.models import call
from tests.support.waiting import until

pytestmark = pytest.mark.service
PROPOSE, DONE = ENDING


def test_a_flight_waits_for_a_runner_of_its_own_environment(team):
    for_gpu, for_arm = (team.open(team.model.script(*ENDING), one) for one in ("gpu", "arm"))
    team.workflow_becomes(for_gpu, "RUNNING")

    arm = team.add_runner("arm")
    team.landed_once(for_arm)
    assert (team.view(for_gpu)["waiting"], team.holders(for_gpu)) == ("runner", [])

    gpu = team.add_runner("gpu")
    team.landed_once(for_gpu)
    assert (set(team.holders(for_arm)), set(team.holders(for_gpu))) == ({arm.name}, {gpu.name})
    team.workflow_becomes(for_gpu, "COMPLETED")


def test_a_stop_cancels_the_workflow_and_aborts_the_request(team):
    team.model.hung_up.clear()
    running = team.open(team.model.script(hanging := HangOnce(PROPOSE), DONE), "stopping")
    unwanted = team.open("Nobody takes this.", "deserted")
    team.add_runner("stopping", flags=["--concurrency=1"])
    hanging.wait()
    team.workflow_becomes(unwanted, "RUNNING")

    assert team.ask("stop", running, code=None)["ending"] == "grounded"
    assert team.ask("withdraw", unwanted)["ending"] == "withdrawn"

    assert team.model.hung_up.wait(90)
    team.workflow_becomes(running, "CANCELED")
    team.workflow_becomes(unwanted, "CANCELED")
    team.landed_once(team.open(team.model.script(*ENDING), "stopping"))
    assert team.facts(running)[-1]["kind"] == "flight.ended"


def test_concurrency_spans_a_runners_queues_and_what_it_has_no_room_for_goes_to_another(team):
    pauses = [Pause(PROPOSE) for _ in range(4)]
    flights = [team.open(team.model.script(pause, DONE), one) for pause, one in zip(pauses, "aabb", strict=True)]
    first = team.add_runner("a", "b", flags=["--concurrency=2"])
    until(lambda: sum(pause.is_reached for pause in pauses) >= 2, "the first runner to fill")

    second = team.add_runner("a", "b", flags=["--concurrency=2"])
    for pause in pauses:
        pause.wait()

    holders = sorted(team.holders(flight)[-1] for flight in flights)
    assert holders == sorted([first.name, second.name] * 2)
    for pause, flight in zip(pauses, flights, strict=True):
        pause.release()
        team.landed_once(flight)


def test_sigterm_finishes_what_is_running_and_a_second_hands_it_back(team):
    quick, slow = Pause(PROPOSE), HangOnce(PROPOSE)
    finished, handed_back = (team.open(team.model.script(step, DONE), "draining") for step in (quick, slow))
    first = team.add_runner("draining")
    quick.wait()
    slow.wait()

    first.send_signal(signal.SIGTERM)
    until(lambda: "Draining" in team.log_of(first.name), "the drain to begin")
    late = team.open(team.model.script(*ENDING), "draining")
    team.workflow_becomes(late, "RUNNING")
    quick.release()
    team.landed_once(finished)
    assert (first.poll(), team.holders(finished), team.holders(late)) == (None, [first.name], [])

    first.send_signal(signal.SIGTERM)
    assert first.wait(90) == 0
    assert [one["reason"] for one in team.facts(handed_back, "flight.released")] == ["Its runner handed it back."]

    second = team.add_runner("draining")
    team.landed_once(handed_back)
    team.landed_once(late)
    second.send_signal(signal.SIGTERM)
    assert second.wait(90) == 0


def test_a_runner_starts_from_the_edits_that_resume_kept(team):
    write = call("write_file", path="tax.py", content="RATE = 0.21\n")
    first = team.open(team.model.script(write, *ENDING), "resuming", "--repo", team.shop.path, kind="change")
    team.add_runner("resuming")
    team.waiting(first, "gate")
    team.ask("reject", first, "ok", "--reason", "Explain it.", token=team.approver, code=None)
    team.ask("resume", first, code=None)
    team.ask("stop", first, code=None)

    second = team.ask("resume", first, code=None)["flight"]

    # Writing the same text again changes nothing only where the edit is already there.
    calls = [fact for flight in (first, second) for fact in team.facts(flight, "loop.tool-call")]
    assert [fact["changed"] for fact in calls if fact["tool"] == "write_file"] == [["tax.py"], [], []]
    team.approve(second)
    assert team.hosted("show", f"{team.landed_once(second)['landing']['branch']}:tax.py").strip() == "RATE = 0.21"
