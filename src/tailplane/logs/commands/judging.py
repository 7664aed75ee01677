"""Whether a run shows the log's failure, shows it gone, or shows neither."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from tailplane.facts.diagnosis import Failure
from tailplane.facts.proof import RunResult
from tailplane.facts.text import clip
from tailplane.logs.commands.messages import agree, same_error, steady
from tailplane.logs.commands.shell import commands_in
from tailplane.logs.commands.statements import Logged, compare
from tailplane.logs.commands.tools import SCRIPT_FILE, Tool, container_of, tool_of
from tailplane.logs.failures import summary_of
from tailplane.logs.formats.readers import read_all
from tailplane.logs.grouping import BROKEN_CODE
from tailplane.logs.headline.candidates import line_as_sighting
from tailplane.logs.outcomes import Names, Results, read_results
from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.places import file_name
from tailplane.logs.sightings.running import running_test
from tailplane.logs.sightings.sighting import Sighting
from tailplane.logs.sightings.underlying import innermost, underlying
from tailplane.logs.sightings.wording import is_boilerplate, is_decoration, is_harmless

HANG = r"(?:The job (?:timed out|hung|was cancelled|was told to stop|was interrupted)|panic: test timed out)"
_CUT_SHORT = r".*? while (.+?) was running: |panic: test timed out .* in (\S+)$"
_ADDED_TO_A_SUMMARY = r"(?: \(and \d+ other rules?\)| \(the job then [a-z ]+\)| \(The log is cut off .*\.\))+$"
_MASKS = (
    rf"{BROKEN_CODE}|(?i:syntax|pars(?:e|ing)|fatal|cannot find (?:module|impl)|import-\w+|resolved|unexpected"
    r"|unterminated|no such file|expected (?:one of|expression|declaration|identifier|['`\u2018]))"
    r"|\bTS1\d{3}\b|\bE902\b"
)
_GAVE_UP = r"too many errors|errors prevented further checking|ferror-limit|fmax-errors"
_BAILS = r"(?<!\S)(?:--bail|-b|-f|--?fail-?fast|--stop-on-failure)\b"
_MOST_NAME_CHARS = 60_000
# What Node.js, npm, Yarn and a stack trace put after any error.
_CLOSING = r"Node\.js v\d|\(Use `node --trace-|npm (?:notice|warn)|Done in \d|at \S.*:\d+\)?(?: \{)?$"
_MESSAGE_LINES = 4
_LAST_LINES = 200
_STATEMENT_WIDTH = 200


class Ended(NamedTuple):
    status: int
    output: str
    reports: Mapping[str, bytes] = {}
    """The files that match `outcomes.REPORT_FILES` and that this run wrote."""
    timed_out: bool = False


class Judged(NamedTuple):
    """`proof.experiments.Outcome` explains the fields."""

    result: RunResult
    missing: bool = False
    others_failed: bool = False
    ran_before: tuple[str, ...] = ()
    why: str = ""
    also_failed: tuple[int, ...] = ()


class Sought(NamedTuple):
    """The failure to look for, and what is known of the commands that may show it."""

    failure: Failure
    test: str | None
    runner: Tool | None
    """None where no known runner names the test."""
    commands: tuple[str, ...]
    """Those that do the step's work, with the repository's scripts opened."""
    ends_in_tests: bool
    statements: Logged


def stopped_test(summary: str) -> str | None:
    """The test that a summary says was running when the step hung or crashed."""
    if not (found := compiled(_CUT_SHORT).match(summary)):
        return None
    return _dotted(found[1] or found[2])


def judge(sought: Sought, ended: Ended, *, whole: bool) -> Judged:
    run = _Run(ended, sought.runner.name if sought.runner else None)
    if sought.test and not sought.failure.tests and _stops_alike(sought, sought.test, run):
        return Judged("failed", why="It stopped in the same test.")
    if ended.timed_out:
        return Judged("other", why="It ran out of time.")
    if sought.test:
        judged = _judge_test(sought, sought.test, run, whole=whole)
        return judged._replace(also_failed=_also_failed(sought.failure.tests, run)) if whole else judged
    return _judge_error(sought, run)


class _Run:
    """A run's output, read only as far as the verdict needs."""

    def __init__(self, ended: Ended, runner: str | None) -> None:
        self.ended, self._runner = ended, runner
        self.text = compiled(r"\x1b\[[\d;]*[A-Za-z]|\r(?=\n)").sub("", ended.output)

    @cached_property
    def results(self) -> Results:
        return read_results(self.text, self.ended.reports, self._runner)

    @cached_property
    def page(self) -> Page:
        return Page.of(self.text.split("\n"))

    @cached_property
    def sightings(self) -> list[Sighting]:
        return [underlying(self.page, each) for each in read_all(self.page)]

    def says(self, pattern: str) -> bool:
        return compiled(rf"(?m)^[ \t]*(?:{pattern})").search(self.text) is not None


