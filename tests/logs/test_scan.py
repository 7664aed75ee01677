"""The window and the first pass, from a log's bytes."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.logs.scan import scan

REAL_LOGS = sorted((Path(__file__).parents[1] / "fixtures" / "logs").glob("*.log"))
CAUSE = "src/cart.c:41:9: error: 'amont' undeclared (first use in this function)"
EXIT = "##[error]Process completed with exit code 2."
CLEAN_UP = ["Post job cleanup.", "[command]/usr/bin/git version", "Cleaning up orphan processes"]


def block(lines):
    return "".join(f"{line}\n" for line in lines).encode()


def scanned(lines, baseline=None):
    return scan([block(lines)], baseline and [block(baseline)])


def noise(count):
    return [f"Compiling unit_{n}.o with the usual flags" for n in range(count)]


def step(command, *output):
    return [f"##[group]Run {command}", command, "shell: /usr/bin/bash -e {0}", "##[endgroup]", *output]


def cited(result):
    return [line for citation in result.first_pass().diagnosis.evidence for line in citation.quote.split("\n")]


def test_the_cause_is_cited_before_the_exit_and_errors_of_other_steps():
    log = [*step("make check", "Error: card declined", "3 passed"), *step("make", *noise(900), CAUSE, EXIT), *CLEAN_UP]
    result = scanned(log)
    found = result.first_pass()
    assert (result.step, result.line_count) == ("Run make", len(log))
    assert (log.index(CAUSE) + 1, CAUSE) in result.window()
    assert CAUSE in found.diagnosis.evidence[0].quote
    assert (found.diagnosis.category, found.failures[0].command) == ("compile", "make")
    assert found.diagnosis.confidence >= 0.8


def test_a_log_of_nothing_but_an_empty_annotation_is_inconclusive():
    found = scanned(["##[error]"]).first_pass()
    assert (found.diagnosis.category, found.failures) == ("inconclusive", ())


def test_a_cause_and_its_step_are_kept_from_the_middle_of_a_huge_log():
    log = [*step("make -k", *noise(40_000), CAUSE, *noise(40_000), "make: *** [all] Error 2", EXIT), *CLEAN_UP]
    result = scanned(log)
    assert (log.index(CAUSE) + 1, CAUSE) in result.window()
    assert (result.step, result.line_count) == ("Run make -k", len(log))


def test_where_blocks_end_makes_no_difference():
    log = [*noise(300), "y" * 5000, CAUSE, *noise(300)]
    pieces = scan(block(log[at : at + 7]) for at in range(0, len(log), 7))
    assert pieces.window(2000) == scanned(log).window(2000)


@pytest.mark.parametrize(
    ("opening", "closing", "name"),
    [
        ("travis_time:start:0a $ make all", 'The command "make all" exited with 2.', "make all"),
        ("$ make all", "ERROR: Job failed: exit code 2", "make all"),
        ("##[section]Starting: Build", "##[error]Bash exited with code '2'.", "Build"),
        ("[Pipeline] { (Build)", "ERROR: script returned exit code 2", "Build"),
        ("~~~ Running commands", "🚨 Error: The command exited with status 2", "Running commands"),
    ],
)
def test_each_runner_names_its_failed_step(opening, closing, name):
    assert scanned([*noise(20), opening, CAUSE, closing]).step == name


def test_an_action_is_a_step_but_no_command():
    log = ["##[group]Run acme/deploy@v2", "with:", "  to: prod", "##[endgroup]", "##[error]No such target", *CLEAN_UP]
    [failure] = scanned(log).first_pass().failures
    assert (failure.step, failure.command) == ("Run acme/deploy@v2", None)


@pytest.mark.parametrize("chars", [0, 1, 2, 5, 30, 200, 8000, 1_000_000])
def test_the_window_fits_any_budget_with_true_numbers(chars):
    log = [*noise(400), "", f"{CAUSE} {'é' * 3000} the end", *noise(5)]
    window = scanned(log).window(chars)
    assert sum(len(text) + 1 for _, text in window) <= chars
    assert [n for n, _ in window] == sorted({n for n, _ in window})
    assert all(piece in log[n - 1] for n, text in window for piece in text.split("…"))
    assert chars < 5 or 402 in dict(window)


@pytest.mark.parametrize("count", ["Found 287 errors in 287 files", "Found 300 errors", "20 problems", "1000 failed"])
def test_a_long_run_of_errors_leaves_room_for_their_count(count):
    errors = [f"src/part_{n}.py:{n}: error: Name 'total_{n}' is not defined" for n in range(300)]
    log = [*step("make check", *errors[:150], *noise(60), *errors[150:], *noise(60), count, *noise(300), EXIT)]
    assert count in dict(scanned(log).window(2000)).values()


def test_an_error_inside_a_very_long_line_is_shown():
    line = f"{'a=1;' * 3000} TypeError: total is not a function {'b=2;' * 3000}"
    assert any("TypeError: total is not a function" in text for text in cited(scanned([*noise(300), line, EXIT])))


@pytest.mark.parametrize(
    "log",
    [
        [],
        ["Fetching sources", "All done"],
        [*step("pytest", "ERROR: card declined", "Traceback (most recent call last):", "KeyError: 1"), *CLEAN_UP],
        ["ERROR connection failed", "ValueError: on purpose", "===== 12 passed in 0.31s ====="],
        ["test result: ok. 4 passed; 0 failed; 0 ignored"],
        ["[INFO] Tests run: 9, Failures: 0, Errors: 0, Skipped: 0", "[INFO] BUILD SUCCESS", "[INFO] Total time: 2 s"],
        ["Unpacking libgpg-error0", "Downloading error-ex", "Compiling errors.go"],
        ["$ optional", 'The command "optional" exited with 1.', "Done. Your build exited with 0."],
    ],
)
def test_a_log_with_no_failure_is_inconclusive(log):
    result = scanned(log)
    found = result.first_pass()
    assert (found.diagnosis.category, found.failures, found.diagnosis.evidence) == ("inconclusive", (), ())
    assert result.step is None


@pytest.mark.parametrize(
    "log",
    [
        [*step("./pruefe", "Die Summe stimmt nicht", EXIT), *CLEAN_UP],
        ["12 passed in 0.3s", "Finished: FAILURE"],
        ["12 passed in 0.3s", "Segmentation fault (core dumped)"],
        ["--- FAIL: TestSum (0.00s)", "FAIL\tshop/cart\t0.1s", "ok  \tshop/tax\t0.1s"],
        ["./cart.py:8:9: E128 continuation line under-indented", "12 passed in 0.3s"],
        ["1 failed, 11 passed in 0.3s"],
        ["Error: Process completed with exit code 1.", "Cleaning up orphan processes"],
        ["Job succeeded", *noise(100), CAUSE],
    ],
)
def test_a_failed_log_is_never_called_clean(log):
    found = scanned(log).first_pass()
    assert found.failures
    assert found.diagnosis.evidence


def test_confidence_is_low_where_nothing_says_that_the_job_failed():
    assert 0 < scanned([*noise(10), "the cache should be warm"]).first_pass().diagnosis.confidence <= 0.5


def test_a_baseline_discounts_its_own_errors_whatever_their_numbers():
    def usual(run):
        return [f"Error: cannot reach worker {run}f3a at port {run}{n}: connection refused" for n in range(3)]

    new = "ledger is out of date"
    log = step("./check", *usual(71), *noise(30), new, EXIT)
    assert "cannot reach" in scanned(log).window(75)[0].text
    assert new in [text for _, text in scanned(log, step("./check", *usual(8), *noise(30))).window(75)]


def test_a_baseline_equal_to_the_log_hides_nothing():
    log = [*noise(400), CAUSE, EXIT]
    assert scanned(log, log).first_pass() == scanned(log).first_pass()


@pytest.mark.parametrize("path", REAL_LOGS, ids=lambda path: path.stem)
def test_real_tool_output_leads_with_the_evidence_for_its_cause(path):
    found = scan(clean([path.read_bytes()], Redactor())).first_pass()
    first, cause = found.diagnosis.evidence[0], found.failures[0].evidence[0]
    assert first.first <= cause.first <= first.last


FRAGMENTS = st.sampled_from([CAUSE, EXIT, "", " ", "##[error]", "##[group]Run ", "$ ", "[x] ", "FAIL", "\tat a.b", "é"])


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.lists(st.lists(FRAGMENTS, max_size=3).map("".join), max_size=40))
def test_citations_are_few_and_stand_at_their_numbers(log):
    evidence = scanned(log).first_pass().diagnosis.evidence
    assert len(evidence) <= 5
    assert sum(citation.last - citation.first + 1 for citation in evidence) <= 15
    for citation in evidence:
        lines = zip(citation.quote.split("\n"), log[citation.first - 1 : citation.last], strict=True)
        assert all(quoted in line for quoted, line in lines)


def test_an_actions_inline_script_is_not_its_error():
    script = [f'  if (bad{n}) throw new Error("Failed to read entry {n}: fatal error");' for n in range(6)]
    header = ["##[group]Run acme/script@v7", "with:", "  script: check()", *script, "##[endgroup]"]
    diagnosis = scanned([*header, "##[error]This change needs a release note.", *CLEAN_UP]).first_pass().diagnosis
    assert diagnosis.root_cause == "This change needs a release note."
    assert "release note" in diagnosis.evidence[0].quote
