"""The part of a log's window that a request has room for, with no noise and with its gaps marked."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from tailplane.agent.prompting.text import estimate_tokens, numbered
from tailplane.facts.diagnosis import Line
from tailplane.logs.routine import is_passing
from tailplane.logs.sightings.wording import states_error

_NEIGHBOURS = 2
_WARNING_LINES = 6
_COPIES = 3
# A shorter gap is mostly blank lines, and its count would cost more than it says.
_COUNTED_GAP = 4
_CHORE = re.compile(
    r"(?:##)?\[command\]\S*git |git version \d|Temporarily overriding HOME|Adding repository directory to"
    r"|(?:remote: )?(?:Counting|Compressing|Receiving|Resolving|Updating|Enumerating) (?:objects|deltas|files): "
    r"|Syncing repository: |Working directory is |Deleting the contents of |Initialized empty Git|hint: "
    r"|(?:Getting Git version info|Initializing the repository|Disabling automatic garbage collection|Setting up auth"
    r"|Fetching the repository|Determining the checkout info|Checking out the ref)$|http\.https://\S+extraheader$"
    r"| \* \[new (?:branch|tag|ref)\]|Download action repository |Prepare (?:workflow directory|all required)"
    r"|Getting action download info|Secret source: |Complete job name: |Post job cleanup\.|Cleaning up orphan"
    r"|(?:\[INFO\] )?Download(?:ing|ed) from [\w.-]+: |Requirement already satisfied: |[0-9a-f]{12}: (?:Pull|Download)"
    # The frames by which a runtime calls any test.
    r"|\s+at (?:(?:java\.base/)?(?:jdk\.internal|sun|java\.lang)\.reflect\.|.*\(node:internal/|async Promise\.all)"
)
_WARNINGS_START = re.compile(r"=+ warnings summary")
_WARNINGS_END = re.compile(r"={3,}|-- Docs: ")


def without_noise(window: Sequence[Line], anchors: Collection[int]) -> list[Line]:
    """Drop passing tests, a runner's chores, repeats and long lists of warnings, unless they adjoin the evidence."""
    near = {n + step for n in anchors for step in range(-_NEIGHBOURS, _NEIGHBOURS + 1)}
    noise = set(_noise(sorted(window))) - near
    return [line for line in window if line.n not in noise]


def _noise(lines: Sequence[Line]) -> Iterator[int]:
    warnings_from = None
    copies: Counter[str] = Counter()
    for at, (n, text) in enumerate(lines):
        copies[text] += 1
        if _WARNINGS_START.match(text):
            warnings_from = at
        elif _WARNINGS_END.match(text):
            warnings_from = None
        is_a_late_warning = warnings_from is not None and at - warnings_from > _WARNING_LINES
        is_a_chore = (is_a_late_warning or _CHORE.match(text)) and not states_error(text)
        if is_a_chore or copies[text] > _COPIES or is_passing(text):
            yield n


def nearest(lines: Sequence[Line], anchors: Collection[int], tokens: int) -> list[Line]:
    """The lines nearest to any anchor that fit, with the marks of their gaps."""
    ordered, numbers = sorted(anchors), {line.n for line in lines}

    def distance(line: Line) -> int:
        at = bisect_left(ordered, line.n)
        return min(abs(line.n - anchor) for anchor in ordered[max(at - 1, 0) : at + 1])

    kept: list[Line] = []
    for line in sorted(lines, key=distance):
        tokens -= estimate_tokens(numbered([line])) + (1 if line.n - 1 in numbers else 6)
        if tokens < 0 and kept:
            break
        kept.append(line)
    return sorted(kept)


def with_gaps_marked(lines: Sequence[Line], total: int) -> str:
    rows, previous = [], 0
    for line in [*lines, Line(total + 1, "")]:
        if (gap := line.n - previous - 1) > 0:
            rows.append(f"… {gap} lines" if gap >= _COUNTED_GAP else "…")
        rows.append(numbered([line]))
        previous = line.n
    return "\n".join(rows[:-1])
