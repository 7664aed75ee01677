"""Accepted work outlives whatever cuts its landing short."""

import os
import signal

import pytest

from tailplane.facts.fleet import Advert
from tailplane.flights.access import local_person
from tailplane.flights.gates import answer_gate
from tailplane.flights.leases import MOST_RUNNERS_LOST, StorePort, claim, claim_in_turn
from tailplane.forges.git.remotes import Origin
from tailplane.runner.attempt import work_unattended
from tailplane.runner.equipment import equip
from tailplane.settings import load_settings
from tests.runner.landing.pulling import shop  # noqa: F401
from tests.support.cli import as_json, start, tailplane, use
from tests.support.server import Idle, add_user, make_site, running_server

# ruff: noqa: F811


def raising(error):
    def raise_it(*_):
        raise error

    return raise_it


def assert_resumes(shop, flight):
    view = as_json("resume", flight)
    assert (view["ending"], view["attempts"], view["landing"]["branch"]) == ("landed", 1, "tailplane/1")
    assert shop.branches() == ["main", "tailplane/1"]


@pytest.mark.parametrize(("number", "hook"), [(signal.SIGINT, "post-receive"), (signal.SIGTERM, "pre-receive")])
def test_a_signal_during_the_push_leaves_the_work_to_be_resumed(number, hook, shop, tmp_path):
    flight, script = shop.at_gate(), shop.bare / "hooks" / hook
    os.mkfifo(pushing := tmp_path / "pushing")
    script.parent.mkdir()
    script.write_text(f"#!/bin/sh\necho > {pushing}\nexec sleep 60\n")
    script.chmod(0o755)
    with start("approve", flight, "ok", text=True, start_new_session=True) as process:
        pushing.read_text()
        os.killpg(process.pid, number)
        said = " ".join(process.communicate()[0].split())

    assert process.returncode == 130
    assert "The landing was interrupted" in said
    assert "tailplane resume 1 to land the same work" in said
    assert ("tailplane/1" in shop.branches()) == (hook == "post-receive")
    script.unlink()
    assert_resumes(shop, flight)


@pytest.mark.parametrize(("error", "code"), [(KeyboardInterrupt(), 130), (OSError(24, "Too many open files"), 3)])
def test_json_says_that_the_landing_failed(error, code, shop, monkeypatch):
    flight = shop.at_gate()
    with monkeypatch.context() as patch:
        patch.setattr(Origin, "create_branch", raising(error))
        assert as_json("approve", flight, "ok", code=code)["landing_failed"]
    assert_resumes(shop, flight)


def test_ctrl_c_leaves_a_server_to_land_what_was_approved(shop, monkeypatch):
    flight, site = shop.at_gate(), make_site(Idle)
    token = add_user(site, "ana", "lead")
    with running_server(site) as server, monkeypatch.context() as patch:
        use(patch, {"TAILPLANE_URL": server.url, "TAILPLANE_TOKEN": token})
        patch.setattr("tailplane.cli.backends.remote.show_trace", raising(KeyboardInterrupt()))
        assert "tailplane resume 1" in tailplane("approve", flight, "ok", code=130).out
    assert_resumes(shop, flight)


def test_a_fault_in_a_servers_landing_keeps_the_work(shop, monkeypatch):
    answer_gate(shop.store, flight := shop.at_gate(), "ok", local_person(), approved=True)
    claimed = claim(shop.store, flight, "test", ())
    with monkeypatch.context() as patch:
        patch.setattr(Origin, "create_branch", raising(RuntimeError()))
        work_unattended(claimed, StorePort(shop.store, flight, claimed.generation), equip(load_settings()))
    assert_resumes(shop, flight)


def test_losing_runner_after_runner_while_landing_keeps_the_work(shop):
    answer_gate(shop.store, flight := shop.at_gate(), "ok", local_person(), approved=True)
    runner = Advert(name="vm:1", environments=(), concurrency=1, version="0")
    for _ in range(MOST_RUNNERS_LOST + 1):
        claimed = claim_in_turn(shop.store, flight, "builder", runner, shop.store.records.standing(flight).generation)

    assert claimed is None
    assert_resumes(shop, flight)
