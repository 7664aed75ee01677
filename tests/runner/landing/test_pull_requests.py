"""Pull and merge requests on the GitHub and GitLab test servers, which take real pushes."""

import json

import pytest
from tenacity import wait_none

from tailplane.facts.claim import Claim
from tailplane.facts.intent import Intent, ItemAddress, ItemSubject
from tailplane.facts.loop import LandingProposed
from tailplane.flights.intents.builds import resolve_run
from tailplane.forges import http
from tailplane.forges.addresses import parse_run_address
from tailplane.forges.registry import hosted_at
from tailplane.runner.landing.pull_request_text import body_of, branch_name, title_of
from tests.cli.ci.test_posting import acts_on_nothing
from tests.forges.test_openapi import DESCRIPTION, Description
from tests.runner.landing.pulling import shop  # noqa: F401
from tests.support.cli import as_json, tailplane, use
from tests.support.forges.git_hosting import ProposingGitHub, ProposingGitLab

# ruff: noqa: F811

ON_GITHUB = pytest.mark.parametrize("forge", ["github"], indirect=True)


@pytest.fixture(params=["github", "gitlab"])
def forge(request, shop, monkeypatch):
    monkeypatch.setattr(http, "BACKOFF", wait_none())
    with ProposingGitHub() if request.param == "github" else ProposingGitLab(prefix="/gitlab") as server:
        (server.add_repository if request.param == "github" else server.add_project)("acme/shop")
        server.host_repository("acme/shop", shop.bare)
        server.variable = f"{request.param.upper()}_TOKEN"
        shop.git("remote", "set-url", "origin", server.origin)
        use(monkeypatch, server.env())
        yield server


def ticket(number="ABC-1"):
    address = ItemAddress(tracker="jira", host="jira.example", project="ABC", id=number)
    subject = ItemSubject(address=address, title="Rate", url="https://jira.example/browse/ABC-1", blob="0" * 64)
    return Intent(text=subject.url, subject=subject)


def test_one_request_is_opened_though_its_reply_is_lost(shop, forge):
    forge.loses_replies = 1
    flight = shop.at_gate(intent=ticket(), branch="refs/heads/fix/{flight}-{ticket}")

    assert as_json("approve", flight, "ok")["landing"]["url"].endswith("/1")
    [opened] = forge.opened
    assert (opened["branch"], opened["base"], opened["title"]) == ("fix/1-ABC-1", "main", "Raise the rate")
    for part in ("It went up.", "<https://jira.example/browse/ABC-1>", "✓ `finished`", "✓ `ok`: Approved by"):
        assert part in opened["body"]
    assert shop.remote("show", "fix/1-ABC-1:tax.py") == "RATE = 0.21"


def test_a_token_that_cannot_write_fails_by_name_and_the_work_lands_once_it_can(shop, forge, monkeypatch):
    flight = shop.at_gate()
    access = hosted_at(forge.origin).forge.push_access
    monkeypatch.delenv(forge.variable)
    reasons = [as_json("approve", flight, "ok", code=3)["reason"]]
    use(monkeypatch, forge.env())
    for refused in ("push", "propose"):
        forge.refused = {refused}
        reasons.append(as_json("resume", flight, code=3)["reason"])
    assert all(forge.variable in reason and access in reason for reason in reasons), reasons
    assert reasons[-1].count("acme/shop") == 1
    assert ["tailplane/1 is pushed" in reason for reason in reasons] == [False, False, True]

    forge.refused, pushed = set(), shop.remote("rev-parse", "tailplane/1")
    assert as_json("resume", flight)["ending"] == "landed"
    assert [(one["branch"], one["commit"]) for one in forge.opened] == [("tailplane/1", pushed)]
    assert forge.token not in tailplane("facts", flight, "--json").out


@ON_GITHUB
def test_a_request_whose_branch_was_since_deleted_is_not_made_again(shop, forge):
    flight = shop.at_gate()
    opening = forge._created

    def then_go_down(shape):
        forge.fail("/pulls")
        forge.loses_replies = 1
        return opening(shape)

    forge._created = then_go_down
    assert "try again" in as_json("approve", flight, "ok", code=3)["reason"]
    forge._faults.clear()
    shop.remote("branch", "-D", "tailplane/1")

    assert "opened earlier" in as_json("resume", flight)["landing"]["summary"]
    assert (len(forge.opened), shop.branches()) == (1, ["main"])


