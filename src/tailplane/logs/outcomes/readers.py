"""One reader for each test runner's output, and one for JUnit reports. Each finds nothing in another's output."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from tailplane.logs.formats.javascript import TAPES_OWN_WORDS
from tailplane.logs.outcomes.results import Outcome, Results

Lines = Sequence[str]

_WORDS: dict[str, Outcome] = {
    **dict.fromkeys(("passed", "pass", "passing", "ok", "✓", "✔", "√"), "passed"),
    **dict.fromkeys(("failed", "fail", "failing", "error", "errors", "cancelled", "✕", "✖", "\u00d7"), "failed"),
    **dict.fromkeys(("skipped", "skip", "ignored", "pending", "todo"), "skipped"),
    **dict.fromkeys(("xfail", "xfailed", "xpass", "xpassed", "expected"), "skipped"),
    **dict.fromkeys(("○", "✎", "↓", "□", "-", "\ufe63", "⚠"), "skipped"),
}  # fmt: skip
_TOOK = r"(?: \(?[\d.]+ ?m?s\)?)?"
_NODE_ID = r"[^\s:]+(?:::[^\s\[]+(?:\[.*?\])?|\.py)"
_PYTEST_WORD = r"PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS"
_SCRIPT = r"\S+\.[cm]?[jt]sx?"


def _each(pattern: str, lines: Lines) -> Iterator[re.Match[str]]:
    return filter(None, map(re.compile(pattern).match, lines))


def _close(results: Results, tally: str) -> None:
    """Record a closing count such as `1 failed, 2 passed`."""
    numbers: Counter[str] = Counter()
    for number, word in re.findall(r"\b(\d{1,9}) (\w+)", tally):
        if word in _WORDS:
            numbers[_WORDS[word]] += int(number)
    results.close(**numbers)


class _Outline:
    """The suites that an indented line stands under."""

    def __init__(self) -> None:
        self._open: list[tuple[int, str]] = []

    def path(self, indent: str, title: str) -> str:
        self._open = [(depth, name) for depth, name in self._open if depth < len(indent)]
        return " > ".join([*(name for _, name in self._open), title])

    def enter(self, indent: str, title: str) -> None:
        self.path(indent, title)
        self._open.append((len(indent), title))


def pytest(lines: Lines) -> Results:
    results, run = Results(), Results()
    named = re.compile(
        rf"(?:\[gw\d+\] (?:\[.{{3,15}}\] )?)?(?P<word>{_PYTEST_WORD}) (?P<test>{_NODE_ID})(?: - .*| )?$"
        rf"|(?P<first>{_NODE_ID})(?: <- \S+)? (?P<after>{_PYTEST_WORD})\b"
    )
    tally = re.compile(r"(?:=+ )?(no tests ran|\d+ [a-z ]+(?:, \d+ [a-z ]+)*) in [\d.]+ ?s(?:econds)?\b[ (\d:)=]*$")
    for line in lines:
        if found := named.match(line):
            run.mention(found["test"] or found["first"], _WORDS[(found["word"] or found["after"]).lower()])
            results.finished = False
        elif line.startswith("ImportError while loading conftest "):
            results.close(failed=1)
        elif (found := tally.match(line)) and re.search(r"no tests|passed|failed|error|skipped|deselected", found[1]):
            _close(results, found[1])
            # A test that a later run tries again, as in `pytest || pytest --lf`, counts once.
            results.counts.subtract(results.tests[name] for name in run.tests if name in results.tests)
            results.tests |= run.tests
            run = Results()
    results.tests |= run.tests
    return results


def unittest(lines: Lines) -> Results:
    results, running, ran = Results(), None, None
    head = re.compile(r"(FAIL: |ERROR: |UNEXPECTED SUCCESS: )?(\w[\w.]*) \(([\w.]+)\)(?= |$)")
    verdict = re.compile(r"(?:^|\.\.\. )(ok|FAIL|ERROR|skipped(?= ['\"])|expected(?= failure$))(?:$| ['\"f])")
    for line in lines:
        if found := head.match(line):
            name, owner = found[2], found[3]
            if "unittest.loader." in owner:
                running = name
            else:
                running = owner if owner.endswith(f".{name}") or name.startswith(("setUp", "tearDown")) else None
                running = running or f"{owner}.{name}"
            if found[1]:
                results.mention(running, "failed")
                running = None
        if running and (found := verdict.search(line)):
            results.mention(running, _WORDS[found[1].lower()])
            running, results.finished = None, False
        elif found := re.match(r"Ran (\d{1,9}) tests? in [\d.]+s$", line):
            ran, running = int(found[1]), None
        elif ran is not None and re.match(r"(?:OK|FAILED|NO TESTS RAN)\b", line):
            said = Counter({word: int(number) for word, number in re.findall(r"(\w[a-z ]+)=(\d{1,9})", line)})
            skipped = said["skipped"] + said["expected failures"]
            # Each failed subtest is in the closing count, and only its test is in the number run.
            failed = min(said["failures"] + said["errors"], Counter(results.tests.values())["failed"] or ran)
            failed += said["unexpected successes"]
            results.close(max(ran - failed - skipped, 0), failed, skipped)
            ran = None
    return results


def jest(lines: Lines) -> Results:
    results, outline, path, listing, repeating = Results(), _Outline(), "", False, False
    details: list[str] = []
    for line in lines:
        if found := re.match(r"Tests: +((?:\d+ \w+, )*\d+ total)$", line):
            _close(results, found[1])
            path, listing, repeating = "", False, False
        elif repeating or line == "Summary of all failing tests":
            repeating = True
        elif found := re.match(rf" ?(?:PASS|FAIL) +(?:\S+ +)??({_SCRIPT})(?: \(.*\))?$", line):
            path, outline, listing = found[1], _Outline(), True
        elif path and (found := re.match(r"  ● (?!Console$|Deprecation|Validation|Cannot log)(.+)", line)):
            title = found[1].replace(" \u203a ", " > ")
            details.append(path if title == "Test suite failed to run" else f"{path} > {title}")
            listing = False
        elif listing and (found := re.match(rf"( +)(?:([✓√✕\u00d7])|([○✎]) (?:skipped|todo)) (.+?){_TOOK}$", line)):
            results.add(f"{path} > {outline.path(found[1], found[4].rstrip())}", _WORDS[found[2] or found[3]])
        elif listing and (found := re.match(r"( +)(\S.*)", line)):
            outline.enter(found[1], found[2])
        else:
            listing = False
    results.tests |= {name: "failed" for name in details if name not in results.tests}
    return results


def vitest(lines: Lines) -> Results:
    results = Results()
    test = rf"(?:\|\S+\| +)?{_SCRIPT}"
    for found in _each(rf" ([✓\u00d7↓□]) +({test} > .+?){_TOOK}(?: \((?:retry|repeat) x\d+\))?$", lines):
        results.add(found[2], _WORDS[found[1]])
    for found in _each(rf" FAIL  +({test}(?: > .+)?)(?: \[ .* \])?$", lines):
        results.tests.setdefault(found[1], "failed")
    for found in _each(r" +Tests  (no tests|\d+ .*\(\d+\))$", lines):
        _close(results, found[1])
    return results


def mocha(lines: Lines) -> Results:
    """Mocha's output. Its list of tests is too plain to recognise until the closing count comes."""
    results, outline, in_details = Results(), _Outline(), False
    listed: list[tuple[str, Outcome]] = []
    for line in lines:
        if found := re.match(r"  (\d+ passing) \(\d+\w+\)$", line) or (
            in_details and re.match(r"  (\d+ (?:pending|failing))$", line)
        ):
            _close(results, found[1])
            for name, outcome in listed:
                results.add(name, outcome)
            listed, outline, in_details = [], _Outline(), True
        elif found := re.match(rf"((?:  )+)([✓✔√-]|\d+\)) (.+?){_TOOK}$", line):
            in_details = in_details and found[2] not in "✓✔√"
            if not in_details:
                listed.append((outline.path(found[1], found[3]), _WORDS.get(found[2], "failed")))
        elif found := re.match(r"((?:  )+)(\S.*)", line):
            outline.enter(found[1], found[2])
    return results


