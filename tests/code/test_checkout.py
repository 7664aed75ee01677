import pytest

from tailplane.code.checkout import Remote, find_checkout
from tailplane.facts.errors import BadInput, ServiceError
from tests.support.forges.git_folder import GitFolder


@pytest.fixture
def folder(tmp_path):
    return GitFolder(tmp_path / "my café")


def test_the_root_is_found_from_anywhere_in_the_work_tree(folder, tmp_path):
    folder.commit("Start", {"src/a.py": ""})
    for inside in (".", "src", "src/a.py"):
        assert find_checkout(folder.path / inside).root == folder.path.resolve()
    for outside in (tmp_path, folder.path / ".git", folder.path / "absent"):
        assert find_checkout(outside) is None


def test_an_empty_repository_has_a_name_and_a_branch_but_no_commit(folder):
    checkout = find_checkout(folder.path)
    assert (checkout.name, checkout.origin, checkout.branch()) == ("my café", None, "main")
    assert checkout.resolve("HEAD") is None


@pytest.mark.parametrize(
    ("url", "remote"),
    [
        ("https://github.com/acme/app.git", Remote("github.com", "acme/app")),
        ("https://me:p@ss@GitHub.com/acme/app/", Remote("github.com", "acme/app")),
        ("http://127.0.0.1:3000/acme/app", Remote("127.0.0.1:3000", "acme/app")),
        ("git@gitlab.example:group/sub/app.git", Remote("gitlab.example", "group/sub/app")),
        ("ssh://git@git.example:2222/acme/app.git", Remote("git.example", "acme/app")),
        ("ssh://git@ssh.github.com:443/acme/app.git", Remote("github.com", "acme/app")),
        ("hub:acme/app", Remote("github.com", "acme/app")),
        ("/srv/git/app.git", None),
        ("file:///srv/git/app.git", None),
        ("C:/git/app", None),
    ],
)
def test_the_origin_is_read_without_credentials(folder, url, remote):
    folder.git("config", "url.https://github.com/.insteadOf", "hub:")
    folder.git("remote", "add", "origin", url)
    checkout = find_checkout(folder.path)
    assert checkout.origin == remote
    assert checkout.name == (remote.repository if remote else "my café")


def test_revisions_resolve_to_commits_or_to_nothing(folder):
    first = folder.commit("Start", {})
    folder.git("tag", "-a", "v1", "-m", "One")
    folder.git("switch", "-q", "--detach")
    checkout = find_checkout(folder.path)
    assert checkout.branch() is None
    assert {checkout.resolve(rev) for rev in ("HEAD", "v1", first[:8])} == {first}
    assert {checkout.resolve(rev) for rev in ("", "nope", "--all", "^HEAD", "HEAD..HEAD", "1" * 40)} == {None}


def test_only_tracked_changes_make_it_dirty(folder):
    folder.commit("Start", {"a.py": "1"})
    checkout = find_checkout(folder.path)
    (folder.path / "ci.log").write_text("failed")
    assert not checkout.is_dirty()
    (folder.path / "a.py").write_text("22")
    assert checkout.is_dirty()


def test_a_hooks_environment_does_not_redirect_it(folder, tmp_path, monkeypatch):
    commit = folder.commit("Start", {})
    monkeypatch.setenv("GIT_DIR", str(GitFolder(tmp_path / "other").path / ".git"))
    assert find_checkout(folder.path).resolve("HEAD") == commit


def test_the_advice_on_another_users_repository_names_the_root_that_git_wants(folder, tmp_path, monkeypatch):
    folder.commit("Start", {"src/a.py": ""})
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "no-settings"))
    with pytest.raises(BadInput, match="my café, which another user owns"):
        find_checkout(folder.path / "src")


def test_missing_git_is_named(folder, monkeypatch):
    monkeypatch.setenv("PATH", str(folder.path))
    with pytest.raises(ServiceError, match="install git"):
        find_checkout(folder.path)
