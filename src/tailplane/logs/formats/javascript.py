"""JavaScript's test runners."""

from collections.abc import Iterator

from tailplane.logs.commands.reproduce import as_pattern
from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.places import places
from tailplane.logs.sightings.sighting import RerunRecipe, Sighting, failed_test, message_at, with_values

_ARROW = "\u203a"
_TEXT = r"\S"
_JEST_VALUES = r"(?:Expected|Received)[\w ]*: .+|[-+] +(?!Expected|Received)\S.*[^,]"
TAPES_OWN_WORDS = r"should (?:not )?(?:be (?:\w+ )?(?:equal|equivalent|truthy|falsy)|throw)|\(unnamed assert\)"
_TAPE_TEST_LINES = 500
_SHORT_VALUE = 30


def read(page: Page) -> Iterator[Sighting]:
    for reader in (_jest, _vitest, _unhandled, _playwright, _mocha, _karma, _node_test, _tap):
        yield from reader(page)


def _jest(page: Page) -> Iterator[Sighting]:
    suites = [(at, found[1]) for at, found in page.find("FAIL ", r"FAIL +(?:\S+ +)??(\S+\.[cm]?[jt]sx?)(?: \(.*)?$")]
    for head, found in page.find("● ", r"● (?!Console$|Deprecation|Validation Warning|Cannot log)(.+)"):
        path = next((path for at, path in reversed(suites) if at < head), None)
        span = page.block(head, r"● |(?:PASS|FAIL) |Test Suites:|Summary of all")
        at = page.first(_TEXT, span[1:])
        if at is None or not (path or page.has("Test Suites:")):
            continue
        whole = found[1] == "Test suite failed to run"
        selection = () if whole else ("-t", as_pattern(found[1].replace(f" {_ARROW} ", " ")))
        rerun = RerunRecipe("npx jest", "jest", (*filter(None, [path]), *selection), r"--config[ =]\S+")
        test = (path or found[1]) if whole else f"{path} {_ARROW} {found[1]}" if path else found[1]
        message = with_values(page, message_at(page, at, span), _JEST_VALUES, span[2:])
        yield failed_test(page, "jest", test, span, at, rerun, message)


def _vitest(page: Page) -> Iterator[Sighting]:
    header = r"FAIL +(?:\S+ +)??(\S+\.[cm]?[jt]sx?) (?:> (.+)|\[ .* \])$"
    for head, found in page.find("FAIL ", header):
        # Tests with one error are listed together above it.
        span = page.block(head, r"⎯{3}|Test Files ")
        path, name = found[1], found[2]
        selection = ("-t", as_pattern(name.replace(" > ", " "))) if name else ()
        rerun = _vitest_rerun(path, *selection)
        at = page.first(r"(?!FAIL )\S", span)
        yield failed_test(page, "vitest", f"{path} > {name}" if name else path, span, at, rerun)


def _vitest_rerun(*arguments: str) -> RerunRecipe:
    return RerunRecipe("npx vitest run", "vitest(?: run)?", arguments, r"--(?:config|project)[ =]\S+")


def _unhandled(page: Page) -> Iterator[Sighting]:
    """An error outside any test fails a Vitest run whose tests all passed."""
    for head, _ in page.find("⎯ Un", r"⎯+ (?:Uncaught Exception|Unhandled (?:Rejection|Error)) ⎯"):
        span = page.block(head, r"⎯{3}|Test Files ", 60)
        if (at := page.first(_TEXT, span[1:])) is not None:
            message = message_at(page, at, span)
            path = page.capture(r'This error originated in "(.+?)"', span)
            rerun = _vitest_rerun(path) if path else None
            headline = f"{message} (unhandled{f', while {path} ran' if path else ''})"
            where = places(page, span)
            yield Sighting("vitest", "test", message, at, span, None, where, (head,), rerun=rerun, headline=headline)


def _playwright(page: Page) -> Iterator[Sighting]:
    header = rf"\d+\) (?:\[([^\]]+)\] {_ARROW} )?(\S+?):(\d+):\d+ {_ARROW} ([^─]+)"
    flaky = [line for at, _ in page.find(" flaky", r"\d+ flaky$") for line in page.block(at, r"\d+ \w+")]
    # A test may print the whole report of another run. The step's own verdict is the last.
    verdicts = [at for at, _ in page.find(" failed", r"\d+ failed$")]
    failed = [page.text(line) for at in verdicts[-1:] for line in page.block(at, r"\d+ \w+", 5000)]
    for head, found in page.find(f" {_ARROW} ", header):
        span = page.block(head, rf"{header}|\d+ (?:failed|flaky|passed)|Retry #")
        test = f"{found[2]} {_ARROW} {found[4].strip()}"
        if not any(page.text(at).rstrip("─ ").endswith(found[4].strip()) for at in flaky):
            arguments = (f"{found[2]}:{found[3]}", *([f"--project={found[1]}"] if found[1] else []))
            rerun = RerunRecipe("npx playwright test", "playwright test", arguments)
            sighting = failed_test(page, "playwright", test, span, page.first(_TEXT, span[1:]), rerun)
            headline = with_values(
                page, sighting.message, r"(?:Locator|Expected|Received)[\w ]*: .+|- waiting for .+", span
            )
            firm = len(verdicts) < 2 or any(f"{found[2]}:{found[3]}:" in line for line in failed)
            yield sighting._replace(
                locations=places(page, span[1:]) or sighting.locations, headline=headline, firm=firm
            )


