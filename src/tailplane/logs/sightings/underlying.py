"""The cause behind an error that only passes on another's, or that shows only a symptom."""

from collections.abc import Iterable

from tailplane.logs.sightings.page import Page, compiled
from tailplane.logs.sightings.sighting import Sighting
from tailplane.logs.sightings.wording import is_boilerplate, outside_cause, states_error

MERGE_CONFLICT = "Unresolved merge conflict"
UNSET_VARIABLE = "the environment variable is not set"

DIAGNOSTIC = r"\S+:\d+:(?:\d+:)? (?:fatal )?error|error\[E\d+\]|CMake Error"
_WRAPPER = r"(?i)(?:exit (?:status|code)|exited with(?: code| status)?|non-zero code):? \d+\W*(?:std(?:err|out):?)?$"
_MARKER = r"(?:>? ?\d* *\| *|E +|\d+: +)?(?:<{7}|>{7}) \S"
_GAVE_UP = r"WARNING: Retrying \(Retry\(total=0,.* after connection broken by '(.+)': \S+$"
_FRAME_DRAWING = "│╷╵┃| \t"
_REACH = 15
_CHILD_FAILED = r"(?:\w*Error: )Command failed(?: with exit code \d+)?: "
# What a package manager puts before each line of a child's output.
_RELAYED = r"(?:npm (?:ERR!|error) ?|\S+ (?:pre|post)?install: )?(?:gyp ERR! (?:stack |find \w+ )?)?[│| ]*"
_ONLY_RELAYS = (
    r"(?i).*(?:exit(?:ed)?(?: with)? (?:code|status)|non-zero|did not run successfully|subprocess-exited|Command failed"
    r"|failed (?:to build|building|to install)|build backend returned|Backend subprocess|see (?:above|below)"
    r"|extconf(?:\.rb)? failed|errors? generated|errors? occurred)|(?:configure|build) error$|not ok$"
    r"|(?:gyp |prebuild-install |node-pre-gyp )(?:info|warn|http|verb)|File \"|raise |at |(?:code|command|cwd) "
)
# The forms of an error, the most telling first, and whether the last of its kind is the one that counts.
_FORMS = (
    (rf"{DIAGNOSTIC}|\S+: ERROR: ", False),
    (r".*: (?:command )?not found$|.*[Pp]ackage .* (?:was )?not found|Can't find the ", False),
    (r"(?:[\w.]+\.)?[A-Z]\w*(?:Error|Exception)(?: \[\w+\])?: \S|Exception: \S", True),
    (r"(?i)(?:\S+: )?(?:error|fatal)\b[^:]{0,12}: \S", False),
)


def underlying(page: Page, sighting: Sighting) -> Sighting:
    if sighting.category == "compile" and page.first(_MARKER, sighting.span) is not None:
        return sighting._replace(message=f"{MERGE_CONFLICT}: {sighting.message}")
    if key := compiled(r"KeyError: '([A-Z][A-Z0-9_]*)'$").match(sighting.message):
        return _unset_variable(page, sighting, key[1])
    if sighting.tool == "pip" and "(from versions: none)" in page.text(sighting.at):
        return _unreachable_index(page, sighting)
    if sighting.tool == "python" and compiled(_WRAPPER).search(sighting.message):
        return _child_above(page, sighting)
    if not sighting.test and compiled(_CHILD_FAILED).match(sighting.message):
        return _child_below(page, sighting)
    if compiled(_WRAPPER).search(sighting.message) and not is_boilerplate(sighting.message):
        return _nested(page, sighting)
    return sighting


def unwrapped(text: str) -> str:
    """A child's line without what its parent put before it."""
    return compiled(_RELAYED).sub("", text, count=1).strip()


def innermost(page: Page, span: Iterable[int]) -> int | None:
    """The line of a child's output that says what is wrong, and not just that something failed."""
    texts = {at: unwrapped(page.text(at)) for at in span}
    said = [at for at, text in texts.items() if not is_boilerplate(text) and not compiled(_ONLY_RELAYS).match(text)]
    for form, is_last in _FORMS:
        if found := [at for at in said if compiled(form).match(texts[at])]:
            return found[-1 if is_last else 0]
    return next((at for at in said if states_error(texts[at])), None)


def _child_above(page: Page, wrapper: Sighting) -> Sighting:
    """A Python script's child printed its error before the traceback, or is quoted after the exception."""
    start = wrapper.span.start
    for span in (range(max(start - 3, 0), start), range(max(start - _REACH, 0), start)):
        at = innermost(page, span)
        # Further up, only a line in the form of an error is taken, and none that another traceback ends in.
        if at is not None and (start - at <= 3 or compiled(_FORMS[-1][0]).match(page.text(at))):
            near = _nested(page, wrapper)
            return near if near.at == at else _replaced(page, wrapper, at)
    return _nested(page, wrapper)


def _child_below(page: Page, wrapper: Sighting) -> Sighting:
    """Node quotes a child's standard error between the command and the stack."""
    at = innermost(page, page.block(wrapper.at, r"at \S", _REACH)[1:])
    return wrapper if at is None else _replaced(page, wrapper, at)


def _replaced(page: Page, wrapper: Sighting, at: int) -> Sighting:
    return wrapper._replace(message=page.text(at), at=at, also=(wrapper.at, *wrapper.also), headline=None)


def _unset_variable(page: Page, sighting: Sighting, name: str) -> Sighting:
    read = page.first(rf".*\benviron\[[\"']{name}[\"']\]", sighting.span)
    if read is None:
        return sighting
    message = f"{sighting.message}: {UNSET_VARIABLE}"
    return sighting._replace(category="config", message=message, also=(read, *sighting.also))


def _unreachable_index(page: Page, sighting: Sighting) -> Sighting:
    """pip reports an index that it could not reach as one that has no such package."""
    for at, found in page.matches(_GAVE_UP, range(sighting.at - 1, sighting.at - 4, -1)):
        reason = compiled(r"<[^<>]* at 0x\w+>[:,] ").sub("", found[1])
        message, span = f"pip could not reach the package index: {reason}", range(at, sighting.span.stop)
        return sighting._replace(category="network", message=message, at=at, span=span)
    return sighting


def _nested(page: Page, wrapper: Sighting) -> Sighting:
    """A child's output is quoted below the wrapper's line, or was printed just above its traceback."""
    below = range(wrapper.at + 1, wrapper.span.stop)[:_REACH]
    above = range(max(wrapper.span.start - 3, 0), wrapper.span.start)
    texts = {at: page.text(at).strip(_FRAME_DRAWING) for at in (above if wrapper.tool == "python" else below)}
    outside = [at for at, text in texts.items() if outside_cause(text)]
    errors = [at for at, text in texts.items() if states_error(text) and not is_boilerplate(text)]
    said = sorted({*errors[:1], *outside[:1]})
    if not said:
        return wrapper
    return wrapper._replace(
        message=": ".join(texts[at].rstrip(":.") for at in said),
        at=said[0],
        also=(*said[1:], wrapper.at, *wrapper.also),
    )
