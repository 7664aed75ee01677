"""What surrounds a run on GitHub: its pull request, its merge, and the runs to compare it with."""

from threading import Barrier

import pytest

from tailplane.facts.ci import Merge, PullRequest
from tailplane.facts.errors import BadInput
from tailplane.forges.addresses import RunAddress
from tailplane.forges.registry import connect
from tests.support.forges import github_shapes as shapes
from tests.support.forges.github import GitHubServer
from tests.support.forges.github_runs import Runs

PULL = RunAddress(None, "acme/shop", pull_request=482)
WORKFLOW = """
on: push
jobs:
  test: {}
  test-nightly: {continue-on-error: true}
  audit: {name: "Audit [${{ matrix.os }}]", continue-on-error: true}
  maybe: {continue-on-error: "${{ matrix.experimental }}"}
  twin: {name: Same, continue-on-error: true}
  other-twin: {name: Same}
"""


def find(forge, run):
    return forge.find_run(RunAddress(None, "acme/shop", run.id, run.attempt))


@pytest.fixture
def branched(github, history):
    history.commit("Start", {"a.txt": "a\n"})
    history.git("checkout", "-q", "-b", "fix")
    history.commit("Fix", {"b.txt": "b\n"})
    history.git("checkout", "-q", "main")
    github.add_repository("acme/shop", history.folder)
    return history


@pytest.mark.parametrize("fork", [None, "other/shop"])
@pytest.mark.parametrize("closed_at", [None, shapes.timestamp(99)])
def test_a_run_knows_its_pull_request(github, forge, fork, closed_at):
    github.add_pull_request(number=1, fork=fork)
    pull = github.add_pull_request(fork=fork, base="next")
    github.add_pull_request(number=483, fork="third/shop", commit=pull.commit)
    github.add_pull_request(number=484, fork=fork)
    pull.closed_at = closed_at
    found = find(forge, github.add_run(pull=pull))
    assert (found.pull_request, found.fork) == (PullRequest(number=482, url=pull.url, base_branch="next"), fork)


def test_a_forks_pull_request_is_found_after_a_later_push_and_a_refusal_costs_only_that(github, forge):
    run = github.add_run(pull=github.add_pull_request(fork="other/shop"))
    github.add_pull_request(fork="other/shop", commit="c" * 40)
    assert find(forge, run).pull_request.number == 482
    github.fail("/pulls", 403)
    assert find(forge, run).pull_request is None


def test_a_push_belongs_to_no_pull_request_into_a_fork_or_out_of_the_default_branch(github, forge):
    github.add_repository()
    for pull in (github.add_pull_request("other/shop"), github.add_pull_request(branch="main", base="stable")):
        assert find(forge, github.add_run(pull=pull, event="push")).pull_request is None
    assert find(forge, github.add_run(pull=github.add_pull_request(), event="push")).pull_request.number == 482


def test_a_pull_request_means_the_current_failure_of_its_head(github, forge):
    github.add_run(pull=github.add_pull_request(fork="other/shop"))
    pull = github.add_pull_request(fork="other/shop", commit="c" * 40)
    with pytest.raises(BadInput, match="no run yet"):
        forge.find_run(PULL)
    github.add_run(pull=pull, workflow="Title")
    github.add_run(pull=pull, workflow="Title", conclusion="success")
    with pytest.raises(BadInput, match="no failed run on its latest commit ccccccc"):
        forge.find_run(PULL)
    going = github.add_run(pull=pull, conclusion=None)
    github.add_run(pull=pull, workflow="Docs", conclusion=None)
    assert forge.find_run(PULL).result == "running"
    going.conclusion = "timed_out"
    found = forge.find_run(PULL)
    assert (found.id, found.pull_request.url) == (going.id, pull.url)
    with pytest.raises(BadInput, match="pull request 9 of acme/shop"):
        forge.find_run(PULL._replace(pull_request=9))


@pytest.mark.parametrize("logged", [True, False])
def test_the_merge_is_the_one_built_and_never_a_later_one(github, forge, branched, logged):
    pull = github.add_pull_request()
    run = github.add_run(pull=pull)
    run.add_job("gate", log="A job failed")
    run.add_job(log=pull.checkout_log(), expired=not logged, steps={"Run actions/checkout@v4": "success"})
    built = Merge(commit=pull.merge_commit, base_commit=branched.commits[0])
    assert forge.merge_built(find(forge, run)) == built
    branched.commit("Move on", {"c.txt": "c\n"})
    github.add_pull_request()
    assert forge.merge_built(find(forge, run)) == (built if logged else None)


