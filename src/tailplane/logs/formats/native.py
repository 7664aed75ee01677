"""C, C++ and their relatives: compilers, linkers, CMake, CTest, GoogleTest and XCTest."""

from collections.abc import Iterator

from tailplane.facts.diagnosis import Category
from tailplane.logs.commands.reproduce import as_pattern
from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.places import PATH, is_library
from tailplane.logs.sightings.sighting import RerunRecipe, Rule, Sighting, apply_rules, failed_test, paragraph
from tailplane.logs.sightings.thin import with_detail, with_test_name
from tailplane.logs.sightings.wording import states_error

_AT = rf"(?P<path>{PATH}):(?P<line>\d+)(?::\d+)?"
# The word for "error" in GCC's translations.
_TRANSLATED = "Fehler|erreur|errore|erro|fout|fel|virhe|błąd|chyba|hata|ошибка|помилка|エラー|错误|錯誤|오류"
_INCLUDE_NOTE = r".*: note: (?:include (?:the header )?|.* is defined in header )\W?(<[\w./]+>)"
_RULES = (
    Rule(
        "clang-format",
        "lint",
        "clang-format",
        rf"{_AT}: error: (?P<message>(?P<rule>code should be clang-formatted))",
        3,
    ),
    Rule("clang-tidy", "lint", "-warnings-as-errors]", rf"{_AT}: error: (?P<message>.+ \[(?P<rule>[\w.-]+),.*)", 3),
    Rule("xctest", "test", ": error: ", rf"{_AT}: error: (?:-\[)?(?P<test>[\w.]+[ .]test\w+)\]? : (?P<message>.+)"),
    Rule(
        "swift-testing",
        "test",
        "recorded an issue",
        rf"\S+ +Test (?P<test>.+?) recorded an issue (?:with .+? )?at {_AT}: (?P<message>.+)",
    ),
    Rule("xctest", "test", "✗ test", r"✗ (?P<test>test\w+), (?P<message>.+)"),
    Rule("cc", "compile", "error: ", rf"(?!\S+_test\.go:){_AT}: (?:fatal )?error: (?P<message>.+)", 4),
    *(
        Rule("cc", "compile", f" {word}", rf"{_AT} ?: (?:\w+ )?{word}(?: fatal\w?)?\s?[:\uff1a] ?(?P<message>.+)", 4)
        for word in _TRANSLATED.split("|")
    ),
    Rule("cc", "compile", "error: unrecognized", r"\S*(?:cc|\+\+|cc1\w*)\S*: error: unrecognized .+", firm=False),
    Rule("cc", "resource", "Killed", r"\S+: (?:fatal error|internal compiler error): Killed.+"),
    Rule("xcodebuild", "config", "xcodebuild: error: ", r"xcodebuild: error: .+", 2),
    Rule(
        "xcodebuild",
        "config",
        "error: ",
        r"(?:.+\.xcodeproj: )?error: (?P<message>(?:No profiles? for|No signing certificate|Signing for) .+)",
    ),
    Rule(
        "erlc",
        "compile",
        ".erl:",
        rf"(?P<path>{PATH}\.erl):(?P<line>\d+)(?::\d+)?: (?!Warning)"
        r"(?P<message>(?:syntax error|function \S+ undefined|variable \S+ (?:is unbound|unsafe)"
        r"|can't find include|undefined macro|record \S+ undefined|head mismatch).*)",
    ),
    Rule("ninja", "config", "ninja: error: ", r"ninja: error: .+"),
    Rule("make", "config", ": *** ", rf"{_AT}: \*\*\* (?P<message>.+?)\. +Stop\.$"),
    Rule(
        "make",
        "config",
        "make",
        r"g?make\S*: (?P<message>[^\s*]+: (?:Command not found|No such file or directory))$",
        firm=False,
    ),
    Rule(
        "bazel",
        "config",
        "ERROR: ",
        rf"ERROR: (?:{_AT}: )?(?P<message>(?:no such (?:package|target)|[Ee]rror loading package|in \w+ rule "
        r"|.*is not visible from).+)",
    ),
    Rule("xcodebuild", "compile", "❌ ", rf"❌ +{_AT}: (?P<message>.+)", 4),
    Rule(
        "msvc",
        "compile",
        "error C",
        r"(?P<path>[^(]+)\((?P<line>\d+)(?:,\d+)?\) ?: (?:fatal )?error (?P<message>C\d+: .+?)(?: \[\S+proj\])?$",
    ),
    Rule("ld", "compile", "error LNK", r".*?error (?P<message>LNK(?!1120)\d+: .+?)(?: \[\S+proj\])?$"),
    Rule("ld", "compile", "undefined reference", r".*?(?P<message>undefined reference to .+)"),
    Rule("ld", "compile", "multiple definition", r".*?(?P<message>multiple definition of [^;]+)"),
    Rule("ld", "compile", "undefined symbol: ", r"\S*ld\S*: error: (?P<message>undefined symbol: .+)", 3),
    Rule("ld", "compile", ", referenced from:", r'(?P<message>".+", referenced from):', 2),
    Rule("ld", "dependency", "ld: ", r"\S*ld: (?P<message>cannot find -l.+|library .*not found.*)"),
    Rule("configure", "config", "configure: error: ", r"configure: error: (?!in [`'])(?P<message>.+)"),
    Rule("meson", "config", ": ERROR: ", rf"{_AT}: ERROR: (?P<message>.+)"),
    Rule("make", "config", "*** No ", r"g?make\S*: \*\*\* (?P<message>No (?:rule to make|targets).+)", firm=False),
    Rule(
        "sanitizer",
        "test",
        "Sanitizer: ",
        r"(?:==\d+== ?ERROR|WARNING): (?P<message>\w+Sanitizer: .+?)(?: on .*| \(pid.*)?$",
        12,
    ),
)


