"""Jobs that the forge ended: a time-out, a lost runner, a billing block."""

import pytest

from tests.support.cli import as_json, refusal, tailplane, use
from tests.support.forges.gitlab import GitLabServer

TIME_OUT = "The job has exceeded the maximum execution time of 10m0s"
LOG = "##[group]Run make e2e\n##[endgroup]\nwaiting for the database\n##[error]The operation was canceled.\n"


def cancelled(github, why):
    run = github.add_run(conclusion="cancelled", pull=github.add_pull_request(number=7, commit="a" * 40))
    run.add_stopped_job("e2e", LOG, why)
    return run


def addresses(run):
    return [run.url, f"{run.url.partition('/actions/')[0]}/pull/7", "acme/shop"]


def test_a_time_out_is_diagnosed_however_the_run_is_found(runner, github):
    run = cancelled(github, TIME_OUT)
    for address in addresses(run):
        assert as_json("diagnose", address)["diagnosis"]["root_cause"] == TIME_OUT
    runner.report(run)
    assert TIME_OUT in github.comments[0].body


@pytest.mark.parametrize(
    "why",
    [
        "The run was canceled by @dev.",
        "Canceling since a higher priority waiting request for ci-main exists",
        'The strategy configuration was canceled because "test.linux" failed',
    ],
)
def test_a_run_cancelled_on_purpose_is_left_alone(runner, github, why):
    run = cancelled(github, why)
    assert "was cancelled" in runner.report(run)
    assert github.writes == []
    for address in addresses(run)[1:]:
        assert "no failed run" in refusal("diagnose", address)


@pytest.mark.parametrize(
    "why",
    [
        "The job was not started because recent account payments have failed or your spending limit needs to be increased.",  # noqa: E501
        "The hosted runner lost communication with the server.",
    ],
)
def test_a_job_with_no_log_is_explained_by_its_annotation(runner, github, why):
    run = github.add_run()
    run.add_stopped_job("test", None, why, conclusion="failure", steps={})
    assert as_json("diagnose", run.url)["diagnosis"]["root_cause"] == why
    shown = tailplane("diagnose", run.url)
    assert "has no log" in shown.out + shown.err


def test_a_token_that_cannot_read_annotations_still_gets_the_log(runner, github):
    run = cancelled(github, TIME_OUT)
    github.fail("annotations", 403)
    assert [failure["job"] for failure in as_json("diagnose", run.url)["failures"]] == ["e2e"]


@pytest.mark.parametrize("log", [None, "$ make e2e\nwaiting for the database\n"])
def test_gitlabs_reason_is_the_cause(monkeypatch, log):
    with GitLabServer() as gitlab:
        use(monkeypatch, gitlab.env())
        pipeline = gitlab.add_pipeline()
        pipeline.add_job("e2e", log, failure_reason="stuck_or_timeout_failure")
        assert "stuck or timed out" in as_json("diagnose", pipeline.url)["diagnosis"]["root_cause"]


def test_the_forges_failed_step_is_believed_over_one_that_may_fail(runner, github):
    def step(command, output):
        return f"##[group]Run {command}\n##[endgroup]\n{output}\n##[error]Process completed with exit code 1.\n"

    log = "Current runner version: '2.330.0'\n"
    log += step("mypy .", 'a.py:3: error: Name "x" is not defined  [name-defined]')
    log += step("./check.sh", "schema.json is out of date")
    run = github.add_run()
    run.add_job("test", log, steps={"Set up job": "success", "Types": "success", "Docs": "skipped", "Check": "failure"})
    (failure,) = as_json("diagnose", run.url)["failures"]
    assert (failure["step"], failure["summary"]) == ("Check", "schema.json is out of date")


def test_a_time_out_is_one_cause_and_names_the_test_that_was_running(runner, github):
    run = github.add_run(conclusion="cancelled")
    run.add_stopped_job("e2e", LOG.replace("waiting for the database", "=== RUN   TestPay"), TIME_OUT)
    (failure,) = as_json("diagnose", run.url)["failures"]
    assert failure["summary"] == f"{TIME_OUT}, while TestPay was running"
