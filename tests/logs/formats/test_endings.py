"""How a job ended, and which test was running. Every sample is typed, not captured."""

import pytest

from tailplane.logs.reading.cleaning import clean
from tailplane.logs.redaction import Redactor
from tailplane.logs.scan import scan

STEP = "##[group]Run ./ci\n./ci\nshell: /usr/bin/bash -e {0}\n##[endgroup]\n"
NOISE = "Error: the printer is offline\nPASS a.test.js\n"
CANCELLED = "##[error]The operation was canceled.\nCleaning up orphan processes\n"
FAILED_TEST = "=== RUN   TestRate\n    rate_test.go:9: got 3, want 4\n--- FAIL: TestRate (0.00s)\n"


def read(text):
    return scan(clean([text.encode()], Redactor())).first_pass()


def exit_with(status):
    return f"##[error]Process completed with exit code {status}.\n"


@pytest.mark.parametrize(
    ("last", "says"),
    [
        (exit_with(124), "The job timed out"),
        (exit_with(137), "was killed (SIGKILL"),
        (exit_with(143), "was told to stop (SIGTERM)"),
        ("##[error]The operation was canceled.", "was cancelled or timed out"),
        ("##[error]The action 'Test' has timed out after 5 minutes.", "The job timed out"),
        ("##[error]The runner has received a shutdown signal.", "lost its runner"),
        ("##[error]We stopped hearing from agent pool-3.", "lost its runner"),
        ("ERROR: Job failed: execution took longer than 1h0m0s seconds", "The job timed out"),
        ("ERROR: Job failed (system failure): prepare environment: no pod", "never started"),
        ("Too long with no output (exceeded 10m0s): context deadline exceeded", "The job hung"),
        ("Aborted by Robin\nFinished: ABORTED", "The job was cancelled:"),
        ("Timeout has been exceeded\nFinished: ABORTED", "The job timed out"),
        (f"tar: out.tar: Cannot write: No space left on device\n{exit_with(2)}", "ran out of disk space"),
    ],
)
def test_an_ending_leads_in_the_runners_words_and_a_passing_tests_error_is_no_cause(last, says):
    found = read(f"{STEP}{NOISE}{last}\n")
    (failure,) = found.failures
    assert says in failure.summary
    assert last.removeprefix("##[error]").split("\n")[0] in failure.summary
    assert "printer" not in failure.summary
    assert failure.category == "resource"


@pytest.mark.parametrize(
    ("output", "name"),
    [
        ("t/a.py::test_one PASSED [ 50%]\nt/a.py::test_two[a b] ", "t/a.py::test_two[a b]"),
        ("t/a.py::test_one\nt/a.py::test_two\n[gw1] [ 50%] PASSED t/a.py::test_two", "t/a.py::test_one"),
        ("t/a.py ....   [ 40%]\nt/b.py ..", "t/b.py"),
        ("test_a (t.A.test_a) ... ok\ntest_b (t.A.test_b) ... ", "test_b (t.A.test_b)"),
        ("=== RUN   TestA\n=== RUN   TestB\n--- PASS: TestB (0.00s)", "TestA"),
        ("test a::one ... ok\ntest a::two has been running for over 60 seconds", "a::two"),
        (" RUNS  src/b.test.js", "src/b.test.js"),
        ("[INFO] Running a.BTest\n[INFO] Tests run: 1, Failures: 0 -- in a.BTest\n[INFO] Running a.CTest", "a.CTest"),
        ("CartTest > adds() STARTED\nCartTest > adds() PASSED\nCartTest > pays() STARTED", "CartTest > pays()"),
        ("    Start 1: io\n    Start 2: net\n1/2 Test #2: net ....   Passed    0.1 sec", "io"),
        ("[ RUN      ] Cart.Adds\n[       OK ] Cart.Adds (0 ms)\n[ RUN      ] Cart.Pays", "Cart.Pays"),
        ("t/a.py::test_one PASSED [100%]", None),
        ("test_a (t.A.test_a) ... connecting\nok", None),
        ("t/a.py ..\n===== 2 passed in 0.1s =====", None),
    ],
)
def test_the_running_test_is_named(output, name):
    summary = read(f"{STEP}{output}\n{exit_with(124)}").diagnosis.root_cause
    assert summary.startswith(f"The job timed out{f' while {name} was running' if name else ''}: ")


