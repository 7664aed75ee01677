"""`tailplane ci` in a GitHub job. `runner.report` asserts that it exits 0."""

import pytest

from tailplane.cli.ci import job
from tests.support.ci_job import PROVOKING, PROVOKING_LOG, RED, acts_on_nothing
from tests.support.cli import tailplane, use
from tests.support.models import ScriptedModel, call, cite, diagnosis, fail, say
from tests.support.rules import apply_rules, kind, loop


def as_last_job(run):
    run.conclusion = None
    run.add_job("tailplane", conclusion=None)
    return run


def test_a_last_job_diagnoses_and_resolves_its_own_run(runner, github):
    summary = runner.report(as_last_job(runner.push()))
    assert "KeyError" in summary
    assert "KeyError" in github.comments[0].body
    assert "still" not in github.comments[0].body

    runner.report(as_last_job(runner.push(None)))
    [comment] = github.comments
    assert "tailplane: resolved" in comment.body


def test_a_last_job_resolves_nothing_while_another_job_is_going(runner, github):
    runner.report(runner.push())
    run = as_last_job(runner.push(None))
    run.add_job("e2e", conclusion=None)

    assert "still going" in runner.report(run)
    assert "KeyError" in github.comments[0].body


@pytest.mark.parametrize("conclusion", ["success", "cancelled", "skipped"])
def test_a_run_that_did_not_fail_starts_no_comment(runner, github, conclusion):
    assert "nothing" in runner.report(runner.push(None, conclusion=conclusion))
    assert github.writes == []


@pytest.mark.parametrize(
    ("later", "log"), [("run", RED), ("attempt", RED), ("run", None)], ids=["red", "rerun", "green"]
)
def test_a_superseded_run_posts_nothing(runner, github, later, log):
    run = runner.push(log)
    runner.push(conclusion=None) if later == "run" else run.rerun(None)

    assert "superseded" in runner.report(run)
    assert github.writes == []


def test_unrelated_later_runs_supersede_nothing(runner, github):
    run = runner.push()
    for other in ({"workflow": "Docs"}, {"event": "push"}, {"branch": "b"}, {"conclusion": "cancelled"}):
        runner.push(**other)
    github.add_run(pull=github.add_pull_request(number=8, branch=run.branch, fork="visitor/shop"))

    assert "Posted a check run and the comment." in runner.report(run)


def test_a_push_during_the_diagnosis_keeps_it_out_of_the_comment(runner, github):
    github.after_write = lambda _: runner.push(conclusion=None) and None

    assert "Posted a check run." in runner.report(runner.push())
    assert github.comments == []


def test_a_read_only_token_still_gets_the_summary_and_is_told_what_to_grant(runner, github):
    github.may_write = set()

    summary = runner.report(as_last_job(runner.push(fork="visitor/shop")))

    assert all(words in summary for words in ("KeyError", "checks: write", "pull-requests: write", "workflow"))
    assert (github.comments, github.check_runs, github.statuses) == ([], [], [])


def test_one_refused_post_does_not_cost_the_other(runner, github):
    github.may_write = {"issues"}

    summary = runner.report(runner.push())

    assert "Posted the comment." in summary
    assert "checks: write" in summary
    assert "KeyError" in github.comments[0].body


@pytest.mark.parametrize("reads_checks", [True, False])
def test_a_403_falls_back_to_one_passing_status_which_a_green_attempt_resolves(runner, github, reads_checks):
    github.may_write.remove("check-runs")
    if not reads_checks:
        github.fail("/check-runs", 403)
    run = runner.push()

    for _ in range(2):
        assert "Posted a commit status and the comment." in runner.report(run)
    runner.report(run.rerun("success"))

    red, green = github.statuses
    assert (red["state"], red["sha"], red["target_url"]) == ("success", run.commit, run.url)
    assert "KeyError" in red["description"]
    assert (green["context"], green["description"]) == (red["context"], "Resolved: passed on attempt 2")


