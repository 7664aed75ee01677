import subprocess
import zipfile

import pytest

from tailplane.runner.builds import run_jobs
from tests.support.cli import SHOP_LOG, as_json, refusal, tailplane, use
from tests.support.forges.github import GitHubServer

LOG = SHOP_LOG.read_text()
EXIT = "##[error]Process completed with exit code 1.\n"
COMPILE = "src/main.c:3:5: error: 'total' undeclared (first use in this function)\nmake: *** [main] Error 1\n" + EXIT
GATE = "Error: Some required jobs have failed\n" + EXIT
BARE_GATE = "##[group]Run exit 1\nexit 1\nshell: /usr/bin/bash -e {0}\n##[endgroup]\n" + EXIT
TIMED_OUT = "waiting for the database\n##[error]The job has exceeded the maximum execution time of 10m0s\n"
REPORT = """<testsuite name="pytest"><testcase classname="tests.test_rates" name="test_refresh">
<failure message="TimeoutError: no reply for a&amp;b-customer-77">E   TimeoutError: no reply for a&amp;b-customer-77
</failure></testcase></testsuite>"""


@pytest.fixture
def github(monkeypatch):
    monkeypatch.setattr(run_jobs, "FIRST_PAUSE", 0.001)
    with GitHubServer() as server:
        use(monkeypatch, server.env())
        yield server


def causes(flight):
    return {failure["job"]: failure["other_jobs"] for failure in flight["failures"]}


def said(flight, words):
    return any(words in notice for notice in flight["notices"])


def git(folder, *words):
    subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)


def test_causes_are_grouped_across_jobs_and_every_other_job_is_accounted_for(github):
    run = github.add_run()
    run.add_job("required", GATE)
    run.add_job("all green", BARE_GATE)
    asked_for = run.add_job("test (3.12)", LOG)
    run.add_job("test (3.11)", LOG.replace("test_guest_is", "test_visitor_is"))
    run.add_job("build", COMPILE)
    run.add_job("build", COMPILE)
    run.add_job("docs", LOG, expired=True)
    run.add_job("lint", "fine\n", conclusion="success")
    cancelled = run.add_job("e2e", TIMED_OUT, conclusion="cancelled")

    flight = as_json("diagnose", asked_for.url)

    assert list(causes(flight).items()) == [("test (3.12)", ["test (3.11)"]), ("build", ["build #2"])]
    assert flight["failures"][0]["count"] == 3
    assert flight["job_notes"] == {
        "required": "only reports another job's failure",
        "all green": "only reports another job's failure",
        "test (3.11)": "same cause",
        "build #2": "same cause as build",
        "docs": "failed, but its log could not be read",
        "e2e": "cancelled",
    }
    assert said(flight, "expired")
    assert not any(f"/jobs/{cancelled.id}/logs" in request.path for request in github.requests)


def test_a_gate_leads_to_the_job_that_ran_out_of_time(github):
    run = github.add_run()
    gate = run.add_job("required", GATE)
    run.add_job("deploy", None, conclusion="cancelled")
    run.add_job("e2e", TIMED_OUT, conclusion="cancelled")

    flight = as_json("diagnose", gate.url)

    assert [(failure["job"], failure["category"]) for failure in flight["failures"]] == [("e2e", "resource")]
    assert flight["job_notes"]["deploy"] == "cancelled"


def test_a_gate_or_a_cancelled_job_does_not_stand_in_for_a_lost_log(github):
    run = github.add_run()
    run.add_job("required", GATE)
    run.add_job("test", LOG, expired=True)
    run.add_job("e2e", TIMED_OUT, conclusion="cancelled")

    assert "expired" in as_json("diagnose", run.url, code=1)["reason"]


def test_a_job_that_may_fail_is_set_aside_unless_it_is_asked_for(github, shop):
    workflow = shop / ".github/workflows/ci.yml"
    workflow.parent.mkdir(parents=True, exist_ok=True)
    workflow.write_text("jobs:\n  test: {}\n  nightly:\n    continue-on-error: true\n")
    git(shop, "add", "-A")
    git(shop, "-c", "user.name=Dev", "-c", "user.email=dev@example.com", "commit", "-m", "Try nightly")
    github.add_repository("acme/shop", shop)
    run = github.add_run()
    nightly = run.add_job("nightly", COMPILE)
    run.add_job("test", LOG)

    flight = as_json("diagnose", run.url)

    assert (causes(flight), flight["job_notes"]) == ({"test": []}, {"nightly": "allowed to fail"})
    assert list(causes(as_json("diagnose", nightly.url))) == ["nightly", "test"]


def test_finished_jobs_are_diagnosed_and_wait_adds_the_rest(github):
    run = github.add_run()
    run.add_job("test", LOG)
    slow = run.add_job("build", COMPILE, running_for=1000)

    early = as_json("diagnose", run.url)
    slow.running_for = 3
    waited = tailplane("diagnose", run.url, "--wait", "--json")

    assert (causes(early), early["job_notes"]) == ({"test": []}, {"build": "still running"})
    assert said(early, "--wait")
    assert (causes(waited.json), waited.json["job_notes"]) == ({"test": [], "build": []}, {})
    assert waited.err.index("test failed: KeyError") < waited.err.index("Waiting for 1 job")


