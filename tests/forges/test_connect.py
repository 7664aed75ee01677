import os

import pytest

from tailplane.facts.errors import BadInput, ServiceError
from tailplane.forges.addresses import parse_run_address
from tailplane.forges.github.instance import configured_instance
from tailplane.forges.registry import connect
from tests.support.forges.github import GitHubServer


@pytest.mark.parametrize(
    ("server", "api", "host", "api_url"),
    [
        ("", "", "github.com", "https://api.github.com"),
        ("https://github.com", "https://api.github.com", "github.com", "https://api.github.com"),
        ("", "https://api.github.com/", "github.com", "https://api.github.com"),
        ("https://git.example/", "", "git.example", "https://git.example/api/v3"),
        ("", "https://git.example/api/v3", "git.example", "https://git.example/api/v3"),
        ("https://acme.ghe.com", "", "acme.ghe.com", "https://api.acme.ghe.com"),
    ],
)
def test_either_variable_implies_the_other(monkeypatch, server, api, host, api_url):
    monkeypatch.setenv("GITHUB_SERVER_URL", server)
    monkeypatch.setenv("GITHUB_API_URL", api)
    assert configured_instance() == (host, api_url, {host})


@pytest.mark.parametrize("value", ["git.example", "https://me:hunter2@git.example", "https://git.example:port"])
def test_an_unusable_url_is_named_but_not_shown(monkeypatch, value):
    monkeypatch.setenv("GITHUB_API_URL", value)
    with pytest.raises(BadInput, match="Set GITHUB_API_URL") as raised:
        connect(None)
    assert value not in str(raised.value)


def test_an_api_url_alone_answers_for_its_host_a_bare_name_and_github_com(github):
    run = github.add_run()
    for text in (run.url, "acme/shop", f"https://github.com/acme/shop/actions/runs/{run.id}"):
        address = parse_run_address(text)
        found = connect(address.host).find_run(address)
        assert (found.host, found.id) == (github.host, run.id)


def test_a_host_that_is_not_configured_is_never_contacted(github):
    with GitHubServer() as other:
        with pytest.raises(BadInput, match=f"GITHUB_SERVER_URL=https://{other.host}"):
            connect(parse_run_address(other.add_run().url).host)
        assert other.requests == github.requests == []


def test_an_enterprise_server_does_not_answer_for_github_com(monkeypatch, shop):
    with GitHubServer(enterprise=True) as github:
        for name, value in github.env().items():
            monkeypatch.setenv(name, value)
        github.add_repository("acme/shop", shop.folder)
        github.fail("/rate_limit", 404)
        forge = connect(github.host)
        assert "no rate limit" in forge.check_access()
        assert forge.repository("acme/shop", shop.commits[0]).blame("shop/cart.py", 1, 1)[0].n == 1
        with pytest.raises(BadInput, match="unset GITHUB_SERVER_URL"):
            connect("github.com")


def test_github_token_comes_before_gh_token_and_is_trimmed(github, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", f" {github.token}\r\n")
    monkeypatch.setenv("GH_TOKEN", "other")
    assert (
        connect(None).check_access()
        == f"{github.host} accepts the token from GITHUB_TOKEN (4999 of 5000 requests left)"
    )
    monkeypatch.setenv("GITHUB_TOKEN", "")
    assert [(one.name, one.reveal()) for one in connect(None).credentials()] == [("GH_TOKEN", "other")]


@pytest.mark.parametrize("token", ["hunter2\nhunter2", "“hunter2”"])
def test_a_mangled_token_is_refused_unseen(github, monkeypatch, token):
    monkeypatch.setenv("GITHUB_TOKEN", token)
    with pytest.raises(BadInput, match="GITHUB_TOKEN") as raised:
        connect(None)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("signed_in", [True, False])
def test_gh_is_asked_for_the_token_of_the_configured_host(github, monkeypatch, tmp_path, signed_in):
    if os.name == "nt":
        (tmp_path / "gh.bat").write_text("@echo for-%4" if signed_in else "@exit 1")
    else:
        (tmp_path / "gh").write_text('#!/bin/sh\necho "for-$4"\n' + ("" if signed_in else "exit 1\n"))
        (tmp_path / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("GITHUB_TOKEN")
    secrets = [one.reveal() for one in connect("github.com").credentials()]
    assert secrets == ([f"for-{github.host}"] if signed_in else [])


def test_an_api_url_that_is_not_an_api_fails_the_check(github, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", f"{github.url}/wrong")
    with pytest.raises(ServiceError, match="correct GITHUB_API_URL"):
        connect(None).check_access()
