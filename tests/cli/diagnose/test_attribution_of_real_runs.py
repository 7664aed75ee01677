"""Attribution of log files, most of them from real pytest runs in a real repository."""

import os
import subprocess
import sys

import pytest

from tests.cli.diagnose.test_many_failures import pytest_log, step
from tests.logs.test_grouping import RULES, lint
from tests.support.cli import tailplane
from tests.support.forges.git_folder import GitFolder

SHOP = "def label():\n    return 'shop'\n" + "\n" * 9 + "def total():\n    return 12\n"
TESTS = """import os

import shop


def test_total():
    assert shop.total() == int(os.environ.get("WANTED", 12))


def test_marks(request):
    if os.environ.get("INSIDE"):
        request.node.add_marker(3)
"""


class Project(GitFolder):
    def pytest(self, before="", **variables):
        command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        variables = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""} | variables
        done = subprocess.run(command, cwd=self.path, env=variables, capture_output=True, text=True, check=False)
        return before + (step("pytest", [done.stdout]) if done.returncode else done.stdout)

    def diagnose(self, red, flag, other, *flags):
        for name, text in (("red.log", red), ("other.log", other)):
            (self.path.parent / name).write_text(text)
        return tailplane("diagnose", "../red.log", flag, "../other.log", *flags, "--json").json["failures"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = Project(tmp_path / "project")
    folder.commit("Start", {"shop.py": SHOP, "test_shop.py": TESTS})
    monkeypatch.chdir(folder.path)
    return folder


GREEN = "2 passed in 0.01s\n"


def test_remarks_are_no_tie_and_only_a_hunk_that_bears_is_shown(project):
    def judged(source, red):
        project.commit("Change", {"shop.py": source})
        [failure] = project.diagnose(red, "--baseline", GREEN, "--base", start)
        return failure["attribution"], failure["changed_lines"]

    start, red = project.git("rev-parse", "HEAD"), project.pytest(WANTED="15")
    assert judged(SHOP.replace("total():\n", 'total():\n    """The total."""\n    # In cents.\n'), red) == (
        "unknown",
        [],
    )
    renamed = SHOP.replace("'shop'", "'store'")
    assert judged(renamed, red)[1] == []
    assert judged(renamed.replace("12", "7"), red) == ("this-change", ["-    return 12", "+    return 7"])


def test_an_error_inside_a_pytest_that_replaced_a_wheel_is_the_environments(project):
    green = f"Processing /opt/wheels/pytest-8.4.2-py3-none-any.whl\nSuccessfully installed pytest-8.4.2\n{GREEN}"
    installed = "Successfully installed pytest-9.2.0\n"
    project.commit("Explain", {"test_shop.py": f'"""The shop."""\n# Why.\n{TESTS}'})

    [inside] = project.diagnose(project.pytest(installed, INSIDE="1"), "--baseline", green, "--base", "HEAD~")
    [own] = project.diagnose(project.pytest(installed, WANTED="15"), "--baseline", green, "--base", "HEAD~")

    assert (inside["attribution"], own["attribution"]) == ("environment", "unknown")
    assert all("pytest 8.4.2 → 9.2.0" in " ".join(each["because"]) for each in (inside, own))


def test_a_pass_and_a_failure_of_one_commit_is_flaky(project):
    red = project.pytest(WANTED="15")

    def verdict(*arguments):
        return project.diagnose(*arguments)[0]["attribution"]

    assert verdict(red, "--baseline", project.pytest(), "--base", "HEAD") == "flaky"
    assert verdict(red, "--baseline", GREEN) == "unknown"
    assert verdict(red, "--baseline", red, "--base", "HEAD") == "unknown"
    for checkout in ("[command]/usr/bin/git log -1 --format=%H\n{}\n", "Checking out {} as detached HEAD (ref is a)\n"):
        one, other = checkout.format("1a" * 20), checkout.format("2b" * 20)
        assert verdict(one + red, "--baseline", one + GREEN) == "flaky"
        assert verdict(one + red, "--baseline", other + GREEN, "--base", "HEAD") == "unknown"
    (project.path / "shop.py").write_text(SHOP.replace("12", "7"))
    assert verdict(red, "--baseline", GREEN, "--base", "HEAD") == "unknown"


def asserting(numbers):
    return pytest_log([(f"tests/test_old.py::test_{n}", "assert 64 == 2") for n in numbers])


@pytest.mark.parametrize(
    ("head", "base", "expected"),
    [
        ([1, 2, 3], [1, 2, 3], "base-broken"),
        ([2, 3, 4], [1, 2, 3, 4], "base-broken"),
        ([3], [1, 2, 3], "base-broken"),
        ([1, 2, 9], [1, 2], "unknown"),
        ([1, 2, 9], [1, 2, 3], "unknown"),
    ],
)
def test_a_shared_assertion_is_excused_test_by_test(project, head, base, expected):
    [failure] = project.diagnose(asserting(head), "--base-log", asserting(base))
    assert failure["attribution"] == expected
    assert failure["tests"][0].endswith("_9") == (9 in head)


def test_a_new_lint_error_among_many_old_rules_is_not_excused(project):
    def judged(head, *flags):
        old = step("ruff check", [lint(RULES)])
        return project.diagnose(step("ruff check", [lint(head)]), "--base-log", old, *flags)[0]

    assert judged(RULES)["attribution"] == "base-broken"
    assert judged([*RULES[:4], RULES[0]])["attribution"] == "unknown"
    project.commit("Add", {"shop/a.py": "a = 1\n" * 5})
    project.commit("Grow", {"shop/a.py": "a = 1\n" * 5 + "import os\n"})
    new = judged([*RULES, "E402"], "--base", "HEAD~")
    assert (new["attribution"], new["summary"][:4], new["changed_lines"]) == ("this-change", "E402", ["+import os"])


def test_a_known_failure_still_matches_a_cause_that_an_entry_gathers(project):
    [alone] = project.diagnose(asserting([3]), "--baseline", GREEN)
    known = f"failures:\n  - fingerprint: '{alone['fingerprint']}'\n    advice: Ask Zoë.\n"
    project.commit("Know", {".tailplane/known-failures.yaml": known})
    [whole] = project.diagnose(asserting([1, 2, 3]), "--baseline", GREEN)
    assert whole["advice"]["text"] == "Ask Zoë."


def test_a_wrappers_words_on_both_branches_excuse_nothing(project):
    def failing(package):
        return step("pip install .", [f"Collecting {package}", "error: subprocess-exited-with-error"])

    assert project.diagnose(failing("lxml"), "--base-log", failing("numpy"))[0]["attribution"] == "unknown"