def test_waiting_for_a_run_that_passes_finds_nothing(github):
    run = github.add_run(conclusion="success")
    job = run.add_job("test", "fine\n", conclusion="success", running_for=1000)

    assert "--wait" in as_json("diagnose", run.url, code=1)["reason"]
    job.running_for = 2
    flight = as_json("diagnose", run.url, "--wait")

    assert (flight["failures"], flight["diagnosis"]["root_cause"]) == ([], "The run ended with no failed job.")


class Clock:
    def __init__(self):
        self.now = 0

    def monotonic(self):
        return self.now

    def sleep(self, _):
        self.now += 250


@pytest.fixture
def endless_run(github, monkeypatch):
    monkeypatch.setattr(run_jobs, "time", Clock())
    run = github.add_run()
    run.add_job("test", LOG)
    run.add_job("e2e", conclusion=None)
    return run


def test_the_wall_clock_ends_a_wait_with_what_was_found(endless_run):
    flight = as_json("diagnose", endless_run.url, "--wait")

    assert (causes(flight), flight["job_notes"]) == ({"test": []}, {"e2e": "still running"})
    assert said(flight, "wall clock")


def test_a_wait_can_be_interrupted(endless_run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Clock, "sleep", interrupt)

    assert as_json("diagnose", endless_run.url, "--wait", code=130)["ending"] == "grounded"


def test_a_pull_request_covers_the_newest_run_of_each_workflow(github):
    pull = github.add_pull_request()
    github.add_run(pull=pull, workflow="Docs").add_job("old", TIMED_OUT)
    github.add_run(pull=pull, workflow="Docs", conclusion="success")
    native = github.add_run(pull=pull, workflow="Native")
    native.add_job("test", COMPILE)
    native.add_job("bindings", LOG)
    github.add_run(pull=pull).add_job("test", LOG)

    flight = as_json("diagnose", pull.url)

    assert causes(flight) == {"test": ["Native / bindings"], "Native / test": []}
    assert flight["failures"][1]["evidence"][0]["job"] == "Native / test"
    assert len(set(flight["notices"])) == len(flight["notices"])


def test_the_merge_that_ci_built_is_pinned_and_a_different_checkout_is_named(github, shop):
    git(shop, "branch", "start", "HEAD~1")
    github.add_repository("acme/shop", shop)
    pull = github.add_pull_request(commit="HEAD", base="start")
    run = github.add_run(pull=pull)
    run.add_job("test", pull.checkout_log() + LOG)

    def diagnosed():
        return as_json("diagnose", run.url, "--repo", shop)

    same = diagnosed()
    (shop / "shop/invoice.py").write_text("edited\n")
    edited = diagnosed()
    git(shop, "switch", "--discard-changes", "start")

    assert same["commit"] == pull.merge_commit != run.commit
    assert not said(same, "Your checkout")
    assert said(edited, "uncommitted changes")
    assert 'order["currency"]' in edited["diagnosis"]["evidence"][-1]["quote"]
    assert said(diagnosed(), f"this run is of {run.commit[:7]}")


def test_a_gate_in_a_zip_is_set_aside(tmp_path):
    with zipfile.ZipFile(tmp_path / "logs.zip", "w") as logs:
        for name, log in {"0_required.txt": GATE, "1_test.txt": LOG, "2_again.txt": LOG}.items():
            logs.writestr(name, log)

    flight = as_json("diagnose", tmp_path / "logs.zip")

    assert len(flight["failures"]) == 1
    assert sorted(flight["job_notes"].values()) == ["only reports another job's failure", "same cause"]


def test_a_base_log_reaches_the_comparison():
    assert as_json("diagnose", SHOP_LOG, "--base-log", SHOP_LOG)["failures"][0]["attribution"] == "base-broken"


def test_a_folder_of_reports_is_read_and_stored_redacted(tmp_path):
    from tailplane.settings import home
    from tailplane.store.home import Store

    (tmp_path / "reports/unit").mkdir(parents=True)
    (tmp_path / "reports/unit/junit.xml").write_text(REPORT, encoding="utf-16")
    (tmp_path / "reports/coverage.xml").write_text("<coverage/>")

    flight = as_json("diagnose", SHOP_LOG, "--junit", tmp_path / "reports", "--redact", r"a&b-customer-\d+")

    assert flight["failures"][1]["summary"] == "TimeoutError: no reply for [redacted]"
    assert said(flight, "coverage.xml")
    [report] = as_json("facts", 1)[0]["intent"]["reports"]
    assert b"customer" not in b"".join(Store(home()).blobs.read(report["blob"]))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([SHOP_LOG, "--junit", "absent.xml"], "absent.xml"),
        ([SHOP_LOG, "--junit", SHOP_LOG], "not well-formed"),
        ([SHOP_LOG, "--junit", SHOP_LOG.parent], "no JUnit report"),
        ([SHOP_LOG, "--wait"], "no jobs to wait for"),
        (["-", "--base-log", "-"], "only once"),
    ],
)
def test_options_that_cannot_be_used_are_refused(words, cause):
    assert cause in refusal("diagnose", *words)
