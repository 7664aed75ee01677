import time
import traceback

import httpx
import pytest

from tailplane.facts.errors import BadInput, ServiceError
from tailplane.forges import http
from tailplane.forges.addresses import RunAddress
from tailplane.forges.registry import connect
from tests.support.forges.github import TOKEN

LATEST = RunAddress(None, "acme/shop")


@pytest.fixture
def anonymous(github, monkeypatch, tmp_path):
    monkeypatch.delenv("GITHUB_TOKEN")
    monkeypatch.setenv("PATH", str(tmp_path))
    return connect(None)


@pytest.mark.parametrize(
    ("fault", "error", "cause", "requests"),
    [
        ({"status": 401}, ServiceError, "rejected the token from GITHUB_TOKEN", 1),
        ({"status": 403}, ServiceError, "read access to Actions", 1),
        ({"status": 403, "headers": {"X-GitHub-SSO": "required"}}, ServiceError, "single sign-on", 1),
        ({"status": 404}, BadInput, "private, that the token from GITHUB_TOKEN can read it", 1),
        ({"status": 429, "headers": {"Retry-After": "90"}}, ServiceError, r"resets in 90 s, at \d\d:\d\d UTC", 1),
        ({"status": 429, "headers": {"Retry-After": "soon"}}, ServiceError, "resets in 60 s", 1),
        ({"status": 403, "body": {"message": "A secondary rate limit"}}, ServiceError, "rate limit", 1),
        ({"status": 418}, ServiceError, "answered 418", 1),
        ({"status": 503}, ServiceError, "answered 503", 3),
        ({"status": 200, "body": f"<html>{TOKEN}".encode()}, ServiceError, "not JSON", 1),
        ({"status": 200}, ServiceError, "not in the expected form", 1),
        ({"status": 200, "cut_at": 3}, ServiceError, "broke off", 3),
        ({"status": 200, "headers": {"Content-Encoding": "gzip"}}, ServiceError, "garbled", 3),
    ],
)
def test_each_fault_is_one_sentence_without_the_token(github, forge, fault, error, cause, requests):
    github.fail(**{"body": {"message": f"You sent {TOKEN}"}} | fault)
    with pytest.raises(error, match=cause) as raised:
        forge.find_run(LATEST)
    assert str(raised.value).endswith(".")
    assert ". " not in str(raised.value)
    assert TOKEN not in "".join(traceback.format_exception(raised.value))
    assert len(github.requests) == requests


def test_a_passing_fault_is_retried(github, forge):
    run = github.add_run()
    github.fail(status=502, times=2)
    assert forge.find_run(LATEST).id == run.id


def test_a_short_rate_limit_is_waited_out_and_a_long_one_is_not(github, forge, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    run = github.add_run()
    github.fail(status=429, headers={"Retry-After": "4"}, times=1)
    assert forge.find_run(LATEST).id == run.id
    github.rate_limit(1800)
    with pytest.raises(ServiceError, match="resets in 30 min"):
        forge.find_run(LATEST)
    assert [wait for wait in waits if wait] == [4]


def test_a_server_that_is_down_is_named(github, forge):
    github.close()
    with pytest.raises(ServiceError, match=f"{github.host}: it cannot be reached"):
        forge.find_run(LATEST)


def test_a_server_that_hangs_is_given_up_on(github, monkeypatch):
    monkeypatch.setattr(http, "TIMEOUT", httpx.Timeout(5, read=0.01))
    github.latency = 2
    with pytest.raises(ServiceError, match="did not answer in time"):
        connect(None).find_run(LATEST)


def test_a_refusal_by_the_log_host_blames_no_token_and_shows_no_signature(github, forge):
    github.add_run().add_job(log="text")
    github.fail("/storage/", 403)
    run = forge.find_run(LATEST)
    with pytest.raises(ServiceError, match="answered 403") as raised:
        list(forge.job_log(run, forge.jobs(run)[0]))
    assert "token" not in str(raised.value)
    assert "sig" not in str(raised.value)


def test_a_renamed_repository_is_followed_with_the_token(github, forge):
    github.add_repository("acme/store", private=True)
    github.add_run("acme/store")
    github.fail("/acme/shop/", 301, headers={"Location": f"{github.url}/repos/acme/store/actions/runs"})
    assert forge.find_run(LATEST).repository == "acme/store"


def test_with_no_token_a_public_run_is_found_but_its_log_asks_for_one(github, anonymous):
    github.add_run().add_job(log="text")
    run = anonymous.find_run(LATEST)
    with pytest.raises(ServiceError, match=r"needs a token.*gh auth login"):
        list(anonymous.job_log(run, anonymous.jobs(run)[0]))
    with pytest.raises(ServiceError, match="no token"):
        anonymous.check_access()
    with pytest.raises(BadInput, match="only to a token"):
        anonymous.repository("acme/shop", run.commit).blame("a.py", 1, 1)


def test_with_no_token_a_private_repository_asks_for_one(github, anonymous):
    github.add_repository(private=True)
    with pytest.raises(BadInput, match="private, set GITHUB_TOKEN"):
        anonymous.find_run(LATEST)


def test_a_missing_certificate_file_is_named(github, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(BadInput, match="SSL_CERT_FILE"):
        connect(None)
