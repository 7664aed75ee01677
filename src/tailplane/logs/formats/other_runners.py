"""The test runners of R, Elixir and Perl, and R's package check."""

from collections.abc import Iterator

from tailplane.logs.sightings.page import Page
from tailplane.logs.sightings.sighting import (
    RerunRecipe,
    Rule,
    Sighting,
    apply_rules,
    failed_test,
    paragraph,
    with_values,
)

_RULES = (
    Rule(
        "r",
        "dependency",
        "there is no package called",
        r"(?:Error.*: +)?there is no package called .+",
        firm=False,
    ),
    Rule(
        "r", "dependency", "ERROR: dependenc", r"ERROR: dependenc(?:y|ies) .* not available for package .+", firm=False
    ),
    Rule(
        "elixir",
        "compile",
        "** (",
        r"\*\* \((?:Compile|Syntax|TokenMissing)Error\) (?P<path>\S+?):(?P<line>\d+):(?:\d+:)? (?P<message>.+)",
    ),
    Rule(
        "perl",
        "dependency",
        " in @INC",
        r"(?:# +)?(?:Error: +)?(?P<message>Can't locate \S+ in @INC(?: \(you may need[^)]*\))?)",
        firm=False,
    ),
)
_RULE = r"(?:──|--) "
_TESTTHAT = (
    rf"(?:{_RULE})?(?:\d+\. )?(?:Failure|Error) \('?(?P<path>[^:()']+):(?P<line>\d+)(?::\d+)?'?\): "
    r"(?P<name>.+?)[ ─-]*$",
    rf"(?:{_RULE})?\d+\. (?:Failure|Error): (?P<name>.+) \(@(?P<path>\S+)#(?P<line>\d+)\)",
)
_TESTTHAT_END = rf"{_RULE}|══|\[ (?:FAIL|OK)|(?:\d+\. )?(?:Failure|Error)(?: \(|: .*\(@)|Error: (?:testthat|Test fail)"
_EXUNIT = r"\d+\) (?:test|doctest|property) (.+) \(([\w.]+)\)$"


def read(page: Page) -> Iterator[Sighting]:
    for reader in (_testthat, _r_check, _exunit, _prove):
        yield from reader(page)
    yield from apply_rules(page, _RULES)


def _testthat(page: Page) -> Iterator[Sighting]:
    heads = (each for word in ("Failure", "Error") for pattern in _TESTTHAT for each in page.find(word, pattern))
    seen = set()
    for head, found in sorted(heads, key=lambda each: each[0]):
        name, where = found["name"], f"{found['path']}:{found['line']}"
        # The closing list repeats each failure. R CMD check may show that list alone.
        if where not in seen:
            seen.add(where)
            span = page.block(head, _TESTTHAT_END, 40)
            at = page.first(r"(?!<\w+/)\S", span[1:])
            sighting = failed_test(page, "testthat", name, span, at)._replace(locations=(where,), outline=False)
            if at is not None:
                said = paragraph(page, page.block(at, rf"Backtrace:|{_TESTTHAT_END}", 5))
                sighting = sighting._replace(headline=f"{name}: {said}")
            yield sighting


def _r_check(page: Page) -> Iterator[Sighting]:
    """The errors of `R CMD check`, except failed tests, which testthat reports itself."""
    for head, found in page.find(" ... ERROR", r"[*\u276f] checking (?!tests)(.+) \.\.\. ERROR$"):
        span = page.block(head, r"[*\u276f] ", 60)
        if at := page.first(r"Error\b", span) or page.first(r"\S", span[1:]):
            message = paragraph(page, page.block(at, r"[*\u276f] |$|Calls:|Execution halted", 3))
            headline = f"{message} (R CMD check of {found[1]})"
            yield Sighting("r", "inconclusive", message, at, span, also=(head,), headline=headline)


def _exunit(page: Page) -> Iterator[Sighting]:
    for head, found in (each for word in ("test ", ") property ") for each in page.find(word, _EXUNIT)):
        if place := page.capture(r"(\S+\.exs:\d+)$", range(head + 1, head + 2)):
            span = page.block(head, rf"{_EXUNIT}|Finished in |\.+$", 60)
            rerun = RerunRecipe("mix test", "mix test", (place,))
            sighting = failed_test(page, "exunit", f"{found[2]} {found[1]}", span, page.first(r"\S", span[2:]), rerun)
            headline = with_values(page, sighting.message, r"(?:left|right): .+", span)
            yield sighting._replace(headline=headline, locations=sighting.locations or (place,))


def _prove(page: Page) -> Iterator[Sighting]:
    for head, found in page.find("Failed test", r"# +Failed test(?: '(.+)'$| at )"):
        span = page.block(head, r"(?!#)|# +Failed test|# Looks like", 20)
        for _, place in page.matches(r"#.* at (\S+) line (\d+)\.$", span[:2]):
            where = f"{place[1]}:{place[2]}"
            details = [page.text(at).lstrip("# ") for at in span[2 if found[1] else 1 :]][:4]
            message = f"Failed test '{found[1]}'" if found[1] else f"Failed test at {where}"
            headline = f"{message}: {', '.join(details)}" if details else None
            rerun = RerunRecipe("prove -l", "prove", (place[1],), r"-[lb]\b|-I ?\S+")
            test = found[1] or where
            yield Sighting("prove", "test", message, head, span, test, (where,), rerun=rerun, headline=headline)
