"""The JVM: its compilers, and tests as Maven, Gradle, Ant and sbt report them."""

from collections.abc import Iterable, Iterator

from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.places import PATH, places
from tailplane.logs.sightings.sighting import RerunRecipe, Rule, Sighting, apply_rules, failed_test, message_at
from tailplane.logs.sightings.thin import told_apart, with_detail, with_test_name

_AT = rf"(?P<path>{PATH}\.(?:java|kts?|scala|groovy)):"
_RULES = (
    Rule(
        "checkstyle",
        "lint",
        "[ERROR] ",
        rf"(?:\[ant:\w+\] )?\[ERROR\] {_AT}(?P<line>\d+)(?::\d+)?: (?P<message>.+ \[(?P<rule>\w+)\])$",
    ),
    Rule(
        "checkstyle",
        "lint",
        ".java:[",
        rf"\[ERROR\] {_AT}\[(?P<line>\d+)(?:,\d+)?\] \(\w+\) (?P<message>(?P<rule>\w+): .+)",
    ),
    Rule("javac", "compile", ": error: ", rf"(?:\[\w+\] )?{_AT}(?P<line>\d+): error: (?P<message>.+)", 5),
    Rule("javac", "compile", ".java:[", rf"\[ERROR\] {_AT}\[(?P<line>\d+),\d+\] (?:error: )?(?P<message>.+)", 3),
    Rule(
        "kotlinc",
        "compile",
        ".kt",
        rf"(?:e:|\[ERROR\]) (?:file://)?{_AT} ?\(?(?P<line>\d+)(?::|, )\d+\)?:? (?P<message>.+)",
    ),
    Rule("scalac", "compile", ".scala:", rf"\[error\] {_AT}(?P<line>\d+):(?:\d+:)? (?P<message>.+)", 3),
    Rule(
        "scalac", "compile", " Error: ", rf"\[error\] -- (?:\[E\d+\] )?(?P<message>[\w ]*Error): {_AT}(?P<line>\d+)", 8
    ),
    Rule(
        "javac",
        "compile",
        "-Werror specified",
        rf"(?:\[ERROR\] {_AT} |error: )(?P<message>warnings found and -Werror specified)",
    ),
    Rule(
        "javac",
        "config",
        "error: ",
        r"(?:\[ERROR\] )?error: (?P<message>(?:invalid (?:source|target) release|release version|Source option) ?.+)",
    ),
    Rule("sbt", "dependency", "ResolveException", r"\[error\] .*?ResolveException: (?P<message>.+)"),
    Rule("gradle", "resource", "daemon disappeared", r"Gradle build daemon disappeared unexpectedly.*"),
    Rule("scalatest", "test", "*** FAILED ***", r"(?:\[info\] +)?(?P<message>- (?P<test>.+) \*\*\* FAILED \*\*\*)", 3),
    Rule("java", "inconclusive", "Exception in thread", r'Exception in thread "[^"]*" (?P<message>.+)', 15, firm=False),
)
_THROWN = r"(?:[a-z]\w*\.)+[A-Z][\w$]*(?::| at |$)"
_TASK = r"(?:\[\w+\] +)?"
_SUREFIRE_TEST = r"(?!.*Tests run:)(?:\[ERROR\] )?(\S.*?) +(?:-- )?Time elapsed: .*<<< (?:FAILURE|ERROR)!"
_MAVEN = r"mvnw?(?:\.cmd)?"


def read(page: Page) -> Iterator[Sighting]:
    yield from (_in_full(page, sighting) for sighting in apply_rules(page, _RULES))
    for tests in (_surefire, _surefire_summary, _gradle_tests, _junit, _platform, _ant_tests):
        yield from map(with_test_name, tests(page))


def _in_full(page: Page, sighting: Sighting) -> Sighting:
    at, message = sighting.at, sighting.message
    below = range(at + 1, at + 6)
    if message == "cannot find symbol" and (symbol := page.capture(rf"{_TASK}symbol *: +(.+)", sighting.span)):
        return sighting._replace(message=f"cannot find symbol '{symbol}'")
    if message.startswith("cannot access"):
        return with_detail(page, sighting, rf"{_TASK}(class file (?:has wrong version|for) .+)", below[:4])
    if message.endswith("cannot be applied to given types;") or message == "type mismatch;":
        return with_detail(page, sighting, rf"{_TASK}((?:required|found) *: .+)", below, 2)
    if message.startswith("warnings found"):
        warning = r"(?:\[WARNING\] )?(?:\S*/)?(\w+\.java:(?:\[\d+,\d+\]|\d+: warning:) .+)"
        return with_detail(page, sighting, warning, range(at, at - 60, -1))
    if sighting.tool == "scalac" and message.endswith("Error"):
        return told_apart(
            with_detail(page, sighting, r"\[error\] +\| *([^\s^].*)", page.block(at, r"\[error\] -- ", 8), 2)
        )
    if sighting.tool == "scalatest":
        named = sighting._replace(headline=f"{sighting.test} FAILED")
        return with_detail(page, named, rf"{_TASK}(?!- |at |\[)(\S.*)", below[:1])
    if sighting.tool == "java":
        trace = page.block(at, r"(?!at |Caused by: |Suppressed: |\.\.\. \d)")
        if causes := list(page.matches(r"Caused by: (.+)", trace)):
            return sighting._replace(headline=causes[-1][1][1], also=(causes[-1][0],))
    return sighting


