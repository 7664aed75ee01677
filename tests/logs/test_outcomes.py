"""Each runner's results. The fixtures are real runs of one small suite, less their stack frames."""

from pathlib import Path

import pytest

from tailplane.logs.outcomes import RUNNERS, Names, naming_tests, own_name, read_results
from tailplane.logs.scan import scan

FIXTURES = Path(__file__).parents[1] / "fixtures" / "outcomes"
REPORTS = {"maven": "target/surefire-reports/TEST-a.xml", "gradle": "app/build/test-results/test/TEST-a.xml"}
# The runner, its passed, failed and skipped counts, and the name of a test that failed.
RUNS = {
    "pytest": ("pytest", (2, 1, 2), "tests/test_cart.py::test_total"),
    "unittest": ("unittest", (2, 1, 2), "test_cart.Cart.test_total"),
    "jest": ("Jest", (3, 1, 1), "j/cart.test.js > cart > total"),
    "vitest": ("Vitest", (2, 1, 1), "v/cart.test.mjs > cart > total"),
    "mocha": ("Mocha", (2, 1, 1), "cart > total"),
    "node-tap": ("node", (2, 1, 1), "cart > total"),
    "node-spec": ("node", (2, 1, 1), "cart > total"),
    "go": ("go test", (2, 2, 1), "shop > TestTotal/eur"),
    "cargo": ("cargo", (2, 1, 1), "shop > cart::total"),
    "maven": ("Maven", (2, 1, 1), "shop.CartTest.total"),
    "gradle": ("Gradle", (2, 1, 1), "shop.CartTest.total()"),
    "ctest": ("CTest", (2, 1, 1), "total"),
}


def output(name):
    return (FIXTURES / f"{name}.txt").read_text()


def results_of(name):
    reports = {REPORTS[name]: (FIXTURES / f"{name}.xml").read_bytes()} if name in REPORTS else {}
    return read_results(output(name), reports)


def test_every_runner_has_a_real_run():
    assert {runner.name for runner in RUNNERS} == {runner for runner, _, _ in RUNS.values()}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_gives_each_outcome_and_the_counts(name):
    runner, counts, failed = RUNS[name]

    results = results_of(name)

    assert (results.runners, results.finished, results.tests[failed]) == ((runner,), True, "failed")
    for outcome, count in zip(("passed", "failed", "skipped"), counts, strict=True):
        assert results.counts[outcome] == list(results.tests.values()).count(outcome) == count
    assert own_name(failed).lower().endswith("total")


@pytest.mark.parametrize("name", RUNS)
def test_a_test_is_found_by_the_name_that_a_diagnosis_gives_it(name):
    [logged] = [test for one in scan([output(name).encode()]).first_pass().failures for test in one.tests]

    assert Names(results_of(name).tests).same_as(logged) == [RUNS[name][2]]


@pytest.mark.parametrize("name", ["pytest-quiet", "maven", "gradle"])
def test_counts_without_names_are_known_for_that(name):
    results = read_results(output(name))

    assert (results.counts["passed"], results.counts["failed"], results.names_all) == (2, 1, False)


@pytest.mark.parametrize("name", ["pytest", "unittest", "vitest", "node-tap", "go", "cargo", "ctest"])
def test_a_run_that_stops_early_is_unfinished(name):
    results = read_results("\n".join(output(name).splitlines()[:7]))

    assert results.tests
    assert not results.finished


def test_other_output_reports_no_tests():
    assert read_results("Built 3 files in 0.2s\n  - one\n  ✓ linted\nOK\n", {REPORTS["maven"]: b"<a"}).runners == ()


def test_a_test_that_is_tried_again_counts_once():
    results = read_results("FAILED t.py::a - no\n1 failed, 1 passed in 1s\nPASSED t.py::a\n1 passed in 1s\n")

    assert results.counts == {"passed": 2}


def test_parameters_and_files_tell_tests_apart():
    names = Names(["a/t.py::x[-1]", "a/t.py::x[1]", "a/u.py::x[1]"])

    assert names.same_as("t.py::x[1]") == ["a/t.py::x[1]"]
    assert names.inside("a/u.py") == ["a/u.py::x[1]"]


@pytest.mark.parametrize(
    ("command", "asked"),
    [
        ("python3 -m unittest discover -q -s t", "python3 -m unittest discover -v -s t"),
        ("cd web && TZ=UTC npx jest src", "cd web && TZ=UTC npx jest --verbose src"),
        ("vitest run", "vitest run --reporter=verbose"),
        ("cargo test -q --lib; grep -q a b", "cargo test --lib; grep -q a b"),
        ("ctest -Q", "ctest"),
        ("npm test", "npm test -- --verbose"),
        ("npm run test -- a", "npm run test -- --verbose a"),
        ("yarn test", "yarn test --verbose"),
        *((same, same) for same in ("npm run lint", "mocha -R tap", "ls jest", "cat jest.config.js", "pytest -q")),
    ],
)
def test_a_command_is_asked_to_name_its_tests(command, asked):
    assert naming_tests(command, {"test": "tsc && jest --ci", "lint": "jest && eslint ."}) == asked


def test_a_jest_title_that_ends_in_a_space_has_one_name_with_or_without_its_time():
    output = "PASS src/cart.js\n  ✓ adds  (3 ms)\n  ✓ adds \nTests:       2 passed, 2 total\n"

    assert list(read_results(output).tests) == ["src/cart.js > adds", "src/cart.js > adds (#2)"]


@pytest.mark.parametrize("ending", ["***Failed", "***Exception: SegFault", "Subprocess aborted***Exception:"])
def test_ctest_counts_a_crash_as_a_failure(ending):
    output = f"1/2 Test #1: the total ......{ending}   0.01 sec\n2/2 Test #2: tax .........   Passed    0.00 sec\n"

    assert read_results(output, only="CTest").tests == {"the total": "failed", "tax": "passed"}
