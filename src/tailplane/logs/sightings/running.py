"""The test that had started, and not ended, when a step's output stopped."""

from typing import NamedTuple

from tailplane.logs.sightings.page import Page, compiled

_REACH = 2000
_ENDED = r"(?:PASSED|FAILED|SKIPPED|ERROR|XFAIL|XPASS|ok|FAIL|skipped|ignored|expected failure)\b"
_PYTEST_ID = r"(\S+\.py::\S+?(?:\[.*\])?)(?: |$)"
# A test, or a whole run of them, that passed.
_PASSED = (
    r"(?:PASS|ok|OK)\b|[✓✔√] |--- PASS|\[ +OK +\]|.*(?: PASSED\b|\.\.\. ok$| Passed +\d)"
    r"|(?:Tests?:? +|=+ )\d+ passed|test result: ok|\d+ passing|\d+ examples?, 0 failures"
    r"|(?:\[INFO\] )?Tests run: \d+, Failures: 0, Errors: 0"
)
_RUN_ENDED = (
    r"=+ .* in \d[\d.]*s|Ran \d+ tests? in |test result: |Tests: +\d|\d+% tests passed|\d+ examples?, \d"
    r"|(?:\[\w+\] )?(?:Results:|BUILD (?:SUCCESS|FAIL))|\d+ passing"
)


class _Runner(NamedTuple):
    """Each pattern's first group that matches is a test's name."""

    starts: str
    ends: str = "$^"
    in_turn: bool = False
    """True where one test runs at a time, so that only the last to start can be running."""


_RUNNERS = (
    _Runner(_PYTEST_ID, rf"(?:\[gw\d+\] \[ *\d+%\] )?{_ENDED} {_PYTEST_ID}"),
    _Runner(r"(\S+\.py) [.sxXFE]*$", in_turn=True),  # pytest, which names only the file
    _Runner(r"(test\w* \([\w.]+\))(?: \.\.\.|$)", in_turn=True),  # unittest
    _Runner(r"=== (?:RUN|CONT) +(\S+)", r"(?:--- (?:PASS|FAIL|SKIP):|=== PAUSE) +(\S+)"),  # go test
    _Runner(r"test (\S+) has been running for over", r"test (\S+) \.\.\. \w"),  # cargo
    _Runner(r"test (\S+) \.\.\.", in_turn=True),
    _Runner(r"SLOW \[.*?\] (?:\(.*?\) )?(\S+ \S+)", r"(?:PASS|FAIL) \[.*?\] (?:\(.*?\) )?(\S+ \S+)"),  # nextest
    _Runner(r"RUNS +(\S+)", r"(?:PASS|FAIL) +(\S+)"),  # Jest
    _Runner(r"(?:\[INFO\] )?Running ((?:\w+\.)+[A-Z][\w$]*)$", r".*Tests run: .* in ([\w.$]+)$"),  # Maven
    _Runner(r"(\S+ > .+) STARTED$", r"(\S+ > .+) (?:PASSED|FAILED|SKIPPED)"),  # Gradle
    _Runner(r"Start +\d+: (\S+)", r"\d+/\d+ Test +#\d+: (\S+)"),  # CTest
    _Runner(r"\[ RUN +\] (\S+)", r"\[ +(?:OK|FAILED|SKIPPED) +\] ([^\s,]+)"),  # GoogleTest
    _Runner(r"Test Case '(.+)' started", r"Test Case '(.+)' (?:passed|failed|skipped)"),  # XCTest
    _Runner(r"(\w+#test_\S+) =", in_turn=True),  # Minitest
)  # fmt: skip
# A crash names the test in its stack: that of Python's fault handler, or Ruby's under RSpec.
_IN_A_STACK = (
    r'File "\S*?([^/\\"]+\.py)", line \d+,? in (test\w+)$'
    r"|(?:from |# )?(?:\S*/)?(spec/\S+_spec\.rb:\d+):in "
)


class Running(NamedTuple):
    name: str
    at: int


def running_test(page: Page, end: int) -> Running | None:
    """The test that was still running at `end`, where the output stopped."""
    above = range(max(end - _REACH, 0), end)
    finished = page.first(_RUN_ENDED, above[::-1])
    span = above if finished is None else range(finished + 1, end)
    found = [each for runner in _RUNNERS if (each := _unfinished(page, runner, span))]
    return max(found, key=lambda each: each.at, default=None)


def named_in_stack(page: Page, span: range) -> Running | None:
    for at, found in page.matches(_IN_A_STACK, span):
        return Running("::".join(filter(None, found.groups())), at)
    return None


def went_on(page: Page, at: int, end: int) -> bool:
    """Whether a test passed between a line and the end, so that the line stopped nothing."""
    return page.first(_PASSED, range(at + 1, end)) is not None


def _unfinished(page: Page, runner: _Runner, span: range) -> Running | None:
    started = list(page.matches(runner.starts, span))
    if not started:
        return None
    ended = {found[1]: at for at, found in page.matches(runner.ends, span) if found.groups()}
    for at, found in started[-1:] if runner.in_turn else started[::-1]:
        says_result = compiled(rf"\b{_ENDED}").search(page.text(at)[found.end(1) :])
        # What a test prints comes between its name and its result.
        result_below = page.first(rf"(?:.*\.\.\. )?{_ENDED}(?: +\[ *\d+%\])?$", range(at + 1, min(at + 50, span.stop)))
        if ended.get(found[1], -1) < at and not says_result and (result_below is None or "RUN" in found[0]):
            return Running(found[1], at)
    return None
