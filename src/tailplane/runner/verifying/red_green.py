"""Whether two runs of the tests, before and after a change, show that it works, and what a green run hides."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tailplane.agent.running import Ran
from tailplane.attribution.links import path_and_line
from tailplane.attribution.sameness import is_generic, twin_among
from tailplane.facts.context import FirstPass
from tailplane.facts.diagnosis import Failure
from tailplane.facts.testing import Concern, Item
from tailplane.facts.text import some_of
from tailplane.logs.fingerprint import stable
from tailplane.logs.outcomes import Names, Results
from tailplane.reports.proofs import is_proved
from tailplane.reports.wording import counted
from tailplane.runner.verifying.edited_tests import (
    Edit,
    changed_setup,
    dropped_tests,
    edited_tests,
    rewritten_test_files,
    silenced_checks,
    touches_tests,
)

_MOST_ITEMS = 2000
_MOST_LINES = 40
_ASSERTIONS = "Changed assertions in tests that failed"
_OTHER_CHANGES = "Other changes to tests that failed"
_GONE = "Tests that no longer run"
_SKIPPED = "Tests newly skipped or expected to fail"
_UNREACHED = "Skipped tests that the run before did not reach"
_AS_WHEN_GREEN = "Tests skipped now, as in the passing log"
_DROPPED = "Lines that seem to remove or skip a test"
_REWRITTEN = "Other lines changed in test files"
_SILENCED = "Checks newly silenced"
NOT_AS_DECLARED = "It did not run with the packages that the change declares."
# Headings of concerns, from the gravest. `implement` only shows them, and a repair is refused for them.
LOSES_TESTS = (_GONE, _SKIPPED)
WEAKENS_TESTS = (_ASSERTIONS, _DROPPED, _SILENCED)
MAY_WEAKEN_TESTS = (_OTHER_CHANGES, _REWRITTEN, _UNREACHED)
_OTHER_WAYS = "Give a test command that shows the failure, or fly the work as a sentence or a ticket."


class Run(NamedTuple):
    ran: Ran
    results: Results
    failures: Sequence[Failure]
    """The first pass of its output."""


class Judged(NamedTuple):
    holds: bool
    why: str
    concerns: tuple[Concern, ...]


@dataclass
class _Red:
    """How much of a build's failure the pinned commit shows."""

    tests: list[str] = field(default_factory=list)
    """The logged tests that failed there, as the run names them."""
    errors: list[Failure] = field(default_factory=list)
    """The logged failures that it has too, apart from those tests."""
    has_proved_error: bool = False
    """Whether it printed one of those that experiments have matched too, however plain its words."""
    presumed: list[str] = field(default_factory=list)
    """The other tests that failed there, where the build may have failed them too."""
    not_failing: list[str] = field(default_factory=list)
    """The logged tests that it ran and did not fail."""
    missing: list[str] = field(default_factory=list)
    """The logged tests and errors that it does not show."""
    otherwise: list[str] = field(default_factory=list)
    """The logged tests that failed there with another error."""


def compare(
    before: Run,
    after: Run,
    build: FirstPass | None,
    edits: Sequence[Edit],
    command: str,
    green: Callable[[], Iterable[Results]],
) -> Judged:
    """Judge a change by the runs before and after it.

    `build` is the failed build's first pass, if any, and `green` reads the logs of when it last passed.
    """
    red = _reproduced(build, before) if build and build.failures else None
    unseen = _not_reproduced(red, before) if red else None
    if not after.ran.passed:
        return Judged(False, unseen or _not_as_declared(after) or "", tuple(_about_packages(before, after)))
    concerns = (*_concerns(before.results, after.results, red, edits, command, green), *_about_packages(before, after))
    objection = unseen or _not_as_declared(after) or _why_not_believed(before.results, after.results)
    if red and not objection:
        objection = _not_mended(red, before.results, after.results, edits, command)
    if objection:
        return Judged(False, objection, concerns)
    why = _shown(red, before, after.results)
    if any(concern.heading in (_ASSERTIONS, _OTHER_CHANGES) for concern in concerns):
        why += " A test that failed was itself changed."
    return Judged(True, why, concerns)


def _not_as_declared(after: Run) -> str | None:
    unmet = after.ran.packages.unmet
    return f"{NOT_AS_DECLARED} {' '.join(unmet[:3])}" if unmet else None


def _about_packages(before: Run, after: Run) -> Iterable[Concern]:
    sections = {
        "Packages swapped for the run before": before.ran.packages.swapped,
        "Packages swapped for the run after": after.ran.packages.swapped,
        "Changed dependencies that these runs do not use": after.ran.packages.unused,
        "Lock files that were not refreshed": after.ran.packages.stale_locks,
    }
    return (Concern(heading=heading, items=tuple(_items(names))) for heading, names in sections.items() if names)


