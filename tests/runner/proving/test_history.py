import subprocess

import pytest

from tailplane.facts.diagnosis import Failure
from tailplane.facts.proof import Package
from tailplane.proof.experiments import Setup
from tailplane.runner.proving.history import GitHistory
from tailplane.runner.proving.trees import Trees
from tailplane.runner.proving.unvaried import Unvaried
from tailplane.working_copy.private_git import PrivateGit

FAILURE = Failure(
    category="test", summary="assert 3 == 4", tests=("tests/test_cart.py::test_discount",), fingerprint="f"
)
LINES = [f"line_{n} = {n}\n" for n in range(1, 31)]


class Project:
    def __init__(self, folder):
        self.root, self.private = folder / "project", folder / "private"
        self.root.mkdir()
        self.git("init", "-q")

    def git(self, *words):
        who = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
        return subprocess.check_output(["git", *who, *words], cwd=self.root, text=True).strip()

    def commit(self, files):
        for path, text in files.items():
            (file := self.root / path).parent.mkdir(exist_ok=True)
            file.unlink() if text is None else file.write_bytes(text.encode())
        self.git("add", "-A")
        self.git("commit", "-qm", "Edit")
        return self.git("rev-parse", "HEAD")

    def open(self, base):
        self.trees = Trees(PrivateGit(self.private, self.root), self.git("rev-parse", "HEAD"))
        return GitHistory(self.trees, base, FAILURE)

    def undone(self, hunks, path):
        return self.trees.read(self.trees.tree_of(Setup(self.trees.head, undone=tuple(hunks))), path)


@pytest.mark.parametrize(
    ("path", "before", "after", "doubted"),
    [
        ("scripts/env.sh", "export N=3\n", "", (True, False)),
        ("package.json", '"test": "TZ=UTC jest"\n', '"test": "jest"\n', (True, False)),
        ("package.json", '{"version": "1", "scripts": {"a": "b"}}', '{"version": "2"}', (False, False)),
        ("package.json", '{"name": "core"}', '{"name": "@acme/core"}', (True, False)),
        ("package.json", '{"scripts": {"postinstall": "patch-package"}}', '{"scripts": {}}', (True, False)),
        ("pyproject.toml", '[project]\nversion = "1"', '[project]\nversion = "2"', (True, False)),
        (
            "pyproject.toml",
            "[project]\n",
            '# Ours\n[project]\ndescription = "A"\n[tool.ruff]\nfix = true',
            (False, False),
        ),
        ("tests/requirements.txt", "six\n", "\n", (True, False)),
        ("requirements.txt", "six\n", "# For the old API\nsix\n", (False, False)),
        ("patches/ms.patch", "-a\n", "-b\n", (True, False)),
        ("prisma/schema.prisma", "a\n", "b\n", (True, False)),
        ("shop/migrations/0002.py", "a = 1\n", "a = 2\n", (True, False)),
        ("shop/cart.py", "a = 1\n", "a = 2\n", (False, False)),
        ("tests/data/cart.json", "1", "2", (False, False)),
        ("shop/rates.txt", "1", "2", (True, False)),
        ("docs/rates.txt", "1", "2", (False, False)),
        ("build.log", "1", "2", (False, False)),
        ("Cargo.lock", "a\n", "b\n", (False, False)),
        (".github/workflows/ci.yml", "pip install -c pins.txt .\n", "pip install .\n", (False, True)),
        ("README.md", "pip install a\n", "pip install b\n", (False, False)),
    ],
)
def test_edits_that_no_run_follows_keep_the_change_a_suspect(project, path, before, after, doubted):
    (project.root / path).parent.mkdir(parents=True, exist_ok=True)
    base = project.commit({path: before})
    project.commit({path: after})
    project.open(base)
    unvaried = Unvaried(project.trees, base)
    assert (path in str(unvaried.doubt()), path in str(unvaried.doubt_of_packages())) == doubted
    assert "add --base" in Unvaried(project.trees, base, is_base_guessed=True).doubt()


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def edited(**lines):
    return "".join(lines.get(f"n{n}", line) for n, line in enumerate(LINES, 1))


def test_a_commit_is_undone_at_the_head_under_later_edits(project):
    base = project.commit({"a.py": edited()})
    guilty = project.commit({"a.py": edited(n10="bug = 1\n", n20="")})
    project.commit({"a.py": edited(n1="x = 1\ny = 2\nz = 3\n", n10="bug = 1\n", n20="")})
    history = project.open(base)

    hunks = sorted(history.undoing(base, guilty), key=lambda hunk: hunk.first)

    assert [(hunk.first, hunk.lines) for hunk in hunks] == [
        (12, ("-line_10 = 10", "+bug = 1")),
        (21, ("-line_20 = 20",)),
    ]
    assert project.undone(hunks, "a.py").decode() == edited(n1="x = 1\ny = 2\nz = 3\n")
    assert project.undone(hunks[1:], "a.py").decode() == edited(n1="x = 1\ny = 2\nz = 3\n", n10="bug = 1\n")
    assert [history.editors([hunk], base) for hunk in hunks] == [[guilty], [guilty]]
    assert history.editors(hunks, guilty) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [("a\r\nb\r\n", "a\r\nc\r\n"), ("a\nb", "a\nb\nc"), ("a\n", "z\na\n"), ("z\na\n", "a\n"), ("", "a\n"), ("a\n", ""),
     (None, "a\n"), ("a\n", None), ("\0a", "\0b"), ("a\fb\rc\n", "a\fb\rd\n")],
)  # fmt: skip
def test_undoing_everything_gives_the_old_bytes(project, old, new):
    base = project.commit({"keep": "x", **({} if old is None else {"a b.txt": old})})
    head = project.commit({"a b.txt": new})
    history = project.open(base)
    hunks = history.undoing(base, head)
    assert project.undone(hunks, "a b.txt") == (old if old is None else old.encode())
    assert history.editors(hunks, base) == [head]
    assert history.editors(hunks, head) == []


