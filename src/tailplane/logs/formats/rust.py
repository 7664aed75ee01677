"""Rust: rustc, clippy, rustfmt, cargo and its test harness."""

from collections.abc import Iterator

from tailplane.facts.diagnosis import Category
from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.places import PATH, places
from tailplane.logs.sightings.sighting import RerunRecipe, Rule, Sighting, apply_rules, failed_test, with_values
from tailplane.logs.sightings.thin import is_thin, told_apart, with_detail, with_test_name
from tailplane.logs.sightings.wording import outside_cause

_RULES = (
    Rule(
        "rustfmt",
        "lint",
        "Diff in ",
        r"Diff in (?P<path>\S+?)(?::| at line )(?P<line>\d+):$",
        6,
        says="Files differ from rustfmt's output",
    ),
    Rule(
        "cargo",
        "dependency",
        "error: ",
        r"error: (?P<message>(?:failed to (?:select a version|get `|load source|download)|no matching package"
        r"|the lock file"
        r"|cannot update the lock|package `.*` cannot be built|rustc [\d.]+ is not supported).*)",
        8,
    ),
    Rule(
        "cargo", "config", "error: ", r"error: (?P<message>(?:failed to parse manifest|no such (?:sub)?command).*)", 6
    ),
    Rule("cargo", "compile", "error: ", r"error: (?P<message>(?:failed to run custom build|linking with) .*)", 20),
    Rule("cargo test", "test", "... FAILED", r"test (?P<test>.+?)(?: - should panic)? \.\.\. FAILED$"),
)
_OPTIONS = (
    r"--(?:workspace|all-features|no-default-features|release)|(?:-p|--package|--features|--manifest-path)[ =]\S+"
)
_LIST_END = r"test result: |---- "
_CLOSING = r"error: (?:(?:doc)?test (?:run )?failed|\d+ targets? failed)"
_REASON = (
    r"(?:the )?package `.+` (?:depends on|links to) .+|all possible versions conflict.+|candidate versions found.+"
)
_PANIC = r"thread '([^']+)' (?:\(\d+\) )?panicked at (?:'(.*?)(?:', \S+)?$)?"
_LINKER_SAYS = (
    r"(?:= note: +)?(?!\S*(?:clang|collect2|cc)\S*: error: l|.*warning: )"
    r"(?:.*?(?=undefined reference)|\S*/(?=\S*ld\b))?"
    r"(undefined reference.+|\S*ld(?:\.\w+)?: (?!.*in function).+|.*error LNK\d+.+"
    r"|Undefined symbols.+|\S*cc: error.+)"
)
_SCRIPT_SAYS = (
    r"(?:cargo:warning=)?((?:The system library|Could not find|Unable to find|error occurred|is `\S+` not installed"
    r"|CMake Error|\S+ (?:fatal )?error: ).*)"
)
_UNPLACED = (
    r"error(?:\[E\d+\]: |: (?:linker `.+` not found|the compiler unexpectedly panicked|internal compiler error"
    r"|lto can only|could not find native static library)).*"
)
_CRASHED = r"(?:TRY \d+ )?(TIMEOUT|SIG[A-Z]+|ABORT|LEAK-FAIL) \[ *[\d.]+s\] (?:\(.*\) )?\S+ (\S+)$"


def read(page: Page) -> Iterator[Sighting]:
    yield from _diagnostics(page)
    yield from (with_test_name(_with_output(page, sighting)) for sighting in _tests(page))
    yield from _crashes(page)
    yield from (_with_reason(page, sighting) for sighting in apply_rules(page, _RULES))
    for arrow, place in page.find("Cargo.toml:", rf"--> ((?:{PATH})?Cargo\.toml:\d+)"):
        for at, found in page.matches(r"error: (.+)", range(arrow - 1, arrow)):
            yield Sighting("cargo", "config", f"Cargo.toml: {found[1]}", at, range(at, at + 5), locations=(place[1],))


