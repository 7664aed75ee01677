"""Fleets that are set up wrongly, or run short of room."""

import asyncio
import os
import time
from threading import Event

import pytest

from tailplane.code.program import git_output
from tailplane.drivers.fleet.client import HttpPort, RunnerClient, Unreachable
from tailplane.drivers.fleet.connection import Temporal, has_no_server
from tailplane.drivers.fleet.disk import Disk
from tailplane.drivers.fleet.runner import check_agreement, check_unmoved
from tailplane.drivers.fleet.wire import Welcome
from tailplane.drivers.pool import Pool
from tailplane.facts.errors import BadInput, DiskFull, LeaseLost
from tailplane.facts.fleet import Advert
from tailplane.facts.intent import Intent
from tailplane.facts.lifecycle import Leased, Opened
from tailplane.facts.loop import Notice
from tailplane.settings import Settings
from tests.drivers.fleet.test_checkouts import claim_of
from tests.flights.lifecycle.scripted import envelope
from tests.support.cli import COMMAND, as_json
from tests.support.fleet_scripts import ENDING
from tests.support.forges.github_http import Port, Reply
from tests.support.sandbox import use_sandbox
from tests.support.server import Idle, client_for, make_site
from tests.support.waiting import until

ADVERT = Advert(name="box:1", environments=(), concurrency=1, version="0")
WELCOME = Welcome(fleet="ours", namespace="default", model="openai:gpt-4o")
TAKEN, LOST = Reply(204), Reply(409, {"detail": "It was taken over."})
pytestmark = pytest.mark.usefixtures("outside_any_checkout")


@pytest.fixture
def answering():
    """A client of a server that gives these replies in turn. A function is called for its reply."""
    replies = []
    server = Port(lambda _: reply() if callable(reply := replies.pop(0)) else reply)
    client = RunnerClient(server.url, "unused")
    yield lambda *given: replies.extend(given) or client
    client.http.close()
    server.close()
    assert replies == []


def test_a_server_without_temporal_takes_only_an_absent_runners_flight():
    site = make_site(Idle)
    opening = Opened(intent=Intent(text="Why?"), envelope=envelope(), environment="elsewhere")
    held, orphaned = (
        site.store.records.create(opening, Leased(generation=1, runner="box:1", holder=account))
        for account in ("present", "absent")
    )
    as_json("runners", "add", "present")
    site.store.runners.saw("present", ADVERT)

    (pool := Pool(site.store, site.equipment, 1)).start()
    until(lambda: not site.store.records.standing(orphaned).leased, "the orphan's release")
    pool.close()

    assert site.store.records.standing(held).leased


def test_a_runner_is_told_of_a_path_too_many_and_how_to_replace_its_token():
    runner = client_for(make_site(Idle), as_json("runners", "add", "desk")["token"])

    assert "take the path off TAILPLANE_URL" in runner.post("/api/api/runner/adverts").text
    as_json("runners", "revoke", "desk")
    assert "`tailplane runners token NAME`" in runner.post("/api/runner/adverts").text


def test_a_runner_needs_its_servers_namespace_and_model():
    with pytest.raises(BadInput, match="namespace default, and this runner's is other"):
        check_agreement(Settings(temporal_namespace="other"), WELCOME)
    with pytest.raises(BadInput, match=r"set OPENAI_API_KEY.*TAILPLANE_MODEL=none"):
        check_agreement(Settings(), WELCOME)
    check_agreement(Settings(model="none"), WELCOME)
    check_unmoved(WELCOME, WELCOME.model_copy(update={"model": None}))
    with pytest.raises(BadInput, match="is now renamed"):
        check_unmoved(WELCOME, WELCOME.model_copy(update={"fleet": "renamed"}))


@pytest.mark.parametrize("status", [200, 302, 401, 404])
def test_a_proxys_own_page_is_an_outage_and_no_verdict(answering, status):
    with pytest.raises(Unreachable, match=f"answered {status}, but not as tailplane does"):
        answering(Reply(status, b"<html>Sign in</html>")).advertise(ADVERT)


