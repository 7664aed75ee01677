"""A name for a cause that stays the same from one run, runner and matrix job to the next."""

import hashlib
from collections.abc import Iterable, Sequence

from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.places import file_name
from tailplane.logs.sightings.sighting import Sighting
from tailplane.logs.sightings.wording import is_boilerplate, is_decoration

# Well inside the page's width, so that where a long line was cut makes no difference.
_COMPARED = 300
_SEGMENT = r"[^\s/'\"`:,()]+"
_VOLATILE = (
    (r"\\+", "/"),
    (r"[\u2018\u2019`\"]", "'"),
    (r"\d{4}[-/]\d\d[-/]\d\d(?:[T _]\d\d[:_]\d\d[:_]\d\d(?:[.,_]\d+)?(?:Z|[+-]\d\d:?\d\d)?)?", "<time>"),
    (r"\b\d\d?:\d\d:\d\d(?:[.,]\d+)?\b", "<time>"),
    (r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "<id>"),
    (r"\b0x[0-9a-fA-F]{5,}\b|(?<=\w)@[0-9a-f]{6,8}\b|\b(?=[a-f]*\d)[0-9a-f]{7,}\b", "<id>"),
    (r"\b\d{1,3}(?:\.\d{1,3}){3}\b|\[::1?\]|(?<![\w:])::1\b|\blocalhost\b", "<host>"),
    (r"(<host>'?(?::|, )|\b[Pp]ort[ =:]+|\.[a-z]{2,}:)\d+(?::\d+)?", r"\1<n>"),
    (r"(?i)\b(pid|process|thread|goroutine|worker|gw|line|column|seed|attempt|id)([ =:#-]*)\d+", r"\1\2<n>"),
    (r"(\.\w+)\(\d+(?:,\d+)?\)", r"\1:<n>"),
    (r"==\d+==", ""),
    (r"\b(?:\d+[hm])*\d+(?:\.\d+)? ?(?:[nµum]?s|secs?|(?:milli)?seconds?|mins?|minutes?)\b", "<duration>"),
    # A file made directly in a temporary folder has a made-up name.
    (rf"/(?:tmp|_?[Tt]emp|T)/{_SEGMENT}(?![^\s'\"`:,()])", "/tmp/<temporary>"),
    (rf"(?<![\w/:.<>-])(?:[A-Za-z]:/|/(?=(?:home|Users|tmp|var|private|opt|usr|builds?|root|__w|github|mnt|runner|workspace)/))"
     rf"(?:{_SEGMENT}/)*", ""),
    (r"\btmp[\w-]{6,}", "<temporary>"),
    (r"\s+", " "),
)  # fmt: skip
_EXCEPTION = r"(?!\S*(?:Assert|Expect|Comparison))[\w.:\\]*(?:Error|Exception|Warning)(?: \[\w+\])?: \S"
_ASSERTION = r"assert|\bexpect|comparisonfailure|^failed\b|\bfailed$|\bwant\b|not equal|\bshould\b"
_TIMEOUT = r"timeout of|exceeded timeout|test timed out"
# A wrapper's words for any failure inside it.
_WRAPPERS = (
    r"(?i)subprocess-exited-with-error|originates from a subprocess|did not run successfully|metadata-generation-failed"
    r"|encountered an error performing|resolutionimpossible|conflicting dependencies|could not resolve dependency:?$"
    r"|unable to resolve dependency tree|(?:due to|because of) (?:\d+ |the )?previous errors?|errors occurred!"
    r"|see (?:the )?(?:\w+ ){0,2}(?:logs?|output|above|below) for (?:more )?(?:details|information)\W*$"
)
_STOCK_WORDS = (
    r"(?i)\b(?:errors?|err|fatal|fail(?:ed|ures?|ing)?|exception|exit(?:ed|ing)?|code|status|with|build|job|step|task"
    r"|command|process|script|execution|finished|completed|returned|non-zero|an?|the|some|one|or|more|has|have|was|were"
    r"|there|occurred|found|unknown|unexpected|something|went|wrong|aborted|aborting|install(?:ation)?|dependenc(?:y|ies)"
    r"|resolution|config(?:uration)?|invalid|docker|compilation|validation|checks?|problems?|npm|to|in|of|\d+)\b"
)
_LINES_OF_CONTEXT = 3


