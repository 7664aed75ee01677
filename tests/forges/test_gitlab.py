import pytest

from tailplane.facts.ci import Merge
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.forges.addresses import RunAddress, parse_run_address
from tailplane.forges.gitlab.instance import configured_instance
from tailplane.forges.gitlab.service import GitLab
from tailplane.forges.registry import connect
from tests.support.cli import use
from tests.support.forges.gitlab import SHOP, GitLabServer


@pytest.fixture
def gitlab(monkeypatch):
    with GitLabServer() as server:
        use(monkeypatch, server.env())
        yield server


@pytest.fixture
def forge(gitlab):
    return connect(gitlab.host)


def find(forge, page):
    return forge.find_run(parse_run_address(page.url))


def red(gitlab, *project, **details):
    pipeline = gitlab.add_pipeline(*project, **details)
    pipeline.add_job("test", "boom\n")
    return pipeline


def told(jobs):
    return [(job.name, job.result, job.attempt, job.allowed_to_fail) for job in jobs]


def test_jobs_are_read_from_every_page(gitlab, forge):
    pipeline = gitlab.add_pipeline()
    names = [pipeline.add_job(f"test {n}").name for n in range(250)]
    assert [job.name for job in forge.jobs(find(forge, pipeline))] == names


def test_a_retry_replaces_its_job_unless_the_earlier_try_is_named(gitlab, forge):
    pipeline = red(gitlab)
    pipeline.add_job("test", status="success")
    pipeline.add_job("audit", allow_failure=True)
    pipeline.add_job("deploy", status="manual")

    run = find(forge, pipeline)
    assert told(forge.jobs(run)) == [
        ("test", "passed", 2, False),
        ("audit", "failed", 1, True),
        ("deploy", "skipped", 1, False),
    ]
    assert (run.attempt, told(forge.other_attempts(run))) == (2, [("test", "failed", 1, False)])

    pipeline.status = "success"
    with pytest.raises(BadInput, match=f"passed; .* give {pipeline.jobs[0].url}"):
        find(forge, pipeline)
    first = find(forge, pipeline.jobs[0])
    assert (first.id, first.attempt, first.result) == (pipeline.id, 1, "failed")
    assert forge.jobs(first)[0].id == pipeline.jobs[0].id
    assert told(forge.other_attempts(first)) == [("test", "passed", 2, False)]


def test_child_pipelines_take_the_place_of_their_trigger_jobs(gitlab, forge):
    parent = gitlab.add_pipeline()
    child = gitlab.add_pipeline(source="parent_pipeline")
    child.add_bridge("api", red(gitlab, source="parent_pipeline"))
    parent.add_bridge("services", child)
    parent.add_bridge("unwatched", red(gitlab, source="parent_pipeline"), status="success")
    parent.add_bridge("invalid", gitlab.add_pipeline(source="parent_pipeline", yaml_errors="bad"))
    parent.add_bridge("deploy", elsewhere := red(gitlab, "acme/ops", source="pipeline"))

    jobs = forge.jobs(run := find(forge, parent))

    assert told(jobs) == [
        ("services / api / test", "failed", 1, False),
        ("unwatched / test", "failed", 1, True),
        ("invalid", "failed", 1, False),
        ("deploy", "failed", 1, False),
    ]
    assert b"".join(forge.job_log(run, jobs[0])) == b"boom\n"
    with pytest.raises(BadInput, match=f"diagnose {elsewhere.url}"):
        list(forge.job_log(run, jobs[3]))


def test_a_child_is_not_compared_with_its_parent_or_siblings(gitlab, forge):
    for source in ("push", "parent_pipeline"):
        gitlab.add_pipeline(commit="a" * 40, status="success", source=source)
    run = find(forge, red(gitlab, commit="a" * 40, source="parent_pipeline"))
    assert (forge.runs_of_commit(run), forge.base_runs(run), forge.last_green_run(run)) == ([], [], None)


