"""What users stored with a release opens whole. Never edit a fixture to pass these: write a migration."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tailplane.settings import home
from tests.support.cli import as_json, shop_in, tailplane
from tests.support.server import client_for, make_site

RELEASES = sorted((Path(__file__).parents[2] / "fixtures" / "releases").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def said(request, outside_any_checkout):
    home().mkdir()
    for packed in request.param.glob("*.gz"):
        (home() / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    return json.loads((home() / "said.json").read_text())


def cut_to(then, now):
    """A later release may add keys, at any depth."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: cut_to(then[key], now[key]) for key in then.keys() & now.keys()}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(cut_to, then, now))
    return now


def test_records_and_rules_read_as_they_did(said):
    for asked in said["answers"]:
        assert cut_to(asked["answer"], as_json(*asked["command"], code=None)) == asked["answer"], asked["command"]


def test_every_record_is_intact_and_replays(said, tmp_path):
    shop = shop_in(tmp_path)
    flights = [asked["command"][1] for asked in said["answers"] if asked["command"][0] == "show"]
    assert len(flights) > 10
    for flight in flights:
        assert as_json("verify", flight, "--repo", shop, code=None)["intact"], flight
        assert tailplane("replay", flight, code=None).out


@pytest.mark.parametrize(("confidence", "builds"), [(0.7, [1]), (0.69, [])])
@pytest.mark.parametrize("said", RELEASES[:1], indirect=True)
def test_the_first_release_s_unsure_causes_are_no_longer_counted(said, confidence, builds):
    lowered = "UPDATE facts SET body = json_set(body, '$.diagnosis.confidence', ?) WHERE kind = 'context.first-pass'"
    with closing(sqlite3.connect(home() / "tailplane.db")) as database, database:
        database.execute(lowered, [confidence])

    assert [one["builds"] for one in as_json("failures", "--at-least", 1)] == builds


def test_a_token_still_answers_a_gate_that_was_left_open(said):
    client, flight = client_for(make_site(), token=said["token"]), said["at_a_gate"]
    (gate,) = client.get(f"/api/flights/{flight}/gates").json()

    answered = client.post(f"/api/flights/{flight}/approve", json={"obligation": "ok", "shown": gate["shown"]})

    assert answered.json()["ending"] == "landed"


@pytest.mark.parametrize("said", RELEASES[1:], indirect=True, ids=lambda release: release.name)
def test_a_stored_proof_still_names_its_lines_and_lists_its_runs(said):
    [failure] = as_json("show", said["proved"])["failures"]
    proof, shown = failure["proof"], tailplane("show", said["proved"]).out

    assert (proof["confirmed"], proof["subject"], failure["attribution"]) == (True, "Raise the rate", "this-change")
    assert [hunk["lines"] for hunk in proof["hunks"]] == [["-RATE = 2", "+RATE = 3"]]
    for part in ("YOUR CHANGE, PROVED", "failed 5 of 5", "passed 5 of 5", f"{len(proof['runs'])} runs"):
        assert part in shown


@pytest.mark.parametrize("said", RELEASES[1:], indirect=True, ids=lambda release: release.name)
def test_a_fix_that_was_left_at_its_gate_shows_its_patch_and_proof_and_takes_an_approval(said):
    client, flight = client_for(make_site(), token=said["token"]), said["fix"]
    (gate,) = client.get(f"/api/flights/{flight}/gates").json()
    shown = " ".join(tailplane("gates", flight).out.split())
    for part in ("-RATE = 3", "+RATE = 2", "failed 5 of 5"):
        assert part in shown

    answered = client.post(f"/api/flights/{flight}/approve", json={"obligation": "push", "shown": gate["shown"]})

    assert answered.is_success
    assert client.get(f"/api/flights/{flight}/gates").json() == []
