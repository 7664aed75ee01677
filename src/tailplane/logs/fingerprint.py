"""A name for a cause that stays the same from one run, runner and matrix job to the next."""

import hashlib
from collections.abc import Iterable

from tailplane.logs.formats.page import compiled
from tailplane.logs.formats.sighting import Sighting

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
        return _assertion(sighting, sighting.test, message)
    return f"{message}\n{_file(sighting)}"


def fingerprint(sightings: Iterable[Sighting], context: str = "") -> str:
    """A compiler's or linter's complaint about one more file is new; one more test with the same error is not."""
    parts = {cause(each) if each.test else f"{stable(each.message)}\n{_file(each)}" for each in sightings}
    text = "\0".join([*sorted(parts), stable(context)])
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def identity(sighting: Sighting) -> str:
    """What tells a sighting from the others of its cause, in any build."""
    return sighting.test or f"{stable(sighting.message)}\n{_file(sighting)}"


def _assertion(sighting: Sighting, test: str, message: str) -> str:
    """An assertion means nothing apart from the test or helper that makes it."""
    name, bracket, _ = test.partition("[")
    if sighting.origin and sighting.origin not in name and sighting.origin.isidentifier():
        return f"{message}\n{_file(sighting)}\n{sighting.origin}"
    if bracket:
        message = compiled(r"'[^']*'|-?\d+(?:\.\d+)?").sub("<value>", message)
    return f"{message}\n{stable(name)}"


def _file(sighting: Sighting) -> str:
    if not sighting.locations:
        return ""
    return stable(compiled(r"^.*[/\\]|:\d+$").sub("", sighting.locations[0]))
