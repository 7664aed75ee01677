import pytest

from tailplane.facts.errors import BadInput
from tailplane.flights.intents.resolving import resolve_intent
from tailplane.flights.intents.tickets import item_text
from tailplane.logs.redaction import Redactor
from tailplane.settings import home
from tailplane.store.home import Store
from tests.support.cli import as_json, refusal
from tests.support.forges.github import GitHubServer

pytestmark = pytest.mark.usefixtures("outside_any_checkout")


def resolve(written, kind=None):
    return resolve_intent(Store(home()), str(written), None, Redactor(), kind)[0]


def fly(written):
    return as_json("fly", written, "--kind", "investigate-host", code=None)["flight"]


def listed(written):
    return [one["flight"] for one in as_json("flights", "--intent", written)]


def test_flights_are_found_by_any_spelling_with_no_request(github, tmp_path):
    (tmp_path / "a.md").write_text("Tax")
    item, file = fly(github.add_issue("acme/shop", "Tax")), fly("a.md")
    github.requests.clear()
    (tmp_path / "a.md").unlink()
    assert (listed("Acme/Shop#12"), listed("acme/shop#13"), listed(tmp_path / "a.md")) == ([item], [], [file])
    assert not github.requests
    assert "only its title" in resolve("acme/shop#12").caveats[0]


def test_a_link_to_another_host_is_keyed_and_not_fetched():
    with GitHubServer() as other:
        url = other.add_issue("acme/shop", "Tax")
        intent = resolve(url)
        assert intent.subject is None
        assert "not fetched" in intent.caveats[0]
        assert intent.key == resolve(f"{url}/#top").key != resolve(f"{url}3").key
        assert resolve(f"{other.url}/acme/shop").key.startswith("link:")
        assert not other.requests


@pytest.mark.parametrize(
    ("name", "kind", "subject"),
    [
        ("a.txt", "investigate", "tracker"),
        ("a.md", "diagnose", "log"),
        ("a.MD", None, "tracker"),
        ("a.txt", None, "log"),
    ],
)
def test_the_kind_says_what_a_file_is(tmp_path, name, kind, subject):
    (tmp_path / name).write_text("Tax")
    assert resolve(name, kind).subject.type == subject


def test_a_files_key_follows_its_repository_and_path(history, tmp_path):
    history.git("remote", "add", "origin", "git@example.com:acme/shop.git")
    (ticket := history.folder / "a.md").write_text("One")
    key = resolve(ticket).key
    ticket.write_text("Two")
    (tmp_path / "link.md").symlink_to(ticket)
    assert key == resolve("history/../history/a.md").key == resolve("link.md").key
    history.git("remote", "set-url", "origin", "git@example.com:acme/other.git")
    assert resolve(ticket).key != key


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_is_saved(tmp_path, encoding):
    (tmp_path / "é a.md").write_bytes("# Café\r\n\r\nhush-hush-1\r\n".encode(encoding))
    assert item_text("é a.md", None, Redactor()) == "# Café\n\nhush-hush-1\n"
    assert "hush" not in item_text("é a.md", None, Redactor(["hush-hush-1"]))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b" \n", "no text"), (b"%PDF-1.7", "binary"), (b"x" * 20_000_001, "20 MB")],
    ids=["empty", "binary", "huge"],
)
def test_an_unusable_file_names_its_cause(tmp_path, content, cause):
    (tmp_path / "a.md").write_bytes(content)
    with pytest.raises(BadInput, match=cause):
        item_text("a.md", None, Redactor())


def test_a_mistyped_file_is_not_text():
    for written in ("ticket.md", "./ticket", "./my ticket.md"):
        assert "There is no file" in refusal("fly", written)
    for written in ("Fix the typo in README.md", "Node.js", "See #12 first"):
        assert resolve(written).key is None
