import os
import subprocess
from contextlib import ExitStack

import pytest

from tailplane.agent import deadline
from tailplane.code.git import GitRepository
from tests.agent.support import CHANGED
from tests.support.models import PROTOCOLS, ScriptedModel, hang


@pytest.fixture
def serve_as(monkeypatch):
    """Starts a scripted model and points its provider at it."""
    with ExitStack() as stack:

        def start(protocol, *script, **settings):
            model = stack.enter_context(ScriptedModel(protocol, *script, **settings))
            for name, value in model.env().items():
                monkeypatch.setenv(name, value)
            return model

        yield start


@pytest.fixture(params=PROTOCOLS)
def serve(request, serve_as):
    return lambda *script, **settings: serve_as(request.param, *script, **settings)


@pytest.fixture
def time_passes(monkeypatch):
    """Moves the watcher's clock on by an hour, so that no test waits or depends on the machine's speed."""

    class Clock:
        now = 0

        def monotonic(self):
            return self.now

    def time_passes(*_):
        clock.now += 3600
        return hang()

    monkeypatch.setattr(deadline, "time", clock := Clock())
    monkeypatch.setattr(deadline, "_TICK", 0.01)
    return time_passes


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("billing")
    sealed = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

    def git(*arguments):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, cwd=folder, env=sealed, check=True, capture_output=True, text=True).stdout

    def commit(subject, files):
        for path, text in files.items():
            (folder / path).parent.mkdir(exist_ok=True)
            (folder / path).write_bytes(text.encode())
        git("add", ".")
        git("commit", "-m", subject)

    git("init")
    pem = "-----{} RSA PRIVATE KEY-----\n"
    commit(
        "Add totals",
        {
            "billing/invoice.py": "def total(order):\n    return order['amount']\n",
            "deploy.pem": pem.format("BEGIN") + ("NotARealKey0" * 5 + "AbCd\n") * 4 + pem.format("END"),
            "long.txt": "".join(f"row {n} " + "of many words " * 20 + "\n" for n in range(1000)),
            "windows.txt": "first\x0c line of two\r\nsecond line of two\r\n",
        },
    )
    commit("Convert currencies", {"billing/invoice.py": f"def total(order):\n{CHANGED}\n"})
    return GitRepository(folder, git("rev-parse", "HEAD").strip())
