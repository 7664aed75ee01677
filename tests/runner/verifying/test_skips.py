"""Which skips cost a test, judged on real runs of a suite before and after a package goes back a version."""

import subprocess
import sys

import pytest

from tailplane.agent.running import Ran
from tailplane.logs.outcomes import NAMING_VARIABLES, read_results
from tailplane.logs.scan import scan
from tailplane.runner.verifying.edited_tests import Edit
from tailplane.runner.verifying.red_green import LOSES_TESTS, WEAKENS_TESTS, Run, compare

HEAD = "import pytest\nfrom tax import VERSION\n"
RATE = "def test_rate():\n    assert VERSION == 1\n"
NEW = "@pytest.mark.skipif(VERSION < 2, reason='new')\ndef test_new():\n    pass\n"


@pytest.fixture
def runs(tmp_path):
    def run(version):
        (tmp_path / "tax.py").write_text(f"VERSION = {version}\n")
        variables = NAMING_VARIABLES | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = subprocess.run([sys.executable, "-B", "-m", "pytest"], cwd=tmp_path, env=variables, capture_output=True)
        failures = scan([done.stdout]).first_pass().failures if done.returncode else ()
        return Run(Ran(not done.returncode, "", done.stdout), read_results(done.stdout.decode()), failures)

    def runs(**files):
        for name, text in files.items():
            (tmp_path / f"{name}.py").write_text(HEAD + text)
        return run(2), run(1)

    return runs


def judged(before, after, *green, edits=()):
    build = scan([before.ran.output]).first_pass()
    holds, why, concerns = compare(before, after, build, edits, "pytest", lambda: green)
    listed = {each.heading: [item.name for item in each.items] for each in concerns}
    return holds, why, listed


def test_a_skip_behind_a_file_that_did_not_load_is_no_loss_unless_the_change_adds_it(runs):
    before, after = runs(test_tax=f"assert VERSION == 1\n{RATE}", test_other=NEW)

    holds, _, listed = judged(before, after)

    assert (holds, listed) == (True, {"Skipped tests that the run before did not reach": ["test_other.py::test_new"]})
    assert listed.keys().isdisjoint(LOSES_TESTS)
    adds = Edit("test_other.py", NEW.splitlines()[1:], NEW.splitlines())
    assert not judged(before, after, edits=[adds])[2].keys().isdisjoint(WEAKENS_TESTS)


def test_a_test_that_ran_before_is_lost_unless_every_passing_log_skipped_it(runs):
    before, after = runs(test_tax=RATE + NEW)

    lost = {"Tests newly skipped or expected to fail": ["test_tax.py::test_new"]}
    assert judged(before, after)[2] == judged(before, after, after.results, before.results)[2] == lost
    assert judged(before, after, after.results)[2] == {
        "Tests skipped now, as in the passing log": ["test_tax.py::test_new"]
    }


def test_a_failed_file_that_now_skips_itself_is_not_mended_and_the_reason_says_so(runs):
    skips = "if VERSION < 2:\n    pytest.skip(allow_module_level=True)\n"
    before, after = runs(test_tax=skips + RATE, test_other="def test_other():\n    pass\n")

    holds, why, _ = judged(before, after, after.results)

    assert not holds
    assert "test_tax.py::test_rate did not run (perhaps skipped)" in why
