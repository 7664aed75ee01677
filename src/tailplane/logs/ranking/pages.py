"""Reads a log of any size and keeps the few thousand lines among which its failure must be."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from ahocorasick_rs import BytesAhoCorasick, Implementation

from tailplane.logs.ranking.cues import FOLD, spellings
from tailplane.logs.ranking.runners import STEP

PAGE_LINES = 64
KEPT_PAGES = 128
LINE_BYTES = 1200
_ALARMS = ("headline", "failed_test", "failure_list", "exception", "error_level", "crash", "tally", "aftermath")
_EXITS = (
    b"\n##[error]",
    b'" exited with 1',
    b"failed and exited",
    b"marked build as failure",
    b"\nerror: job failed",
    b"running after_script",
    b"skipped due to earlier failure",
    b"\nprocess exited with code 1",
    b"\nexited with code",
)


class Excerpt(NamedTuple):
    numbers: list[int]
    lines: list[bytes]
    line_count: int


class _Page(NamedTuple):
    first: int
    text: bytes
    """Each line follows a newline, so that a pattern can name a line's start."""
    alarms: set[int]
    """Which of the matcher's phrases it holds."""
    step: tuple[int, bytes] | None
    """The line that opened the step which is running as the page starts."""


def read_excerpt(blocks: Iterable[bytes], most: int = KEPT_PAGES, within: range | None = None) -> Excerpt:
    """At most `most` pages, of those that hold a line numbered `within`. No line after those is counted."""
    kept: list[_Page] = []
    first, step = 1, None
    for text, count in _paginate(blocks):
        if within and first >= within.stop:
            break
        if within and first + count <= within.start:
            first += count
            continue
        found = {match[0] for match in _matcher().find_matches_as_indexes(text.translate(FOLD))}
        kept.append(_Page(first, text if len(text) <= PAGE_LINES * 256 else _narrow(text), found, step))
        if headers := list(STEP.finditer(text)):
            step = first + text.count(b"\n", 0, headers[-1].start()), headers[-1][0][1:]
        first += count
        if len(kept) == most + 3 * KEPT_PAGES:
            kept = _most_promising(kept, most)
    return _join(_most_promising(kept, most), first - 1)


def _paginate(blocks: Iterable[bytes]) -> Iterator[tuple[bytes, int]]:
    """Pages and their line counts. Where blocks happen to end makes no difference."""
    rest = b"\n"
    for block in filter(None, blocks):
        text = rest + block if block.endswith(b"\n") else rest + block + b"\n"
        starts = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))[::PAGE_LINES].tolist()
        for start, stop in pairwise(starts):
            yield text[start:stop], PAGE_LINES
        rest = _narrow(text[starts[-1] :])
    if len(rest) > 1:
        yield rest[:-1], rest.count(b"\n") - 1


def _narrow(text: bytes) -> bytes:
    return b"\n".join([line if len(line) <= LINE_BYTES else _cut(line) for line in text.split(b"\n")])


def _cut(line: bytes) -> bytes:
    """A long line's start, then its end; or the text at its first alarm, where that lies further in."""
    room = LINE_BYTES - 12
    alarms = _matcher().find_matches_as_indexes((b"\n" + line).translate(FOLD))
    at = alarms[0][1] if alarms else 0
    head, start = (80, at - 60) if at > 200 else (room * 2 // 3, len(line) - room // 3)
    stop = start + room - head
    pieces = [line[:head], line[start:stop], *([b""] if stop < len(line) else [])]
    return "…".join(piece.decode(errors="ignore") for piece in pieces).encode()


def _most_promising(pages: list[_Page], most: int) -> list[_Page]:
    """The pages to keep: those at the end, before a failing exit, and at or beside the rarest alarms."""
    if len(pages) <= most:
        return pages
    at = np.array([page.first // PAGE_LINES for page in pages])
    # A phrase that is on every page is this build's ordinary noise.
    counts = Counter(phrase for page in pages for phrase in page.alarms)
    alarm = np.minimum([sum(6 * counts[phrase] ** -0.5 for phrase in page.alarms) for page in pages], 6)
    exits = at[[not page.alarms.isdisjoint(range(len(_EXITS))) for page in pages]]
    ends = np.sort([*exits[:1], *exits[-2:], at[-1]])
    to_end = ends[np.searchsorted(ends, at)] - at
    beside = np.diff(at) == 1
    after, before = np.append(0, alarm[:-1] * beside), np.append(alarm[1:] * beside, 0)
    promise = np.maximum.reduce([alarm, 0.8 * after, 0.6 * before]) + 60 / (1 + to_end) - 0.2 * np.log1p(to_end)
    return [pages[index] for index in np.sort(np.argsort(promise, kind="stable")[-most:])]


def _join(pages: list[_Page], line_count: int) -> Excerpt:
    numbers: list[int] = []
    lines: list[bytes] = []
    for page in pages:
        if page.step and page.step[0] > (numbers[-1] if numbers else 0):
            numbers.append(page.step[0])
            lines.append(page.step[1])
        own = _narrow(page.text).split(b"\n")[1:]
        numbers += range(page.first, page.first + len(own))
        lines += own
    return Excerpt(numbers, lines, line_count)


@cache
def _matcher() -> BytesAhoCorasick:
    alarms = (spelling.text for spelling in spellings(*_ALARMS))
    return BytesAhoCorasick([*_EXITS, *alarms], implementation=Implementation.DFA)
