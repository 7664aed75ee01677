"""Checkers of style, spelling, links and documentation, and any linter that prints `path:line: message`."""

from collections.abc import Iterator

from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.places import PATH
from tailplane.logs.sightings.sighting import Rule, Sighting, apply_rules

_FILE = rf"(?P<path>{PATH}\.\w+)"
_AT = rf"{_FILE}:(?P<line>\d+)(?::\d+)?"
_RULES = (
    Rule("markdownlint", "lint", " MD0", rf"(?:Error: )?{_AT}:? (?:error )?(?P<message>(?P<rule>MD\d+)/.+)"),
    Rule("codespell", "lint", " ==> ", rf"(?:Error: )?(?P<path>{PATH}):(?P<line>\d+): (?P<message>\S+ ==> .+)"),
    Rule("cspell", "lint", " word (", rf"{_AT} +- (?P<message>(?:Unknown|Forbidden|Misspelled) word \(.+)"),
    Rule("misspell", "lint", "is a misspelling of", rf"{_AT}:? (?P<message>\"\S+ is a misspelling of \S+)$"),
    Rule("typos", "lint", "` -> `", rf"{_AT}: (?:error: )?(?P<message>`[^`]+` -> `.+)"),
    Rule(
        "typos",
        "lint",
        " should be ",
        r"(?i:warning: )?(?P<message>(?:perhaps )?[`\"]\w+[`\"] should be [`\"].+)",
        firm=False,
    ),
    Rule("sphinx", "lint", " broken ", r"\( *\S+: line +\d+\) (?P<message>broken +\S+.*)"),
    Rule(
        "sphinx", "config", "Could not import extension", r"(?:\S+Error: )?(?P<message>Could not import extension .+)"
    ),
    Rule("docusaurus", "lint", "Broken link on", r"- (?P<message>Broken link on source page .+)", 3, firm=False),
    Rule("prettier", "lint", "[error] ", rf"\[error\] {_FILE}: (?P<message>SyntaxError: .+ \((?P<line>\d+):\d+\))$"),
)
# Each of these is a verdict only where the tool's closing words, given first, say that it failed the build.
_WHEN_SAID = (
    (
        ("treated as error",),
        Rule(
            "sphinx",
            "lint",
            "WARNING: ",
            rf"(?:(?P<path>{PATH}):(?:docstring of \S+:)?(?P<line>\d+)?:? )?"
            r"WARNING: (?P<message>(?!The |Retrying|You are using|Running pip).+)",
        ),
    ),
    (
        ("treated as error", "build finished with problems"),
        Rule("sphinx", "lint", ": ERROR: ", rf"{_AT}: ERROR: (?P<message>.+)"),
    ),
    (("in strict mode",), Rule("mkdocs", "lint", "WARNING ", r"WARNING +- +(?P<message>.+)")),
    (("dead link",), Rule("links", "lint", "[✖] ", r"\[✖\] (?P<message>\S+ → Status: .+)")),
    (
        ("dead link(s) found",),
        Rule("vitepress", "lint", "Found dead link", r"(?:\(!\) )?(?P<message>Found dead link .+)"),
    ),
    (
        ("🚫 ", "Errors per input"),
        Rule("lychee", "lint", "] ", r"(?:[*✗] )?(?P<message>\[(?:[45]\d\d|ERR(?:OR)?)\] [<\[]?(?:http|file).+)"),
    ),
    (("Issues :-(",), Rule("links", "lint", ". [L", r"\d+\. \[L\d+\] (?P<message>(?:[45]\d\d )? *http.+)")),
)
_CODED = rf"{_AT}: ?(?P<message>(?P<rule>[A-Z]{{1,5}}\d{{2,4}})[: ].+)"
_NAMED_RULE = rf"{_AT}:? (?!(?i:warn|note|info))(?P<message>\w.+ [(\[](?P<rule>[a-z@]\w+(?:[-/]\w+)+)[)\]])$"
_STYLED = r"(\d+):\d+\s+(?:[✖×] +)?([A-Z].+?)\s+\(?([a-z]+(?:[-/][a-z]+)+)\)?$"  # noqa: RUF001
_LOOKED_BACK = 60


