"""Reads a command that was printed as a list, or an address inside another, as it would have been typed."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from urllib.parse import unquote_to_bytes

from tailplane.logs.secrets.values import Span

HINT = r"""["'], ?\\?["'](?:-\w|--\w|login\b)|%3[AD].*%40|\w%3D"""
"""An RE2 expression that matches the lines in which `respelt_spans` is worth trying."""

_SPELLING = re.compile(rb"""\\["'], ?\\?["']|", ?\\?["']|', ?\\?["']|%(?:2[26F]|3[ADF]|40)""")


def respelt_spans(text: bytes, find: Callable[[bytes], Iterator[Span]]) -> Iterator[Span]:
    """What `find` sees in the plain spelling, as places in `text`."""
    starts, shifts = [0], [0]

    def plain(found: re.Match[bytes]) -> bytes:
        shifts.append(shifts[-1] + len(found[0]) - 1)
        starts.append(found.end() - shifts[-1])
        return unquote_to_bytes(found[0]) if found[0].startswith(b"%") else b" "

    def place(at: int) -> int:
        return at + shifts[bisect_right(starts, at) - 1]

    for start, end in find(_SPELLING.sub(plain, text)):
        yield place(start), place(end)
