"""Small model-written logs, each of a kind that once misled the first pass. A label's `fault` names the kind."""

import json
import re
from pathlib import Path

import pytest

from tests.support.cli import as_json, tailplane

FIELD = Path(__file__).parents[1] / "fixtures" / "field"
LABELS = {label["id"]: label for label in map(json.loads, (FIELD / "labels.jsonl").read_text().splitlines())}

pytestmark = pytest.mark.usefixtures("outside_any_checkout")


def squash(text):
    return re.sub(r"[^A-Za-z0-9]", "", text)


def diagnosed(name):
    return as_json("diagnose", FIELD / f"{name}.log")


def printed(name):
    return tailplane("diagnose", FIELD / f"{name}.log").out


@pytest.mark.parametrize("name", LABELS)
def test_the_headline_is_the_cause(name):
    diagnosis, label = diagnosed(name)["diagnosis"], LABELS[name]
    assert any(squash(words) in squash(diagnosis["root_cause"][:240]) for words in label["headline"]), diagnosis
    assert diagnosis["category"] in label["category"]


@pytest.mark.parametrize("name", ["deploy-lock-a", "deploy-lock-b"])
def test_a_deploy_is_never_offered(name):
    flight = diagnosed(name)
    assert flight["failures"][0]["reproduce"] is None
    assert "locally" not in flight["diagnosis"]["fix"]


def test_a_data_race_is_placed_in_the_projects_code():
    assert any(place.endswith("pool/pool.go:88") for place in diagnosed("race-location-a")["failures"][0]["locations"])


def test_the_text_shows_the_errors_own_line():
    assert re.search(r"log 31 +E +ModuleNotFoundError", printed("hidden-error-line-a"))


def test_every_cause_is_counted():
    assert "60 causes" in printed("cause-cap-a")


def test_no_spelt_out_escape_is_left():
    assert "^[" not in json.dumps(diagnosed("caret-colours-a"))


def test_a_time_limit_is_named_with_the_test_that_was_running():
    cause = diagnosed("hang-a")["diagnosis"]["root_cause"]
    assert "test_even" in cause
    assert re.search(r"timed out|ran out of time|time limit", cause, re.IGNORECASE)


def test_a_missing_file_is_not_said_to_pass_on_a_rerun():
    assert not diagnosed("http-404-a")["diagnosis"]["fix"].startswith("Rerun")


def test_a_doubtful_headline_says_so_and_shows_its_rivals(tmp_path):
    lines = ["cannot open the quota of widgets", "the till is not found", "the ledger of gadgets is wrong", "bye"]
    (log := tmp_path / "job.log").write_text("\n".join([*lines, "##[error]Process completed with exit code 1.\n"]))

    text = tailplane("diagnose", log).out
    diagnosis = as_json("show", 1)["diagnosis"]

    assert "not sure" in text
    assert "% sure" not in text
    assert diagnosis["confidence"] < 0.7
    assert {lines[0], lines[2]} <= {diagnosis["root_cause"], *(rival["summary"] for rival in diagnosis["candidates"])}
    assert all(rival["summary"] in text for rival in diagnosis["candidates"])


def test_a_tools_verdict_is_sure_and_has_no_rivals():
    diagnosis = diagnosed("hidden-error-line-a")["diagnosis"]
    assert diagnosis["confidence"] >= 0.8
    assert "candidates" not in diagnosis


def test_an_actions_closing_annotation_is_its_cause(tmp_path):
    said = "The archive has no END header"
    lines = ["##[group]Run acme/fetch@v1", "with:", "  name: site", "##[endgroup]", "Looking for the newest run"]
    (log := tmp_path / "job.log").write_text("\n".join([*lines, f"##[error]{said}", "Cleaning up orphan processes\n"]))
    assert as_json("diagnose", log)["diagnosis"]["root_cause"] == said