def _mocha(page: Page) -> Iterator[Sighting]:
    for total, found in page.find(" failing", r"(\d{1,6}) failing$"):
        report = page.block(total, r"\d+ (?:passing|failing)", 3000)
        for head, _ in list(page.matches(r"\d+\)(?: |$)", report))[: int(found[1])]:
            span = page.block(head, r"\d+\)(?: |$)|npm |-{5}|={5}", 60)
            # The name runs over a line for each suite, and ends in a colon just above the error.
            error = page.first(r"[\w.]*(?:Error|Exception)\b", span[1:8])
            if (end := page.first(r".*:$", span[:8] if error is None else range(error - 1, head - 1, -1))) is not None:
                name = " ".join(map(page.text, range(head, end + 1))).partition(") ")[2].removesuffix(":")
                rerun = RerunRecipe(
                    "npx mocha", "mocha", ("--fgrep", name), r"--(?:config|require)[ =]\S+|[\w./-]+\.[cm]?[jt]s"
                )
                at = page.first(_TEXT, range(end + 1, span.stop))
                yield failed_test(page, "mocha", name, span, at, None if '" hook' in name else rerun)


def _karma(page: Page) -> Iterator[Sighting]:
    browser = r"(?:Headless)?(?:Chrom|Firefox|PhantomJS|Safari|Edge|Electron)[\w .]*\([^)]*\)"
    for head, found in page.find(" FAILED", rf"{browser} (.+) FAILED$"):
        span = page.block(head, browser, 30)
        yield failed_test(page, "karma", found[1], span, page.first(_TEXT, span[1:]))


def _node_test(page: Page) -> Iterator[Sighting]:
    for place, found in page.find("test at ", r"test at (\S+?):\d+:\d+$"):
        if name := page.capture(r"✖ (.+) \([\d.]+ms\)$", range(place + 1, place + 2)):
            span = page.block(place + 1, r"test at ", 60)
            rerun = RerunRecipe("node --test", "--test", (f"--test-name-pattern={as_pattern(name)}", found[1]))
            yield failed_test(page, "node", name, span, page.first(_TEXT, span[1:]), rerun)


def _tap(page: Page) -> Iterator[Sighting]:
    tape_tests = set()
    for head, found in page.find("not ok ", r"not ok \d+ (?:- )?(?!.*# (?i:TODO|SKIP))(.+)"):
        span = page.block(head, r"(?:not )?ok \d|\.\.\.$|1\.\.\d|# Subtest", 60)
        if page.first(r"failureType: '(?:subtestsFailed|cancelledByParent)", span):
            continue
        at = page.first(r"(?:error|message): ", span)
        if at is not None and at + 1 in span and page.text(at).endswith((": |-", ": |", ": >", ": >-")):
            at += 1
        said = "" if at is None else message_at(page, at, span)
        message = compiled(r"""^(?:error|message): (['"]?)(.*?)\1?$""").sub(r"\2", said)
        sighting = failed_test(page, "tap", found[1], span, at, message=message)
        if at is None and (operator := page.first(r"operator: ", span)):
            sighting = _tape(page, sighting, range(operator, span.stop))
            # tape goes on after a failed assertion. As with other runners, a test's first speaks for it.
            if sighting.test != found[1] and sighting.also in tape_tests:
                continue
            tape_tests.add(sighting.also)
        stack = page.first(r"stack:", span)
        yield sighting._replace(locations=places(page, range(stack, span.stop))) if stack else sighting


def _tape(page: Page, sighting: Sighting, span: range) -> Sighting:
    """tape gives the values compared and no message. A long value is on the line below its label."""
    labelled = list(page.matches(r"(expected|actual): +(.+)", span))[:2]
    values = _differing([page.text(at + 1) if found[2] == "|-" else found[2] for at, found in labelled])
    compared = ", ".join(f"{found[1]}: {value}" for (_, found), value in zip(labelled, values, strict=True))
    detail = f" ({compared})" if compared else ""
    sighting = sighting._replace(outline=False, headline=f"{page.text(sighting.at)}{detail}")
    # An assertion with no description gets stock words, which any test may share. Its test is named in a comment.
    if compiled(TAPES_OWN_WORDS).fullmatch(sighting.test or ""):
        for at, found in page.matches(r"# (.+)", range(sighting.at - 1, sighting.at - _TAPE_TEST_LINES, -1)):
            words = {tuple(sorted(compiled(r"[^\s',]+").findall(value))) for value in values}
            is_quoting = len(words) == 1 and len({value.count("'") for value in values}) == 2
            message = "should be equal, but only one value is a string" if is_quoting else f"{sighting.test}{detail}"
            return sighting._replace(test=found[1], message=message, also=(at,))
    return sighting


def _differing(values: list[str]) -> list[str]:
    """Two long objects without the properties that they share, so that the difference is not what gets cut."""
    if len(values) != 2 or not all(len(value) > _SHORT_VALUE and value[0] + value[-1] == "{}" for value in values):
        return values
    first, second = (compiled(r", (?=\w+: )").split(value[1:-1].strip()) for value in values)
    own = [part for part in first if part not in second], [part for part in second if part not in first]
    if not all(own) or own[0] == first:
        return values
    return [f"{{ {', '.join(parts)}, … }}" for parts in own]
