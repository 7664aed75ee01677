"""The server, Temporal and PostgreSQL, each lost in mid-flight."""

import pytest

from tests.drivers.fleet.team import team_in
from tests.support.fleet_scripts import ENDING, Pause
from tests.support.models import call
from tests.support.postgresql import PostgreSQL
from tests.support.temporal import Temporal
from tests.support.waiting import until

pytestmark = [pytest.mark.service, pytest.mark.usefixtures("outside_any_checkout")]
PROPOSE, DONE = ENDING
WRITE = call("write_file", path="tax.py", content="RATE = 0.21\n")


@pytest.fixture(scope="module")
def database():
    with PostgreSQL() as own:
        yield own


@pytest.fixture(scope="module")
def team(tmp_path_factory, database):
    folder = tmp_path_factory.mktemp("outages")
    with Temporal(folder) as temporal, team_in(folder, temporal, database) as team:
        team.runner = None
        yield team


def with_a_runner(team):
    if not team.runner or team.runner.poll() is not None:
        team.runner = team.add_runner("dev", flags=["--concurrency=2"])
    return team.runner


@pytest.mark.parametrize("lost", ["server", "temporal", "postgresql"])
def test_every_flight_ends_once(team, database, lost):
    """One reports during the outage, one after it, and one has not started."""
    stop, start = {
        "server": (team.kill_server, team.start_server),
        "temporal": (team.temporal.kill, team.temporal.start),
        "postgresql": (lambda: database.stop(crash=True), database.start),
    }[lost]
    runner, during, after = with_a_runner(team), Pause(PROPOSE), Pause(PROPOSE)
    flights = [team.open(team.model.script(pause, DONE), "dev") for pause in (during, after)]
    during.wait()
    after.wait()
    flights.append(team.open(team.model.script(*ENDING), "dev"))
    retries = team.log_of(runner.name).count("tried again")

    stop()
    try:
        during.release()
        if lost == "temporal":
            team.ended(flights[0])
        else:
            until(lambda: team.log_of(runner.name).count("tried again") > retries, "the runner to meet the outage")
    finally:
        start()
    after.release()

    for flight in flights:
        assert team.landed_once(flight)["usage"]["tool_calls"] == 1
        team.workflow_becomes(flight, "COMPLETED")
    assert runner.poll() is None


def test_gates_and_what_temporal_never_heard_of_outlive_a_restart_of_everything(team, database):
    with_a_runner(team)
    shop = ("--repo", team.shop.path)
    unanswered, answered = (team.open(team.model.script(WRITE, *ENDING), "dev", *shop, kind="change") for _ in "ab")
    for flight in (unanswered, answered):
        team.waiting(flight, "gate")
        team.workflow_becomes(flight, "COMPLETED")
    stopped = team.open("Nobody takes this.", "deserted")
    team.workflow_becomes(stopped, "RUNNING")

    team.kill_runners()
    team.temporal.kill()
    opened = team.open(team.model.script(*ENDING), "dev")
    team.approve(answered)
    team.ask("stop", stopped, code=None)
    team.kill_server()
    database.restart(crash=True)
    with_a_runner(team)
    team.start_server()
    team.temporal.start()

    team.landed_once(opened)
    team.landed_once(answered)
    team.workflow_becomes(stopped, "CANCELED")
    assert (team.view(unanswered)["waiting"], team.pulls_of(unanswered)) == ("gate", [])
    team.approve(unanswered)
    team.landed_once(unanswered)
    assert [len(team.pulls_of(flight)) for flight in (unanswered, answered)] == [1, 1]