def test_merged_results_tell_the_head_from_what_was_built(gitlab, forge, history):
    history.commit("Start", {"a": "1"})
    history.git("switch", "-qc", "feature")
    head = history.commit("Change", {"b": "1"})
    history.git("switch", "-q", "main")
    base = history.commit("Move on", {"c": "1"})
    history.git("merge", "-q", "--no-edit", "feature")
    gitlab.add_project(SHOP, history.folder)
    request = gitlab.add_merge_request(head=head)
    pushed = gitlab.add_pipeline(commit=head, ref="feature", status="success")
    merged = red(gitlab, ref=request.ref("merge"), source="merge_request_event")

    run = find(forge, request)

    assert (run.id, run.commit, run.branch, run.pull_request.number) == (merged.id, head, "feature", 7)
    assert forge.merge_built(run) == Merge(commit=merged.commit, base_commit=base)
    assert [one.id for one in forge.runs_of_commit(run)] == [pushed.id]
    assert forge.merge_built(forge.last_green_run(run)) is None
    assert forge.find_run(RunAddress(gitlab.host, SHOP, branch="feature")) == run
    request.head = "e" * 40
    with pytest.raises(BadInput, match="no failed or running pipeline for its latest commit"):
        find(forge, request)


def test_history_is_earlier_of_the_same_kind_and_on_the_target_branch(gitlab, forge):
    gitlab.add_merge_request(target_branch="stable")
    gitlab.add_merge_request(iid=8, fork="guest/shop", target_branch="other")
    green, broken = gitlab.add_pipeline(ref="stable", status="success"), gitlab.add_pipeline(ref="stable")
    for details in ({"ref": "stable", "source": "schedule"}, {"ref": "feature", "source": "external"}, {}):
        gitlab.add_pipeline(status="success", **details)
    run = find(forge, red(gitlab, ref="feature"))
    gitlab.add_pipeline(ref="stable", status="success")
    green.add_job("test")
    green.add_job("test", status="success")

    assert [(one.id, one.attempt) for one in forge.base_runs(run)] == [(broken.id, 1), (green.id, 2)]
    assert forge.last_green_run(run).id == green.id


def test_a_forks_branch_is_not_taken_for_the_projects_own(gitlab, forge):
    green = gitlab.add_pipeline(status="success")
    gitlab.add_pipeline(ref="feature", status="success")
    request = gitlab.add_merge_request(fork="guest/shop")
    run = find(forge, red(gitlab, ref=request.ref(), source="merge_request_event"))
    assert (run.fork, forge.last_green_run(run).id) == ("guest/shop", green.id)


def test_a_pipeline_in_a_fork_is_not_given_the_forks_merge_request_of_that_number(gitlab, forge):
    gitlab.add_project("guest/shop", upstream=gitlab.add_project())
    request = gitlab.add_merge_request(fork="guest/shop")
    pipeline = red(gitlab, "guest/shop", commit=request.head, ref=request.ref(), source="merge_request_event")
    run = find(forge, request)
    assert (run.repository, run.id, run.pull_request) == ("guest/shop", pipeline.id, None)


@pytest.mark.parametrize(
    ("details", "message"),
    [
        ({"status": "success"}, "passed, so there is nothing"),
        ({"status": "manual"}, "awaits a manual job"),
        ({"yaml_errors": "jobs:test config contains unknown keys: scirpt"}, "unknown keys: scirpt"),
    ],
)
def test_a_pipeline_with_nothing_to_read_says_why(gitlab, forge, details, message):
    with pytest.raises(BadInput, match=message):
        find(forge, gitlab.add_pipeline(**details))


