"""Which kind of failure a cause is: by its message, then by what was running, then by the step's name."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from tailplane.facts.diagnosis import Category
from tailplane.logs.commands.shell import commands_in
from tailplane.logs.formats.gate import GATE
from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.sighting import Sighting
from tailplane.logs.sightings.wording import first_match, outside_cause, surroundings

if TYPE_CHECKING:
    from tailplane.logs.headline.region import Region

_Table = tuple[tuple[Category, str], ...]
_NEAR = 40
_LONGEST_SCRIPT = 4000
_MACHINE = (
    r"(?i)no space left on device|cannot allocate memory|out of memory|heap space|killed signal|signal:? 9\b"
    r"|virtual memory exhausted|daemon (?:has )?disappeared"
)
# What these say holds whatever was running.
_PLAIN: _Table = (
    (
        "resource",
        r"daemon (?:has )?disappeared|keyboardinterrupt|insufficient (?:memory|cpu)|unschedulable"
        r"|\bpods? .*(?:fail|evict"
        r"|pending|not found)|waiting for pod|shutdown signal|lost communication|system failure|exit code 124"
        r"|ran out of time|time limit|operation was cancell?ed|heap space|memory exhausted",
    ),
    (
        "network",
        r"enetunreach|ehostunreach|no route to host|download.* timed out|(?:tls|ssl) (?:connect|handshake)|^ssl\b"
        r"|httperror: response code|sslerror|connection ?error|network (?:error|timeout)",
    ),
    (
        "permission",
        r"saml enforcement|access token|accessdenied|not authori[sz]ed|insufficient (?:permission|scope|privilege)"
        r"|(?:not have|requires?|lacks?) .{0,30}permission|must have .{0,20}(?:rights|access)|protected branch"
        r"|(?:locate|load) credentials",
    ),
    (
        "dependency",
        r"no (?:such )?package|unable to select packages|release file|no installation candidate|no match for argument"
        r"|nothing provides|no matching package|failed to fetch|no_pubkey|unsupported engine"
        r"|ebadengine|engine .* incompatible"
        r"|not to run on node|install or update|enforcer|modulenotfound|externally.managed|no module named"
        r"|(?:distribution|platform|version)\b.* (?:is not|no longer) (?:currently )?supported",
    ),
    (
        "config",
        r"state lock|another operation .*in progress|command not found|is not recognized as"
        r"|(?:currently )?not installed"
        r"|executable (?:doesn't exist|(?:file )?not found)|unable to find a destination|task never defined"
        r"|task '\S+' not found|missing script|no rule to make|\[(?:remote )?rejected\]|failed to push|already exists"
        r"|input required|(?:installation|upgrade) failed|no artifacts? (?:found|match)|artifact not found",
    ),
    ("compile", r"warnings found and -werror|could not compile|lto can only|cannot find symbol"),
    ("test", r"data race|addresssanitizer|_suite:\w+ failed"),
    (
        "lint",
        r"changelog|\bcommit (?:the|these|your) changes|uncommitted changes|(?:tree|checkout"
        r"|directory) (?:is|was) (?:dirty|not clean)"
        r"|\bre-?(?:generate|build) |\brun ['`\"]make |signed-off-by|licen[sc]e header"
        r"|include guard|broken link|dead link"
        r"|\b(?:pr|pull request) (?:#?\d+|title|should|must|needs)|\blabels?\b.*\b(?:pr|required)\b|\btypos?\b",
    ),
)
_NOT_THERE = r"(?i)\b(?:404|410)\b.{0,3}(?:not found|gone)|(?:error|status|code|http):? 404\b|notfound.*https?://"
_GENERAL: _Table = (
    (
        "container",
        r"dockerfile|docker[ -](?:build|compose|login|pull|push)|\bdocker: |failed to solve|manifest (?:unknown|for)"
        r"|from daemon|\bbuildx\b|\bpodman\b",
    ),
    (
        "dependency",
        r"cannot find (?:module|package)|can't locate \S+ in @inc|cannot load such file|lock ?file|\bgo\.(?:mod|sum)\b"
        r"|\bdepend(?:ency|encies|abot)\b|no matching (?:version|distribution)|(?:locate|find|install) (?:a )?package"
        r"|could not (?:resolve|find (?:a version|gem|artifact))|requires (?:python|ruby|php|node)|vulnerabilit",
    ),
    ("typecheck", r"type.?check|type mismatch|\bmypy\b|\bpyright\b|\bphpstan\b|\bpsalm\b|\btsc\b"),
    (
        "lint",
        r"lint|\bformat(?:ted|ting)\b|fmt\b|prettier|rubocop|checkstyle|flake8|phpcs|code style|spell|\bruff\b"
        r"|spotless|spotbugs|detekt|clippy|pre-commit|sniffer|docstring",
    ),
    ("compile", r"compil(?:e|ation|ing)|syntax ?error|parse error|undefined (?:reference|symbol)|\blinker\b|\bkapt"),
    (
        "test",
        r"assert|(?:\b|_)(?:py|c|unit|vi|nex)?tests?(?:\b|_)|\br?specs?\b|\bexpected\b|^not ok"
        r"|\d+ (?:failures?|failing)\b|[✗✕]|\b(?:jest|mocha|karma|cypress|phpunit|surefire|failsafe|junit|e2e)\b",
    ),
    ("resource", r"timed out|timeout(?:error|exception| exceeded| expired| after| of)|deadline exceeded"),
    (
        "config",
        r"not found|\bno \w+ found|no such file|not (?:set|recognized|supplied)|variable .*not defined"
        r"|unbound variable|\bconfig|ya?ml\b|does not exist|cannot (?:find|open|stat|access)"
        r"|(?:unknown|invalid|unrecognized) (?:option|argument|flag|command|input)",
    ),
)
# Weaker signs, for when neither the error nor what was running has a telling word.
_LAST_RESORT: _Table = (
    ("network", r"\b5\d\d +https?:|\b(?:curl|wget)\b|\bdownload(?!-artifact)|\bsocket\b"),
    (
        "lint",
        r"(?:\b|_)(?:check|verify|validate|audit|enforce)|\b4\d\d +https?:|\blinks?\b|out of date|up.to.date|\bdiff\b"
        r"|\bstyle",
    ),
    ("dependency", r"\b(?:(?<!lfs )(?<!-)install|bundle|restore|pip3?|apt(?:-get)?|apk|yum|dnf|brew|conda|composer)\b"),
    (
        "config",
        r"^fatal: |\bgit\b|\b(?:deploy|publish|(?<!-)release|upload|setup)|\busage:|\binvalid\b"
        r"|\b(?:missing|required)\b"
        r"|\b(?:terraform|helm|kubectl)\b",
    ),
    ("compile", r"\b(?:build|c?make|ninja|bazel|msbuild|xcodebuild|gradlew?|mvnw?|sbt|webpack)\b"),
)
_STYLE_REPORT = (
    r"(?:\S+\.\w+: ?\d+:|\d+:\d+\s).*?(?:\([a-z]+(?:[-/][a-z]+)+\)$|\b[A-Z]{1,4}\d{3,4}\b|(?<=:)[A-Z]{2}\d\d:"
    r"|[Ll]ine (?:too )?long|[Tt]railing |[Ii]ndent)"
)
# A line with which a build tool starts a part of its work, which the first group names.
_STARTS_WORK = (
    ("--- ", r"\[INFO\] --- (\S+)"),
    ("> Task ", r"> Task \S*?(\w+) FAILED"),
    ("> ", r"> (?:@?[\w./-]+@\S+ )([\w:-]+)"),
    ("Running ", r"Running \"([\w:-]+)\" .*task$"),
)
_IN_A_TEST = (
    r"=+ (?:FAILURES|ERRORS|short test summary)|_{3,} .*[Tt]est.* _{3,}$|(?:FAILED|FAIL:?|ERROR:) \S*[Tt]est|=== RUN "
    r"|(?:\[\w+\] )?(?:Running \S+Tests?$|Tests run: )|\[junit\w*\] "
    r"|File \"[^\"]*[/\\]test_\w+\.py\"|\S*test_\w+\.py(?::| )"
    r"|at .*(?:\.(?:test|spec)\.[jt]sx?|Test\.(?:java|kt)):\d"
)
_DOCKER_STEP = (("RUN ", r"(?:Step \d+/\d+ : |#\d+ \[.*?\] |> \[.*?\] |STEP \d+\S* )RUN (.*)"),)


def categorise(sighting: Sighting, region: "Region", command: str | None = None) -> Category:
    message, said = sighting.shown, sighting.category
    if said == "inconclusive" and message != GATE:
        return next(filter(None, _guesses(sighting, region, command or region.command)), "inconclusive")
    if said in ("dependency", "container", "config"):
        return _outside(message) or said
    if said == "test" and "assert" not in message.lower():
        return surroundings(message) or "test"
    return "resource" if said == "compile" and compiled(_MACHINE).search(message) else said


def category_of(text: str) -> Category | None:
    """The category that the message alone implies, if any."""
    return _plainly(text) or first_match(_GENERAL, text)


def _plainly(text: str) -> Category | None:
    if compiled(r"\berror(?:\[E\d{4}\]| (?:C|CS|LNK)\d{4}:)").search(text):
        return "compile"
    if compiled(_STYLE_REPORT).match(text):
        return "lint"
    named = _outside(text) or first_match(_PLAIN, text)
    return named or ("dependency" if compiled(_NOT_THERE).search(text) else None)


def _outside(text: str) -> Category | None:
    # Kubernetes' client names its own rate limiter when a wait runs out.
    return outside_cause(text.replace("rate limiter", ""))


def _guesses(sighting: Sighting, region: "Region", command: str | None) -> Iterator[Category | None]:
    """Guesses at the category, from the strongest evidence to the weakest."""
    message, page, at = sighting.shown, region.page, sighting.at
    yield _plainly(message)
    part, script = _latest(page, at, _STARTS_WORK), _programs(command or "")
    # An echoed script stands for its step's name too, with comments and all.
    step = "" if command and (region.step or "").removeprefix("Run ")[:40] in command else region.step or ""
    running = first_match(_GENERAL, part) or first_match(_GENERAL, script)
    worded = first_match(_GENERAL, message)
    in_a_docker_build = _latest(page, at, _DOCKER_STEP)
    # A checker's findings may be worded like anything, and words such as "expected" or "not found" are everywhere.
    if running in ("lint", "typecheck") and worded in (None, "test", "compile", "config"):
        yield running
    if in_a_docker_build and worded in (None, "config", "test"):
        yield "dependency" if _likely(in_a_docker_build) == "dependency" else "container"
    yield worded
    yield "test" if page.first(_IN_A_TEST, range(at - _NEAR, at + _NEAR // 4)) is not None else None
    yield running
    yield first_match(_GENERAL, step.replace("/", " "))
    yield from map(_likely, (message, part, script, step))
    # An action that fails in its own words was given something that it cannot work with.
    yield "config" if compiled(r"Run [\w.-]+/[\w./-]+@").match(step) else None


def _programs(script: str) -> str:
    """The words of the commands that do work, without their flags, folders and quoted text."""
    commands = commands_in(script[:_LONGEST_SCRIPT])
    working = [each for each in commands if not each.only_shows or each.program == "source"]
    # What is installed is a tool for a later command, unless there is none.
    working = [each for each in working if not each.installs] or working
    words = (word for each in working for word in (each.program, *each.arguments[:4]) if word[0] not in "-'\"$")
    return " ".join(word.rstrip("/").rpartition("/")[2] for word in words if not word.endswith((".yml", ".yaml")))


def _latest(page: Page, at: int, forms: tuple[tuple[str, str], ...]) -> str:
    starts = ((row, found[1]) for keyword, pattern in forms for row, found in page.find(keyword, pattern) if row <= at)
    return max(starts, default=(0, ""))[1]


def _likely(text: str) -> Category | None:
    return next((category for category, pattern in _LAST_RESORT if compiled(pattern).search(text.lower())), None)
