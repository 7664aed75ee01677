"""Go: go test, the compiler, modules and linters."""

from collections.abc import Iterator

from tailplane.logs.commands.reproduce import as_pattern
from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.places import PATH, is_library, places
from tailplane.logs.sightings.sighting import (
    RerunRecipe,
    Rule,
    Sighting,
    apply_rules,
    failed_test,
    message_at,
    paragraph,
    with_values,
)
from tailplane.logs.sightings.thin import with_detail, with_test_name
from tailplane.logs.sightings.wording import states_error

_AT = rf"(?P<path>{PATH}\.go):(?P<line>\d+)"
_RULES = (
    Rule(
        "go",
        "dependency",
        ".go:",
        rf"{_AT}:\d+: (?P<message>(?:no required module|missing go.sum|cannot find pack).+?)(?:; to add(?: it)?:)?$",
        2,
    ),
    Rule("go", "network", ': Get "http', rf'{_AT}:\d+: (?P<message>\S+@\S+ (?P<rule>Get) ".+)'),
    Rule(
        "golangci",
        "lint",
        ".go:",
        rf"{_AT}(?::\d+)?: (?P<message>.+ \((?P<rule>(?!typecheck|compile)[a-z][a-z0-9_]+|[A-Z]+\d+)\))$",
    ),
    Rule("go", "compile", ".go:", rf"(?:vet: )?{_AT}:\d+: (?P<message>.+)"),
    Rule(
        "go",
        "dependency",
        "go: ",
        r"go: (?P<message>.*(?:updates to go.mod|missing go.sum|unknown revision|invalid version|requires go|: reading"
        r" |dial tcp|inconsistent vendoring|no matching versions).*)",
        2,
    ),
    Rule(
        "go",
        "inconclusive",
        "fatal error: ",
        r"fatal error: (?:concurrent map|all goroutines|stack overflow).*",
        20,
        firm=False,
    ),
    Rule("go", "inconclusive", "panic: ", r"panic: .+", 20, firm=False),
)
_EVENT = r"--- [A-Z]+: |=== [A-Z]+ |(?:FAIL|PASS|ok)(?:\s|$)"
_LOGGED = r"\S+\.go:\d+:"
_COMPILER_SAYS = (
    r"undefined: |syntax error|cannot (?:use|convert|assign|infer) |invalid operation|missing return"
    r"|(?:too many|not enough) (?:arguments|return values)|unknown field|assignment mismatch"
    r"|.*(?:(?:declared|imported)(?: as \w+)? and not used|redeclared|undefined \(type |\((?:typecheck|compile)\)$)"
)


def read(page: Page) -> Iterator[Sighting]:
    yield from map(with_test_name, _tests(page))
    yield from _races_outside_tests(page)
    yield from _timeouts(page)
    for sighting in apply_rules(page, _RULES):
        is_lint = sighting.category == "compile" and not _is_the_compilers(page, sighting)
        yield sighting._replace(category="lint") if is_lint else sighting


def _is_the_compilers(page: Page, sighting: Sighting) -> bool:
    """Whether the compiler, not a linter, printed this: it has its own words, and often a `# package` heading."""
    above = range(sighting.at, sighting.at - 15, -1)
    is_headed = page.first(r"# \S+|(?:\$|Run) go (?:build|install|run)\b", above) is not None
    return is_headed or compiled(_COMPILER_SAYS).match(sighting.message) is not None


def _tests(page: Page) -> Iterator[Sighting]:
    failed = [(at, found[1]) for at, found in page.find("--- FAIL: ", r"--- FAIL: (\S+)")]
    if not failed:
        return
    parents = {name.rpartition("/")[0] for _, name in failed}
    packages = [(at, found[1]) for at, found in page.find("FAIL", r"FAIL\s+(\S+)\s+[\d.]+s")]
    starts: dict[str, list[int]] = {}
    for start, found in page.find("=== ", r"=== (?:RUN|CONT|NAME) +(\S+)"):
        starts.setdefault(found[1], []).append(start)
    for head, name in failed:
        if name in parents:
            continue
        # With -v a test's output comes before its verdict, and otherwise after.
        spans = [page.block(at, _EVENT) for at in (head, *reversed(starts.get(name, []))) if at <= head]
        span = next((span for span in spans if page.first(rf"{_LOGGED}|panic: ", span)), spans[0])
        at, message = _error(page, span)
        package = next((package for end, package in packages if end > head), "./...")
        sighting = failed_test(page, "go test", name, span, at, _rerun(package, name), message)._replace(also=(head,))
        yield _in_full(page, sighting)