def _test(page: Page, tool: str, name: str, span: range, rerun: RerunRecipe | None) -> Sighting:
    """A failed test's report. Its error is the deepest `Caused by`, where there is one."""
    causes = [at for at, _ in page.matches(r"Caused by: ", span)]
    at = causes[-1] if causes else page.first(_THROWN, span[1:4]) or page.first(r"(?!at )\S", span[1:4])
    if at is None:
        return failed_test(page, tool, name, span, None, rerun)
    message = message_at(page, at, span).removeprefix("Caused by: ")
    return failed_test(page, tool, name, span, at, rerun, message)._replace(
        locations=places(page, range(at, span.stop))
    )


def _surefire(page: Page) -> Iterator[Sighting]:
    for head, found in page.find("<<< ", _SUREFIRE_TEST):
        old = compiled(r"([^(]+)\(([a-z]\w*\.[\w.$]+|\w+Test)\)$").match(found[1])
        name = f"{old[2]}.{old[1]}" if old else found[1]
        arguments = maven_arguments([name])
        span = page.block(head, r".*Time elapsed: |\[(?:INFO|ERROR|WARNING)\]|Running |Results")
        yield _test(page, "surefire", name, span, RerunRecipe("mvn", _MAVEN, arguments, r"-P ?\S+|-pl \S+|-am"))


def maven_arguments(tests: Iterable[str]) -> tuple[str, ...]:
    """The goal and properties with which Maven runs only these tests."""

    def selector(name: str) -> str:
        owner, _, method = compiled(r"[(\[{]").split(name)[0].rpartition(".")
        return (
            f"{owner}#{method}" if owner and method[:1].islower() else f"{owner}.{method}" if owner else f"*#{method}"
        )

    return "test", f"-Dtest={','.join(map(selector, tests))}", "-Dsurefire.failIfNoSpecifiedTests=false"


def _gradle_tests(page: Page) -> Iterator[Sighting]:
    for head, found in page.find(" FAILED", r"(\w[^>]*? > .+|(?:[a-z]\w*\.)+[A-Z][\w$]*\.\w\S*) FAILED$"):
        task = page.capture(r"> Task (\S+[Tt]est)\b", range(head, head - 200, -1)) or "test"
        selector = gradle_filter(found[1])
        rerun = RerunRecipe("./gradlew", r"gradlew?(?:\.bat)?", (task, "--tests", selector)) if selector else None
        span = page.block(head, r".* (?:FAILED|PASSED|SKIPPED|STARTED)$|\d+ tests completed|> Task")
        # Other runners join names with ">" too, so a display name needs Gradle's own marks beside it.
        if selector or page.has("> Task "):
            yield _test(page, "gradle", found[1], span, rerun)


def gradle_filter(name: str) -> str | None:
    """Gradle's `--tests` filter for this test, or None for a display name, which cannot be selected."""
    path = name.removeprefix("Gradle suite > Gradle test > ")
    found = compiled(r"([\w.$]+(?: > [A-Z]\w*(?= > ))*)(?: > (\w+(?=[(\[]|$))?|$)").match(path)
    return ".".join(filter(None, (found[1].replace(" > ", "$"), found[2]))) if found else None


def _junit(page: Page) -> Iterator[Sighting]:
    header = r"\d+\) (\S+)\(([\w.$]+)\)$"
    for head, found in page.find(") ", header):
        if compiled(_THROWN).match(page.text(head + 1)):
            yield _test(page, "junit", f"{found[2]}.{found[1]}", page.block(head, rf"{header}|FAILURES"), None)


def _platform(page: Page) -> Iterator[Sighting]:
    """The JUnit Platform's console launcher, which Ant also uses."""
    header = r"JUnit (?:Jupiter|Vintage):(.+)"
    for head, found in page.find("JUnit ", header):
        span = page.block(head, rf"{header}|Test run finished", 60)
        for at, thrown in page.matches(r"=> (.+)", span[:4]):
            yield failed_test(page, "junit", found[1].replace(":", "."), span, at, None, thrown[1])


def _ant_tests(page: Page) -> Iterator[Sighting]:
    """The `junit` task's plain and brief reports."""
    header = r"Testcase: (\w[^\s(]*)(?:\(([\w.$]+)\))?(?::\s+(FAILED|Caused an ERROR)| took .*)"
    for head, found in page.find("Testcase: ", header):
        if found[3] or page.text(head + 1) in ("FAILED", "Caused an ERROR"):
            span = page.block(head, r"Testcase|Testsuite|Test \S+ FAILED|BUILD ", 60)
            name = f"{found[2]}.{found[1]}" if found[2] else found[1]
            yield failed_test(page, "junit", name, span, page.first(_THROWN, span[1:6]))


def _surefire_summary(page: Page) -> Iterator[Sighting]:
    """The closing list, which is all that there is when the reports go to files."""
    if any(page.find("<<< ", _SUREFIRE_TEST)):
        return
    entry = (
        r"(?:\[ERROR\] +)?(?:(\w+)\(([\w.$]+)\)|([A-Z][\w$]*(?:[.>][\w$]+)+)\S*?):? (?:» )?(\S.*)"
        r"|(\w+)\(([\w.$]+)\)$"
    )
    for keyword in ("Failures:", "Errors:", "Failed tests:", "Tests in error:"):
        for head, _ in page.find(keyword, rf"\[ERROR\] {keyword}$" if " " not in keyword else f"{keyword}$"):
            listed = page.block(head, r".*Tests run:|\[INFO\]|.*(?:Errors|Tests in error):$", 500)
            for at, found in page.matches(entry, listed[1:]):
                name = found[3] or f"{found[2] or found[6]}.{found[1] or found[5]}"
                span = range(at, at + 1)
                yield failed_test(page, "surefire", name, span, at if found[4] else None, None, found[4] or "")
