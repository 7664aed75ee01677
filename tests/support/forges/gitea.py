"""A real Gitea on loopback, from what .ci/fetch-gitea installs. The `gitea_server` fixture starts one for all tests."""

import os
import pwd
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pytest

PROGRAM = Path(__file__).parents[3] / ".cache" / "gitea" / "bin" / "gitea"
OWNER, PASSWORD = "acme", "loopback-password-1"
_SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = {url}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
"""


class Gitea:
    """Tests share it, so each makes repositories of its own. Changes are made as OWNER, an administrator."""

    def __init__(self, url, client):
        self.url, self.host = url, url.removeprefix("http://")
        self._client, self._numbers = client, count(1)
        self.token = self.add_token()

    def env(self, token=None):
        """The variables that point tailplane here."""
        return {"GITEA_URL": self.url, "GITEA_TOKEN": token or self.token}

    def call(self, method, path, **body):
        reply = self._client.request(method, path, json=body or None, headers={"Authorization": f"token {self.token}"})
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def add_user(self):
        name = f"user{next(self._numbers)}"
        login = {"username": name, "email": f"{name}@example.com", "password": PASSWORD}
        return self.call("POST", "/admin/users", **login, must_change_password=False)["login"]

    def add_token(self, user=OWNER, *, read_only=False, scopes=None):
        scopes = scopes or (["read:issue", "read:repository", "read:user"] if read_only else ["all"])
        wanted = {"name": f"token{next(self._numbers)}", "scopes": scopes}
        reply = self._client.post(f"/users/{user}/tokens", json=wanted, auth=(user, PASSWORD))
        return reply.raise_for_status().json()["sha1"]

    def add_repository(self, *, private=False):
        """An empty one. Returns its `owner/name`."""
        name = f"shop{next(self._numbers)}"
        return self.call("POST", "/user/repos", name=name, private=private, default_branch="main")["full_name"]

    def push_url(self, repository):
        return f"http://{OWNER}:{self.token}@{self.host}/{repository}.git"

    def add_issue(self, repository, title, body="", comments=()):
        """Returns its URL."""
        issue = self.call("POST", f"/repos/{repository}/issues", title=title, body=body)
        for comment in comments:
            self.call("POST", f"/repos/{repository}/issues/{issue['number']}/comments", body=comment)
        return issue["html_url"]


@contextmanager
def running_gitea():
    if not PROGRAM.exists():
        pytest.skip("Gitea is not installed: run .ci/fetch-gitea")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    with TemporaryDirectory(prefix="gitea-") as folder:
        home = Path(folder)
        (home / "app.ini").write_text(_SETTINGS.format(port=port, url=url))
        program, options = PROGRAM, {"cwd": home, "env": {"HOME": folder, "PATH": os.environ["PATH"]}}
        if os.geteuid() == 0:
            # Gitea will not run as root, and `nobody` may be unable to read the checkout.
            program, nobody = shutil.copy(PROGRAM, home), pwd.getpwnam("nobody")
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (home, home / "app.ini"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        command, log = [program, "--work-path", home, "--config", home / "app.ini"], home / "output"
        owner = ["--admin", "--username", OWNER, "--password", PASSWORD, "--email", "acme@example.com"]
        for words in (["migrate"], ["admin", "user", "create", *owner]):
            done = subprocess.run([*command, *words], capture_output=True, text=True, check=False, **options)
            assert done.returncode == 0, done.stdout + done.stderr
        with (
            log.open("wb") as output,
            subprocess.Popen([*command, "web"], stdout=output, stderr=output, **options) as process,
            httpx.Client(base_url=f"{url}/api/v1", trust_env=False, timeout=30) as client,
        ):
            try:
                _wait_until_ready(process, client, log)
                yield Gitea(url, client)
            finally:
                process.kill()


def _wait_until_ready(process, client, log):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if client.get("/version").is_success:
                return
        time.sleep(0.1)
    pytest.fail(f"Gitea did not start:\n{log.read_text(errors='replace')[-2000:]}")
