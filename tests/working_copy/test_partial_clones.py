"""Real partial clones, of a remote that counts its requests."""

import pytest

from tailplane.code.git import GitRepository
from tailplane.facts.errors import ServiceError
from tailplane.runner.hidden import HiddenFiles
from tailplane.working_copy import WorkingCopy
from tailplane.working_copy.private_git import PrivateGit
from tests.support.cli import as_json, tailplane
from tests.support.forges.git_folder import GitFolder
from tests.support.models import call, say
from tests.support.rules import PRODUCES, apply_rules, kind, loop

VERSIONS = 6
BODY = "".join(f"def step_{n}(): ...\n" for n in range(20))


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    """src/tax.py was once src/vat.py, and gains a line in each commit."""
    folder = GitFolder(tmp_path_factory.mktemp("upstream") / "shop")
    folder.git("config", "uploadpack.allowFilter", "true")
    folder.git("config", "uploadpack.allowAnySHA1InWant", "true")
    folder.commit("Start", {f"src/part_{n}.py": f"PART = {n}\n" for n in range(12)} | {"docs/guide.md": "Guide\n"})
    text = BODY
    for n in range(VERSIONS):
        text += f"REFUND_{n} = {n}\n"
        name = "src/vat.py" if n < 3 else "src/tax.py"
        folder.commit(f"Refund {n}", {name: text} | ({"src/vat.py": None} if n == 3 else {}))
    return folder


class Clone:
    def __init__(self, upstream, path, leaving_out):
        self.path, self._upstream = path, upstream
        upstream.git("clone", "-q", "--sparse", f"--filter={leaving_out}", upstream.path.as_uri(), str(path))
        self._log = path.with_name("requests")
        self._log.touch()
        self.git("config", "remote.origin.uploadpack", f"echo >> '{self._log}'; git-upload-pack")

    def git(self, *arguments):
        return self._upstream.git("-C", str(self.path), *arguments)

    @property
    def requests(self):
        return len(self._log.read_text())

    def lose_remote(self):
        self.git("remote", "set-url", "origin", self.path.with_name("gone").as_uri())


@pytest.fixture(params=["blob:none", "tree:0"])
def clone(upstream, tmp_path, request):
    return Clone(upstream, tmp_path / "clone", request.param)


@pytest.fixture
def blobless(upstream, tmp_path):
    return Clone(upstream, tmp_path / "clone", "blob:none")


def test_locate_answers_as_in_a_full_clone_after_two_requests(upstream, clone):
    found = as_json("locate", "REFUND_5 is wrong", "--repo", clone.path)

    assert clone.requests <= 2
    assert found["files"][0]["path"] == "src/tax.py"
    assert found == as_json("locate", "REFUND_5 is wrong", "--repo", upstream.path)
    assert not clone.git("status", "--porcelain")


def test_locate_fetches_nothing_outside_its_paths(upstream, blobless):
    as_json("locate", "The guide is wrong", "--repo", blobless.path, "--path", "docs")

    lacking = blobless.git("rev-list", "--objects", "--missing=print", "HEAD").split()
    assert "?" + upstream.git("rev-parse", "HEAD:src/tax.py") in lacking
    assert "?" + upstream.git("rev-parse", "HEAD:docs/guide.md") not in lacking


@pytest.mark.parametrize(
    ("read", "most_requests"),
    [
        (lambda one: one.search("PART", "src", 50), 1),
        (lambda one: one.changes(f"HEAD~{VERSIONS}..HEAD"), 2),
        (lambda one: one.log(None, "src/tax.py", 10), 1),
        (lambda one: one.blame("src/tax.py", 1, 26), 5),
    ],
)
def test_a_read_fetches_in_bulk(upstream, clone, read, most_requests):
    found = read(GitRepository(clone.path, "HEAD"))

    assert found
    assert found == read(GitRepository(upstream.path, "HEAD"))
    assert clone.requests <= most_requests


def test_a_hidden_file_is_traced_through_its_rename(clone):
    files = HiddenFiles(GitRepository(clone.path, "HEAD"), ["src/vat.py"], clone.path)

    assert files.is_hidden("src/tax.py")
    assert clone.requests <= 2


def test_an_edited_working_copy_still_has_diffs_and_blame(upstream, clone):
    def read(path):
        with WorkingCopy(path, "HEAD") as copy:
            copy.write("src/tax.py", copy.read("src/tax.py") + b"NEW = 1\n")
            assert (copy.checkout() / "src/part_7.py").read_text() == "PART = 7\n"
            return copy.repository.changes("HEAD~4"), copy.repository.blame("src/tax.py", 1, 26), copy.patch()

    assert read(clone.path) == read(upstream.path)


def test_many_old_commits_are_fetched_together_and_then_need_no_remote(upstream, clone, tmp_path):
    commits = upstream.git("rev-list", "HEAD").split()
    private = PrivateGit(tmp_path / "private", clone.path)

    private.fetch(commits)

    assert 1 <= clone.requests <= 2
    clone.lose_remote()
    private.fetch(commits)
    for commit in commits:
        private.run("read-tree", "--reset", "-u", commit)
    assert not (private.root / "src/tax.py").exists()
    assert (private.root / "src/part_7.py").exists()


def test_a_remote_that_is_gone_is_named_as_the_cause(blobless):
    blobless.lose_remote()

    with pytest.raises(ServiceError, match="is a partial clone"):
        GitRepository(blobless.path, "HEAD").read("src/tax.py")


@pytest.mark.parametrize("reachable", [True, False])
def test_a_change_is_made_or_fails_before_the_model_is_asked(blobless, serve, tmp_path, reachable):
    work = loop(moves=["edit", "read", "propose-landing"], executor="frontier")
    apply_rules(tmp_path, None, fix=kind(work, produces=[*PRODUCES, "change.manifest"]))
    edit = call("edit_file", path="src/part_7.py", old="7", new="8")
    model = serve(edit, call("propose_landing", title="Raise it", description="It was low."), say("Done."))
    if not reachable:
        blobless.lose_remote()

    flown = tailplane("fly", "Raise the part", "--kind", "fix", "--repo", blobless.path, code=0 if reachable else 1)

    if reachable:
        assert "+PART = 8" in tailplane("diff", 1).out
    else:
        assert "partial clone" in " ".join((flown.out + flown.err).split())
        assert not model.requests