def _judge_test(sought: Sought, test: str, run: _Run, *, whole: bool) -> Judged:
    results, is_red = run.results, run.ended.status != 0
    own = _named(test, results)
    if (is_red or results.counts["failed"]) and sought.failure.tests:
        reports = [each for each in run.sightings if each.test and _plain(each.test) == _plain(test)]
        failed = [name for name in own if results.tests[name] == "failed"]
        # Without a message in the log, any failure of the test is the same one.
        is_bare = sought.failure.summary == f"{test} failed" and not any(each.outline for each in reports)
        if any(_is_the_failure(sought, each, run.page) for each in reports) or (is_bare and (reports or failed)):
            before = _ran_before(sought.runner, results, failed[0]) if whole and failed else ()
            return Judged("failed", ran_before=before, why="The same test failed with the same error.")
        if reports and (statement := compare(sought.statements, reports[0], run.page).statement):
            return Judged("other", why=f"The test failed at another statement: {clip(statement, _STATEMENT_WIDTH)}")
        if reports:
            return Judged("other", why=f"The test failed with another error: {summary_of(reports[0])}")
    if not (sought.runner and sought.runner.tests) and not own:
        return _judge_unnamed(run)
    outcomes = {results.tests[name] for name in own}
    inside = {results.tests[name] for name in _inside(test, results)} - {"skipped"}
    if "failed" in outcomes or any(container_of(name) == container_of(test) != name for name in _failed(results)):
        return Judged("other", why="The test failed, but not as it did in the log.")
    # A file that hung may hang again in a test that a run stopped short of.
    if "passed" in outcomes or (inside and (sought.failure.tests or not is_red)):
        return Judged("passed", others_failed=whole and is_red, why="The test ran and passed.")
    if outcomes:
        return Judged("other", why="The test was skipped.")
    if _is_absent(sought, test, run, whole=whole):
        return Judged("other", missing=True, others_failed=whole and is_red, why="This tree has no such test.")
    if results.finished and not results.names_all:
        return Judged("other", why="The runner did not name its tests, so nothing shows that this one ran.")
    return Judged("other", why=f"The test did not run: {_first_error(run)}")


def _also_failed(tests: Sequence[str], run: _Run) -> tuple[int, ...]:
    if not tests:
        return ()
    reported, listed = {_plain(each.test) for each in run.sightings if each.test}, Names(_failed(run.results))
    others = (at for at, test in enumerate(tests) if at and (_plain(test) in reported or listed.same_as(_plain(test))))
    # Go and Node report a test without its package or file, so one name in a log may be two tests.
    namesakes = _named(tests[0], run.results)
    failed = (-at for at, name in enumerate(namesakes, 1) if namesakes[1:] and run.results.tests[name] == "failed")
    return *others, *failed


def _judge_unnamed(run: _Run) -> Judged:
    """For a runner whose tests cannot be read, only its status can show a pass."""
    if run.ended.status != 0:
        return Judged("other", why=f"It failed in another way: {_first_error(run)}")
    if run.results.runners and not run.results.counts["passed"]:
        return Judged("other", why="It ran no tests.")
    return Judged("passed", why="It exited with 0.")


