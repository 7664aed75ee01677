import os
import shutil
from functools import partial

import pytest

from tests.support.indexes import add_npm_package, add_wheel, served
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


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    (folder := tmp_path / "wheels").mkdir()
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(folder))
    monkeypatch.setattr(shutil, "which", lambda name, which=shutil.which: None if name == "uv" else which(name))
    return partial(add_wheel, folder)


@pytest.fixture
def registry(tmp_path, monkeypatch):
    if not shutil.which("npm"):
        pytest.skip("Install npm.")
    (folder := tmp_path / "registry").mkdir()
    with served(folder) as url:
        for name in [name for name in os.environ if name.lower().startswith("npm_config_")]:
            monkeypatch.delenv(name)
        for name, value in {"registry": url, "cache": tmp_path / "cache", "userconfig": os.devnull}.items():
            monkeypatch.setenv(f"npm_config_{name}", str(value))
        yield partial(add_npm_package, folder, url)