def _in_full(page: Page, sighting: Sighting) -> Sighting:
    """Add the details that assertion libraries print below an introductory line."""
    message, below = sighting.message, range(sighting.at + 1, sighting.span.stop)[:40]
    if message.startswith("race detected during"):
        start = page.first("WARNING: DATA RACE", range(sighting.at, sighting.at - 300, -1))
        if start is None:
            return sighting
        race = _race(page, start)
        # The verdict's own place is in the testing package, wherever the race is.
        return sighting._replace(
            headline=f"{race.shown} in {sighting.test}",
            locations=race.locations or sighting.locations,
            also=(start, *race.also),
        )
    if message == "error:":
        said = paragraph(page, page.block(sighting.at + 1, r"stack:", min(len(below), 9)))
        return sighting._replace(message=said.removeprefix("error: "))
    if page.text(sighting.at).startswith("Error:") and "(expected" not in message:
        end = page.first(r"(?:Test|Messages|Diff):", below) or below.stop
        said = paragraph(page, range(sighting.at, end)[:5]).removeprefix("Error:").strip()
        sighting = sighting._replace(headline=said)
    if compiled(r".*\(-\w+,? \+\w+\)").match(message):
        title = sighting._replace(headline=message[: message.index(")", message.index("(-")) + 1])
        return with_detail(page, title, r"([-+]\s+\S.*)", below, 4)
    return with_detail(page, sighting, r"Messages:\s+(.+)", page.block(sighting.at, _LOGGED, len(below) + 1))


def _race(page: Page, at: int) -> Sighting:
    """A data race, located at the project's own frame in each of the two accesses."""
    span = page.block(at, r"={18}", 200)
    accesses = []
    for head, found in page.matches(r"((?:Previous )?(?:[Aa]tomic )?(?:[Rr]ead|[Ww]rite)) at 0x", span):
        stack = page.block(head, r"Previous |Goroutine |={18}", 80)
        frames = ((line, frame[1]) for line, frame in page.matches(r"(\S+\.go:\d+)", stack))
        if own := next((frame for frame in frames if not is_library(frame[1])), None):
            accesses.append((found[1].lower(), *own))
    said = ", ".join(f"{kind} at {place.rpartition('/')[2]}" for kind, _, place in accesses)
    return Sighting(
        "go",
        "test",
        page.text(at),
        at,
        span,
        locations=tuple(dict.fromkeys(place for _, _, place in accesses)),
        also=tuple(line for _, line, _ in accesses),
        headline=f"DATA RACE ({said})" if said else "DATA RACE",
    )


def _races_outside_tests(page: Page) -> Iterator[Sighting]:
    if not page.has("race detected during"):
        yield from (_race(page, at) for at, _ in page.find("WARNING: DATA RACE", "WARNING: DATA RACE$"))


def _timeouts(page: Page) -> Iterator[Sighting]:
    """The panic lists the tests that were running, and then every goroutine's stack shows where they wait."""
    for at, found in page.find("panic: test timed out", r"panic: .+"):
        span = page.block(at, r"FAIL\s", 2000)
        running = [name[1] for _, name in page.matches(r"(\S+) \(\d\S*s\)$", page.block(at, "goroutine ", 50))]
        own = (place for start in range(0, len(span), 80) for place in places(page, span[start:]))
        locations = tuple(place for place in own if not is_library(place) and "_testmain.go" not in place)
        sighting = Sighting("go", "resource", found[0], at, span[:4], locations=locations)
        if running:
            package = page.capture(r"FAIL\s+(\S+)\s", range(span.stop, span.stop + 1)) or "./..."
            name = max(running, key=lambda each: each.count("/"))
            sighting = sighting._replace(message=f"{found[0]} in {name}", rerun=_rerun(package, name))
        yield sighting


def run_pattern(test: str) -> str:
    """The value of `-run` that selects one test or subtest."""
    return "/".join(f"^{as_pattern(part)}$" for part in test.split("/"))


def _rerun(package: str, test: str) -> RerunRecipe:
    return RerunRecipe("go test", "go test", (package, "-run", run_pattern(test)), r"-race|-(?:tags|timeout)[ =]\S+")


def _error(page: Page, span: range) -> tuple[int | None, str]:
    if at := page.first(r"panic: ", span):
        return at, page.text(at).partition(" [recovered")[0]
    if at := page.first(r"Error:\s", span):
        return at, with_values(page, page.text(at)[6:].strip(), r"(?:expected|actual) *: .+", span)
    logged = [line for line, _ in page.matches(_LOGGED, span)]
    if not logged:
        return None, ""
    at = next((at for at in logged if states_error(page.text(at)) or "want" in page.text(at)), logged[-1])
    message = compiled(_LOGGED).sub("", message_at(page, at, span), count=1).strip()
    return at, with_values(page, message, r"(?:got|want): .+", range(at + 1, min(at + 3, span.stop)))
