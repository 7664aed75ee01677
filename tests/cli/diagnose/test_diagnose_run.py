import subprocess

import pytest

from tests.support.cli import SHOP_LOG, as_json, refusal, tailplane, use
from tests.support.forges.github import GitHubServer

LOG = SHOP_LOG.read_bytes()


@pytest.fixture
def github(monkeypatch, shop):
    with GitHubServer() as server:
        use(monkeypatch, server.env())
        server.add_repository("acme/shop", shop)
        yield server


@pytest.fixture
def red_run(github):
    github.add_run(commit="HEAD~1", conclusion="success")
    run = github.add_run()
    run.add_job("lint", "All checks passed!\n", conclusion="success")
    run.add_job("test (3.12)", LOG, step="Unit tests")
    run.add_job("e2e", "", conclusion="cancelled")
    return run


def test_a_url_needs_no_checkout_for_the_source_or_the_diff(red_run):
    flight = as_json("diagnose", red_run.url)

    [failure] = flight["failures"]
    assert (failure["job"], failure["step"], failure["url"]) == ("test (3.12)", "Unit tests", red_run.jobs[1].url)
    assert (flight["repository"], flight["commit"]) == ("acme/shop", red_run.commit)
    assert flight["diagnosis"]["evidence"][-1]["source"] == "shop/invoice.py"
    assert '+    code = order["currency"]' in tailplane("replay", 1).out
    assert "e2e: cancelled" in tailplane("show", 1).out


def test_every_spelling_of_a_run_is_one_intent(github, red_run, shop, monkeypatch):
    subprocess.run(["git", "remote", "add", "origin", f"{github.url}/acme/shop.git"], cwd=shop, check=True)
    monkeypatch.chdir(shop)

    for source in ([red_run.url], [red_run.jobs[1].url], ["acme/shop"], []):
        assert as_json("diagnose", *source)["run"]["id"] == red_run.id

    assert len(as_json("flights", "--intent", red_run.url + "?pr=1")) == 4


def test_an_expired_log_fails_the_context_phase_and_keeps_what_was_located(github):
    run = github.add_run()
    run.add_job("test", LOG, expired=True)

    result = tailplane("diagnose", run.url, "--json", code=1)

    assert (result.json["ending"], result.json["phases"]) == ("failed", {"locate": "done", "context": "failed"})
    assert result.json["jobs"][0]["name"] == "test"
    assert "expired" in result.err


def test_a_run_that_passed_is_refused(github):
    assert "passed" in refusal("diagnose", github.add_run(conclusion="success").url)


def test_a_bad_token_is_named_and_not_echoed(red_run, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "a-stale-token-value")

    message = refusal("diagnose", red_run.url)

    assert "GITHUB_TOKEN" in message
    assert "a-stale-token-value" not in message
    assert {one["name"]: one["state"] for one in as_json("doctor", code=1)["checks"]}["github"] == "broken"


def test_a_rate_limit_is_named_and_opens_no_flight(github, red_run):
    github.rate_limit(1800)

    assert "rate limit" in refusal("diagnose", red_run.url).lower()
    assert as_json("flights") == []


def test_the_diagnosis_still_comes_when_the_diff_cannot_be_read(github, red_run):
    github.fail("/compare/", 404)

    flight = as_json("diagnose", red_run.url)

    assert flight["failures"]
    assert any("diff" in notice for notice in flight["notices"])
