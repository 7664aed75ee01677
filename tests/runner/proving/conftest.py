import pytest

from tests.support.lab import Bench
from tests.support.sandbox import use_sandbox


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def sandbox(monkeypatch):
    use_sandbox(monkeypatch)


@pytest.fixture(params=[pytest.param("sandbox", marks=pytest.mark.service), "own"])
def where(request, monkeypatch, bench):
    """As a user who has activated the checkout's environment."""
    if request.param == "sandbox":
        use_sandbox(monkeypatch)
    else:
        monkeypatch.setenv("PATH", f"{bench.root}/.venv/bin:/usr/bin:/bin")
    return request.param
