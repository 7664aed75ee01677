"""Reads and searches a cleaned log, a block at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice

from tailplane.facts.diagnosis import Line
from tailplane.logs.patterns import Pattern, line_pattern, matching_lines
from tailplane.logs.reading.cleaning import visible, visible_block


def read_lines(blocks: Iterable[bytes], first: int, last: int) -> list[Line]:
    """Those of the lines `first` to `last`, both included, that the log has."""
    found: list[Line] = []
    for n, count, block in _numbered(blocks):
        if n + count > first and n <= last:
            start = max(first, n)
            wanted = block.split(b"\n")[start - n : min(count, last - n + 1)]
            found += (Line(number, visible(line.decode())) for number, line in enumerate(wanted, start))
        if n + count > last:
            break
    return found


def count_lines(blocks: Iterable[bytes]) -> int:
    return sum(count for _, count, _ in _numbered(blocks))


def search(blocks: Iterable[bytes], pattern: str, limit: int) -> list[Line]:
    """The first `limit` lines whose visible text holds a match for an RE2 pattern."""
    return list(islice(_matches(blocks, line_pattern(pattern)), max(limit, 0)))


def _matches(blocks: Iterable[bytes], pattern: Pattern) -> Iterator[Line]:
    for n, _, block in _numbered(blocks):
        shown, counted = visible_block(block), 0
        for start, end in matching_lines(pattern, shown):
            n += shown.count(b"\n", counted, start)
            counted = start
            yield Line(n, shown[start:end].decode().rstrip())


def _numbered(blocks: Iterable[bytes]) -> Iterator[tuple[int, int, bytes]]:
    """Whole lines, with the first one's number and their count. A stored log may come back split anywhere."""
    n, rest = 1, b""
    for block in blocks:
        lines, newline, rest = (rest + block).rpartition(b"\n")
        if newline:
            count = lines.count(b"\n") + 1
            yield n, count, lines + newline
            n += count
    if rest:
        yield n, 1, rest + b"\n"
