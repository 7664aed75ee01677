"""A source's lines, as the viewer shows and searches them."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import re2

from tailplane.facts.diagnosis import Line
from tailplane.facts.errors import Pruned
from tailplane.logs.lookup import read_lines
from tailplane.logs.patterns import line_pattern, matching_lines
from tailplane.logs.reading.cleaning import visible_block
from tailplane.store.blobs import Blobs

LONGEST_LINE = 4_000
_LEAD = 200


class _Stretch(NamedTuple):
    """Parts of the blob that hold whole lines."""

    lines_before: int
    start: int
    stop: int | None


def pruned(what: str) -> Pruned:
    return Pruned(
        f"This flight's {what} has been pruned from the store, so only the quote remains: "
        "run the flight again from its source to see the rest."
    )


class SeekableLog:
    def __init__(self, blobs: Blobs, digest: str, total: int) -> None:
        try:
            stored_at = blobs.require(digest)
        except Pruned:
            raise pruned("log") from None
        self.total = total
        self._blobs = blobs
        self._digest = digest
        self._stretches = _stretches_of(blobs, digest, stored_at)

    def lines(self, first: int, last: int) -> list[Line]:
        before, start, _ = self._stretches[self._holding(first)]
        found = read_lines(self._blobs.read(self._digest, start), first - before, last - before)
        return [Line(before + n, text) for n, text in found]

    def matches(self, words: str, start: int, backwards: bool) -> Iterator[int]:
        """The lines that hold the words, in any case, from `start` to one end."""
        pattern, at = line_pattern(f"(?i){re2.escape(words)}"), self._holding(start)
        for stretch in self._stretches[at::-1] if backwards else self._stretches[at:]:
            block = b"".join(self._blobs.read(self._digest, stretch.start, stretch.stop))
            # Taking the markup off costs far more than the search, and never makes a match.
            if not block or not pattern.search(block):
                continue
            shown = visible_block(block)
            n, counted, found = stretch.lines_before + 1, 0, []
            for offset, _ in matching_lines(pattern, shown):
                n, counted = n + shown.count(b"\n", counted, offset), offset
                if backwards and n <= start:
                    found.append(n)
                elif not backwards and n >= start:
                    yield n
            yield from reversed(found)

    def _holding(self, line: int) -> int:
        return bisect_right(self._stretches, max(line - 1, 0), key=lambda stretch: stretch.lines_before) - 1


@lru_cache(maxsize=256)
def _stretches_of(blobs: Blobs, digest: str, _stored_at: datetime) -> list[_Stretch]:
    """Index the log's parts by line. `_stored_at` keys the cache: a log stored again may have other parts."""
    stretches, lines, before, start = [], 0, 0, 0
    for stop, part in enumerate(blobs.read(digest), 1):
        lines += part.count(b"\n")
        if part.endswith(b"\n"):
            stretches.append(_Stretch(before, start, stop))
            before, start = lines, stop
    return [*stretches, _Stretch(before, start, None)]


class HeldText:
    def __init__(self, lines: Sequence[Line]) -> None:
        self.total = len(lines)
        self._lines = lines

    def lines(self, first: int, last: int) -> list[Line]:
        return list(self._lines[max(first - 1, 0) : last])

    def matches(self, words: str, start: int, backwards: bool) -> Iterator[int]:
        lines = reversed(self.lines(1, start)) if backwards else self.lines(start, self.total)
        pattern = _literal(words)
        return (line.n for line in lines if pattern.search(line.text))


class Source(NamedTuple):
    text: HeldText | SeekableLog
    about: str
    quoted: Sequence[Line] = ()

    def excerpt(self, first: int, last: int) -> dict[str, object]:
        """These lines, as the JSON that viewer.js reads."""
        wanted = {n: max(re.split(r"…|\[redacted]", text), key=len).strip() for n, text in self.quoted}
        lines = [_clipped(text, wanted.get(n, "")) for n, text in self.text.lines(first, last)]
        return {"about": self.about, "total": self.text.total, "start": first, "lines": lines}

    def find(self, words: str, start: int, backwards: bool) -> Line | None:
        """The nearest line that holds the words, going on from the other end if need be."""
        for one in (start, self.text.total if backwards else 1):
            for n in self.text.matches(words, one, backwards):
                return Line(n, _clipped(self.text.lines(n, n)[0].text, words))
        return None


def _clipped(text: str, wanted: str) -> str:
    """Of a very long line, the stretch that holds what was quoted or searched for, and how much lies either side."""
    if len(text) <= LONGEST_LINE:
        return text
    found = _literal(wanted[:_LEAD]).search(text)
    start = found.start() - _LEAD if found and found.end() > LONGEST_LINE else 0
    before, after = start, max(len(text) - start - LONGEST_LINE, 0)
    shown = text[start : start + LONGEST_LINE]
    return (f"[{before:,} characters] …" if before else "") + shown + (f"… [{after:,} characters]" if after else "")


def _literal(words: str) -> re.Pattern[str]:
    return re.compile(re.escape(words), re.IGNORECASE)