@pytest.mark.parametrize("text", ["a\n", "\0a"])
@pytest.mark.parametrize(
    ("was", "now", "edit"), [(0o755, 0o644, "made-not-executable"), (0o644, 0o755, "made-executable")]
)
def test_a_mode_is_a_hunk_of_its_own_with_its_own_editor(project, text, was, now, edit):
    (file := project.root / "tool").touch()
    file.chmod(was)
    base = project.commit({"tool": text})
    file.chmod(now)
    guilty = project.commit({})
    project.commit({"tool": f"{text}b\n"})
    history = project.open(base)

    [hunk] = history.undoing(base, guilty)

    assert (hunk.file_edit, hunk.lines, history.editors([hunk], base)) == (edit, (), [guilty])
    assert project.undone([hunk], "tool").decode() == f"{text}b\n"
    assert project.trees.mode(project.trees.tree_of(Setup(project.trees.head, undone=(hunk,))), "tool") == f"100{was:o}"


def test_links_deletions_and_renames_are_told_apart(project):
    (project.root / "was-link").symlink_to("old")
    base = project.commit({"now-link": "a\n", "old": edited(), "gone": "b\n", "empty": ""})
    for name in ("was-link", "now-link"):
        (project.root / name).unlink()
    (project.root / "now-link").symlink_to("new")
    head = project.commit({"was-link": "c\n", "old": None, "new": edited(n1=""), "gone": None, "empty": None, "e": ""})

    hunks = {hunk.path: hunk for hunk in project.open(base).undoing(base, head)}

    assert {path: (hunk.file_edit, hunk.renamed_to) for path, hunk in hunks.items() if hunk.file_edit} == {
        "now-link": ("made-link", None),
        "was-link": ("made-file", None),
        "old": ("renamed", "new"),
        "gone": ("deleted", None),
        "empty": ("deleted", None),
    }
    assert hunks["now-link"].lines == ("-a", "+new")
    assert project.trees.tree_of(Setup(head, undone=tuple(hunks.values()))) == project.git("rev-parse", "HEAD^^{tree}")


def test_carried_tests_meet_the_old_code(project):
    base = project.commit({"a.py": "old", "tests/test_a.py": "old"})
    project.commit({"a.py": "new", "tests/test_a.py": "new"})
    project.open(base)
    tree = project.trees.tree_of(Setup(base, carried=True))
    assert [project.trees.read(tree, path) for path in ("a.py", "tests/test_a.py")] == [b"old", b"new"]


def test_the_commit_and_hunk_that_share_the_failures_words_come_first(project):
    base = project.commit({"a.py": edited()})
    for n in range(4):
        project.commit({f"other{n}.py": "width = 1\n"})
    guilty = project.commit(
        {"a.py": edited(n2="# the cart's discount\nline_2 = 2\n", n9="x = 1\n", n20="discount = cart\n")}
    )
    head = project.commit({"README.md": "The cart has a discount.\n"})
    history = project.open(base)

    assert history.suspects(history.line(base, head)) == [guilty]
    assert [hunk.first for hunk in history.undoing(f"{guilty}^", guilty)] == [21, 10, 2]


@pytest.mark.parametrize(
    ("path", "old", "new", "chooses"),
    [
        ("requirements.txt", "Werkzeug<3\n", "Werkzeug\n", True),
        ("requirements.txt", "werkzeug\nflask\n", "werkzeug  # the server\nflask\nrich\n", False),
        ("pyproject.toml", '  "werkzeug"\n', '  "werkzeug",\n  "werkzeug-extras"\n', False),
        ("uv.lock", 'name = "werkzeug"\nversion = "2.3.8"\n', 'name = "werkzeug"\nversion = "3.0.0"\n', True),
        ("uv.lock", 'name = "other"\nversion = "2.3.8"\n', 'name = "other"\nversion = "3.0.0"\n', False),
        ("app.py", "\n", "import werkzeug\n", False),
    ],
)
def test_only_lines_that_choose_a_version_blame_the_change(project, path, old, new, chooses):
    base = project.commit({path: old})
    head = project.commit({path: new})
    chosen = project.open(base).chooser(Package(name="werkzeug", good="2.3.8", bad="3.0.0"))
    assert (chosen and chosen[0]) == (head if chooses else None)
