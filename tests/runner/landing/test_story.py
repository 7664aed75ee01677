"""From an issue to a pull request on a real Gitea, with a scripted model."""

import signal
import subprocess
import sys
import time
import venv
from pathlib import Path

import pytest

from tests.cli.test_investigate import calls
from tests.runner.landing.pulling import shop  # noqa: F401
from tests.support.cli import as_json, shop_in, tailplane, use
from tests.support.models import ScriptedModel, call, say
from tests.support.sandbox import use_sandbox

# ruff: noqa: F811

pytestmark = pytest.mark.service

FINDING = "shop/invoice.py:11 reads the currency with no default, and a guest's order has none. Default it to EUR."
INVESTIGATES = (
    calls(call("add_hypothesis", statement="Guest orders have no currency"), call("read_file", path="shop/invoice.py")),
    calls(
        call("decide_hypothesis", hypothesis="H1", verdict="supported", cites=["E1"]),
        call("propose_landing", title="Guest orders have no currency", description=FINDING),
        call("request_stop", reason="goal_answered"),
    ),
    say("Done."),
)
IMPLEMENTS = (
    call("edit_file", path="shop/invoice.py", old='order["currency"]', new='order.get("currency", "EUR")'),
    call("run_tests"),
    call("propose_landing", title="Bill guests in euros", description="A guest's order has no currency, so use EUR."),
    say("Done."),
)
TESTS = "python -c 'from tests.test_invoice import *; test_guest_is_billed_in_euros()'"
DIES_BEFORE_THE_PULL_REQUEST = """
import os, signal, sys
from tailplane.cli.main import run
from tailplane.forges.gitea.clients import GiteaProposals

GiteaProposals.open = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
run(sys.argv[1:])
"""


def publish(gitea, folder):
    name = gitea.add_repository(private=True)
    for words in (["push", "-q", gitea.push_url(name), "main"], ["config", "remote.origin.url", f"{gitea.url}/{name}"]):
        subprocess.run(["git", "-C", folder, *words], check=True)
    # Gitea takes in a first push in the background, and has no pull requests until it has.
    for _ in range(300):
        if not gitea.call("GET", f"/repos/{name}")["empty"]:
            return name
        time.sleep(0.1)
    return pytest.fail("Gitea did not take in the push.")


def published(gitea, name):
    branches = sorted(branch["name"] for branch in gitea.call("GET", f"/repos/{name}/branches") or ())
    return branches, gitea.call("GET", f"/repos/{name}/pulls?state=all")


def test_an_issue_becomes_a_pull_request(gitea_server, tmp_path, monkeypatch):
    use_sandbox(monkeypatch)
    folder = shop_in(tmp_path)
    venv.create(folder / ".venv", symlinks=True)
    (folder / ".gitignore").write_text(".venv\n")
    name = publish(gitea_server, folder)
    issue = gitea_server.add_issue(name, "Guest checkout fails", "Checking out as a guest gives KeyError: 'currency'.")
    use(monkeypatch, gitea_server.env())
    monkeypatch.chdir(folder)

    with ScriptedModel("openai", *INVESTIGATES) as model:
        use(monkeypatch, model.env())
        tailplane("investigate", "#1", "--model", model.name)
    with ScriptedModel("openai", *IMPLEMENTS) as model:
        use(monkeypatch, model.env())
        tailplane("fly", "#1", "--kind", "implement", "--tests", TESTS, "--model", model.name, code=3)
    assert FINDING in model.requests[0].text
    assert not any(gitea_server.token in request.text for request in model.requests)
    [ran] = [fact for fact in as_json("facts", 2) if fact["kind"] == "tests.result"]
    assert (ran["passed"], ran["sandboxed"]) == (True, True)
    assert "+    code = order.get(" in tailplane("gates", 2).out
    assert published(gitea_server, name) == (["main"], [])

    said = tailplane("approve", 2, "push").out
    branches, [pull] = published(gitea_server, name)
    assert branches == ["main", "tailplane/2"]
    assert (pull["state"], pull["title"], pull["base"]["ref"]) == ("open", "Bill guests in euros", "main")
    assert pull["html_url"] in said
    assert all(part in pull["body"] for part in (issue, "✓ `tests-pass`", "✓ `push`: Approved by"))
    files = gitea_server.call("GET", f"/repos/{name}/pulls/{pull['number']}/files")
    assert [file["filename"] for file in files] == ["shop/invoice.py"]


def test_a_read_only_token_then_a_kill_after_the_push_give_one_pull_request(gitea_server, shop, monkeypatch):
    name = publish(gitea_server, shop.folder.path)
    flight = shop.at_gate()
    shop.remove_checkout()
    use(monkeypatch, gitea_server.env(gitea_server.add_token(read_only=True)))
    reason = as_json("approve", flight, "ok", code=3)["reason"]
    assert "GITEA_TOKEN may not push" in reason
    assert "write:repository" in reason

    use(monkeypatch, gitea_server.env(gitea_server.add_token(scopes=["write:repository"])))
    killed = subprocess.run([sys.executable, "-c", DIES_BEFORE_THE_PULL_REQUEST, "resume", str(flight)], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert published(gitea_server, name) == (["main", "tailplane/1"], [])

    # A second death, once the pull request is open and before the record says so.
    dying = [sys.executable, Path(__file__).parents[2] / "flights" / "lifecycle" / "dying.py", "before", "landing.done"]
    assert subprocess.run([*dying, "resume", str(flight)], check=False).returncode == -signal.SIGKILL

    landing = as_json("resume", flight)["landing"]
    branches, [pull] = published(gitea_server, name)
    assert (branches, pull["html_url"]) == (["main", "tailplane/1"], landing["url"])
