"""PHP: PHPUnit, PHPStan, Psalm, PHP_CodeSniffer and Composer."""

from collections.abc import Iterator

from tailplane.logs.commands.reproduce import as_pattern
from tailplane.logs.sightings.page import Page
from tailplane.logs.sightings.places import PATH
from tailplane.logs.sightings.sighting import RerunRecipe, Rule, Sighting, apply_rules, failed_test

_WHERE = r" in (?P<path>\S+?)(?: on line |:)(?P<line>\d+)$"
_RULES = (
    Rule("php", "compile", "Parse error: ", rf"(?:PHP )?Parse error: +(?P<message>.+?){_WHERE}"),
    Rule("php", "inconclusive", "Fatal error: ", rf"(?:PHP )?Fatal error: +(?P<message>.+?){_WHERE}"),
    Rule("psalm", "typecheck", ".php:", r"ERROR: \w+ - (?P<path>\S+):(?P<line>\d+):\d+ - (?P<message>.+)"),
    Rule(
        "composer", "dependency", "lock file", r"(?:- )?(?P<message>Required .* is not present in the lock file.*)", 4
    ),
)
_PHPUNIT = r"\d+\) ([\w\\]+::\w+)(.*)"


def read(page: Page) -> Iterator[Sighting]:
    yield from _phpunit(page)
    yield from _run_tests(page)
    # The diff of a .phpt test quotes errors that the test expects.
    yield from (each for each in apply_rules(page, _RULES) if not page.has("TEST RESULT SUMMARY"))
    for head, found in page.find("Line ", rf"Line +({PATH}\.php)"):
        for at, row in page.matches(r":?(\d+) {2,}(\S.*)", page.block(head + 1, r"-{4,} ")):
            yield Sighting(
                "phpstan", "typecheck", row[2], at, range(at, at + 2), None, (f"{found[1]}:{row[1]}",), (head,)
            )
    for head, found in page.find("FILE: ", r"FILE: (\S+)$"):
        for at, row in page.matches(r"(\d+) \| ERROR +\| (?:\[.\] )?(.+)", page.block(head, r"FILE: |Time: ")):
            yield Sighting(
                "phpcs", "lint", row[2], at, range(at, at + 1), None, (f"{found[1]}:{row[1]}",), (head,), row[2]
            )
    for head, _ in page.find("Problem ", r"Problem \d+$"):
        span = page.block(head, r"(?!- )", 12)
        if reasons := [at for at, _ in page.matches(r"- ", span)]:
            at = page.first(r"- .*(?:does not satisfy|missing from|conflict|could not be found)", span) or reasons[0]
            yield Sighting("composer", "dependency", page.text(at)[2:], at, span)


def _run_tests(page: Page) -> Iterator[Sighting]:
    """PHP's own runner lists the failures at the end, apart from those that it expected."""
    diffs = _diffs(page) if page.has("FAILED TEST SUMMARY") else {}
    for head, _ in page.find("FAILED TEST SUMMARY", r"FAILED TEST SUMMARY$"):
        for at, found in page.matches(r"(.+) \[(\S+\.phpt)\]", page.block(head, r"={20}", 2000)):
            path, message = found[2], f"{found[1]} [{found[2]}] failed"
            rerun = RerunRecipe("php run-tests.php", r"run-tests\.php", (path,))
            sighting = Sighting("phpt", "test", message, at, range(at, at + 1), path, (path,), (head,), rerun=rerun)
            if path in diffs and (got := page.first(r"\d+\+ +\S", diffs[path])):
                headline = f"{found[1]}: {page.text(got).partition('+')[2].strip()}"
                sighting = sighting._replace(at=got, span=diffs[path], also=(at,), headline=headline)
            yield sighting


def _diffs(page: Page) -> dict[str, range]:
    """How each failed test's output differed. The test is named after its diff."""
    diffs = {}
    for start, _ in page.find("=DIFF=", r".*=+DIFF=+$"):
        end = page.block(start, r"=+DONE=+$", 500).stop
        if path := page.capture(r".*\[(\S+\.phpt)\]", range(end + 1, end + 2)):
            diffs[path] = range(start, end + 2)
    return diffs


def _phpunit(page: Page) -> Iterator[Sighting]:
    # Skipped, risky and incomplete tests are listed in the same way, under their own headings.
    for total, _ in page.find("There w", r"There (?:was|were) \d+ (?:failure|error)s?:"):
        for head, found in page.matches(_PHPUNIT, page.block(total, r"There (?:was|were) \d+ |Tests: ", 5000)):
            span = page.block(head, rf"{_PHPUNIT}|--$|FAILURES!|ERRORS!|There w")
            rerun = RerunRecipe(
                "vendor/bin/phpunit", "phpunit", ("--filter", as_pattern(found[1])), r"(?:-c|--configuration)[ =]\S+"
            )
            data_set = found[2].partition(" (")[0].removeprefix(" with data set ")
            test = f"{found[1]}[{data_set}]" if data_set else found[1]
            yield failed_test(page, "phpunit", test, span, page.first(r"\S", span[1:]), rerun)
