"""Which kind of failure a cause is."""

from typing import TYPE_CHECKING

from tailplane.facts.diagnosis import Category
from tailplane.logs.formats.gate import GATE
from tailplane.logs.formats.page import compiled
from tailplane.logs.formats.sighting import Sighting
from tailplane.logs.formats.wording import first_match, outside_cause, surroundings

if TYPE_CHECKING:
    from tailplane.logs.headline.region import Region

_GENERAL: tuple[tuple[Category, str], ...] = (
    (
        "container",
        r"dockerfile|docker[ -](?:build|compose|login|pull|push)|\bdocker: |failed to solve|manifest (?:unknown|for)"
        r"|from daemon|\bbuildx\b|\bpodman\b",
    ),
    (
        "dependency",
        r"no module named|cannot find (?:module|package)|can't locate \S+ in @inc|cannot load such file|lock ?file"
        r"|\bgo\.(?:mod|sum)\b"
        r"|\bdepend(?:ency|encies|abot)\b|no matching (?:version|distribution|package)|(?:locate|find"
        r"|install) (?:a )?package"
        r"|could not (?:resolve|find (?:a version|gem|artifact))|requires (?:python|ruby|php|node)|vulnerabilit",
    ),
    ("typecheck", r"type ?check|type mismatch|\bmypy\b|\bpyright\b|\bphpstan\b|\bpsalm\b|\btsc\b"),
    (
        "lint",
        r"lint|\bformat(?:ted|ting)\b|fmt\b|prettier|rubocop|checkstyle|flake8|phpcs|code style|misspell|\bruff\b",
    ),
    ("compile", r"compil(?:e|ation|ing)|syntax ?error|parse error|undefined (?:reference|symbol)|\blinker\b"),
    (
        "test",
        r"assert|(?:\b|_)(?:py|c|unit)?tests?(?:\b|_)|\br?specs?\b|\bexpected\b|^not ok|\d+ (?:failures?|failing)\b"
        r"|[✗✕]",
    ),
    ("resource", r"timed out|timeout(?:error|exception| exceeded| expired| after| of)|deadline exceeded"),
    (
        "config",
        r"not found|\bno \w+ found|no such file|not (?:set|recognized|supplied)|variable .*not defined"
        r"|unbound variable|\bconfig"
        r"|ya?ml\b|does not exist"
        r"|(?:unknown|invalid|unrecognized) (?:option|argument|flag|command|input)|no rule to make|missing script",
    ),
)
# Weaker signs, for when neither the error nor its step has a telling word.
_LAST_RESORT: tuple[tuple[Category, str], ...] = (
    ("network", r"\b5\d\d +https?:|\b(?:curl|wget)\b|download|\bssl\b|\bsocket\b"),
    ("lint", r"\b(?:check|verify|validate|audit)|\b4\d\d +https?:|\blinks?\b|out of date|up.to.date|\bdiff\b|\bstyle"),
    ("dependency", r"\b(?:install|bundle|restore|pip3?|apt(?:-get)?|brew|conda|composer)\b"),
    (
        "config",
        r"^fatal: |\bgit\b|\b(?:deploy|publish|release|upload|setup)|\busage:|\binvalid\b|\b(?:missing|required)\b",
    ),
    ("compile", r"\b(?:build|c?make|ninja|bazel|msbuild|xcodebuild|gradlew?|mvnw?|sbt|webpack)\b"),
)
_STYLE_REPORT = (
    r"(?:\S+\.\w+: ?\d+:|\d+:\d+ ).*(?:\([a-z]+(?:[-/][a-z]+)+\)$|\b[A-Z]{1,3}\d{3,4}\b|[Ll]ine (?:too )?long"
    r"|[Tt]railing |[Ii]ndent)"
)


def categorise(sighting: Sighting, region: "Region") -> Category:
    message, hints = sighting.shown, f"{region.step or ''} {region.command or ''}"[:240]
    if sighting.category == "inconclusive" and message != GATE:
        known = category_of(message) or category_of(hints)
        return known or likely_category(message) or likely_category(hints) or "inconclusive"
    if sighting.category in ("dependency", "container", "config"):
        return outside_cause(message) or sighting.category
    if sighting.category == "test" and "assert" not in message.lower():
        return surroundings(message) or "test"
    return sighting.category


def category_of(text: str) -> Category | None:
    if compiled(_STYLE_REPORT).match(text):
        return "lint"
    return outside_cause(text) or first_match(_GENERAL, text)


def likely_category(text: str) -> Category | None:
    return next((category for category, pattern in _LAST_RESORT if compiled(pattern).search(text.lower())), None)
