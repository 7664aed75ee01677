from concurrent.futures import ThreadPoolExecutor

import pytest

from tailplane.code.repository import Commit, FileChange, Match, PartialMatches
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.forges.git import snapshot
from tailplane.forges.github import repository as github_repository

ODD = "odd #1?/50% café.txt"


@pytest.fixture
def project(github, shop):
    return github.add_repository("acme/shop", shop.folder)


@pytest.fixture
def repository(project, forge, shop):
    return forge.repository("acme/shop", shop.commits[2])


@pytest.mark.parametrize("tree_limit", [100_000, 3])
def test_lists_every_file_even_when_github_truncates(project, repository, shop, tree_limit):
    project.source.tree_limit = tree_limit
    assert repository.paths() == sorted(shop.git("ls-tree", "-rz", "--name-only", "main").strip("\0").split("\0"))


def test_reads_at_the_pinned_commit_or_a_revision(repository):
    assert repository.read("./docs/../shop/cart.py").endswith("sum(items) + 1\n")
    assert repository.read("shop/cart.py", "HEAD~1").endswith("sum(items)\n")
    assert repository.read("shop/old.py", "release/1.0") == "RATE = 0.2\n"
    assert repository.read(ODD).splitlines() == ["first", "second"]
    assert repository.read("big.txt").count("\n") == 70_000


@pytest.mark.parametrize(
    ("path", "cause"), [("shop", "folder"), (".", "top folder"), ("logo.png", "binary"), ("no.py", "no file 'no.py'")]
)
def test_what_cannot_be_read_says_why(repository, path, cause):
    with pytest.raises(BadInput, match=cause):
        repository.read(path)


@pytest.mark.parametrize(
    "name", ["../../other/repo", "shop/../../x", "/etc/passwd", "a\nb", "a\0b", "\ud800"], ids=ascii
)
def test_a_name_that_leads_outside_makes_no_request(github, repository, name):
    for ask in (
        lambda: repository.read(name),
        lambda: repository.read("shop/cart.py", name),
        lambda: repository.search("x", name, 1),
        lambda: repository.changes(name),
        lambda: repository.changes(f"HEAD..{name}"),
        lambda: repository.log(None, name, 1),
        lambda: repository.blame(name, 1, 1),
    ):
        with pytest.raises(BadInput):
            ask()
    assert github.requests == []


@pytest.mark.parametrize("revision", ["other:main", "main?x=1", "--all", "a..b..c"])
def test_a_range_cannot_name_another_repository_or_an_option(github, repository, revision):
    with pytest.raises(BadInput, match="not a revision"):
        repository.changes(revision)
    assert github.requests == []


@pytest.mark.parametrize("path", ["%2e%2e/%2e%2e/x", "a?ref=main", "a#b", "..\\..\\x"])
def test_url_syntax_in_a_path_stays_in_the_path(github, repository, path):
    with pytest.raises(BadInput):
        repository.read(path)
    [request] = github.requests
    assert request.path.startswith("/repos/acme/shop/contents/")
    assert (request.path.count("/"), request.query) == (5 + path.count("/"), {"ref": repository.commit})


def test_search_fetches_one_tarball_and_the_files_that_it_lacks(github, repository):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: repository.search(r"total\(?", None, 10), range(4)))
    expected = [Match("shop/cart.py", 1, "def total(items):"), Match("tests/test_cart.py", 1, "assert total([1]) == 1")]
    assert results == [expected] * 4
    assert repository.search("^second$", None, 10) == [Match(ODD, 2, "second")]
    assert [match.path for match in repository.search("Page", "docs/", 2)] == ["docs/page0.md", "docs/page1.md"]
    assert len(github.storage_requests) == 1


def test_a_narrow_search_needs_no_tarball(github, repository):
    assert repository.search("(?i)rate", "shop", 10) == [Match("shop/tax.py", 1, "RATE = 0.2")]
    assert github.storage_requests == []


@pytest.mark.parametrize(
    ("pattern", "path", "cause"), [("(?<=a)b", None, "RE2"), ("", None, "empty"), ("a", "sho", "no file or folder")]
)
def test_an_unusable_search_says_why(repository, pattern, path, cause):
    with pytest.raises(BadInput, match=cause):
        repository.search(pattern, path, 1)