def _with_reason(page: Page, sighting: Sighting) -> Sighting:
    """Add the reason to a resolver's headline, which is the same whatever stopped it."""
    if sighting.message.startswith("failed to select a version"):
        for at, found in page.matches(_REASON, sighting.span):
            return sighting._replace(message=f"{sighting.message.rstrip('.')}: {found[0]}", also=(at,))
    if sighting.tool == "rustfmt":
        return sighting._replace(headline=f"{sighting.message}: {page.text(sighting.at).rstrip(':')}")
    if sighting.message.startswith("linking with"):
        linked = told_apart(with_detail(page, sighting, _LINKER_SAYS, page.block(sighting.at, r"error|warning: ", 40)))
        return linked._replace(category="resource") if outside_cause(linked.shown) == "resource" else linked
    if sighting.message.startswith("failed to run custom build"):
        return _build_script(page, sighting)
    if sighting.tool == "cargo":
        causes = [at + 1 for at, _ in page.matches("Caused by:$", page.block(sighting.at, "error", 20))]
        if causes:
            return with_detail(page, sighting, r"(\S.*)", range(causes[-1], causes[-1] + 1))
    return sighting


def _build_script(page: Page, sighting: Sighting) -> Sighting:
    """Cargo quotes all that the script printed, and the reason is near the end."""
    span = page.block(sighting.at, r"warning: build failed|error: failed to run custom|##\[", 400)
    crate = compiled(r" \([^()]*\)`$").sub("`", sighting.message)
    stderr = range(page.first("--- stderr", span) or span.stop, span.stop)
    at, said = next(((at, found[1]) for at, found in page.matches(_SCRIPT_SAYS, span)), None) or _panic(page, span)
    if at is None and len(stderr) > 1:
        at, said = stderr[1], page.text(stderr[1])
    if at is None:
        return sighting
    is_missing = compiled(r"The system library|Could not find|Unable to find").match(said)
    category = "dependency" if is_missing else sighting.category
    return sighting._replace(category=category, headline=f"{crate}: {said}", also=(at,), span=span)


def _with_output(page: Page, sighting: Sighting) -> Sighting:
    """A test of a command panics with few words, and then quotes what the command printed."""
    if not is_thin(sighting.message):
        return sighting
    below = range(sighting.at + 1, sighting.span.stop)[:12]
    return with_detail(page, sighting, rf"(?!{_CLOSING})((?:[Ee]rror|Caused by): .+)", below, 2)


def _crashes(page: Page) -> Iterator[Sighting]:
    """Tests that ended with no panic to report."""
    named = set()
    for at, found in page.find("s] ", _CRASHED):
        if (name := found[2]) not in named:
            named.add(name)
            span = page.block(at, r"(?:TRY \d+ )?(?:[A-Z-]+|Summary) \[|error: test run", 60)
            message = f"{name} timed out" if found[1] == "TIMEOUT" else f"{name} ended with {found[1]}"
            rerun = _nextest(name)
            sighting = Sighting("cargo test", "test", message, at, span, name, places(page, span), rerun=rerun)
            yield with_detail(page, sighting, r"(fatal runtime error: .+|memory allocation of .+)", span)
    for at, found in page.find("has overflowed its stack", r"thread '(\w+(?:::\w+)+)' .*has overflowed its stack"):
        if found[1] not in named:
            rerun = _cargo_test(found[1])
            # The thread's number differs in every run.
            message = f"thread '{found[1]}' has overflowed its stack"
            yield failed_test(page, "cargo test", found[1], range(at, at + 2), at, rerun, message)