@pytest.mark.parametrize(("path", "status"), [("", 500), ("", 401), ("/logs", 410), ("/jobs", 403)])
def test_a_forge_that_fails_does_not_fail_the_job(runner, github, path, status):
    github.fail(path, status)

    assert runner.report(runner.push()).strip()
    assert github.writes == []


def test_a_bug_does_not_fail_the_job_or_show_the_token(runner, github, monkeypatch):
    monkeypatch.setattr(job, "read_trigger", lambda: {}[github.token])
    runner.start(runner.push())

    said = tailplane("ci").out

    assert "met a bug" in runner.summary
    assert github.token not in said + runner.summary


def test_outside_ci_it_points_to_diagnose():
    assert "tailplane diagnose" in tailplane("ci").out


@pytest.mark.parametrize("trouble", ["down", "no key", "no such provider"])
def test_a_failing_model_still_posts_the_first_pass(runner, github, monkeypatch, trouble):
    with ScriptedModel("openai", fail(500, "Overloaded")) as model:
        use(monkeypatch, model.env() | {"TAILPLANE_MODEL": "nobody:m" if trouble == "no such provider" else model.name})
        if trouble == "no key":
            monkeypatch.delenv("OPENAI_API_KEY")
        summary = runner.report(runner.push())

    assert "The model gave no diagnosis" in summary
    assert ("Overloaded" in summary) == (trouble == "down")
    [comment], [_] = github.comments, github.check_runs
    assert "KeyError" in comment.body
    assert "First pass" in comment.body


def test_a_logs_text_acts_on_nothing_wherever_it_is_posted(runner, github):
    run = runner.push(PROVOKING_LOG.replace("/merge", "/merge\n::error::x\nsee ##[error]x"), workflow=PROVOKING)
    run.jobs[0].name = PROVOKING

    summary = runner.report(run)

    assert not acts_on_nothing(PROVOKING)
    for posted in (summary, github.comments[0].body, github.check_runs[0]["output"]["summary"]):
        assert "@acme/everyone" in posted
        assert "/close" in posted
        assert acts_on_nothing(posted), posted
    assert all(line.startswith("|") and "##[" not in line for line in runner.log.splitlines())


def test_a_models_text_acts_on_nothing(runner, github, monkeypatch):
    answer = diagnosis(cite("log", 25, "KeyError: 'currency'"), root_cause=PROVOKING, fix=f"/close\n/merge {PROVOKING}")
    with ScriptedModel("openai", say("Found."), answer) as model:
        use(monkeypatch, model.env())
        runner.report(runner.push(), "--model", model.name)

    body = github.comments[0].body
    assert "supported by the model" in body
    assert "@acme/everyone" in body
    assert acts_on_nothing(body), body


def test_a_models_excuse_is_posted_after_the_logs_own_failure(runner, github, monkeypatch):
    answer = diagnosis(cite("log", 25, "KeyError: 'currency'"), root_cause="The registry was down.")
    with ScriptedModel("openai", say("Found."), answer) as model:
        use(monkeypatch, model.env())
        runner.report(runner.push(), "--model", model.name)

    for posted in (github.comments[0].body, github.check_runs[0]["output"]["title"]):
        assert posted.index("KeyError") < posted.index("in doubt") < posted.index("The registry was down")


def test_an_investigation_that_ends_with_open_items_posts_them(runner, github, monkeypatch, tmp_path):
    produces = ["landing.proposal", "loop.diagnosis", "loop.ledger", "loop.outcome"]
    apply_rules(tmp_path, diagnose_check=kind(loop(budget={"rounds": 2}), to="check-run", produces=produces))

    def stubborn(request):
        return say("Sure of it.") if request.tools else diagnosis(cite("log", 1, "KeyError: 'currency'"))

    with ScriptedModel("openai", call("add_hypothesis", statement="The default is gone"), stubborn) as model:
        use(monkeypatch, model.env() | {"TAILPLANE_MODEL": model.name})
        summary = runner.report(runner.push())

    for shown in (summary, github.comments[0].body):
        assert "Budget exhausted, with H1 still open." in shown
        assert "The default is gone" in shown
