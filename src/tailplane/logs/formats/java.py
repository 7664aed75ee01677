"""The JVM: javac, kotlinc, Maven, Gradle and JUnit."""

from collections.abc import Iterator

from tailplane.facts.diagnosis import Category
from tailplane.logs.categories import category_of
from tailplane.logs.formats.page import Page, compiled
from tailplane.logs.formats.places import PATH, places
from tailplane.logs.formats.sighting import Rerun, Rule, Sighting, apply_rules, failed_test, message_at, paragraph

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
    Rule("scalatest", "test", "*** FAILED ***", r"(?:\[info\] +)?(?P<message>- (?P<test>.+) \*\*\* FAILED \*\*\*)", 3),
    Rule("java", "inconclusive", "Exception in thread", r'Exception in thread "[^"]*" (?P<message>.+)', 15, firm=False),
)
_THROWN = r"(?:[a-z]\w*\.)+[A-Z][\w$]*(?::| at |$)"
_MAVEN = r"mvnw?(?:\.cmd)?"


def read(page: Page) -> Iterator[Sighting]:
    for sighting in apply_rules(page, _RULES):
        symbol = page.capture(r"(?:\[\w+\] +)?symbol *: +(.+)", sighting.span)
        unnamed = symbol and sighting.message == "cannot find symbol"
        yield sighting._replace(message=f"cannot find symbol '{symbol}'") if unnamed else sighting
    yield from _surefire(page)
    yield from _gradle_tests(page)
    yield from _junit(page)
    yield from _build_errors(page)


def _test(page: Page, tool: str, name: str, span: range, rerun: Rerun | None) -> Sighting:
    """The deepest `Caused by` is the error, where there is one."""
    causes = [at for at, _ in page.matches(r"Caused by: ", span)]
    at = causes[-1] if causes else page.first(_THROWN, span[1:4]) or page.first(r"(?!at )\S", span[1:4])
    if at is None:
        return failed_test(page, tool, name, span, None, rerun)
    message = message_at(page, at, span).removeprefix("Caused by: ")
    return failed_test(page, tool, name, span, at, rerun, message)._replace(
        locations=places(page, range(at, span.stop))
    )


def _surefire(page: Page) -> Iterator[Sighting]:
    header = r"(?!.*Tests run:)(?:\[ERROR\] )?(\S.*?) +(?:-- )?Time elapsed: .*<<< (?:FAILURE|ERROR)!"
    for head, found in page.find("<<< ", header):
        old = compiled(r"([^(]+)\(([a-z]\w*\.[\w.$]+|\w+Test)\)$").match(found[1])
        name = f"{old[2]}.{old[1]}" if old else found[1]
        owner, _, method = compiled(r"[(\[{]").split(name)[0].rpartition(".")
        selector = (
            f"{owner}#{method}" if owner and method[:1].islower() else f"{owner}.{method}" if owner else f"*#{method}"
        )
        arguments = ("test", f"-Dtest={selector}", "-Dsurefire.failIfNoSpecifiedTests=false")
        span = page.block(head, r".*Time elapsed: |\[(?:INFO|ERROR|WARNING)\]|Running |Results")
        yield _test(page, "surefire", name, span, Rerun("mvn", _MAVEN, arguments, r"-P ?\S+|-pl \S+|-am"))


def _gradle_tests(page: Page) -> Iterator[Sighting]:
    for head, found in page.find(" FAILED", r"([\w.$]+) > (.+) FAILED$"):
        method = compiled(r"\w+(?=[(\[]|$)").match(found[2])
        task = page.capture(r"> Task (\S+[Tt]est)\b", range(head, head - 200, -1)) or "test"
        rerun = Rerun(
            "./gradlew", r"gradlew?(?:\.bat)?", (task, "--tests", f"{found[1]}.{method[0]}" if method else found[1])
        )
        span = page.block(head, r".* (?:FAILED|PASSED|SKIPPED|STARTED)$|\d+ tests completed|> Task")
        yield _test(page, "gradle", f"{found[1]} > {found[2]}", span, rerun)


def _junit(page: Page) -> Iterator[Sighting]:
    header = r"\d+\) (\S+)\(([\w.$]+)\)$"
    for head, found in page.find(") ", header):
        if compiled(_THROWN).match(page.text(head + 1)):
            yield _test(page, "junit", f"{found[2]}.{found[1]}", page.block(head, rf"{header}|FAILURES"), None)


def _build_errors(page: Page) -> Iterator[Sighting]:
    """The build tool's closing words, for failures that no compiler or test reported."""
    goal = r"\[ERROR\] Failed to execute goal (?:(\S+) (?:\(\S+\) )?)??on project \S+ (.+?)(?: -> \[Help 1\])?$"
    for at, found in page.find("Failed to execute goal", goal):
        yield Sighting("maven", _category(found[2], found[1] or ""), found[2], at, range(at, at + 8), outline=True)
    for head, _ in page.find("* What went wrong:", r"\* What went wrong:"):
        span = page.block(head, r"\* Try|\* Exception", 15)[1:]
        if (start := page.first(r"(?!> Task )\S", span)) is not None:
            message = paragraph(page, range(start, span.stop)[:4]).replace(" > ", " ")
            yield Sighting(
                "gradle", _category(message, ""), message, start, span, locations=places(page, span), outline=True
            )


def _category(message: str, plugin: str) -> Category:
    if compiled(r"(?i)spotless|checkstyle|pmd|spotbugs|findbugs|detekt|javadoc|license|\brat\b").search(
        plugin or message[:80]
    ):
        return "lint"
    return category_of(message) or category_of(plugin) or "inconclusive"