def read(page: Page) -> Iterator[Sighting]:
    yield from _googletest(page)
    yield from _haskell(page)
    yield from (_in_full(page, _instantiated(page, sighting)) for sighting in apply_rules(page, _RULES))
    yield from _ninja(page)
    yield from _catch2(page)
    verdict = r"(@*\w*//\S+) +(?:\(cached\) )?(FAILED|TIMEOUT) in .*s$"
    for at, found in (*page.find("FAILED in ", verdict), *page.find("TIMEOUT in ", verdict)):
        rerun = RerunRecipe("bazel test", r"bazel(?:isk)? test", (found[1],), r"--config[ =]\S+")
        yield failed_test(page, "bazel", found[1], range(at, at + 1), None, rerun, f"{found[1]} {found[2]}")
    for at, found in page.find("CMake Error", r"CMake Error(?: at (\S+:\d+) \((\w+)\))?: ?(.*)"):
        span = page.block(at, r"-- |CMake (?:Err|Warn|Dep)|Call Stack", 20)
        message = found[3] or paragraph(page, page.block(at, r"$|-- |CMake (?:Err|Warn)|Call Stack", 4)[1:]) or found[0]
        category: Category = "dependency" if found[2] == "find_package" or "Could NOT find" in message else "config"
        sighting = Sighting("cmake", category, message, at, span, locations=(found[1],) if found[1] else ())
        # Without a Find module, three lines about that module come before the package that is missing.
        wanted = r"(Could not find a package configuration file provided by.*?)(?: with.*)?$"
        if message.startswith("By not providing") and (line := page.first(wanted, span)):
            said = compiled(wanted).match(paragraph(page, range(line, line + 2)))
            sighting = sighting._replace(headline=said[1] if said else None, also=(line,))
        yield sighting
    ends = {found[1]: at for at, found in page.find("***", r"\d+/\d+ Test +#\d+: (.+?) \.*\*{3}\w")}
    for head, _ in page.find("The following tests FAILED", r"The following tests FAILED"):
        for at, found in page.matches(r"\d+ - (.+) \(([\w ]+)\)", page.block(head, r"(?!\d+ - )", 500)):
            rerun = RerunRecipe(
                "ctest",
                "ctest",
                ("-R", f"^{as_pattern(found[1])}$", "--output-on-failure"),
                r"(?:--test-dir|--preset|-C) \S+",
            )
            message = f"{found[1]} failed" + ("" if found[2] == "Failed" else f" ({found[2]})")
            sighting = failed_test(page, "ctest", found[1], range(at, at + 1), None, rerun, message)
            # The line of its progress reports the same failure, and would pass for another.
            ended = ends.get(found[1])
            yield sighting if ended is None else sighting._replace(at=ended, span=range(ended, ended + 1))