def _reproduced(build: FirstPass, before: Run) -> _Red:
    red, outcomes = _Red(), before.results.tests
    names, output = Names(outcomes), {stable(line) for line in before.ran.output.decode().splitlines()}
    for failure in build.failures:
        said = stable(failure.summary).removesuffix("…")
        recurs = not before.ran.passed and (
            twin_among(before.failures, failure) is not None
            or any(stable(other.summary) == stable(failure.summary) for other in before.failures)
            or any(said in line for line in output)
        )
        matches = {test: names.same_as(test) for test in failure.tests}
        if not any(matches.values()):
            if _recurs_unnamed(failure, before, recurs):
                red.errors.append(failure)
                red.has_proved_error |= recurs and is_proved(failure)
            else:
                red.missing += failure.tests or [failure.summary]
            continue
        for test, same in matches.items():
            if failed := [name for name in same if outcomes[name] == "failed"]:
                red.tests += failed
                red.otherwise += [] if recurs else failed
            else:
                red.missing.append(test)
                red.not_failing += [name for name in same if outcomes[name] == "passed"]
    cut = build.left_out or build.gap or any(0 < len(one.tests) < one.count for one in build.failures)
    if (red.tests and cut) or any(map(is_generic, red.errors)):
        # The record does not name every test that the build failed, so any that fails here may be one.
        red.presumed = sorted({*_having(before.results, "failed")} - {*red.tests})
    red.tests = list(dict.fromkeys(red.tests))
    return red


def _recurs_unnamed(failure: Failure, before: Run, recurs: bool) -> bool:
    """Whether a failure recurs that no test result names: a compiler's error, or a test of an unknown runner."""
    if failure.tests:
        seen = Names(test for other in before.failures for test in other.tests)
        return any(map(seen.same_as, failure.tests))
    hung = failure.category == "resource" and before.ran.stopped
    return recurs or hung or (is_generic(failure) and not before.ran.passed)


def _not_reproduced(red: _Red, before: Run) -> str | None:
    if red.tests or red.errors:
        return None
    if before.ran.passed:
        return f"It already passed on the pinned commit, so it says nothing of the logged failure. {_OTHER_WAYS}"
    return f"On the pinned commit it failed, but without the logged failure ({some_of(red.missing, 1)}). {_OTHER_WAYS}"


def _why_not_believed(before: Results, after: Results) -> str | None:
    """Why an exit status of 0 is not to be believed."""
    if failed := after.counts["failed"]:
        named = some_of(_having(after, "failed"))
        return f"It reported {counted(failed, 'failed test')}{f': {named}' if named else ''}."
    if before.runners and not after.runners:
        return "It reported tests on the pinned commit, and none now."
    if before.finished and not after.finished:
        return "It stopped before the test runner's closing count."
    if (before.counts["passed"] or before.counts["failed"]) and not after.counts["passed"]:
        return "No test passed."
    return None


def _not_mended(red: _Red, before: Results, after: Results, edits: Sequence[Edit], command: str) -> str | None:
    if not after.names_all and (failed := [*red.tests, *red.presumed]):
        # With counts alone, a failed test could have been swapped for another, unless no test was touched.
        adds_up = after.counts["passed"] >= before.counts["passed"] + before.counts["failed"]
        if adds_up and not touches_tests(edits, failed, command):
            return None
        return (
            f"It does not name the tests that pass, and its counts do not show that {some_of(failed)} did. "
            "Give a test command that names each test, as with `-v`."
        )
    if not after.names_all:
        return None
    names, unmended = Names(after.tests), []
    for test in (*red.tests, *red.presumed, *red.not_failing):
        outcomes = {after.tests[name] for name in _successors(test, before, after, names)}
        if "passed" not in outcomes:
            absent = "did not run (perhaps skipped)" if _has_unnamed_skips(after) else "did not run"
            unmended.append(f"{test} {'is skipped or expected to fail' if outcomes else absent}")
    return f"What failed in the build must be seen to pass: {some_of(unmended, 5, '; ')}." if unmended else None


def _successors(test: str, before: Results, after: Results, names: Names) -> list[str]:
    """The test itself, or the tests in it if it is a file or class that failed to load or skipped itself."""
    if test in after.tests:
        return [test]
    if before.tests.get(test) not in ("failed", "skipped"):
        return []
    owner, _, step = test.rpartition(".")
    return names.inside(owner if step.startswith(("setUp", "tearDown")) else test)


def _has_unnamed_skips(after: Results) -> bool:
    """Some runners only count a skipped test, or a file that skips itself, so a test that is absent may be one."""
    return after.counts["skipped"] > len(_having(after, "skipped"))


def _skipped_when_green(tests: Sequence[str], green: Callable[[], Iterable[Results]]) -> list[str]:
    """Those that a passing log names as skipped, and none as run."""
    logs = [(results.tests, Names(results.tests)) for results in green()] if tests else []
    return [test for test in tests if {its[same] for its, names in logs for same in names.same_as(test)} == {"skipped"}]


