"""Lines that are in a failed build's log and show nothing about why it failed."""

import re

from tailplane.logs.sightings.wording import is_boilerplate, is_decoration, outside_cause, states_error

# What loggers, BuildKit and Compose put before a line.
_LABELS = re.compile(r"(?:(?:##\[\w+\]|\[(?:INFO|gw\d+| *\d+%)\]|#\d+ \d+\.\d+|[\w.-]+ +\|) *)*")
# A passing test may have any name, `test_error_when_registry_is_down` too, so these go by the line's shape alone.
_PASSED_TEST = re.compile(
    r"(?:PASS(?:ED)?|SKIP(?:PED)?|XFAIL|Passed|Skipped)\b|--- (?:PASS|SKIP):|=== (?:RUN|PAUSE|CONT) |ok\s|[✓✔√]"
    r"|\[ *(?:OK|PASSED|RUN|SKIPPED) *\]|test result: ok\b"
    r"|\S+(?:::| > ).* (?:PASSED|SKIPPED|XFAIL)(?: \(.*\))?(?: +\[ *\d+%\])?$"
    r"|.* \.\.\. ?(?:ok|ignored|skipped\b.*)$|.*Test +#\d+: .* Passed +[\d.]+ sec$|\S+ [.sx]+ *\[ *\d+%\]$"
)
_PASSING_WORDS = re.compile(
    r"(?i)\b(?:\d+ (?:tests? )?pass(?:ed|ing)|passed\W*$|build succe(?:ss|ssful|eded)|failures: 0|0 failures)|^ok\b"
)
_NO_FAILURES = re.compile(r"(?i)\b(?:0 (?:fail\w+|errors?)|(?:fail\w+|errors?)[:=] *0\b)")
_COMPARISON = re.compile(r"(?i)^[E>+-] |assert|\b(?:got|want|actual|received|left|right)\b")
_EXIT_STATUS = re.compile(
    r"(?i)\W*(?:error: )?(?:(?:the )?(?:process|command|script|job|build|bash|cmd\.exe)\b:? ?)*"
    r"(?:(?:completed|exited|failed|returned|finished)\b:? ?)?(?:with )?(?:(?:exit|code|status)\b:? ?)+'?\d+'?\W*$"
    r"|finished: (?:failure|unstable|aborted)$"
)


def is_routine(line: str, summary: str = "") -> bool:
    """Whether a line only reports a pass or an exit status, or is a runner's boilerplate.

    `summary` is the log's own failure. Where boilerplate is all that states it, as with a timeout, the line counts.
    """
    if is_passing(line):
        return True
    text = _LABELS.sub("", line.strip(), count=1)
    if outside_cause(text):
        return False
    if not text or is_decoration(text) or _EXIT_STATUS.match(text):
        return True
    return is_boilerplate(text) and not (summary and summary in text)


def is_passing(line: str) -> bool:
    """Whether a line only reports that something passed."""
    text = _LABELS.sub("", line.strip(), count=1)
    if _PASSED_TEST.match(text):
        return True
    troubled = states_error(_NO_FAILURES.sub("", text)) or _COMPARISON.search(text)
    return bool(_PASSING_WORDS.search(text)) and not troubled