def read(page: Page) -> Iterator[Sighting]:
    rules = [*_RULES, *(rule for words, rule in _WHEN_SAID if any(map(page.has, words)))]
    yield from (_known_by_its_line(page, sighting) for sighting in apply_rules(page, rules))
    yield from _sphinx_stopped(page)
    yield from _typos(page)
    yield from _biome(page)
    yield from _html_proofer(page)
    yield from _last_findings(page)


def _known_by_its_line(page: Page, sighting: Sighting) -> Sighting:
    """The whole line goes into the fingerprint, and the finding without its place is shown."""
    # Two words with an arrow between them do not say that one is misspelt.
    label = "Misspelling: " if compiled(r"\S+ (?:==>|->) ").match(sighting.message) else ""
    return sighting._replace(message=page.text(sighting.at), headline=f"{label}{sighting.message}")


def _sphinx_stopped(page: Page) -> Iterator[Sighting]:
    for head, _ in page.find("treated as error:", r"(?:\S+: )?Warning, treated as error:$"):
        for at, found in page.matches(rf"(?:{_AT}: ?)?(?P<message>.+)", range(head + 1, head + 2)):
            where = (f"{found['path']}:{found['line']}",) if found["path"] else ()
            yield Sighting("sphinx", "lint", found["message"], at, range(head, at + 1), None, where, (head,))


def _typos(page: Page) -> Iterator[Sighting]:
    for at, found in page.find("` should be `", r"error: (`[^`]+` should be `.+)"):
        where = page.capture(r"(?:-->|╭▸) (\S+?:\d+)", range(at + 1, at + 2))
        yield Sighting("typos", "lint", found[1], at, page.block(at, "$|error", 6), locations=(where,) if where else ())


def _biome(page: Page) -> Iterator[Sighting]:
    head = rf"({PATH}\.\w+(?::\d+)?)(?::\d+)? (lint/\S+|assist/\S+|format|parse|organizeImports)(?: +FIXABLE)? +━"
    for start, found in page.find(" ━━", head):
        span = page.block(start, r".* ━━|Checked \d+ file", 80)
        # A warning is marked with an exclamation mark instead.
        for at, said in page.matches(r"[✖\u00d7] (.+)", span[:4]):
            message = f"{said[1].removesuffix(':')} ({found[2]})"
            headline = f"{found[1]} is not formatted: {message}" if found[2] == "format" else None
            yield Sighting("biome", "lint", message, at, span, None, (found[1],), (start,), found[2], headline=headline)


def _html_proofer(page: Page) -> Iterator[Sighting]:
    for head, found in page.find("* At ", r"\* At (\S+:\d+):$"):
        if at := page.first(r"\w", range(head + 1, head + 3)):
            yield Sighting("html-proofer", "lint", page.text(at), at, range(head, at + 1), None, (found[1],), (head,))


def _last_findings(page: Page) -> Iterator[Sighting]:
    """Findings of an unknown linter, known by a rule's code or name. They may be warnings, so none is firm."""
    end = range(max(len(page) - _LOOKED_BACK, 0), len(page))
    for pattern in (_CODED, _NAMED_RULE):
        for at, found in page.matches(pattern, end):
            where = (f"{found['path']}:{found['line']}",)
            yield Sighting("linter", "lint", page.text(at), at, range(at, at + 1), locations=where, firm=False)
    for at, found in page.matches(_STYLED, end):
        path = page.capture(rf"({PATH}\.\w+)$", range(at, end.start - 1, -1))
        if path and path.endswith(("css", ".less", ".sass", ".vue")):
            message, where = f"{found[2]} ({found[3]})", (f"{path}:{found[1]}",)
            yield Sighting("stylelint", "lint", message, at, range(at, at + 1), locations=where, rule=found[3])