def _shown(red: _Red | None, before: Run, after: Results) -> str:
    sentences = []
    if red and red.tests:
        tests = f"{counted(len(red.tests), 'test')} that failed in the build failed on the pinned commit too"
        passes = "passes" if len(red.tests) == 1 else "pass"
        how = "" if after.names_all else ", to judge by the counts, since it does not name the tests that pass"
        sentences.append(f"{tests}, and {passes} now{how}.")
    if red and red.errors:
        if red.has_proved_error or not all(map(is_generic, red.errors)):
            sentences.append("It failed on the pinned commit with the logged error.")
        elif any(map(is_proved, red.errors)):
            sentences.append("It failed on the pinned commit.")
        else:
            sentences.append("It failed on the pinned commit, but the log says too little to match that failure.")
    if red and red.missing:
        sentences.append("It covers only part of what failed in the build.")
    if not red:
        sentences.append(f"On the pinned commit it {'passed too' if before.ran.passed else 'failed'}.")
    if not after.runners:
        sentences.append("It reported no tests, so only its exit status is known.")
    elif not after.counts["passed"]:
        sentences.append("No test passed or failed, so only its exit status is known.")
    elif not after.names_all and not (red and red.tests):
        sentences.append("It counts the tests that pass, and does not name them.")
    return " ".join(sentences)


def _concerns(
    before: Results,
    after: Results,
    red: _Red | None,
    edits: Sequence[Edit],
    command: str,
    green: Callable[[], Iterable[Results]],
) -> Iterable[Concern]:
    names = Names(after.tests)
    by_name = bool(before.tests and after.runners) and before.names_all and after.names_all
    gone = [test for test in before.tests if by_name and not _successors(test, before, after, names)]
    skipped = [test for test in _having(after, "skipped") if before.tests and before.tests.get(test) != "skipped"]
    as_when_green = dict.fromkeys(_skipped_when_green(skipped, green))
    unexplained = [test for test in skipped if test not in as_when_green]
    # A run that stopped at a file that does not load says nothing of the skips that the suite always had.
    unreached = [test for test in unexplained if by_name and before.counts["failed"] and test not in before.tests]
    failed = [*_having(before, "failed"), *(test for error in (red.errors if red else ()) for test in error.tests)]
    # A test that is gone or skipped is listed as that.
    listed = {*gone, *skipped}
    edited = edited_tests((test for test in (*failed, *(red.not_failing if red else ())) if test not in listed), edits)
    # A run that stopped at a failure, as with `-x` or a file that does not compile, does not name every test.
    partial = not by_name or bool(failed) or not before.counts["passed"]
    shown = [*edited.assertions, *edited.others]
    dropped = dropped_tests(edits, gone, shown, skips=not by_name or bool(unreached)) if partial else []
    places = {path_and_line(place)[0] for error in (red.errors if red else ()) for place in error.locations}
    deleted = [edit.path for edit in edits if edit.deleted and any(f"/{at}".endswith(f"/{edit.path}") for at in places)]

    def marked(tests: Iterable[str], doubt: str = "") -> list[Item]:
        notes = {"failed": " (failed before)", None: " (not in the run before)"}
        return [Item(name=test + notes.get(before.tests.get(test), "") + doubt) for test in tests]

    sections = {
        _GONE: marked(gone, " (perhaps skipped)" if _has_unnamed_skips(after) else ""),
        _SKIPPED: marked(test for test in unexplained if test in before.tests or not unreached),
        _UNREACHED: _items(unreached),
        _AS_WHEN_GREEN: _items(as_when_green),
        _ASSERTIONS: edited.assertions,
        _OTHER_CHANGES: edited.others,
        _DROPPED: dropped,
        _REWRITTEN: rewritten_test_files(edits, [*shown, *dropped]),
        "Changed files that can decide how the tests run": changed_setup(edits, command),
        _SILENCED: silenced_checks(edits),
        "Deleted files that the logged error was in": _items(deleted),
        "Failed in the build but not on the pinned commit, so not shown to be mended": _items(
            red.missing if red else ()
        ),
        "Failed on the pinned commit with another error than in the build": _items(red.otherwise if red else ()),
    }
    for heading, items in sections.items():
        if items:
            kept = tuple(map(_within_limit, items[:_MOST_ITEMS]))
            yield Concern(heading=heading, items=kept, more=len(items) - len(kept))


def _within_limit(item: Item) -> Item:
    if len(item.lines) <= _MOST_LINES:
        return item
    rest = f"… and {counted(len(item.lines) - _MOST_LINES, 'more line')}, in the diff"
    return Item(name=item.name, lines=(*item.lines[:_MOST_LINES], rest))


def _items(names: Iterable[str]) -> list[Item]:
    return [Item(name=name) for name in dict.fromkeys(names)]


def _having(results: Results, outcome: str) -> list[str]:
    return [name for name, its in results.tests.items() if its == outcome]
