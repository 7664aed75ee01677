"""What counts as the same failure, and as its being gone."""

import shutil

import pytest

from tailplane.logs.commands.messages import same_error
from tailplane.logs.commands.targets import Ended, target_for
from tests.support.failures import failures_in
from tests.support.shops import RECORDED, reader, run


def target(log, command, given=None):
    return target_for(failures_in(log, command)[0], given, reader({}))


@pytest.mark.parametrize(
    ("logged", "seen", "is_same"),
    [
        ("assert ['a', 'c'] == ['a', 'b']", "AssertionError: assert ['c', 'a', 1] == ['a', 'b']", True),
        ("OSError: /tmp/tmpab12cd34 at 0x7f00aa11", "OSError: /tmp/tmpzz99yy88 at 0x7f99bb22", True),
        ("ValueError: a long message that was…", "ValueError: a long message that was cut", True),
        ("KeyError: 1", "IndexError: 1", False),
        ("assert 1 == 2", "ImportError: cannot import name 'a'", False),
        ("ModuleNotFoundError: No module named 'a'", "ModuleNotFoundError: No module named 'b'", False),
        ("assert 1 == 2", "assert 1 in [2]", False),
    ],
)
def test_an_error_is_the_same_but_for_its_values(logged, seen, is_same):
    assert same_error(logged, seen) == is_same


@pytest.mark.parametrize("command", ["python -m pytest", "python -m unittest"])
def test_a_test_file_that_cannot_be_imported_is_a_failure_too(command):
    def files(head):
        return {"test_a.py": f"{head}\nimport unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"}

    made = target(run(files("import gone"), command).output, command)

    trees = files("import gone"), files(""), files("import other")
    seen = [made.judge(run(tree, made.script(False), made.variables), False).result for tree in trees]
    assert seen == ["failed", "passed", "other"]


def test_a_hang_is_matched_by_the_name_of_the_test():
    made = target("a.py::test_a PASSED\na.py::test_b \nThe job exceeded the maximum time limit for jobs", "pytest -v")

    outputs = "a.py::test_b ", "a.py::test_a ", "collecting ..."
    seen = [made.judge(Ended(-9, output, {}, True), False).result for output in outputs]
    assert (made.is_hang, made.script(False), seen) == (True, "pytest a.py::test_b", ["failed", "other", "other"])


@pytest.mark.parametrize(
    ("status", "output", "result", "others_failed"),
    [
        (1, "a.py:9:1: F401 'os' imported but unused", "failed", False),
        (0, "", "passed", False),
        (1, "b.py:1:1: F401 'os' imported but unused", "passed", True),
        (1, "a.py:1:1: E999 SyntaxError: invalid syntax", "other", False),
        (127, "sh: 1: flake8: not found", "other", False),
    ],
)
def test_a_linters_error_is_gone_only_if_nothing_may_mask_it(status, output, result, others_failed):
    judged = target("a.py:1:1: F401 'os' imported but unused", "flake8").judge(Ended(status, output), True)

    assert (judged.result, judged.others_failed) == (result, others_failed)


@pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")
def test_a_compilers_error_is_followed_to_another_line():
    broken = "int f(void) { return price; }\n"
    made = target(run({"a.c": broken}, "gcc -c a.c").output, "gcc -c a.c")

    sources = f"\n\n{broken}", f"int price;\n{broken}", f'#include "gone.h"\n{broken}'
    seen = [made.judge(run({"a.c": source}, made.script(True)), True).result for source in sources]
    assert (made.may_flake, seen) == (False, ["failed", "passed", "other"])


def test_any_other_commands_failure_is_known_by_its_line():
    made = target("FATAL: the totals do not add up", None, "./check")

    ends = Ended(1, "start\nFATAL: the totals do not add up"), Ended(1, "FATAL: no database"), Ended(0, "")
    assert [made.judge(each, True).result for each in ends] == ["failed", "other", "passed"]


def test_gradles_test_is_selected_and_known_by_its_report():
    log, report = ((RECORDED.parent / "outcomes" / f"gradle.{kind}").read_text() for kind in ("txt", "xml"))
    made = target_for(next(each for each in failures_in(log, "gradle test") if each.tests), None, reader({}))

    def judged(status, output, xml):
        return made.judge(Ended(status, output, {"build/test-results/test/TEST-a.xml": xml.encode()}), False)

    passing = '<testsuite><testcase classname="shop.CartTest" name="total()"/></testsuite>'
    assert made.script(False) == "gradle --offline --no-build-cache :cleanTest :test --tests CartTest.total"
    assert (judged(1, log, report).result, judged(0, "", passing).result) == ("failed", "passed")


def test_ctests_line_for_a_test_is_enough_to_select_it():
    made = target("1/2 Test #1: total ......***Failed    0.00 sec", "ctest --test-dir build")

    assert made.script(False) == "ctest --test-dir build -R '^total$'"


def test_tests_of_one_name_in_two_packages_are_told_apart():
    def package(name, passes):
        result = "--- PASS: TestOk (0.00s)\nPASS\nok  " if passes else "--- FAIL: TestOk (0.00s)\nFAIL\nFAIL"
        return (
            f"=== RUN   TestOk\n{'' if passes else '    x_test.go:4: missing value'}\n{result}\tshop/{name}\t0.002s\n"
        )

    found = target(package("a", False) + package("b", False), "go test -v ./...")

    for passes, failed in [((False, False), (-1, -2)), ((True, False), (-2,)), ((False, True), (-1,))]:
        assert found.judge(Ended(1, "".join(map(package, "ab", passes))), whole=True).also_failed == failed
    assert found.judge(Ended(1, package("a", False)), whole=True).also_failed == ()