@pytest.mark.parametrize(
    ("details", "message"),
    [
        ({"log": "boom", "erased": True}, "was erased"),
        ({"log": "", "failure_reason": "stuck_or_timeout_failure"}, "stuck_or_timeout_failure"),
        ({"log": None, "status": "pending"}, "no log yet"),
    ],
)
def test_a_missing_log_says_why(gitlab, forge, details, message):
    run = find(forge, gitlab.add_pipeline().add_job("test", **details))
    with pytest.raises(BadInput, match=message):
        list(forge.job_log(run, forge.jobs(run)[0]))


def test_the_job_token_is_never_sent_and_the_refusal_names_it(gitlab, monkeypatch):
    use(monkeypatch, {"GITLAB_URL": "", "GITLAB_TOKEN": "", "CI_SERVER_URL": gitlab.url, "CI_JOB_TOKEN": "job-secret"})
    forge = connect(gitlab.host)
    run = find(forge, red(gitlab))
    with pytest.raises(ServiceError, match="CI_JOB_TOKEN will not do; set GITLAB_TOKEN"):
        list(forge.job_log(run, forge.jobs(run)[0]))
    assert "job-secret" not in repr(gitlab.requests)


def test_the_token_goes_only_to_its_own_host(gitlab, forge):
    run = find(forge, red(gitlab))
    assert b"".join(forge.job_log(run, forge.jobs(run)[0])) == b"boom\n"
    assert gitlab.storage_requests
    assert gitlab.token not in repr(gitlab.storage_requests)
    with GitLabServer() as other:
        with pytest.raises(BadInput, match=f"GITLAB_URL=https://{other.host}"):
            connect(other.host)
        assert other.requests == []
    with pytest.raises(BadInput, match=f"configured as {gitlab.host}"):
        connect("gitlab.com")


@pytest.mark.parametrize(
    ("variables", "api_url"),
    [
        ({}, "https://gitlab.com/api/v4"),
        ({"GITLAB_HOST": "git.example"}, "https://git.example/api/v4"),
        ({"GITLAB_HOST": "http://git.example/"}, "http://git.example/api/v4"),
        (
            {"GITLAB_URL": "https://a.example/lab/", "CI_API_V4_URL": "https://b.example"},
            "https://a.example/lab/api/v4",
        ),
    ],
)
def test_the_instance_comes_from_the_environment(monkeypatch, variables, api_url):
    use(monkeypatch, variables)
    assert configured_instance().api_url == api_url


def test_an_instance_under_a_path_answers_for_links_and_ssh_remotes(monkeypatch):
    with GitLabServer(prefix="/tools/gitlab") as gitlab:
        use(monkeypatch, gitlab.env())
        run = find(GitLab().ci(), red(gitlab))
        assert run.repository == SHOP
        assert connect("127.0.0.1").find_run(RunAddress("127.0.0.1", SHOP, branch="main")) == run


def test_source_is_read_with_no_checkout(gitlab, forge, shop):
    gitlab.add_project(SHOP, shop.folder)
    source = forge.repository(SHOP, shop.commits[2])

    assert source.read("odd #1?/50% café.txt") == "first\r\nsecond\r\n"
    assert [(one.path, one.n) for one in source.search("total", None, 9)] == [
        ("shop/cart.py", 1),
        ("tests/test_cart.py", 1),
    ]
    assert [(one.path, one.added, one.removed) for one in source.changes(None)] == [("shop/cart.py", 1, 1)]
    assert {one.path: one.status for one in source.changes(shop.commits[0])} == {
        "shop/cart.py": "modified",
        "shop/gone.py": "removed",
        "shop/tax.py": "renamed",
    }
    assert [one.subject for one in source.log(shop.commits[0], None, 9)] == ["Add a fee", "Tidy"]
    assert [line.commit.subject for line in source.blame("shop/cart.py", 1, 9)] == ["Start", "Add a fee"]
    assert source.at_default_branch().read("shop/cart.py") == "later\n"
    for path in ("logo.png", "../secret", "shop", "missing.py"):
        with pytest.raises(BadInput):
            source.read(path)
