"""A run that prints what the log did shows the log's failure, and a run with another error does not."""

from pathlib import Path

import pytest

from tailplane.logs.commands.targets import Ended, NoCommand, target_for
from tailplane.logs.reading.cleaning import clean, visible
from tailplane.logs.redaction import Redactor
from tailplane.logs.scan import scan
from tests.support.failures import failures_in
from tests.support.shops import reader

FIXTURES = Path(__file__).parents[2] / "fixtures"
LOGS = sorted(
    path for pattern in ("builds/cases/*/ci.log", "field/*.log", "logs/*.log") for path in FIXTURES.glob(pattern)
)
NODE = """\
node:assert:90
  throw new AssertionError(obj);
  ^

AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:

'1' !== 1

    at Object.<anonymous> (/app/check.js:1:19) {
  code: 'ERR_ASSERTION',
  actual: '1',
  expected: 1,
}

Node.js v20.20.2
"""


def target(failure):
    try:
        return target_for(failure, None, reader({}))
    except NoCommand:
        return target_for(failure, "./check", reader({}))


def judged(log, best, output):
    return target(failures_in(log, best=best)[0]).judge(Ended(1, output), True)


@pytest.mark.parametrize("path", LOGS, ids=lambda path: str(path.relative_to(FIXTURES)))
def test_a_steps_own_output_shows_each_of_its_failures(path):
    blocks = list(clean([path.read_bytes()], Redactor(())))
    scanned, lines = scan(blocks), b"".join(blocks).decode().split("\n")
    steps = [(region.page.lines[0].n, region.page.lines[-1].n) for region in scanned.regions()]

    for failure in scanned.first_pass().failures:
        first, last = next(step for step in steps if step[0] <= failure.evidence[0].first <= step[1])
        try:
            made = target(failure)
        except NoCommand:
            assert failure.category == "resource"  # A hang in no named test is never run.
            continue
        seen = made.judge(Ended(1, "\n".join(map(visible, lines[first - 1 : last]))), True)
        assert seen.result == "failed", (failure.summary, seen.why)


@pytest.mark.parametrize(
    ("log", "best", "word"),
    [
        (NODE, "AssertionError [", "!== 1"),
        ("[main] Checking the ledger failed because\nthe totals differ", "Checking", "totals"),
        ("[12:00] [audit] FATAL: the totals differ", "FATAL", "totals"),
        ("These entries failed:\n  rent\n  groceries", "These", "groceries"),
    ],
)
def test_a_message_that_no_reader_knows_is_compared_whole(log, best, word):
    outputs = log, f"starting\n{log}", log.replace(word, "something else")
    assert [judged(log, best, output).result for output in outputs] == ["failed", "failed", "other"]


def test_an_error_is_not_gone_because_it_ends_in_a_suggestion():
    log = "a.c:2:9: error: 'amont' undeclared (first use in this function); did you mean 'amount'?"
    assert [judged(log, "", each).result for each in (log, log.replace("amont", "amoun"))] == ["failed", "passed"]


@pytest.mark.parametrize(
    ("output", "named"),
    [
        (NODE, "AssertionError [ERR_ASSERTION]: Expected values to be strictly equal: '1' !== 1"),
        ("boom\n(Use `node --trace-uncaught ...` to show where the exception was thrown)\n\nNode.js v20.20.2", "boom"),
        ("the ledger is locked\nmake: *** [Makefile:2: check] Error 1", "the ledger is locked"),
        ("Node.js v20.20.2", "it exited with 1 and printed no error."),
        ("", "it exited with 1 and printed nothing."),
    ],
)
def test_another_failure_is_named_by_its_error_and_not_by_a_closing_line(output, named):
    assert judged("FATAL: the totals differ", "", output).why == f"It failed in another way: {named}"
