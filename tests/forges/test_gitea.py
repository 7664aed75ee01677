"""Against a real Gitea."""

import pytest

from tailplane.flights.intents.tickets import item_text
from tailplane.logs.redaction import Redactor
from tests.support.cli import as_json, refusal, use

pytestmark = pytest.mark.service


def test_a_private_issue_is_read_whole_with_the_least_scope(gitea_server, monkeypatch):
    repository = gitea_server.add_repository(private=True)
    notes = [f"Note {n}." for n in range(55)]
    url = gitea_server.add_issue(repository, "Café tax", "It is\r\nwrong.", [*notes, "<!-- tailplane -->\nMine"])
    gitea_server.call("PATCH", f"/repos/{repository}/issues/1", state="closed")
    use(monkeypatch, gitea_server.env(gitea_server.add_token(scopes=["read:issue"])))

    text = item_text(url, None, Redactor())

    assert text.startswith("# Café tax\n\nIt is\nwrong.\n\n## Comment by acme, ")
    assert [line for line in text.splitlines()[4:] if line and not line.startswith("##")] == notes
    assert item_text(f"gitea:{repository}#1", None, Redactor()) == text
    assert {check["name"]: check["state"] for check in as_json("doctor")["checks"]}["gitea"] == "ok"


def test_each_refusal_names_its_cause(gitea_server, monkeypatch):
    url = gitea_server.add_issue(gitea_server.add_repository(private=True), "Secret")
    causes = {
        gitea_server.add_token(gitea_server.add_user(), read_only=True): "if it is private",
        gitea_server.add_token(scopes=["read:user"]): "read:issue scope",
        " ": "set GITEA_TOKEN",
        "0" * 40: "wrong or expired",
    }
    for token, cause in causes.items():
        use(monkeypatch, gitea_server.env(token))
        assert cause in refusal("fly", url)
    assert {check["name"]: check["state"] for check in as_json("doctor", code=1)["checks"]}["gitea"] == "broken"
