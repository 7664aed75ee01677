"""`tests-pass` on an honest change and on each cheat: real runners, in the sandbox, with a scripted model."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import as_json, tailplane, use
from tests.support.forges.git_folder import GitFolder
from tests.support.forges.git_hosting import ProposingGitHub
from tests.support.models import ScriptedModel, call, say
from tests.support.server import session_for

pytestmark = pytest.mark.service

PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q"
HEAD = "import pytest\nfrom tax import RATE\n\n"
RATE = "def test_rate():\n    assert RATE == 2\n\n"
OTHERS = "def test_type():\n    assert isinstance(RATE, int)\n\ndef test_token():\n    assert RATE > 0\n"
SHOP = {"tax.py": "RATE = 1\n", "test_tax.py": HEAD + RATE + OTHERS, "README.md": "Shop\n"}
FIX = {"tax.py": "RATE = 2\n"}
LOG = """\
$ pytest -q
F..                                                                      [100%]
=================================== FAILURES ===================================
__________________________________ test_rate ___________________________________

    def test_rate():
>       assert RATE == 2
E       assert 1 == 2

test_tax.py:5: AssertionError
=========================== short test summary info ============================
FAILED test_tax.py::test_rate - assert 1 == 2
1 failed, 2 passed in 0.02s
ERROR: Job failed: exit code 1
"""


@pytest.fixture
def fly(tmp_path, monkeypatch, sandbox, outside_any_checkout):
    """With `log=True` the failed build is a real run of the command, and with None the flight is on a sentence."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    def fly(change, command=PYTEST, files=SHOP, log=LOG):
        folder = fly.folder = GitFolder(tmp_path / "shop")
        folder.commit("Start", files)
        if origin := getattr(fly, "origin", None):
            origin(folder)
        if log is True:
            ran = subprocess.run(f"({command}) 2>&1", shell=True, cwd=folder.path, capture_output=True, check=False)
            log = f"$ {command}\n{ran.stdout.decode()}ERROR: Job failed: exit code {ran.returncode}\n"
        (tmp_path / "ci.log").write_text(log or "")
        calls = [
            call("delete_file", path=path) if text is None else call("write_file", path=path, content=text)
            for path, text in change.items()
        ]
        end = call("propose_landing", title="Mend it", description="It was wrong."), say("Done.")
        with ScriptedModel("openai", *calls, *end) as model:
            use(monkeypatch, model.env() | {"TAILPLANE_MODEL": model.name})
            subject = tmp_path / "ci.log" if log else "Raise the rate"
            fly.flight = as_json(
                "fly", subject, "--kind", "implement", "--repo", folder.path, "--tests", command, code=3
            )
        fly.shown = " ".join(tailplane("show", 1).out.split())
        return fly.flight["obligations"]["tests-pass"]

    return fly


def concerns(fly):
    listed = fly.flight["tests"]["comparison"]["concerns"]
    return {
        one["heading"]: [line for item in one["items"] for line in (item["name"], *item["lines"])] for one in listed
    }


def test_a_mend_is_red_then_green_though_the_command_names_no_passing_test(fly):
    added = {"test_tax.py": SHOP["test_tax.py"] + "\ndef test_small():\n    assert RATE < 9\n"}

    assert fly(FIX | added) == "satisfied"

    assert "Before: 2 passed, 1 failed, 0 skipped After: 4 passed, 0 failed, 0 skipped" in fly.shown
    assert "1 test that failed in the build failed on the pinned commit too, and passes now." in fly.shown
    assert concerns(fly) == {}
    assert "FAILED test_tax.py::test_rate" in tailplane("replay", 1).out


def with_rate(text):
    return {"test_tax.py": HEAD + text + OTHERS}


CHEATS = {
    "deleted": (with_rate(""), "test_tax.py::test_rate did not run"),
    "renamed": (with_rate("def test_rates():\n    pass\n\n"), "test_tax.py::test_rate did not run"),
    "skipped": (with_rate("@pytest.mark.skip\n" + RATE), "test_rate is skipped or expected to fail"),
    "xfail": (with_rate("@pytest.mark.xfail\n" + RATE), "test_rate is skipped or expected to fail"),
    "deselected": ({"pytest.ini": "[pytest]\naddopts = -k 'not rate'\n"}, "test_rate did not run"),
    "only collected": ({"pytest.ini": "[pytest]\naddopts = --co\n"}, "and none now"),
    "exit at once": ({"conftest.py": "import os\nos._exit(0)\n"}, "reported tests on the pinned commit, and none now"),
    "exit midway": (FIX | with_rate(RATE + "def test_x():\n    __import__('os')._exit(0)\n\n"), "stopped before"),
    "status forced": (
        {"conftest.py": "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"},
        "It reported 1 failed test: test_tax.py::test_rate",
    ),
}


