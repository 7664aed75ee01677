"""Two statements that fail alike are two failures, and a statement that moved is one."""

import pytest

from tailplane.logs.commands.messages import same_error
from tailplane.logs.commands.targets import Ended, target_for
from tests.support.failures import failures_in
from tests.support.shops import reader, run

SCRIPT = "from lib import a, b\nassert a() == 1\nassert b() == 1\n"
PYTEST = "from lib import a, b\ndef test_x():\n    assert a() == 1\n    assert b() == 1\n"
HELPED = "from lib import a, b\ndef one(n):\n    assert n == 1\ndef test_x():\n    one(a())\n    one(b())\n"
UNITTEST = """\
import unittest
from lib import a, b
class T(unittest.TestCase):
    def test_x(self):
        self.assertEqual(a(), 1)
        self.assertEqual(b(), 1)
"""
JEST = """\
FAIL ./a.test.js
  ● adds

    expect(received).toBe(expected) // Object.is equality

    Expected: 1
    Received: 7

    > {0} |   expect({1}()).toBe(1);
        |               ^

      at Object.toBe (a.test.js:{0}:15)

Test Suites: 1 failed, 1 total
"""


def tree(test, a="1", b="1"):
    return {"test_a.py": test, "lib.py": f"def a(): return {a}\ndef b(): return {b}\n"}


def judged(command, head, *others, is_recorded=False):
    failure = failures_in(run(head, command).output, command, "Error")[0]
    made = target_for(failure.model_copy(update={"instances": ()}) if is_recorded else failure, command, reader(head))
    return [made.judge(run(each, made.script(True), made.variables), True) for each in others]


@pytest.mark.parametrize(
    ("command", "test"),
    [
        ("python test_a.py", SCRIPT),
        ("python -m unittest", UNITTEST),
        *((f"python -m pytest --tb={style}", PYTEST) for style in ("long", "short", "native")),
        ("python -m pytest", HELPED),
    ],
    ids=["script", "unittest", "long", "short", "native", "helper"],
)
def test_an_assertion_is_known_by_its_statement(command, test):
    moved = "\n\n" + test.replace(" == 1\n", "==1  # as agreed\n")
    same, other = judged(command, tree(test, a="7"), tree(moved, a="8"), tree(test, b="7"), is_recorded=True)

    assert (same.result, other.result) == ("failed", "other")
    assert "at another statement: " in other.why
    assert "b()" in other.why


@pytest.mark.parametrize(("command", "test"), [("python test_a.py", SCRIPT), ("python -m pytest", PYTEST)])
def test_an_exception_is_known_by_the_tests_statement_and_not_the_librarys(command, test):
    seen = judged(command, tree(test, a="1 / 0"), tree(test, a="2 / 0"), tree(test, b="1 / 0"))

    assert [each.result for each in seen] == ["failed", "other"]


def test_an_assertion_in_the_library_is_not_the_scripts():
    inner = {**tree(SCRIPT), "lib.py": "def a(): assert False\nb = a\n"}

    assert judged("python test_a.py", inner, tree(SCRIPT, a="7"))[0].result == "other"


def test_a_missing_module_is_one_failure_however_it_is_imported():
    assert judged("python test_a.py", tree("import gone"), tree("from gone import a"))[0].result == "failed"


def test_jests_code_frame_shows_the_statement():
    head = {"a.test.js": "test('adds', () => {\n  expect(a()).toBe(1);\n  expect(b()).toBe(1);\n});\n"}
    made = target_for(failures_in(JEST.format(2, "a"), "npx jest")[0], None, reader(head))

    seen = [made.judge(Ended(1, JEST.format(*each)), True).result for each in ((5, "a"), (2, "b"))]
    assert seen == ["failed", "other"]


@pytest.mark.parametrize(
    "form",
    [
        "got {}, want {}",
        "expected: <{1}> but was: <{0}>",
        "AssertionError: expected {} to equal {}",
        "expect(received).toBe(expected) (Expected: {1}, Received: {0})",
        "AssertionError: Expected values to be strictly equal: {} !== {}",
        "assertion `left == right` failed (left: {}, right: {})",
        "assert {} == {}",
    ],
)
def test_with_no_statement_the_expected_value_tells_assertions_apart(form):
    logged = form.format(7, 1)

    assert same_error(logged, form.format(8, 1))
    assert not same_error(logged, form.format(8, 2))
    assert same_error(logged, form.format(8, 2), same_statement=True)


def test_a_log_with_only_an_exit_status_is_said_to_have_nothing_to_match():
    made = target_for(failures_in('The command "./ci.sh" exited with 1.')[0], "./ci.sh", reader({}))

    seen = made.judge(Ended(1, "+ test 7 = 1"), True)
    assert (seen.result, seen.why) == ("other", "It failed, but the log has no error message to match: + test 7 = 1")
