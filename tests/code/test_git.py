import pytest

from tailplane.code import program
from tailplane.code.git import MAX_FILE_BYTES, GitRepository
from tailplane.code.repository import Commit, FileChange, Match
from tailplane.facts.errors import BadInput
from tests.support.forges.git_folder import GitFolder

ODD = "docs/my café [1].txt"
MOVED = "".join(f"row {n}\n" for n in range(20))


@pytest.fixture
def folder(tmp_path):
    folder = GitFolder(tmp_path / "app")
    folder.commit("Start", {"src/a.py": "one = 1\ntwo = 2\n", "old.txt": MOVED, "gone.txt": "bye\n"})
    changed = {"src/a.py": "one = 1\ntwo = 22\n", ODD: "\ufeff--naïve\r\n", "logo.png": b"two\0\1"}
    folder.commit("Change two", changed | {"old.txt": None, "new.txt": MOVED, "gone.txt": None})
    return folder


@pytest.fixture
def repository(folder):
    return GitRepository(folder.path / "src", "HEAD")


def test_it_reads_its_commit_whatever_is_checked_out(folder, repository):
    folder.commit("Later", {"src/a.py": "later\n", "later.txt": ""})
    assert repository.paths() == (ODD, "logo.png", "new.txt", "src/a.py")
    assert repository.read("./src/a.py") == "one = 1\ntwo = 22\n"
    assert repository.read("src/a.py", "HEAD~1") == "one = 1\ntwo = 2\n"
    assert repository.read(ODD) == "--naïve\r\n"
    assert repository.search("later", None, 5) == []


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("absent.py", "does not exist"),
        ("src/*.py", "does not exist"),
        (":(top)src/a.py", "does not exist"),
        ("--help", "does not exist"),
        (".git/config", "does not exist"),
        ("src/", "folder"),
        ("", "root"),
        ("src/../../a", "outside"),
        ("/src/a.py", "outside"),
        ("logo.png", "binary"),
        ("a\0b", "NUL"),
        ("a" * 9000, "too long"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_path_that_cannot_be_read_says_why(repository, path, cause):
    with pytest.raises(BadInput, match=cause):
        repository.read(path)


def test_a_symlink_leads_nowhere(folder, tmp_path):
    (tmp_path / "outside.txt").write_text("private")
    (folder.path / "new.txt").unlink()
    (folder.path / "new.txt").symlink_to("../outside.txt")
    repository = GitRepository(folder.path, folder.commit("Link", {"z.txt": "z\n"}))
    assert repository.read("new.txt") == "../outside.txt"
    link, after = repository.changes(None)
    assert "+../outside.txt" in link.patch
    assert after.patch == "@@ -0,0 +1 @@\n+z"


def test_a_huge_file_is_listed_and_searched_but_not_shown(folder):
    huge = "filler line\n" * (MAX_FILE_BYTES // 10) + "needle\n"
    repository = GitRepository(folder.path, folder.commit("Data", {"data.txt": huge}))
    assert [(change.path, change.patch) for change in repository.changes(None)] == [("data.txt", "")]
    assert repository.search("needle", None, 5) == [Match("data.txt", huge.count("\n"), "needle")]
    with pytest.raises(BadInput, match="too large"):
        repository.read("data.txt")


def test_search(folder, repository):
    for setting in ("color.ui=always", "grep.column=true", "grep.patternType=fixed"):
        folder.git("config", *setting.split("="))
    assert repository.search(r"two|\d{3}", None, 5) == [Match("src/a.py", 2, "two = 22")]
    assert repository.search("--naï", "docs", 5) == [Match(ODD, 1, "--naïve")]
    assert [match.n for match in repository.search("row", ".", 3)] == [1, 2, 3]
    for pattern, path in [("a(", None), ("", None), ("one", "absent")]:
        with pytest.raises(BadInput):
            repository.search(pattern, path, 5)


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_utf16_files_are_searched_in_order_with_the_rest(folder, monkeypatch, locale):
    monkeypatch.setenv("LC_ALL", locale)
    files = {
        "a b/setup.ps1": "one\r\ntwo café\r\n".encode("utf-16"),
        "z.sql": "\ufefftwo café".encode("utf-16-be"),
        "noise.bin": b"\0\n\xff\xfe" + "two".encode("utf-16-le"),
    }
    repository = GitRepository(folder.path, folder.commit("Windows", files))
    first, last = Match("a b/setup.ps1", 2, "two café"), Match("z.sql", 1, "two café")

    assert repository.search("^two", None, 5) == [first, Match("src/a.py", 2, "two = 22"), last]
    assert repository.search("café$", None, 5) == [first, last]
    assert repository.search("two", None, 1) == repository.search("two", "a b", 5) == [first]


def test_changes(repository):
    edit = FileChange("src/a.py", None, "modified", 1, 1, "@@ -1,2 +1,2 @@\n one = 1\n-two = 2\n+two = 22")
    assert repository.changes(None) == [
        FileChange(ODD, None, "added", 1, 0, "@@ -0,0 +1 @@\n+\ufeff--naïve"),
        FileChange("gone.txt", None, "removed", 0, 1, "@@ -1 +0,0 @@\n-bye"),
        FileChange("logo.png", None, "added", 0, 0, ""),
        FileChange("new.txt", "old.txt", "renamed", 0, 0, ""),
        edit,
    ]
    for revisions in ("HEAD^", "HEAD~1..HEAD", "HEAD~1...main"):
        assert repository.changes(revisions, "src") == [edit]
    assert repository.changes("HEAD") == []


def test_a_first_commit_adds_everything_and_a_merge_brings_in_its_branch(folder):
    assert [change.status for change in GitRepository(folder.path, "HEAD~1").changes(None)] == ["added"] * 3
    folder.git("switch", "-q", "-c", "side", "HEAD~1")
    folder.commit("Side", {"side.txt": "side\n"})
    folder.git("switch", "-q", "main")
    folder.git("merge", "-q", "side", "-m", "Merge")
    assert [change.path for change in GitRepository(folder.path, "HEAD").changes(None)] == ["side.txt"]


def test_log_and_blame(folder, repository):
    folder.git("config", "blame.ignoreRevsFile", "absent")
    latest = Commit(repository.commit, "2024-05-06T07:00:00Z", "Zoë", "Change two")
    assert repository.log(None, None, 1) == repository.log("HEAD~1", None, 9) == [latest]
    assert [commit.subject for commit in repository.log(None, "gone.txt", 9)] == ["Change two", "Start"]
    first, second = repository.blame("src/a.py", 1, 99)
    assert (first.commit.subject, second) == ("Start", (2, latest, "two = 22"))
    assert repository.blame(ODD, 1, 1) == [(1, latest, "--naïve")]
    with pytest.raises(BadInput, match="has 2 lines"):
        repository.blame("src/a.py", 3, 4)


@pytest.mark.parametrize("rev", ["--output=written", "HEAD..--output=written", "nope", "HEAD:src", "HEAD~9"])
def test_a_revision_is_a_commit_or_is_refused(folder, repository, rev):
    for ask in (repository.changes, lambda rev: repository.log(rev, None, 5), lambda rev: repository.read(ODD, rev)):
        with pytest.raises(BadInput, match="not a commit"):
            ask(rev)
    assert folder.git("status", "--porcelain") == ""


def test_configured_diff_programs_are_not_run(folder):
    commit = folder.commit("Filter", {".gitattributes": "*.py diff=loud\n"})
    for setting in ("diff.loud.textconv", "diff.loud.command", "diff.external"):
        folder.git("config", setting, "echo converted")
    assert "converted" in folder.git("diff", "HEAD~2", "--", "src")
    repository = GitRepository(folder.path, commit)
    assert repository.changes("HEAD~2", "src")[0].patch.endswith("+two = 22")
    assert repository.blame("src/a.py", 1, 1)[0].text == "one = 1"
    assert repository.search("converted", None, 5) == []


def test_a_shallow_clone_says_what_it_lacks(folder, tmp_path):
    folder.git("clone", "-q", "--depth=1", folder.path.as_uri(), str(tmp_path / "shallow"))
    repository = GitRepository(tmp_path / "shallow", "HEAD")
    assert repository.read("new.txt") == MOVED
    for revisions in (None, "HEAD~1"):
        with pytest.raises(BadInput, match="shallow"):
            repository.changes(revisions)


def test_a_folder_that_is_no_repository_is_refused(tmp_path):
    with pytest.raises(BadInput, match="git checkout"):
        GitRepository(tmp_path, "HEAD")


def test_output_past_the_limit_is_dropped_in_whole_records(repository, monkeypatch):
    monkeypatch.setattr(program, "MAX_OUTPUT_BYTES", 150)
    assert repository.search("row", None, 99) == [Match("new.txt", 1, "row 0"), Match("new.txt", 2, "row 1")]
    with pytest.raises(BadInput, match="Too many files"):
        repository.changes(None)


def test_git_is_stopped_at_the_time_limit(folder, monkeypatch):
    monkeypatch.setattr(program, "TIME_LIMIT_SECONDS", 0.05)
    with pytest.raises(BadInput, match="took more than"):
        program.run_git(folder.path, "-c", "alias.slow=!sleep 1", "slow")