def node(lines: Lines) -> Results:
    """Node's test runner: its spec reporter, or the TAP that it writes to a pipe before version 23."""
    results = _tap(lines) if any(_each(r"TAP version \d+$", lines)) else _node_spec(lines)
    if any(_each(r"[#\u2139] tests +\d+$", lines)):
        for found in _each(r"[#\u2139] (pass|fail|cancelled|skipped|todo) +(\d+)$", lines):
            _close(results, f"{found[2]} {found[1]}")
    elif any(_each(r"1\.\.\d+$", lines)) and results.tests:
        results.close_with_those_named()
    return results


def _tap(lines: Lines) -> Results:
    results, outline, tape_test = Results(), _Outline(), ""
    for at, line in enumerate(lines):
        if found := re.match(r"( *)# Subtest: (.*)", line):
            outline.enter(found[1], found[2].replace("\\#", "#"))
        elif line.startswith("# "):
            tape_test = line.removeprefix("# ").strip()
        elif found := re.match(r"( *)(not )?ok \d+ (?:- )?(.*?)( # (?i:SKIP|TODO)\b.*)?$", line):
            name = outline.path(found[1], found[3].replace("\\#", "#"))
            outcome: Outcome = "skipped" if found[4] else "failed" if found[2] else "passed"
            if tape_test and re.fullmatch(TAPES_OWN_WORDS, name):
                results.mention(tape_test, outcome)
            elif f"{found[1]}  type: 'suite'" not in lines[at + 1 : at + 4]:
                results.add(name, outcome)
    return results