@pytest.mark.parametrize("limit", ["MAX_DOWNLOAD_BYTES", "MAX_UNPACKED_BYTES"])
def test_an_oversized_tarball_is_tried_once_and_narrow_searches_still_work(github, repository, monkeypatch, limit):
    monkeypatch.setattr(snapshot, limit, 1000)
    for _ in range(2):
        with pytest.raises(BadInput, match="too large to search"):
            repository.search("total", None, 1)
    assert len(github.storage_requests) == 1
    assert repository.search("total", "shop/cart.py", 1) == [Match("shop/cart.py", 1, "def total(items):")]


def test_a_damaged_tarball_is_fetched_again_next_time(github, repository):
    github.fail("/storage/", 200, body=b"not a tarball", times=1)
    with pytest.raises(ServiceError, match="damaged"):
        repository.search("total", None, 1)
    assert len(repository.search("total", None, 1)) == 1


def test_no_match_is_not_claimed_for_files_that_were_not_searched(repository, monkeypatch):
    monkeypatch.setattr(snapshot, "FEW_FILES", 0)
    with pytest.raises(BadInput, match="were not searched"):
        repository.search("assert", None, 1)


def test_matches_say_when_files_were_not_searched(repository, monkeypatch):
    monkeypatch.setattr(snapshot, "FEW_FILES", 0)
    assert isinstance(repository.search("total", None, 5), PartialMatches)
    assert not isinstance(repository.search("total", "shop", 5), PartialMatches)


def test_a_commit_with_more_files_than_github_lists_is_refused(github, forge, history, monkeypatch):
    monkeypatch.setattr(github_repository, "_COMMIT_PAGES", 1)
    history.commit("Start", {"a.txt": "a\n"})
    head = history.commit("Grow", {f"f{n}.txt": f"{n}\n" for n in range(101)})
    github.add_repository("acme/shop", history.folder)
    with pytest.raises(BadInput, match="only the first 100 files"):
        forge.repository("acme/shop", head).changes(None)


def test_changes_of_the_commit_and_of_a_range(repository, shop):
    patch = "@@ -1,2 +1,2 @@\n def total(items):\n-    return sum(items)\n+    return sum(items) + 1"
    fee = FileChange("shop/cart.py", None, "modified", 1, 1, patch)
    gone = FileChange("shop/gone.py", None, "removed", 0, 1, "@@ -1 +0,0 @@\n-pass")
    renamed = FileChange("shop/tax.py", "shop/old.py", "renamed", 0, 0, "")
    assert repository.changes(None) == repository.changes("HEAD^..HEAD") == [fee]
    assert repository.changes(shop.commits[0]) == repository.changes("release/1.0...", "shop") == [fee, gone, renamed]
    assert repository.changes("HEAD~2", "shop/old.py") == [renamed]
    with pytest.raises(BadInput, match="abc123"):
        repository.changes("abc123")


def test_changes_past_githubs_300_files_are_still_listed(github, forge, history):
    base = history.commit("Start", {"y.txt": "kept\n", "z1.txt": "old\n", "z2.txt": "doomed\n"})
    many = {f"f{n:03}.txt": f"{n}\n" for n in range(302)}
    head = history.commit("Grow", many | {"z1.txt": "new\n", "z2.txt": None})
    github.add_repository("acme/shop", history.folder)
    expected = dict.fromkeys(many, "added") | {"z1.txt": "modified", "z2.txt": "removed"}
    for revisions in (base, None):
        assert {one.path: one.status for one in forge.repository("acme/shop", head).changes(revisions)} == expected


def test_log_is_newest_first(repository, shop):
    def subjects(*arguments):
        return [commit.subject for commit in repository.log(*arguments)]

    assert repository.log(None, None, 1) == [Commit(shop.commits[2], "2025-03-04T12:00:00Z", "Tester", "Add a fee")]
    assert subjects(None, "shop/cart.py", 10) == ["Add a fee", "Start"]
    assert subjects("HEAD~2", None, 10) == ["Add a fee", "Tidy"]
    assert subjects("HEAD~2..main", "shop/cart.py", 10) == ["Later", "Add a fee"]


def test_blame(github, repository):
    blamed = [(line.n, line.commit.subject, line.text) for line in repository.blame("shop/cart.py", 1, 99)]
    assert blamed == [(1, "Start", "def total(items):"), (2, "Add a fee", "    return sum(items) + 1")]
    with pytest.raises(BadInput, match="lines 1 to 2"):
        repository.blame("shop/cart.py", 3, 4)
    github.fail("/graphql", 200, body={"data": {"repository": None}, "errors": [{"type": "FORBIDDEN"}]})
    with pytest.raises(BadInput, match="would not give the blame"):
        repository.blame("shop/cart.py", 1, 1)
