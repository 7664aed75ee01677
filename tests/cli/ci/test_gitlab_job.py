"""`tailplane ci` as the last job of a GitLab pipeline."""

import pytest

from tests.support.ci_job import OTHER_RED, PROVOKING_LOG, RED, acts_on_nothing
from tests.support.cli import tailplane, use
from tests.support.forges.gitlab_posting import GitLabPostingServer


@pytest.fixture
def gitlab(monkeypatch):
    with GitLabPostingServer(prefix="/gitlab") as server:
        variables = {"GITLAB_CI": "true", "CI_SERVER_URL": server.url, "CI_API_V4_URL": f"{server.url}/api/v4"}
        use(monkeypatch, variables | {"GITLAB_TOKEN": server.token})
        yield server


@pytest.fixture
def push(gitlab):
    request = gitlab.add_merge_request()

    def push(log=RED, **details):
        """A pipeline that has come to its last job, and is green if there is no log."""
        details = {"status": "running", "ref": request.ref(), "source": "merge_request_event"} | details
        pipeline = gitlab.add_pipeline(**details)
        request.head = pipeline.commit
        pipeline.add_job("test", log or "2 passed\n", status="failed" if log else "success")
        pipeline.add_job("deploy", status="manual", allow_failure=True)
        pipeline.add_job("tailplane", status="running", stage=".post", allow_failure=True)
        return pipeline

    return push


@pytest.fixture
def report(monkeypatch):
    def report(pipeline):
        monkeypatch.setenv("CI_PIPELINE_URL", pipeline.url)
        said = tailplane("ci").out
        assert "met a bug" not in said, said
        return said

    return report


def test_red_red_green_leaves_one_note_and_starts_no_pipeline(gitlab, push, report):
    bodies = []
    for log in (RED, OTHER_RED, None):
        said = report(pipeline := push(log))
        assert len(gitlab.comments) == 1, said
        bodies.append(gitlab.comments[0].body)

    first, second, green = bodies
    assert "KeyError: 'currency'" in first
    assert "still" not in first
    assert "yet to land" not in first
    assert "KeyError: 'country'" in second
    assert "currency" not in second
    assert "tailplane: resolved" in green
    assert "KeyError" not in green
    assert [status["state"] for status in gitlab.statuses] == ["success", "success"]
    assert len(pipeline.project.pipelines) == 3


def test_its_note_is_found_behind_a_page_with_a_note_that_the_token_may_not_see(gitlab, push, report):
    report(push())
    (own,) = gitlab.comments
    gitlab.comments.clear()
    earlier = [gitlab.comments.add(own.number, "A remark.", author=7) for _ in range(100)]
    gitlab.comments.append(own)
    gitlab.unseen_notes = {earlier[0].id}

    report(push(OTHER_RED))

    assert gitlab.comments[100:] == [own]
    assert "KeyError: 'country'" in own.body


def test_a_branch_pipeline_is_resolved_after_a_retry_though_an_allowed_job_failed(gitlab, push, report):
    report(pipeline := push(ref="feature", source="push"))
    pipeline.add_job("test", "2 passed\n", status="success")
    pipeline.add_job("nightly", RED, allow_failure=True)

    report(pipeline)

    [note] = gitlab.comments
    assert "tailplane: resolved" in note.body
    assert gitlab.statuses[-1]["description"].startswith("Resolved")


def test_a_superseded_pipeline_posts_nothing(gitlab, push, report):
    pipeline = push()
    push(ref=pipeline.ref.replace("/head", "/merge"))

    assert "superseded" in report(pipeline)
    assert gitlab.comments == gitlab.statuses == []


def test_a_child_pipeline_gets_no_status_which_would_start_a_green_pipeline(gitlab, push, report):
    assert "KeyError" in report(pipeline := push(source="parent_pipeline"))
    assert (gitlab.statuses, pipeline.project.pipelines) == ([], [pipeline])


def test_a_read_only_token_still_gets_the_diagnosis_in_the_log(gitlab, push, report):
    gitlab.read_only = True

    said = report(push())

    assert "KeyError" in said
    assert "Nothing could be posted" in said


def test_with_no_token_the_job_names_the_variable(push, report, monkeypatch):
    monkeypatch.delenv("GITLAB_TOKEN")

    assert "GITLAB_TOKEN" in report(push()).replace("\\", "")


def test_a_logs_text_runs_no_quick_action(gitlab, push, report):
    report(push(PROVOKING_LOG))

    [note] = gitlab.comments
    assert "/merge" in note.body
    assert "@acme/everyone" in note.body
    assert acts_on_nothing(note.body), note.body
