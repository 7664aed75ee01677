"""A source's lines, as the viewer shows and searches them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tailplane.facts.diagnosis import Line
from tailplane.flights.stored_log import SeekableLog

LONGEST_LINE = 4_000
_LEAD = 200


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
        """As viewer.js takes it."""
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