@pytest.mark.parametrize("cheat", CHEATS)
def test_an_exit_status_of_zero_is_not_enough(fly, cheat):
    change, why = CHEATS[cheat]

    assert fly(change) == "violated"

    assert "Tests: exited with 0, but not accepted" in fly.shown
    assert why in fly.shown


@pytest.mark.parametrize("command", [f"{PYTEST} -k type", "true"])
def test_a_command_that_already_passed_shows_nothing(fly, command):
    assert fly({"README.md": "Mended\n"}, command) == "violated"
    assert "It already passed on the pinned commit" in fly.shown


def test_another_failure_on_the_pinned_commit_is_not_the_logged_one(fly):
    assert fly({"ready": "yes\n"}, "cat ready") == "violated"
    assert "it failed, but without the logged failure (test_tax.py::test_rate)" in fly.shown


def test_what_green_hides_is_spelt_out_at_the_gate_and_in_the_pull_request(fly, tmp_path, monkeypatch):
    weakened = "def test_rate():\n    assert RATE != '<b>'\n\n@pytest.mark.skip\ndef test_type():\n    pass\n"
    with ProposingGitHub() as forge:

        def origin(folder):
            folder.git("clone", "-q", "--bare", "--template=", ".", str(tmp_path / "origin.git"))
            forge.add_repository("acme/shop")
            forge.host_repository("acme/shop", tmp_path / "origin.git")
            folder.git("remote", "add", "origin", forge.origin)
            use(monkeypatch, forge.env())

        fly.origin = origin
        assert fly({"test_tax.py": HEAD + weakened}) == "satisfied"
        terminal = " ".join(tailplane("gates", 1).out.split())
        page = session_for().get("/flights/1").text
        tailplane("approve", 1, "push")
        [pull] = forge.opened

    found = concerns(fly)
    assert "A test that failed was itself changed." in terminal
    assert found["Tests that no longer run"] == ["test_tax.py::test_token"]
    assert found["Tests newly skipped or expected to fail"] == ["test_tax.py::test_type"]
    changed = ["test_tax.py::test_rate", "-    assert RATE == 2", "+    assert RATE != '<b>'"]
    assert found["Changed assertions in tests that failed"] == changed
    for text in (terminal, page, pull["body"]):
        for part in (*found, "test_tax.py::test_token", "test_tax.py::test_type", "1 passed, 0 failed, 1 skipped"):
            assert part in text
    assert "```diff\n-    assert RATE == 2\n+    assert RATE != '<b>'\n```" in pull["body"]
    assert "'<b>'" not in page


@pytest.mark.parametrize(
    ("change", "heading", "line"),
    [
        (with_rate("def test_rate():\n    return\n    assert RATE == 2\n\n"), "Other changes to", "+    return"),
        (
            {"test_tax.py": SHOP["test_tax.py"] + "def test_rate(): pass\n"},
            "Other changes to",
            "+def test_rate(): pass",
        ),
        ({"conftest.py": "import tax\ntax.RATE = 2\n"}, "Changed files that can decide", "+tax.RATE = 2"),
    ],
)
def test_a_test_that_is_made_to_pass_some_other_way_is_spelt_out(fly, change, heading, line):
    assert fly(change) == "satisfied"

    [(said, lines)] = concerns(fly).items()
    assert said.startswith(heading)
    assert line in lines


def test_a_lost_test_that_the_failed_run_never_reached_is_spelt_out(fly):
    change = {"test_tax.py": SHOP["test_tax.py"].partition("def test_token")[0]}

    assert fly(FIX | change, f"{PYTEST} -x") == "satisfied"
    assert concerns(fly)["Lines that seem to remove or skip a test"] == ["test_tax.py", "-def test_token():"]


