"""A runner shares nothing with its server but the API."""

import signal

import pytest

from tests.drivers.fleet.team import decoded
from tests.support.cli import SHOP_LOG
from tests.support.fleet_scripts import ENDING
from tests.support.forges.git_folder import GitFolder
from tests.support.models import call, diagnosis, say
from tests.support.sandbox import use_sandbox

pytestmark = pytest.mark.service
READ = call("read_file", path="tax.py")
WRITE = call("write_file", path="tax.py", content="RATE = 0.21\n")


def clone(source, folder, origin=None):
    copy = GitFolder(folder)
    copy.git("pull", "-q", str(source.path), "main")
    if origin:
        copy.git("remote", "add", "origin", origin)
    return copy


def test_one_runner_changes_and_tests_and_another_lands(team, tmp_path, monkeypatch):
    use_sandbox(monkeypatch)
    behind = clone(team.shop, tmp_path / "shop", team.forge.origin)
    (behind.path / "node_modules" / "rounding").mkdir(parents=True)
    (behind.path / "node_modules" / "rounding" / "index.js").touch()
    pinned = team.shop.commit("Add a note", {"NOTE": "Rates change.\n"})
    team.hosted("fetch", "-q", str(team.shop.path), "main:main")
    intent = team.model.script(READ, WRITE, *ENDING)
    flight = team.open(intent, "apart", "--repo", team.shop.path, kind="tested")

    first = team.add_runner("apart", flags=["--repo", str(behind.path)])
    view = team.waiting(flight, "gate")
    first.send_signal(signal.SIGTERM)
    assert first.wait(90) == 0
    assert view["obligations"]["green"] == "satisfied"
    assert view["usage"]["cost"] == pytest.approx(view["usage"]["input_tokens"] / 1000), "At the server's price."
    assert "agreed with [redacted]" in team.model.asked_about(intent)[-1].results[0]
    assert behind.git("rev-list", "--all", "--count") == "1", "An offered checkout is only read."

    team.approve(flight)
    second = team.add_runner("apart")
    team.landed_once(flight)
    assert team.holders(flight) == [first.name, second.name]
    [pull] = team.pulls_of(flight)
    assert (team.hosted("rev-parse", f"{pull['commit']}^"), pull["base"]) == (pinned, "main")
    assert team.hosted("show", f"{pull['commit']}:tax.py") == "RATE = 0.21"

    team.workflow_becomes(flight, "COMPLETED")
    history = "\n".join(decoded(team.workflow(flight, "show")))
    assert f'"{team.name}/environments/apart"' in history
    secrets = (team.model.key, team.forge.token, team.token, first.token, second.token)
    assert [one for one in (*secrets, intent, "RATE", "tax.py", "Raise the rate") if one in history] == []


def test_a_runner_with_no_forge_reads_what_was_uploaded_and_what_it_offers(team, tmp_path):
    notes = clone(team.notes, tmp_path / "runners" / "notes")
    (ticket := tmp_path / "ticket.md").write_text(
        team.model.script(call("read_file", path="todo.txt"), *ENDING) + "\n\nThe rate is too low.\n"
    )
    words = team.model.script(
        call("read_log", first=1, last=9), lambda ask: say("Found.") if ask.tools else diagnosis()
    )
    (log := tmp_path / "ci.log").write_text(f"{SHOP_LOG.read_text()}\nError: {words}\n")
    (passing := tmp_path / "passing.log").write_text("All 12 tests passed.\n")
    on_ticket = team.open(ticket, "bare", "--repo", team.notes.path)
    uploads = {
        name: team.request(
            "POST", "/api/uploads", params={"name": file.name, "holds": "log"}, content=file.read_bytes()
        )
        for name, file in {"log": log, "passing": passing}.items()
    }
    asked = {"logs": [uploads["log"].json()["upload"]], "baseline": uploads["passing"].json()["upload"]}
    on_log = team.request("POST", "/api/flights", json=asked | {"kind": "diagnose", "environment": "bare"}).json()[
        "flight"
    ]
    on_forge = team.open("Why is it low?", "bare", "--repo", team.shop.path)
    tested = team.open("Raise it.", "bare", "--repo", team.shop.path, kind="tested")
    requests = len(team.forge.requests)

    runner = team.add_runner(
        "bare", flags=["--repo", str(notes.path)], variables={"PATH": str(team.folder / "programs")}
    )

    assert team.landed_once(on_ticket)["usage"]["tool_calls"] == 2
    assert "Raise the rate." in team.model.asked_about("The rate is too low.")[-1].results[0]
    assert "KeyError" in team.landed_once(on_log)["failures"][0]["summary"]
    assert f"{team.forge.host} is not a forge that it is configured for" in team.ended(on_forge)["reason"]
    assert "This runner has no sandbox" in team.ended(tested)["reason"]
    assert team.forge.requests[requests:] == []
    assert not list((team.folder / runner.name).glob("*.db"))

    team.workflow_becomes(on_log, "COMPLETED")
    history = "\n".join(decoded(team.workflow(on_log, "show")))
    assert [one for one in ("KeyError", "ci.log", words) if one in history] == []