@ON_GITHUB
def test_the_token_goes_to_no_other_host(shop, forge):
    with ProposingGitHub(token="another-token-0123456789") as other:
        other.host_repository("acme/shop", shop.bare)
        shop.git("remote", "set-url", "origin", other.origin)
        tailplane("approve", shop.at_gate(), "ok", code=3)
        asked = len(other.requests)

        shop.git("remote", "set-url", "origin", forge.origin)
        moved = {"Location": f"{other.origin}/info/refs?service=git-upload-pack"}
        forge.fail(r"\.git/", 301, headers=moved)
        tailplane("approve", shop.at_gate(), "ok", code=3)

    assert len(other.requests) == asked > 0
    assert not any("authorization" in request.headers for request in other.requests)


def test_an_ssh_remote_is_reached_at_the_configured_address(monkeypatch):
    monkeypatch.setenv("GITLAB_URL", "https://git.example:8443/lab")

    assert hosted_at("git@git.example:acme/web/shop.git").url == "https://git.example:8443/lab/acme/web/shop.git"
    assert hosted_at("https://git.example.org/acme/shop.git") is None


def test_what_a_model_wrote_cannot_act(shop):
    text = "Hi @all, closes #3\n/merge\n- /close @boss\n\n```py\n/approve @x\n```\n<!--\n  ```\n/unclosed @y"
    proposal = LandingProposed(title="Fixes #3 for @all\n[skip ci]", description=text)
    claim = Claim.of([shop.opened(ticket("../a b~.lock"), branch="x/{ticket}/{flight}"), proposal], 7, 1)

    assert acts_on_nothing(body_of(claim).partition("\n---\n")[0]), body_of(claim)
    assert title_of(claim).split("\u2060") == ["Fixes #", "3 for @", "all [", "skip ci]"]
    assert branch_name(claim) == "x/a-b-lock/7"


@ON_GITHUB
@pytest.mark.service
@pytest.mark.skipif(
    not DESCRIPTION.exists(), reason="GitHub's OpenAPI description is absent: run .ci/fetch-github-openapi"
)
def test_the_requests_match_githubs_description(shop, forge):
    forge.add_pull_request(number=9, branch="tailplane/1").closed_at = "2025-01-02T00:00:00Z"
    tailplane("approve", shop.at_gate(), "ok")

    description, asked = Description(), [one for one in forge.requests if ".git/" not in one.path]
    pulls = "/repos/{owner}/{repo}/pulls"
    assert {(one.method, description.check(one)) for one in asked} == {("GET", pulls), ("POST", pulls)}
    schema = description.document["paths"][pulls]["post"]["requestBody"]["content"]["application/json"]["schema"]
    description._validate(sent := json.loads(asked[-1].body), schema)
    assert set(sent) <= set(schema["properties"])


@ON_GITHUB
def test_a_fix_to_a_red_pull_request_is_proposed_against_its_branch_with_no_checkout(shop, forge):
    shop.git("switch", "-qc", "fix")
    shop.folder.commit("Break it", {"broken.py": ""})
    forge.add_repository("acme/shop", shop.folder.path)
    pull = forge.add_pull_request()
    shop.git("push", "-q", str(shop.bare), "fix", f"{pull.merge_commit}:refs/pull/482/merge")
    run = forge.add_run(pull=pull)
    run.add_job("test", log=pull.checkout_log())
    intent, pinned, _ = resolve_run(parse_run_address(run.url), None, wait=False)
    assert (pinned.path, pinned.commit, pinned.origin) == (None, pull.merge_commit, forge.origin)
    forge.add_repository("acme/shop")

    tailplane("approve", shop.at_gate(intent=intent, pinned=pinned), "ok")
    [opened] = forge.opened
    assert (opened["base"], shop.remote("rev-parse", "tailplane/1^")) == ("fix", pull.merge_commit)
    assert run.url in opened["body"]