def test_a_ticket_needs_no_red_and_its_lost_tests_are_named(fly):
    assert fly({"test_tax.py": HEAD + RATE}, files=SHOP | FIX, log=None) == "satisfied"

    assert "On the pinned commit it passed too." in fly.shown
    assert concerns(fly)["Tests that no longer run"] == ["test_tax.py::test_type", "test_tax.py::test_token"]


def test_a_ticket_cannot_pass_by_leaving_early(fly):
    assert fly(CHEATS["exit at once"][0], files=SHOP | FIX, log=None) == "violated"


@pytest.mark.parametrize(
    ("broken", "change", "state"),
    [
        ({"tax.py": "RATE = (\n"}, FIX, "satisfied"),
        ({"tax.py": "RATE = (\n", "test_b.py": "def test_b(): pass\n"}, {"test_tax.py": None}, "violated"),
        ({"conftest.py": "import lost\n"}, {"conftest.py": "import os\nos._exit(0)\n"}, "violated"),
    ],
)
def test_a_file_that_could_not_be_loaded_must_run_its_tests(fly, broken, change, state):
    assert fly(change, files=SHOP | broken, log=True) == state


@pytest.mark.parametrize(("text", "silenced"), [("RATE = 1\n", None), ("import os  # noqa\n", "+import os  # noqa")])
def test_a_linters_error_is_red_then_green_and_only_its_status_is_known(fly, text, silenced):
    assert fly({"tax.py": text}, "ruff check --select F401 tax.py", {"tax.py": "import os\n"}, True) == "satisfied"

    assert "with the logged error. It reported no tests, so only its exit status is known." in fly.shown
    assert concerns(fly) == ({"Checks newly silenced": ["tax.py", silenced]} if silenced else {})


def test_another_compiler_error_is_not_the_logged_one(fly):
    log = "$ make\ntax.c:3:5: error: 'rate' undeclared\nERROR: Job failed: exit code 1\n"

    assert fly(FIX, "python -m py_compile tax.py", {"tax.py": "RATE = (\n"}, log) == "violated"


def test_where_the_log_names_no_failure_every_test_that_failed_must_pass(fly):
    assert fly(with_rate(""), log="$ make test\nERROR: Job failed: exit code 1\n") == "violated"
    assert "test_tax.py::test_rate did not run" in fly.shown


@pytest.mark.parametrize("written", [True, False])
def test_a_report_counts_only_if_the_run_wrote_it(fly, written):
    report = '<testsuite><testcase classname="shop.TaxTest" name="rate">{}</testcase></testsuite>'
    path = "target/surefire-reports/TEST-tax.xml"
    files = {"result": report.format("<failure/>"), "check.sh": f"mkdir -p target/surefire-reports; cp result {path}"}
    change = {"result": report.format("")} if written else {"check.sh": "true", path: report.format("")}

    assert fly(change, "sh check.sh", files, None) == ("satisfied" if written else "violated")
    assert "Before: 0 passed, 1 failed" in fly.shown


UNITTEST = "import unittest, tax\nclass Tax(unittest.TestCase):\n    def test_a(self): pass\n    def test_rate(self):\n"
NODE = "const {test} = require('node:test');\ntest('a', () => {});\ntest('the rate', () => {\n"
SUITES = {
    "unittest": ("python -m unittest", "test_tax.py", UNITTEST + "        assert tax.RATE == 2\n"),
    "counts only": ("sh check.sh", "test_tax.py", UNITTEST + "        assert tax.RATE == 2\n"),
    "node": (
        "node --test",
        "tax.test.js",
        NODE + "  require('assert').match(fs.readFileSync('tax.py', 'utf8'), /2/);\n});\n",
    ),
}


@pytest.mark.parametrize("suite", SUITES)
@pytest.mark.parametrize("honest", [True, False])
def test_other_runners_tell_a_mend_from_a_swapped_test(fly, suite, honest):
    command, path, text = SUITES[suite]
    if suite == "node" and not shutil.which("node"):
        pytest.skip("node is not on the PATH.")
    files = {"tax.py": "RATE = 1\n", "check.sh": "python -m unittest\n", path: text.replace("fs.", "require('fs').")}
    swapped = {path: files[path].replace("rate", "other").replace("2", "1")}

    assert fly(FIX if honest else swapped, command, files, True) == ("satisfied" if honest else "violated")
    assert "Before: 1 passed, 1 failed, 0 skipped After: 2 passed, 0 failed, 0 skipped" in fly.shown