def stable(text: str) -> str:
    """The text without what changes between two runs that fail for one reason."""
    text = text[:_COMPARED]
    for pattern, replacement in _VOLATILE:
        text = compiled(pattern).sub(replacement, text)
    return text.strip()


def cause(sighting: Sighting) -> str:
    """What the sightings of one failure have in common."""
    if sighting.rule:
        return f"{sighting.tool}\n{sighting.rule}"
    message = stable(sighting.message)
    if not sighting.test:
        # An error that names nothing, such as a missing semicolon, is told apart by its file.
        return message if "'" in message else f"{message}\n{_file(sighting)}"
    if compiled(_EXCEPTION).match(message) and not compiled(
        rf"(?i)Error: (?:expect|timed out)|.*?(?:{_TIMEOUT})"
    ).match(message):
        return message
    if (not sighting.locations and ":" not in message) or compiled(f"(?i){_ASSERTION}|{_TIMEOUT}").search(message):
        return _assertion(sighting, sighting.test_from_root or sighting.test, message)
    return f"{message}\n{_file(sighting)}"


def by_cause(sightings: Iterable[Sighting]) -> list[list[Sighting]]:
    groups: dict[str, list[Sighting]] = {}
    for sighting in sightings:
        groups.setdefault(cause(sighting), []).append(sighting)
    return list(groups.values())


def fingerprint(sightings: Iterable[Sighting], context: Sequence[str] = ()) -> str:
    """A cause's hash. A compiler's or linter's error in one more file changes it; one more test does not."""
    seen = list(sightings)
    parts = sorted({cause(each) if each.test else identity(each) for each in seen})
    # Tests that share an assertion go by the first in the alphabet, in whatever order they ran.
    text = "\0".join([*(parts[:1] if all(each.test for each in seen) else parts), "\n".join(map(stable, context))])
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def says_nothing(message: str) -> bool:
    """Whether any number of unrelated failures end in these words."""
    if is_boilerplate(message) or compiled(_WRAPPERS).search(message):
        return True
    return not compiled(r"\w").search(compiled(_STOCK_WORDS).sub("", message))


def context_of(page: Page, sighting: Sighting, command: str | None) -> list[str]:
    """What must match too where the message says nothing: the command, and the headline or else the lines nearby."""
    if sighting.test or sighting.locations or not says_nothing(sighting.message):
        return []
    if not says_nothing(sighting.shown):
        return [command or "", sighting.shown]

    def telling(lines: range) -> list[str]:
        texts = (page.text(at) for at in lines[: 10 * _LINES_OF_CONTEXT])
        own = (text for text in texts if text.removeprefix("Run ").removeprefix("$ ") not in (command or ""))
        return [text for text in own if not says_nothing(text) and not is_decoration(text)][:_LINES_OF_CONTEXT]

    return [command or "", *telling(range(sighting.at)[::-1]), *telling(range(sighting.at + 1, sighting.span.stop))]


def identity(sighting: Sighting) -> str:
    """What tells a sighting from the others of its cause, in any build."""
    return sighting.test or f"{stable(sighting.message)}\n{_file(sighting)}"


def _assertion(sighting: Sighting, test: str, message: str) -> str:
    """The cause of a failed assertion, which includes the test or helper that made it."""
    name, bracket, _ = test.partition("[")
    if sighting.origin and sighting.origin not in name and sighting.origin.isidentifier():
        return f"{message}\n{_file(sighting)}\n{sighting.origin}"
    if bracket:
        message = compiled(r"'[^']*'|-?\d+(?:\.\d+)?").sub("<value>", message)
    return f"{message}\n{stable(name)}"


def _file(sighting: Sighting) -> str:
    return stable(file_name(sighting.locations[0])) if sighting.locations else ""
