import json

import pytest
from tenacity import Retrying, stop_after_delay, wait_fixed, wait_none

from tailplane.forges import http
from tests.support.cli import as_json, refusal, use
from tests.support.forges.github_http import Reply
from tests.support.forges.github_posting import GitHubPostingServer
from tests.support.forges.gitlab_posting import GitLabPostingServer
from tests.support.forges.landing_flights import apply_kind, check_against_openapi, fly, shop_with_a_branch
from tests.support.models import call

POSTED = {"extends": "review", "destinations": {"check-run": {"kind": "check-run", "requires": ["finished"]}}}
REVIEW = call("propose_landing", title="The rate doubles", description="Fine.\n\ntax.py:1 doubles the rate.")


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setattr(http, "BACKOFF", wait_none())
    return shop_with_a_branch(tmp_path / "shop")


@pytest.fixture
def github(shop, monkeypatch):
    with GitHubPostingServer() as server:
        use(monkeypatch, server.env())
        server.add_repository("acme/shop", shop.path)
        shop.git("remote", "add", "origin", f"{server.url}/acme/shop.git")
        yield server


@pytest.mark.parametrize(
    ("checked_out", "intent"),
    [("fix", "Look... closely"), ("main", "fix"), ("main", "Review main..fix."), ("main", "{pull}/files")],
)
def test_review_learns_which_change(checked_out, intent, shop, github, monkeypatch):
    pull = github.add_pull_request()
    monkeypatch.delenv("GITHUB_TOKEN")
    shop.git("checkout", "-q", checked_out)
    flight, model = fly(monkeypatch, intent.format(pull=pull.url), shop.path, call("git_diff"), REVIEW, kind="review")
    assert (flight["commit"], flight["ending"]) == (shop.git("rev-parse", "fix"), "landed")
    assert "+RATE = 0.2" in model.requests[0].text
    assert "BAND_59" in model.requests[1].text
    assert "later.py" not in model.requests[1].text


def test_no_change_or_no_forge_is_refused_at_opening(shop, tmp_path, monkeypatch):
    apply_kind(tmp_path, POSTED)
    monkeypatch.setenv("TAILPLANE_MODEL", "openai-chat:scripted")
    for intent, why in [("main", "no change"), ("main..fox", "'fox' is not a commit"), ("fix", "no project")]:
        assert why in refusal("fly", intent, "--kind", "mine", "--repo", shop.path, "--detach")


def test_annotations_arrive_once_though_a_reply_is_lost(shop, github, tmp_path, monkeypatch):
    apply_kind(tmp_path, POSTED)
    github.after_write = lambda _: Reply(502)
    problems = "\n".join(f"- tax.py:{n} is band {n}" for n in range(1, 13))
    fly(monkeypatch, "fix", shop.path, call("propose_landing", title="Bands", description=problems))
    (check,) = github.check_runs
    assert (check["name"], check["head_sha"]) == ("tailplane: mine", shop.git("rev-parse", "fix"))
    assert [one["message"] for one in check["annotations"]] == problems.split("\n")


def test_a_check_that_met_an_outage_is_posted_once_on_resuming(shop, github, tmp_path, monkeypatch):
    apply_kind(tmp_path, POSTED)
    write = http.Api.write

    def down(*_):
        raise http.Transient("No answer.", 0)

    monkeypatch.setattr(http.Api, "write", down)
    assert fly(monkeypatch, "fix", shop.path, REVIEW, code=3)[0]["landing_failed"]
    monkeypatch.setattr(http.Api, "write", write)
    assert (as_json("resume", 1)["ending"], len(github.check_runs)) == ("landed", 1)


def test_a_status_is_the_fallback_and_a_read_only_token_is_named(shop, github, tmp_path, monkeypatch):
    apply_kind(tmp_path, POSTED)
    github.may_write = set()
    assert "GITHUB_TOKEN" in fly(monkeypatch, "fix", shop.path, REVIEW, code=1)[0]["reason"]
    github.may_write, github.after_write = {"statuses"}, lambda _: Reply(502)
    fly(monkeypatch, "fix", shop.path, REVIEW)
    assert [one["description"] for one in github.statuses] == ["The rate doubles"]


def test_on_gitlab_the_status_joins_the_commits_pipeline(shop, tmp_path, monkeypatch):
    with GitLabPostingServer() as gitlab:
        use(monkeypatch, gitlab.env())
        project = gitlab.add_project(folder=shop.path)
        pipeline = gitlab.add_pipeline(commit=shop.git("rev-parse", "fix"))
        shop.git("remote", "add", "origin", f"{gitlab.url}/{project.name}.git")
        apply_kind(tmp_path, POSTED)
        for _ in range(2):
            fly(monkeypatch, "fix", shop.path, REVIEW)
        assert [(one["pipeline_id"], one["description"]) for one in gitlab.statuses] == [
            (pipeline.id, "The rate doubles")
        ]
        assert len(project.pipelines) == 1
        gitlab.read_only = True
        other = call("propose_landing", title="Another", description="Fine.")
        assert "on a protected branch" in fly(monkeypatch, "fix", shop.path, other, code=1)[0]["reason"]


@pytest.mark.service
def test_github_exchanges_match_its_description(shop, github, tmp_path, monkeypatch):
    apply_kind(tmp_path, POSTED)
    fly(monkeypatch, github.add_pull_request().url, shop.path, REVIEW)
    assert json.loads(github.writes[0].body)["output"]["annotations"]
    check_against_openapi(github.requests)


@pytest.mark.service
def test_on_gitea(gitea_server, shop, tmp_path, monkeypatch):
    name = gitea_server.add_repository()
    shop.git("remote", "add", "origin", f"{gitea_server.url}/{name}.git")
    shop.git("push", "-q", gitea_server.push_url(name), "main")
    apply_kind(tmp_path, POSTED)
    use(monkeypatch, gitea_server.env())
    assert "push it" in fly(monkeypatch, "fix", shop.path, REVIEW, code=1)[0]["reason"]
    shop.git("push", "-q", gitea_server.push_url(name), "fix")
    # Gitea learns of a push a moment after it.
    patiently = Retrying(stop=stop_after_delay(20), wait=wait_fixed(0.2), reraise=True)
    url = patiently(gitea_server.call, "POST", f"/repos/{name}/pulls", title="Raise", head="fix", base="main")[
        "html_url"
    ]
    for _ in range(2):
        fly(monkeypatch, url, shop.path, REVIEW)
    statuses = gitea_server.call("GET", f"/repos/{name}/statuses/{shop.git('rev-parse', 'fix')}")
    assert [(one["context"], one["description"]) for one in statuses] == [("tailplane: mine", "The rate doubles")]
    use(monkeypatch, gitea_server.env(gitea_server.add_token(read_only=True)))
    other = call("propose_landing", title="Other", description="Other")
    assert "GITEA_TOKEN may not write" in fly(monkeypatch, url, shop.path, other, code=1)[0]["reason"]
