import os
import subprocess

import pytest
from tenacity import wait_none

from tailplane.forges import http
from tailplane.forges.registry import connect

FILLER = {f"docs/page{n}.md": f"Page {n}\n" for n in range(12)}


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(http, "BACKOFF", wait_none())


@pytest.fixture
def forge(github):
    return connect(None)


class History:
    def __init__(self, folder):
        self.folder = folder
        self.commits = []
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", "-c", "user.name=Tester", "-c", "user.email=tester@example.com", *arguments]
        return subprocess.run(command, cwd=self.folder, env=env, check=True, capture_output=True, text=True).stdout

    def commit(self, message, files):
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        self.git("add", "-A")
        self.git("commit", "-q", "-m", message, "--date=2025-03-04T12:00:00Z")
        self.commits.append(self.git("rev-parse", "HEAD").strip())
        return self.commits[-1]


@pytest.fixture
def history(tmp_path):
    (tmp_path / "history").mkdir()
    return History(tmp_path / "history")


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """Four commits. Tests pin the third, so that the default branch has moved on."""
    shop = History(tmp_path_factory.mktemp("shop"))
    files = {
        ".gitattributes": "/tests export-ignore\n",
        "shop/cart.py": "def total(items):\n    return sum(items)\n",
        "shop/old.py": "RATE = 0.2\n",
        "shop/gone.py": "pass\n",
        "tests/test_cart.py": "assert total([1]) == 1\n",
        "odd #1?/50% café.txt": "\ufefffirst\r\nsecond\r\n",
        "logo.png": b"\x89PNG\0total",
        "big.txt": "0123456789abcde\n" * 70_000,
    }
    shop.commit("Start", files | FILLER)
    shop.git("branch", "release/1.0")
    shop.commit("Tidy\n\nA body.", {"shop/old.py": None, "shop/tax.py": "RATE = 0.2\n", "shop/gone.py": None})
    shop.commit("Add a fee", {"shop/cart.py": "def total(items):\n    return sum(items) + 1\n"})
    shop.commit("Later", {"shop/cart.py": "later\n"})
    return shop
