"""JavaScript's compilers, linters and package managers, and Node's own crashes."""

from collections.abc import Iterator

from tailplane.facts.diagnosis import Category
from tailplane.logs.sightings.page import Page
from tailplane.logs.sightings.places import PATH
from tailplane.logs.sightings.sighting import RerunRecipe, Rule, Sighting, apply_rules
from tailplane.logs.sightings.wording import outside_cause

_NPM = r"npm (?:ERR!|error)"
_RULES = (
    Rule(
        "tsc",
        "typecheck",
        "error TS",
        rf"(?:ERROR in )?(?:(?P<path>{PATH})[(:](?P<line>\d+)[,:]\d+(?:\):| -) )?error (?P<message>TS\d+: .+)",
    ),
    Rule("tsc", "typecheck", "Type error: ", r"Type error: .+"),
    Rule(
        "tslint",
        "lint",
        "ERROR: ",
        rf"ERROR: (?:\(\S+\) )?(?P<path>{PATH}\.tsx?)[\[:](?P<line>\d+)[,:] ?\d+(?:\]:| -) (?P<message>.+)",
    ),
    Rule("bundler", "compile", "Module not found: ", r"Module not found: .+"),
    Rule("bundler", "compile", "[ERROR] ", r"[✘X] \[ERROR\] (?P<message>.+)", 4),
    Rule("bundler", "compile", "Rollup failed", r".*(?P<message>Rollup failed to resolve .+)"),
    Rule(
        "yarn",
        "dependency",
        "error ",
        r"error (?P<message>Your lockfile needs.*|Couldn't find (?:any versions|package).*)",
    ),
    Rule("yarn", "dependency", "error ", r"error (?P<message>\S+ The engine .*|An unexpected error occurred: .*)"),
    Rule("yarn", "dependency", "YN00", r"➤ YN00(?:01|09|16|18|28|35|82): (?:│ )?(?P<message>[\w@].{20,})"),
    Rule("pnpm", "config", "ERR_PNPM_NO_SCRIPT", r"\W*(?P<message>ERR_PNPM_.+)"),
    Rule("pnpm", "dependency", "ERR_PNPM_", r"\W*(?P<message>ERR_PNPM_(?!RECURSIVE).+)", 4),
    Rule("npm", "config", "issing script", rf"{_NPM} (?P<message>[Mm]issing script.+)", 5),
    Rule(
        "node",
        "dependency",
        "Cannot find ",
        r"Error(?: \[\w+\])?: Cannot find (?:module|package) '[^./].*",
        12,
        firm=False,
    ),
    Rule("playwright", "dependency", "Executable doesn't exist", r"(?:Error: )?browserType\.\w+: Executable .*", 9),
    Rule(
        "playwright", "config", "config.webServer", r"Error: (?:Timed out waiting|Process from) .*config\.webServer.*"
    ),
    Rule("node", "compile", "SyntaxError: ", r"SyntaxError: .+", 6, firm=False),
    Rule("node", "inconclusive", "Error: ", r"(?:Type|Reference|Range)Error: .+", 8, firm=False),
)


def read(page: Page) -> Iterator[Sighting]:
    yield from _github_script(page)
    yield from (_with_unparsed_file(page, sighting) for sighting in apply_rules(page, _RULES))
    yield from _eslint(page)
    yield from _prettier(page)
    yield from _npm(page)


def _with_unparsed_file(page: Page, sighting: Sighting) -> Sighting:
    """Node names a file that does not parse above the error. The stack below is only its loader's."""
    if sighting.message.startswith("SyntaxError: "):
        above = range(sighting.at - 1, sighting.at - 5, -1)
        for at, found in page.matches(rf"(?:file://)?({PATH}\.[cm]?[jt]sx?:\d+)$", above):
            return sighting._replace(locations=tuple(dict.fromkeys((found[1], *sighting.locations))), also=(at,))
    return sighting


def _github_script(page: Page) -> Iterator[Sighting]:
    """The action prints what its script threw with a stack, and then again as its verdict."""
    for verdict, found in page.find("Unhandled error: ", r"(?:Error: )?Unhandled error: (\w*Error\b.+)"):
        above = range(max(verdict - 150, 0), verdict)
        at = next((at for at in above if page.text(at) == found[1]), verdict)
        category = outside_cause(found[1]) or "config"
        yield Sighting("github-script", category, found[1], at, range(at, verdict + 1), also=(verdict,))


def _eslint(page: Page) -> Iterator[Sighting]:
    too_many = page.has("too many warnings")
    path = None
    for word in ("error", "Error:", "✖", *(["warning"] if too_many else [])):
        previous = -1
        for at, found in page.find(f" {word} ", rf"(\d+):\d+ +{word} +(\S.*)"):
            path = page.capture(rf"({PATH}\.\w+)$", range(at, previous, -1)) or path
            previous = at
            text, gap, rule = found[2].rpartition("  ")
            message = f"{_unwrapped(page, at, text.strip())} ({rule})" if gap else rule
            locations = (f"{path}:{found[1]}",) if path else ()
            yield Sighting("eslint", "lint", message, at, range(at, at + 1), locations=locations, rule=rule)


def _unwrapped(page: Page, at: int, start: str) -> str:
    """A message in stylelint's table goes on in the same column of the lines below."""
    column, parts = page.texts[at].find(start), [start]
    for text in page.texts[at + 1 : at + 6]:
        if not 0 < column == len(text) - len(text.lstrip()):
            break
        parts.append(text.strip())
    return " ".join(parts)


def _prettier(page: Page) -> Iterator[Sighting]:
    for end, _ in page.find("Code style issues", r"\[warn\] Code style issues"):
        at = end - 1
        while path := page.capture(r"\[warn\] (\S+)$", range(at, at + 1)):
            rerun = RerunRecipe("npx prettier", "prettier", ("--check", path))
            message = "Code style issues found by Prettier"
            span = range(at, end + 1)
            sighting = Sighting("prettier", "lint", message, at, span, None, (path,), (end,), "style", rerun=rerun)
            yield sighting._replace(headline=f"{message} in {path}")
            at -= 1


def _npm(page: Page) -> Iterator[Sighting]:
    for start, found in page.find(" code E", rf"{_NPM} code (?!ELIFECYCLE)(E\w+)$"):
        span = page.block(start, rf"(?!{_NPM})\S|{_NPM} code ", 40)
        said = page.matches(rf"{_NPM} (?!code |errno |syscall |path )(?:[a-z]+ (?=[A-Z])|\d{{3}} )?(\S.{{10,}})", span)
        for at, line in said:
            category: Category = "config" if found[1] in ("ENOENT", "EJSONPARSE") else "dependency"
            message = line[1] if found[1] in line[1] else f"{found[1]}: {line[1]}"
            # Which packages disagree is what tells one conflict from another.
            if culprit := page.capture(rf"{_NPM} ((?:peer |Missing: |Invalid: ).+)", span):
                message = f"{message.partition('. ')[0]}: {culprit}"
            yield Sighting("npm", category, message, at, span)
            break