def test_a_hang_is_told_by_its_last_telling_line():
    summary = read(f"{STEP}{NOISE}Jest did not exit one second after the run.\n{CANCELLED}").diagnosis.root_cause
    assert summary.startswith("The job hung: Jest did not exit")


def test_a_crash_names_the_test_in_its_stack_and_is_no_shortage():
    dump = 'Fatal Python error: Segmentation fault\n\n  File "/w/t/test_io.py", line 4 in test_read\n'
    found = read(f"{STEP}{dump}{exit_with(139)}").diagnosis
    assert found.root_cause.startswith("A process crashed (SIGSEGV) while test_io.py::test_read was running")
    assert found.category == "test"


def test_a_failure_that_nothing_followed_leads_a_cancellation():
    (failure,) = read(f"{STEP}{FAILED_TEST}{CANCELLED}").failures
    assert failure.tests == ("TestRate",)
    assert "then was cancelled" in failure.summary
    assert failure.fingerprint == read(f"{STEP}{FAILED_TEST}{exit_with(1)}").failures[0].fingerprint


def test_a_failure_before_another_tests_hang_is_listed_too():
    failures = read(f"{STEP}{FAILED_TEST}=== RUN   TestSync\n{exit_with(124)}").failures
    assert "timed out while TestSync was running" in failures[0].summary
    assert failures[1].tests == ("TestRate",)


def test_hangs_in_different_tests_are_different_failures():
    one, other = (read(f"{STEP}=== RUN   {name}\n{CANCELLED}").failures[0] for name in ("TestA", "TestB"))
    assert one.fingerprint != other.fingerprint


@pytest.mark.parametrize("line", ["Killed", "child exited with code 137", "write: No space left on device"])
def test_what_a_passing_test_printed_ends_nothing(line):
    found = read(f"{STEP}{line}\nPASS a.test.js\nsrc/a.c:3:1: error: no type\n{exit_with(1)}")
    assert [failure.category for failure in found.failures] == ["compile"]


def test_gitlabs_result_is_read_past_after_script():
    log = (
        "$ pytest -v\nt/a.py::test_big \nRunning after_script\n$ ./report\nError: no report\n"
        "ERROR: Job failed: exit code 137\n"
    )
    (failure,) = read(log).failures
    assert "killed" in failure.summary
    assert "t/a.py::test_big" in failure.summary


def test_a_cut_off_log_says_so():
    begun = f"Current runner version: '2.330.0'\n{STEP}"
    found = read(f"{begun}{NOISE}=== RUN   TestSync\n")
    assert found.diagnosis.root_cause.startswith("The log is cut off at line 8, while TestSync was running")
    assert not found.failures
    found = read(f"{begun}{FAILED_TEST}")
    assert found.failures[0].tests == ("TestRate",)
    assert "cut off" in found.diagnosis.root_cause
    assert "cut off" not in read(f"{begun}{NOISE}Cleaning up orphan processes\n").diagnosis.root_cause


@pytest.mark.parametrize("result", ["ERROR: Job failed: exit code 1", "Job succeeded"])
def test_a_result_that_follows_a_section_mark_ends_the_log(result):
    log = f"Running with gitlab-runner 18\n$ ./ci\nfrob: cannot open\nsection_end:1:cleanup\r\x1b[0K{result}\n"
    found = read(log)
    assert "cut off" not in found.diagnosis.root_cause
    assert bool(found.failures) == ("failed" in result)