def test_a_server_of_another_version_is_named_as_the_cause(answering):
    with pytest.raises(BadInput, match="the same version"):
        answering(Reply(200, {"squadron": "ours"})).advertise(ADVERT)


def test_a_report_that_a_proxy_answered_is_sent_again(answering, tmp_path):
    port = HttpPort(answering(Reply(200, b"<html>"), TAKEN, Reply(413, b"<html>")), claim_of(None), Event(), tmp_path)

    port.report(Notice(text="Begun."))
    with pytest.raises(BadInput, match="raise its limit on bodies"):
        port.report(Notice(text="Long."))


def test_a_landing_does_not_write_on_an_answer_that_has_grown_old(answering, tmp_path, monkeypatch):
    def after_a_pause():
        monkeypatch.setattr(time, "monotonic", lambda now=time.monotonic: now() + 60)
        return TAKEN

    port = HttpPort(answering(TAKEN, after_a_pause, LOST), claim_of(None, task="land"), Event(), tmp_path)

    port.check_lease()
    with pytest.raises(LeaseLost, match="taken over"):
        port.check_lease()


@pytest.mark.parametrize(("retention", "kept"), [("30d", [0.5, 2]), ("0s", [0.5]), ("off", [0.5, 2, 31])])
def test_a_runner_prunes_the_mirrors_that_no_flight_has_asked_for(tmp_path, retention, kept):
    for days in (0.5, 2, 31):
        (mirror := tmp_path / "mirrors" / f"{days * 24:.0f}" / "objects").mkdir(parents=True)
        os.utime(mirror.parent, (time.time() - days * 86400,) * 2)

    Disk(tmp_path / "mirrors", retention).prune()

    assert sorted(int(one.name) / 24 for one in (tmp_path / "mirrors").iterdir() if one.is_dir()) == kept


def test_git_on_a_full_disk_is_no_fault_of_the_repository(tmp_path):
    full = "alias.fill=!echo 'fatal: write error: No space left on device' >&2; exit 128"

    with pytest.raises(DiskFull):
        git_output(tmp_path, "-c", full, "fill")


@pytest.mark.service
def test_an_unfit_runner_leaves_the_flights_to_a_fit_one(team, tmp_path, monkeypatch):
    use_sandbox(monkeypatch)
    flight = team.open(team.model.script(*ENDING), "unfit")
    astray = team.add_runner("unfit", variables={"TAILPLANE_TEMPORAL_NAMESPACE": "other"})
    (small := tmp_path / "small").mkdir()
    cramping = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--size", "1000000", "--tmpfs", str(small)]
    with monkeypatch.context() as patch:
        patch.setattr("tests.support.fleet.COMMAND", [*cramping, *COMMAND])
        full = team.add_runner("unfit", variables={"TMPDIR": str(small), "TAILPLANE_MODEL": "none"})

    assert astray.wait(90) == 2
    assert "give both the same temporal-namespace" in team.log_of(astray.name)
    queue = ("task-queue", "describe", "--task-queue", f"{team.name}/environments/unfit")
    until(lambda: team.temporal.ask(*queue)["pollers"], "the full runner to poll")
    listed = team.ask("runner", "labels")
    assert [(one["account"], one["disk_full"]) for one in listed["runners"] if "unfit" in one["environments"]] == [
        (full.name, True)
    ]
    assert "unfit" in listed["unserved"]

    fit = team.add_runner("unfit")
    team.landed_once(flight)
    assert team.holders(flight) == [fit.name]

    async def lacks_a_server(*fleets):
        client = await Temporal(Settings(temporal=team.temporal.address)).connect()
        return [await has_no_server(client, fleet) for fleet in fleets]

    assert asyncio.run(lacks_a_server(team.name, "another")) == [False, True]
