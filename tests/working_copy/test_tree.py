import codecs

import pytest

from tailplane.facts.errors import BadInput
from tailplane.reports.patches import readable_patch
from tailplane.working_copy import WorkingCopy
from tailplane.working_copy.paths import OffLimits, tree_path
from tailplane.working_copy.text_files import TextFile


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_patch_rebuilds_the_tree_and_the_source_is_never_written_to(repo):
    before = files_in(repo.path)
    with WorkingCopy(repo.path, "HEAD") as first, WorkingCopy(repo.path, "HEAD") as second:
        first.write("données/logo.bin", bytes(range(256)))
        first.write("run.sh", b"echo two \r\n")
        first.delete("src/old.txt")
        second.apply(first.patch())
        assert second.tree == first.tree
        folder = second.checkout()
        assert (folder / "run.sh").stat().st_mode & 0o100
        assert (folder / "données/logo.bin").read_bytes() == bytes(range(256))
        assert not (folder / ".git").exists()
        with pytest.raises(BadInput, match="does not apply"):
            second.apply(first.patch())
        assert second.tree == first.tree
    assert not folder.exists()
    assert files_in(repo.path) == before


def test_the_folder_counts_only_when_it_is_absorbed(repo):
    with WorkingCopy(repo.path, "HEAD") as working_copy:
        (working_copy.checkout() / "left.txt").write_text("over")
        folder = working_copy.checkout()
        assert not (folder / "left.txt").exists()
        (folder / "README.md").rename(folder / "READ.md")
        (folder / "cache.pyc").write_text("ignored")
        repo.git("init", "-q", str(folder / "nested"))
        (folder / "nested/a.txt").write_text("a")
        assert working_copy.patch() == b""
        working_copy.write("later.txt", b"kept")
        assert working_copy.absorb() == ("READ.md", "README.md", "nested/a.txt")
        assert working_copy.read("later.txt") == b"kept"


def test_no_filter_or_attribute_of_the_repository_applies(repo):
    repo.commit("Attributes", {".gitattributes": "*.py filter=shout eol=crlf -diff\n"})
    repo.git("config", "--file", str(repo.path / ".git/config"), "filter.shout.smudge", "tr A-Z a-z")
    with WorkingCopy(repo.path, "HEAD") as working_copy:
        assert (working_copy.checkout() / "src/tax.py").read_bytes() == b"RATE = 1\nROUND = 2\n"
        working_copy.write("src/tax.py", b"RATE = 3\n")
        assert b"+RATE = 3\n" in working_copy.patch()


def test_a_shallow_linked_worktree_is_read_with_its_edits(repo, tmp_path):
    repo.commit("More", {"b.txt": "b\n"})
    repo.git("clone", "-q", "--depth=1", repo.path.as_uri(), str(tmp_path / "clone"))
    repo.git("-C", str(tmp_path / "clone"), "worktree", "add", "-q", str(tmp_path / "linked"))
    with WorkingCopy(tmp_path / "linked/src", "HEAD") as working_copy:
        working_copy.write("src/tax.py", b"RATE = 3\nROUND = 2\n")
        reader = working_copy.repository
        assert [line.commit.subject for line in reader.blame("src/tax.py", 1, 2)] == ["Edited in this flight", "More"]
        assert reader.read("src/tax.py", "HEAD").startswith("RATE = 1")
        assert [change.path for change in reader.changes("main")] == ["src/tax.py"]


def test_links_and_submodules_are_not_written_through(repo):
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    repo.git("commit", "-qm", "Submodule")
    with WorkingCopy(repo.path, "HEAD") as working_copy:
        for path in ("link", "link/a.txt", "lib", "lib/a.txt"):
            with pytest.raises(OffLimits):
                working_copy.write(path, b"a")
        for path in ("src", "README.md/a"):
            with pytest.raises(BadInput):
                working_copy.write(path, b"a")
        working_copy.checkout()
        assert (working_copy.absorb(), working_copy.patch()) == ((), b"")


@pytest.mark.parametrize(
    "path",
    [
        *(".git", ".git/config", "a/.GIT/hooks/x", ".git./x", ".git /x", "GIT~1/x", ".g\u200cit/x", ".git::$DATA/x"),
        *("a\\.git\\x", "../a", "a/../b", "/a", "C:/a", "a\nb"),
    ],
)
def test_refused_paths(path):
    with pytest.raises(OffLimits):
        tree_path(path)


def test_a_path_has_one_spelling():
    assert tree_path("./.github//./a.git") == ".github/a.git"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\nb\nc", b"x\ny\nz\nc"),
        (b"a\r\nb\r\nc\n", b"x\r\ny\r\nz\r\nc\n"),
        (codecs.BOM_UTF8 + b"a\nb\xe9\xff", codecs.BOM_UTF8 + b"x\ny\nz\xe9\xff"),
        ("a\r\nb é".encode("utf-16"), "x\r\ny\r\nz é".encode("utf-16")),
    ],
)
def test_an_edit_keeps_the_form_of_the_file(before, after):
    assert TextFile.of(before).edited("a\nb", "x\ny\nz").data == after


def test_a_rewrite_keeps_it_too():
    assert TextFile.of(codecs.BOM_UTF8 + b"a\r\n").rewritten("b\nc\n").data == codecs.BOM_UTF8 + b"b\r\nc\r\n"
    with pytest.raises(BadInput, match="not UTF-8"):
        TextFile.of(b"caf\xe9").rewritten("caf\ufffd!")


@pytest.mark.parametrize(("old", "fault"), [("", "empty"), ("b", "not in the file"), ("aa", "more than once")])
def test_old_must_match_once(old, fault):
    with pytest.raises(BadInput, match=fault):
        TextFile.of(b"aaa").edited(old, "x")


def test_a_reviewer_sees_what_a_terminal_would_act_on():
    patch = "+a\x1b[2K\rb\u202e é\n".encode() + b"+\xff\nGIT binary patch\nliteral 1\nIcm\n\ndiff --git a/b b/b\n"
    assert readable_patch(patch) == "+a\\x1b[2K\\rb\\u202e é\n+\\xff\nBinary content changed.\ndiff --git a/b b/b\n"


def numbered(count, **changed):
    return "".join(f"{changed.get(f'line{number}', number)}\n" for number in range(1, count + 1)).encode("utf-16")


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        # Git stores this one as a delta.
        (
            numbered(900),
            numbered(900, line500="上"),
            "UTF-16.\n@@ -497,7 +497,7 @@\n 497\n 498\n 499\n-500\n+上\n 501\n",
        ),
        (numbered(6000), numbered(6000, line9="a", line5990="b"), "UTF-16.\n@@ -6,5988 +6,5988 @@\n-6\n"),
        (b"caf\xe9\n", b"caf\xe9\n\0run()", " caf\\xe9\n+\\x00run()\n\\ No newline at end of file\n"),
        (b"a\n", "a\n".encode("utf-16"), "read as UTF-8 to UTF-16.\n"),
        (bytes(range(256)) * 9, bytes(range(256)) * 9 + b"x", "\nBinary content changed.\n"),
    ],
    ids=["delta", "long", "nul-added", "recoded", "binary"],
)
def test_a_change_that_git_calls_binary_applies_and_shows_its_text(repo, before, after, shown):
    repo.commit("More", {"file": before})
    with WorkingCopy(repo.path, "HEAD") as first, WorkingCopy(repo.path, "HEAD") as second:
        first.write("file", after)
        second.apply(patch := first.patch())
        assert second.read("file") == after
    assert shown in readable_patch(patch)
