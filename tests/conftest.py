import gc
import os
import re
from contextlib import ExitStack

import pytest
from hypothesis import settings

from tests.support.cli import use
from tests.support.forges.github import GitHubServer
from tests.support.models import ScriptedModel

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

OUTSIDE_WORLD = re.compile(
    r"(TAILPLANE|GITHUB|GH|GITLAB|GITEA|FORGEJO|JIRA|CI|OPENAI|ANTHROPIC|AZURE|AWS|GOOGLE|GEMINI|GIT|PYDANTIC_AI)(_.*)?"
    r"|.*_API_KEY|PG[A-Z_]+|(HTTPS?|ALL)_PROXY|NO_COLOR|FORCE_COLOR|SSL_CERT_FILE",
    re.IGNORECASE,
)
# Read once, because the variable is cleared for the tests themselves.
SKIPS_FAIL = bool(os.environ.get("TAILPLANE_TEST_NO_SKIPS"))


@pytest.fixture(autouse=True)
def sealed_environment(monkeypatch, tmp_path):
    """No test can reach a real model, a real forge or the user's own state by accident."""
    for name in [name for name in os.environ if OUTSIDE_WORLD.fullmatch(name)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TAILPLANE_HOME", str(tmp_path / "tailplane-home"))
    monkeypatch.setenv("GH_CONFIG_DIR", str(tmp_path / "gh-config"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    # No authority is trusted, and no client spends time loading them.
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "certificates"))


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    # Many tests wait on other processes, so one worker a core would leave cores idle.
    return (yield) + 1


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    # What is imported lives as long as the run, so the garbage collector need never walk it.
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if SKIPS_FAIL and report.skipped:
        report.outcome = "failed"
        report.longrepr = f"A skip fails here: {report.longrepr}"
    return report


@pytest.fixture
def outside_any_checkout(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def serve(monkeypatch, outside_any_checkout):
    """Starts a scripted model, and makes it the one that commands use."""
    with ExitStack() as servers:

        def serve(*script):
            model = servers.enter_context(ScriptedModel("openai", *script))
            use(monkeypatch, model.env() | {"TAILPLANE_MODEL": model.name})
            return model

        yield serve


@pytest.fixture
def github(monkeypatch):
    with GitHubServer() as server:
        use(monkeypatch, server.env())
        yield server


@pytest.fixture(scope="session")
def postgresql():
    from tests.support.postgresql import PostgreSQL

    with PostgreSQL() as server:
        yield server


@pytest.fixture(scope="session")
def gitea_server():
    from tests.support.forges.gitea import running_gitea

    with running_gitea() as server:
        yield server