def _in_full(page: Page, sighting: Sighting) -> Sighting:
    if sighting.tool == "xcodebuild" and sighting.message.endswith(":"):
        return sighting._replace(message=paragraph(page, sighting.span))
    if sighting.tool == "cc":
        notes = page.block(sighting.at, r".*: (?:fatal error|error|warning): ", 12)
        for at, found in page.matches(_INCLUDE_NOTE, notes):
            return sighting._replace(header=found[1], span=range(sighting.at, max(at + 1, sighting.span.stop)))
    if sighting.tool == "sanitizer":
        return with_detail(
            page, sighting, r"SUMMARY: \w+: (?:\S+ \S+ (?=in ))?(.+)", range(sighting.at, sighting.at + 150)
        )
    return with_test_name(sighting)


def _haskell(page: Page) -> Iterator[Sighting]:
    """GHC puts the message on the lines below the place, and stack puts the package's name before each."""
    package = r"(?:[\w-]+ *> *)?"
    head = rf"{package}({PATH}\.l?hsc?):\(?(\d+)[\d:,()-]*: error:(?: \[[^\]]*\])* ?(.*)"
    for at, found in page.find(": error:", head):
        span = page.block(at, rf"{package}(?:\d* *\||\S+\.l?hs:|\[ ?\d+ of|• In |In the |$)", 5)
        below = (compiled(rf"^{package}(?:• )?").sub("", page.text(line)) for line in span[1:])
        if message := " ".join((found[3], *below)).strip():
            yield Sighting("ghc", "compile", message, at, span, locations=(f"{found[1]}:{found[2]}",))


def _ninja(page: Page) -> Iterator[Sighting]:
    """Ninja prints a failed edge's outputs, then its command, then what that printed."""
    if not page.has("ninja"):
        return
    for head, _ in page.find("FAILED: ", r"FAILED: (?:\[code=\d+\] )?\S*[/.]"):
        span = page.block(head, r"\[\d+/\d+\]|ninja: |FAILED: ", 6)[2:]
        if len(span) == 1 and states_error(said := page.text(span[0])):
            message = compiled(r"^/bin/\w*sh: (?:line )?\d+: ").sub("", said)
            yield Sighting("ninja", "compile", message, span[0], span, also=(head,))


def _instantiated(page: Page, sighting: Sighting) -> Sighting:
    """An error inside a library's template belongs to the project's line that used it."""
    if sighting.tool != "cc" or not is_library(sighting.locations[0]):
        return sighting
    # GCC lists the instantiations above the error, and Clang below it.
    above = page.matches(rf"{_AT}: +required from ", range(sighting.at - 1, sighting.at - 5, -1))
    below = page.matches(rf"{_AT}: note: in instantiation of ", page.block(sighting.at, r".*: (?:error|warning): ", 60))
    for at, found in (*above, *below):
        if not is_library(place := f"{found['path']}:{found['line']}"):
            return sighting._replace(locations=(place, *sighting.locations), also=(at,))
    return sighting


def _catch2(page: Page) -> Iterator[Sighting]:
    """The test's name is between two rules of dashes above its failed assertions."""
    for at, found in page.find(": FAILED:", rf"{_AT}: FAILED:$"):
        rules = [line for line, _ in page.matches(r"-{60,}$", range(at, at - 40, -1))][:2]
        if len(rules) == 2:
            span = page.block(at, rf"[-=]{{60}}|{_AT}: ", 6)
            name, message = page.text(rules[1] + 1), paragraph(page, span[1:])
            yield failed_test(page, "catch2", name, span, at, message=message)._replace(
                locations=(f"{found['path']}:{found['line']}",), also=(rules[1] + 1,)
            )


def _googletest(page: Page) -> Iterator[Sighting]:
    for end, found in page.find("[  FAILED  ] ", r"\[  FAILED  \] ([\w/]+\.[\w/]+).*\(\d+ ms\)$"):
        start = page.first(r"\[ RUN ", range(end, end - 200, -1))
        span = range(end if start is None else start, end + 1)
        place = page.first(r".*(?:: Failure$|: error: )", span)
        at = None if place is None else place + 1 if page.text(place).endswith("Failure") else place
        message = "" if at is None else paragraph(page, range(at, min(at + 5, end)))
        yield failed_test(page, "gtest", found[1], span, at, message=message)._replace(also=(end,))