def test_no_merge_is_claimed_for_a_run_that_checked_out_something_else(github, forge, branched):
    pull = github.add_pull_request()
    for commit in (pull.commit, pull.base_commit, "f" * 40):
        run = github.add_run(pull=pull)
        run.add_job(log=f"[command]/usr/bin/git log -1 --format='%H'\r\n'{commit}'\r\n")
        assert forge.merge_built(find(forge, run)) is None
    for event in ("push", "pull_request_target"):
        assert forge.merge_built(find(forge, github.add_run(pull=pull, event=event))) is None


def test_other_attempts_are_earlier_and_later(github, forge):
    first = github.add_run()
    second = first.rerun()
    for run in (first, second, second.rerun("success")):
        run.add_job(conclusion=run.conclusion)
    others = forge.other_attempts(find(forge, second))
    assert [(job.attempt, job.result) for job in others] == [(1, "failed"), (3, "passed")]


def test_runs_of_the_commit_are_of_any_workflow(github, forge):
    pull = github.add_pull_request(fork="other/shop")
    docs, red = github.add_run(pull=pull, workflow="Docs", conclusion=None), github.add_run(pull=pull)
    github.add_run()
    again = github.add_run(pull=pull, conclusion="success")
    found = forge.runs_of_commit(find(forge, red))
    assert [(run.id, run.pull_request.number) for run in found] == [(again.id, 482), (docs.id, 482)]


def test_the_base_branch_is_the_pull_requests_and_holds_only_its_own_earlier_runs(github, forge):
    on_base = [github.add_run(branch="next", conclusion=result) for result in ("success", "failure", None)]
    for details in ({"branch": "main"}, {"fork": "other/shop"}, {"event": "pull_request"}, {"workflow": "Docs"}):
        github.add_run(**{"branch": "next", "conclusion": "success"} | details)
    red = find(forge, github.add_run(pull=github.add_pull_request(base="next")))
    github.add_run(branch="next", conclusion="success")
    assert [run.id for run in forge.base_runs(red)] == [run.id for run in reversed(on_base)]
    assert forge.last_green_run(red).id == on_base[0].id


@pytest.mark.parametrize(
    ("text", "allowed"),
    [(WORKFLOW, ["test-nightly (3.14, x64)", "Audit [linux]"]), ("continue-on-error: [", []), (None, [])],
    ids=["valid", "invalid", "absent"],
)
def test_a_job_is_allowed_to_fail_only_where_the_workflow_plainly_says_so(github, forge, history, text, allowed):
    history.commit("Start", {shapes.WORKFLOW_FILE: text} if text else {"a.txt": ""})
    github.add_repository("acme/shop", history.folder)
    run = github.add_run()
    for name in ("test", "test-nightly (3.14, x64)", "Audit [linux]", "maybe (1)", "Same", "unlisted"):
        run.add_job(name)
    assert [job.name for job in forge.jobs(find(forge, run)) if job.allowed_to_fail] == allowed


def test_a_failure_in_a_run_that_passed_was_allowed(github, forge):
    job = github.add_run(conclusion="success").add_job()
    assert forge.jobs(forge.find_run(RunAddress(None, "acme/shop", job_id=job.id)))[0].allowed_to_fail


def test_a_running_job_ends_while_it_is_polled(github, forge):
    added = github.add_run()
    added.add_job(running_for=2)
    run = find(forge, added)
    assert [run.result] + [forge.jobs(run)[0].result for _ in range(3)] == ["running"] * 3 + ["failed"]


def test_later_pages_of_jobs_are_asked_for_together(github, forge, monkeypatch):
    together, answer = Barrier(2, timeout=10), Runs.jobs

    def jobs(runs, request, *path):
        if request.query["page"] != "1":
            together.wait()
        return answer(runs, request, *path)

    monkeypatch.setattr(Runs, "jobs", jobs)
    run = github.add_run()
    added = [run.add_job().id for _ in range(201)]
    assert [job.id for job in forge.jobs(find(forge, run))] == added


def test_enterprise_gives_the_pull_request_its_merge_and_the_default_branch(branched, monkeypatch):
    with GitHubServer(enterprise=True) as github:
        for name, value in github.env().items():
            monkeypatch.setenv(name, value)
        monkeypatch.delenv("GITHUB_API_URL")
        github.add_repository("acme/shop", branched.folder)
        pull = github.add_pull_request(fork="other/shop")
        github.add_run(pull=pull).add_job(log=pull.checkout_log())
        forge = connect(github.host)
        merge = forge.repository("acme/shop", forge.merge_built(forge.find_run(PULL)).commit)
        branched.git("tag", "main", "fix")
        trusted = merge.at_default_branch()
        assert (merge.paths(), trusted.paths(), trusted.commit) == (["a.txt", "b.txt"], ["a.txt"], pull.base_commit)
