import pytest
from tenacity import wait_none

from tailplane.forges import http
from tailplane.runner.landing import check_run
from tests.support.ci_job import GitHubRunner
from tests.support.cli import shop_in, use
from tests.support.forges.github_posting import GitHubPostingServer


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch, outside_any_checkout):
    monkeypatch.setattr(http, "BACKOFF", wait_none())
    monkeypatch.setattr(check_run, "SETTLE_SECONDS", 0)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return shop_in(tmp_path_factory.mktemp("ci"))


@pytest.fixture
def github(monkeypatch):
    with GitHubPostingServer() as server:
        use(monkeypatch, server.env())
        yield server


@pytest.fixture
def runner(github, monkeypatch, tmp_path):
    return GitHubRunner(github, monkeypatch, tmp_path)
