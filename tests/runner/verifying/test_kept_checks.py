"""An undo may not take away the check that failed, and still undoes an ordinary regression."""

import pytest

from tailplane.facts.diagnosis import Failure
from tailplane.runner.verifying.kept_checks import check_touched, scripts_run

FILES = dict.fromkeys(["ci.sh", "check.py", "check.js", "lib.py", "lib.js", "sub/run"], b"x") | {
    "Makefile": b"check:\n\tpython3 check.py\n",
    "package.json": b'{"scripts": {"test": "node check.js"}}',
}


@pytest.mark.parametrize(
    ("step", "scripts"),
    [
        ("./ci.sh", "ci.sh"),
        ("A=1 timeout 9 bash -eo pipefail ci.sh", "ci.sh"),
        ("python3 -W error check.py lib.py", "check.py"),
        ("python3 -m check lib.py", "check.py"),
        ("uv run check.py", "check.py"),
        ("node -r ./lib.js check.js", "check.js"),
        ("sh -c 'cd sub && sh run'", "sub/run"),
        ("make check && npm test", "check.py check.js"),
        ("ruff check lib.py; python3 -m py_compile lib.py; node --check lib.js; sh -n ci.sh", ""),
    ],
)
def test_the_scripts_of_a_step(step, scripts):
    assert scripts_run(step, FILES.get, "app") == {f"app/{path}" for path in scripts.split()}


def touched(path, old, new, category="test", at=None):
    locations = (f"{path}:1",) if at is None else at
    failure = Failure(category=category, summary="It failed", fingerprint="f", locations=locations)
    return check_touched(failure, set(), path, old.encode(), new.encode())


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "assert f(-1) == 1", ""),
        ("a.py", "assert f(\n    1,\n) == 3", "assert f(\n    1,\n) == 2"),
        ("a.js", "assert.equal(f('1'), 2)", "assert.equal(f('2'), 2)"),
        ("a.js", "expect(f(1)).toBe(3)", ""),
        ("a.rs", "assert_eq!(f(1), 3);", ""),
        ("t.c", "int main() { assert(f(-2) == 2); }", "int main() { }"),
        ("a.sh", "[ -f LICENSE ] || { echo no; exit 1; }", ""),
    ],
)
def test_an_assertion_is_kept_where_the_failure_may_be_reported(path, old, new):
    for at in (None, (), ("Makefile:2",), (f"/ci/work/{path}:1",)):
        assert touched(path, old, new, at=at) == f"the assertion at {path}:1"
    assert touched(path, old, new, at=("other.c:1",)) is None


@pytest.mark.parametrize(
    ("old", "new", "category"),
    [
        ("raise ValueError('assert(x)')\nassert x", "assert x", "test"),
        ("y = x / 0  # assert(x)", "y = x", "test"),
        ('parse(x).expect("a number")', "parse(x)", "test"),
        ("return 1", "assert x\nreturn 1", "test"),
        ("assert x == None", "", "lint"),
        ("assert(y);", "assert(x);", "compile"),
        ("int y = z;\nassert(y);", "", "compile"),
    ],
)
def test_an_ordinary_regression_is_undone(old, new, category):
    assert touched("lib.c", old, new, category) is None


def test_a_category_with_no_place_is_not_taken_for_a_linters():
    assert touched("t.c", "assert(f(1));", "", "lint", at=())


def test_a_new_assertion_that_does_not_compile_is_kept():
    assert touched("t.c", "assert(g(1));", "", "compile")


def test_a_script_may_be_restored_or_made_executable():
    failure = Failure(category="test", summary="It failed", fingerprint="f")
    edits = [(None, b"a"), (b"a", b"a"), (b"a", b"b"), (b"a", None)]
    assert [bool(check_touched(failure, {"ci"}, "ci", *edit)) for edit in edits] == [False, False, True, True]


@pytest.mark.parametrize(
    ("line", "failure", "is_kept"),
    [
        ('found.append(path + ": no owner")', {}, True),
        ("say(`${path}: no owner`)", {}, True),
        ('say(f"{path}: no name")', {}, False),
        ('raise ValueError("no owner")', {"tests": ("test_a",)}, False),
        ('say("no owner"', {"locations": ("rules.py:1",)}, False),
    ],
)
def test_the_line_with_which_a_checker_reports_the_error_is_kept(line, failure, is_kept):
    reported = Failure(category="lint", summary="error: data/a.json: no owner", fingerprint="f", **failure)

    said = check_touched(reported, set(), "rules.py", f"pass\n{line}\n".encode(), b"pass\n")

    assert said == ("the line that reports this error, rules.py:2" if is_kept else None)