def _is_absent(sought: Sought, test: str, run: _Run, *, whole: bool) -> bool:
    """Whether the runner looked everywhere that the test could be, and did not find it."""
    results, selecting = run.results, sought.runner and sought.runner.tests
    if not sought.runner or not selecting or not results.names_all:
        return False
    if run.ended.status == 0:
        return not whole or sought.runner.name in results.runners
    failed = _failed(results)
    if run.says(selecting.stops) or results.counts["failed"] > len(failed):
        return False
    if not whole:
        return not failed and run.says(selecting.absent)
    ours = Names([test])
    is_unloaded = any(
        ours.inside(container_of(name))
        or container_of(name) == ""
        or (sought.runner.name == "node" and compiled(SCRIPT_FILE).fullmatch(name))
        for name in failed
    )
    # A later command that never started may be the one that holds the test.
    testers = [each for each in sought.commands if not (known := tool_of(commands_in(each)[-1])) or known[0].tests]
    may_stop = testers[1:] or compiled(_BAILS).search(" ".join(testers))
    return sought.runner.name in results.runners and results.finished and not is_unloaded and not may_stop


def _judge_error(sought: Sought, run: _Run) -> Judged:
    """For a compiler's, a linter's or any other error that is not a test's."""
    failure = sought.failure
    if run.ended.status == 0:
        return _judge_unnamed(run)
    files = {file_name(place) for place in failure.locations}
    logged = _said(failure.summary)
    alike = [each for each in run.sightings if agree(logged, _said(summary_of(each)), failure.remedy)]
    compared = [
        compare(sought.statements, each, run.page)
        for each in alike
        if not files or not each.locations or file_name(each.locations[0]) in files
    ]
    if any(each.is_same is not False for each in compared) or (not alike and _is_printed(logged, failure.remedy, run)):
        return Judged("failed", why="It gave the same error.")
    if compared:
        return Judged("other", why=f"It failed at another statement: {clip(compared[0].statement, _STATEMENT_WIDTH)}")
    if is_boilerplate(failure.summary):
        return Judged("other", why=f"It failed, but the log has no error message to match: {_first_error(run)}")
    remaining = [each for each in run.sightings if each.firm and not (each.outline and not each.test)]
    if (
        remaining
        and not run.says(f".*(?:{_GAVE_UP})")
        and not any(_may_mask(sought, each, files) for each in remaining)
    ):
        return Judged("passed", others_failed=True, why="The error is gone, but others remain.")
    return _judge_unnamed(run)


def _may_mask(sought: Sought, other: Sighting, files: set[str]) -> bool:
    """Whether another error may have kept the tool from getting as far as the one that is sought."""
    category = sought.failure.category
    if other.test:
        # Tests ran, so what comes before them got through.
        return not (sought.ends_in_tests and other.category == "test" and category in ("compile", "typecheck", "lint"))
    if sought.commands[1:] or other.category != category or compiled(_MASKS).search(f"{other.rule} {other.message}"):
        return True
    if category == "compile":
        # A build stops at its first broken file, and rustc at its first failing pass.
        code = compiled(r"\[E\d+\]")
        is_same_pass = other.tool != "rustc" or code.findall(other.message) == code.findall(sought.failure.summary)
        return not (other.locations and file_name(other.locations[0]) in files and is_same_pass)
    return category not in ("lint", "typecheck")


def _stops_alike(sought: Sought, test: str, run: _Run) -> bool:
    status, is_hang = run.ended.status, compiled(HANG).match(sought.failure.summary) is not None
    if status == 0 and not run.ended.timed_out:
        return False
    # A runner with a time limit of its own names the test itself.
    names = [stopped_test(each.shown) for each in run.sightings if bool(compiled(HANG).match(each.shown)) == is_hang]
    was_stopped = run.ended.timed_out if is_hang else not run.ended.timed_out and not 0 <= status <= 128
    if was_stopped and (running := running_test(run.page, len(run.page))):
        names.append(_dotted(running.name))
    seen = Names(filter(None, names))
    return bool(seen.same_as(test) or seen.inside(test))


def _is_the_failure(sought: Sought, sighting: Sighting, page: Page) -> bool:
    failure, is_same = sought.failure, compare(sought.statements, sighting, page).is_same
    if is_same is False:
        return False
    logged = compiled(_ADDED_TO_A_SUMMARY).sub("", failure.summary)
    shown = compiled(_ADDED_TO_A_SUMMARY).sub("", summary_of(sighting))
    seen = {shown, sighting.message, shown.removesuffix(failure.remedy or "")}
    return any(same_error(logged, each, same_statement=bool(is_same)) for each in seen)