def _node_spec(lines: Lines) -> Results:
    results, outline, repeating = Results(), _Outline(), False
    suites: set[str] = set()
    for line in lines if any(_each(r"\u2139 tests \d+$", lines)) else ():
        repeating = line == "✖ failing tests:" or (repeating and not line.startswith(("▶", "✔")))
        if repeating:
            continue
        if found := re.match(r"( *)([✔✖\ufe63⚠▶]) (.+) \([\d.]+ms\)( # .*)?$", line):
            if (name := outline.path(found[1], found[3])) in suites:
                suites.remove(name)
            elif found[2] != "▶":
                results.add(name, "skipped" if found[4] else _WORDS[found[2]])
        elif found := re.match(r"( *)▶ (.+)", line):
            suites.add(outline.path(found[1], found[2]))
            outline.enter(found[1], found[2])
    return results


def go(lines: Lines) -> Results:
    """`go test`, which prints no count, and names each package after that package's tests."""
    results, package = Results(), Results()
    for line in lines:
        if found := re.search(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$", line):
            package.mention(found[2], _WORDS[found[1].lower()])
            results.finished = False
        elif found := re.match(r"(?:ok|FAIL)\s+(\S+)\s+(?:[\d.]+s|\(cached\))", line):
            for name, outcome in package.tests.items():
                results.mention(f"{found[1]} > {name}", outcome)
            package, results.finished = Results(), True
    results.tests |= package.tests
    results.counts = Counter(results.tests.values())
    # Without -v, a package that passes says nothing of its tests.
    return results if results.tests else Results()


def cargo(lines: Lines) -> Results:
    results, target = Results(), ""
    for line in lines:
        if found := re.match(r" +Running (?:unittests )?(\S+) \(.*?([\w-]+)-[0-9a-f]+(?:\.exe)?\)$", line):
            target = f"{found[2]} > "
        elif re.match(r" +Doc-tests ", line):
            target = ""
        elif re.match(r"running \d+ tests?$", line):
            results.finished = False
        elif found := re.match(r"test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b", line):
            # A doctest is named by its line, which any edit above it moves.
            results.add(target + re.sub(r" \(line \d+\)", "", found[1]), _WORDS[found[2].lower()])
        elif found := re.match(r" +(PASS|FAIL|SKIP) \[[ \d.s]+\] (?:\(.*\) )?(\S+) (\S+)$", line):
            results.mention(f"{found[2]} > {found[3]}", _WORDS[found[1].lower()])
        elif found := re.match(r"test result: \w+\. (.*)| +Summary \[.*\] [\d/]+ tests? run: (.*)", line):
            _close(results, found[1] or found[2])
    return results


def maven(lines: Lines) -> Results:
    """Maven's output, which gives only counts. The names are in its reports."""
    results = Results()
    for found in _each(
        r"(?:\[\w+\] )?Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(?:, Fl.*)?$", lines
    ):
        ran, failures, errors, skipped = map(int, found.groups())
        results.close(ran - failures - errors - skipped, failures + errors, skipped)
    return results


def gradle(lines: Lines) -> Results:
    """Gradle's output, which counts only when a test fails, and names the others only if `testLogging` asks."""
    results = Results()
    for found in _each(r"([\w.$]+ > .+) (PASSED|FAILED|SKIPPED)$", lines):
        results.add(found[1], _WORDS[found[2].lower()])
    for found in _each(r"(\d+) tests? completed, (\d+) failed(?:, (\d+) skipped)?$", lines):
        ran, failed, skipped = map(int, found.groups("0"))
        results.close(ran - failed - skipped, failed, skipped)
    if results.tests and not results.finished and any(_each(r"BUILD (?:SUCCESSFUL|FAILED)", lines)):
        results.close_with_those_named()
    return results


def ctest(lines: Lines) -> Results:
    results = Results()
    outcome = r" +(Passed)|(?:(?<=\.)[A-Z][a-z ]+)?\*\*\*(.+?)"
    for found in _each(rf" *(?:\d+/\d+ +)?Test +#\d+: (.+?) \.*(?:{outcome}) +[\d.]+ sec$", lines):
        skipped = found[3] in ("Skipped", "Not Run (Disabled)")
        results.tests[found[1]] = "passed" if found[2] else "skipped" if skipped else "failed"
    if any(_each(r"\d+% tests passed(?:, \d+ tests failed)? out of \d+$|No tests were found!!!", lines)):
        results.close_with_those_named()
    return results


def junit(reports: Sequence[bytes]) -> Results:
    """A JUnit report. Any other file gives no results, so its tests are not seen to pass."""
    results = Results()
    for report in reports:
        with suppress(ParseError, DefusedXmlException, LookupError, ValueError):
            for case in fromstring(report).iterfind(".//{*}testcase"):
                tags = {child.tag.rpartition("}")[2] for child in case}
                name = ".".join(filter(None, (case.get("classname"), case.get("name"))))
                results.add(
                    name, "failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"
                )
    results.counts, results.finished = Counter(results.tests.values()), bool(results.tests)
    return results