def _diagnostics(page: Page) -> Iterator[Sighting]:
    for arrow, place in page.find("--> ", rf"--> ({PATH}\.rs):(\d+)"):
        for at, found in page.matches(r"error(\[E\d+\])?: (.+)", range(arrow - 1, arrow)):
            span = page.block(at, r"(?:error|warning)\b", 40)
            is_lint = not found[1] and page.first(r"= (?:note|help): .*(?:clippy|-D |deny\()", span)
            category: Category = "lint" if is_lint else "compile"
            label = page.capture(r"\|[ |_-]*\^+ (expected .+)", span)
            message = f"{found[0]}: {label}" if label else found[0]
            yield Sighting("rustc", category, message, at, span, locations=(f"{place[1]}:{place[2]}",))
    for at, found in page.find(": error", rf"({PATH}\.rs):(\d+):\d+: (error(\[E\d+\])?: .+)"):
        # As `--message-format short` prints it, with no note to say that it is a lint.
        category = "lint" if not found[4] and page.has("cargo clippy") else "compile"
        yield Sighting("rustc", category, found[3], at, range(at, at + 1), locations=(f"{found[1]}:{found[2]}",))
    for at, found in page.find("error", _UNPLACED):
        if not page.text(at + 1).startswith("--> "):
            span = page.block(at, r"(?![|=])", 8)
            sighting = Sighting("rustc", "compile", found[0], at, span)
            if "unexpectedly panicked" in sighting.message:
                sighting = _with_compilers_panic(page, sighting)
            yield with_detail(page, sighting, r"= note: (the .* target may not be installed)", span)


def _with_compilers_panic(page: Page, sighting: Sighting) -> Sighting:
    """Every crash of the compiler ends in the same words. Its panic, above the backtrace, says which one it is."""
    start = page.first(r"thread 'rustc'.* panicked at ", range(sighting.at, sighting.at - 300, -1))
    span = range(0) if start is None else range(start, start + 3)
    at, said = _panic(page, span)
    if at is None:
        return sighting
    headline = f"the compiler unexpectedly panicked: {said}"
    return sighting._replace(message=said, headline=headline, locations=places(page, span), also=(at,))


def _tests(page: Page) -> Iterator[Sighting]:
    for head, found in page.find(" stdout ----", r"---- (.+) stdout ----$"):
        span = page.block(head, r"---- .+ stdout ----$|failures:$")
        yield _test(page, found[1], span, _cargo_test(found[1]))
    for head, found in page.find("FAIL [", r"FAIL \[ *[\d.]+s\] (?:\(.*\) )?\S+ (\S+)$"):
        span = page.block(head, r"(?:PASS|FAIL|SLOW|Summary) \[", 1000)
        yield _test(page, found[1], span, _nextest(found[1]))
    failed = {page.text(at) for head, _ in page.find("failures:", "failures:$") for at in page.block(head, _LIST_END)}
    captured = {found[1] for _, found in page.find(" stdout ----", r"---- (.+) stdout ----$")}
    for at, found in page.find("panicked at ", _PANIC):
        # Under --nocapture a test has no section of its own, but its thread bears its name.
        if found[1] in failed - captured and not page.has("FAIL ["):
            span = page.block(at, r"test |thread '|FAILED$|failures:$", 40)
            yield _test(page, found[1], span, _cargo_test(found[1]))
            continue
        span = range(at, at + 3)
        yield Sighting("rust", "inconclusive", _panic(page, span)[1], at, span, None, places(page, span), firm=False)


def _cargo_test(name: str) -> RerunRecipe:
    return RerunRecipe("cargo test", r"cargo(?: \+\S+)? test", (name,), _OPTIONS)


def _nextest(name: str) -> RerunRecipe:
    return RerunRecipe("cargo nextest run", "cargo nextest run", (name,), _OPTIONS)


def _test(page: Page, name: str, span: range, rerun: RerunRecipe) -> Sighting:
    at, message = _panic(page, span)
    at = at or page.first(rf"(?!{_CLOSING})[Ee]rror|note: test did not panic", span)
    # A doctest's name is its file and line, which cargo cannot select by.
    return failed_test(page, "cargo test", name, span, at, None if " " in name else rerun, message)


def _panic(page: Page, span: range) -> tuple[int | None, str]:
    for at, found in page.matches(_PANIC, span):
        line = at if found[2] else min(at + 1, len(page) - 1)
        return line, with_values(page, found[2] or page.text(line), r"(?:left|right): .+", range(at, span.stop))
    return None, ""