def _ran_before(runner: Tool | None, results: Results, victim: str) -> tuple[str, ...]:
    """The tests that ran earlier in the failing test's process, if the runner can be made to run them first."""
    if not runner or not runner.tests or runner.tests.process is None:
        return ()
    process = compiled(runner.tests.process)

    def process_of(name: str) -> str:
        return found[0] if (found := process.match(name)) else ""

    names = list(results.tests)
    before = tuple(
        dict.fromkeys(
            _plain(name)
            for name in names[: names.index(victim)]
            if results.tests[name] != "skipped" and process_of(name) == process_of(victim)
        )
    )
    if runner.name == "go test":
        before = tuple(
            name for name in before if "/" not in name.rpartition(" > ")[2] and not victim.startswith(f"{name}/")
        )
    # One command must hold half of the names. pytest's are shortened to their files.
    return before if runner.name == "pytest" or sum(map(len, before)) <= 2 * _MOST_NAME_CHARS else ()


def _named(test: str, results: Results) -> list[str]:
    """The results that are this test's. They may have a package or suites in front, but never fewer."""
    test = _plain(test)
    if exact := [name for name in results.tests if _plain(name) in (test, test.replace(" > ", " "))]:
        return exact
    letters = compiled(r"\W").sub
    return [name for name in Names(results.tests).same_as(test) if len(letters("", name)) >= len(letters("", test))]


def _inside(test: str, results: Results) -> list[str]:
    """The tests of a file, class or suite that failed as a whole."""
    container = container_of(test)
    if not container or (container == test and "node" in results.runners and compiled(SCRIPT_FILE).fullmatch(test)):
        # Node names a file only when it fails to load, so any file that is not named has loaded.
        return [] if any(map(compiled(SCRIPT_FILE).fullmatch, _failed(results))) else list(results.tests)
    is_whole = container != test or compiled(rf"{SCRIPT_FILE}|[\w./-]+").fullmatch(test)
    return Names(results.tests).inside(container) if is_whole else []


def _failed(results: Results) -> list[str]:
    return [name for name, outcome in results.tests.items() if outcome == "failed"]


def _plain(test: str) -> str:
    """A name without what differs between a failure's report and the list of results, or between trees."""
    return compiled(r" \((?:line |#)\d+\)").sub("", test).replace(" \u203a ", " > ")


def _dotted(test: str) -> str:
    """unittest prints `name (module.Class)` as a test starts."""
    found = compiled(r"(\w+) \(([\w.]+)\)").fullmatch(test)
    return f"{found[2].removesuffix(f'.{found[1]}')}.{found[1]}" if found else test


def _is_printed(logged: str, remedy: str | None, run: _Run) -> bool:
    """For an error that no reader knows. The run's lines are joined as the first pass joined the log's."""
    counts = {word: run.text.count(word) for word in compiled(r"(?<![<\w])[^\W\d_]+").findall(logged)}
    rarest = min(filter(counts.__getitem__, counts), key=counts.__getitem__, default=None)
    if rarest is None:
        return False
    page, holding = run.page, [at for at, _ in run.page.find(rarest, "")]
    # The word may be on any line of the message, or on the line above it.
    starts = {start for at in holding for start in range(max(at - _MESSAGE_LINES, 0), min(at + 2, len(page)))}
    return any(agree(logged, steady(page.text(at))) for at in holding) or any(
        agree(logged, _said(summary_of(line_as_sighting(page, at))), remedy) for at in starts
    )


def _said(summary: str) -> str:
    """What the tool itself said, in the form in which two runs are compared."""
    return steady(compiled(_ADDED_TO_A_SUMMARY).sub("", summary))


def _first_error(run: _Run) -> str:
    if run.sightings:
        return summary_of(min(run.sightings, key=lambda each: not each.firm))
    page = run.page

    def tells(at: int) -> bool:
        text = page.text(at)
        return not (is_boilerplate(text) or is_decoration(text) or is_harmless(text) or compiled(_CLOSING).match(text))

    last = list(filter(tells, range(len(page))[-_LAST_LINES:]))
    if not last:
        return f"it exited with {run.ended.status} and printed {'no error' if len(page) else 'nothing'}."
    at = innermost(page, last)
    return summary_of(line_as_sighting(page, last[-1] if at is None else at))
