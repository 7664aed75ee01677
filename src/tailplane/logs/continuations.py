"""Lines that GitLab's runner wrote in pieces, each after the first marked with `+`.

The pieces are joined while secrets are looked for, since a break can fall inside one. They then go back to their
own lines, each after an ellipsis, so that a quote stands at its number in the raw log.
"""

import re
from collections.abc import Iterable, Iterator

from tailplane.logs.reading.terminal import ELLIPSIS

JOINT = b"\xfe"
"""Starts a continuation until it is joined. No UTF-8 text holds this byte."""

_STAMP = re.compile(rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z ([0-9a-f]{2}[OE])[ +]")
_STAMP_BYTES = 32
_MARK = re.compile(rb"\+(?<=Z [0-9a-f]{2}[OE]\+)")
_PIECES = re.compile(rb"(?:\n%b[^\n]*)+" % JOINT)
_MOST_HELD = 256 << 10

Pieces = dict[int, list[bytes]]
"""The pieces of each joined line, by its index in the block."""


def with_their_continuations(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Holds back a block's last line while the next block may continue it."""
    held = b""
    for block in blocks:
        lines = held + block
        cut = start = len(lines)
        while start and block.endswith(b"\n") and len(lines) - start < _MOST_HELD:
            start = lines.rfind(b"\n", 0, start - 1) + 1
            if not (stamp := _STAMP.match(lines, start)):
                break
            cut = start
            if not stamp[0].endswith(b"+"):
                break
        held = lines[cut:]
        if cut:
            yield lines[:cut]
    if held:
        yield held


def mark_continuations(lines: bytes) -> bytes:
    """A piece after a `\\r` draws the line anew, and one after another stream's line does not continue that."""

    def marked(mark: re.Match[bytes]) -> bytes:
        start = mark.end() - _STAMP_BYTES
        if start < 2 or lines[start - 1] != ord("\n") or lines[start - 2] == ord("\r"):
            return mark[0]
        own, above = _STAMP.match(lines, start), _STAMP.match(lines, lines.rfind(b"\n", 0, start - 1) + 1)
        continues = own and above and own[1] == above[1] and lines[above.end() : start].strip()
        return mark[0] + JOINT if continues else mark[0]

    return _MARK.sub(marked, lines)


def join(block: bytes) -> tuple[bytes, Pieces]:
    """Each line whole, followed by an empty line for each continuation."""
    pieces: Pieces = {}
    if JOINT not in block:
        return block, pieces
    parts: list[bytes] = []
    index = at = 0
    for run in _PIECES.finditer(block):
        index += block.count(b"\n", at, run.start())
        rest = [piece.replace(JOINT, b"") for piece in run[0].split(b"\n")[1:]]
        pieces[index] = [block[block.rfind(b"\n", 0, run.start()) + 1 : run.start()], *rest]
        parts += block[at : run.start()], *rest, b"\n" * len(rest)
        index, at = index + len(rest), run.end()
    return b"".join([*parts, block[at:]]).replace(JOINT, b""), pieces


def part(block: bytes, pieces: Pieces) -> bytes:
    """Undoes `join`, except for a line in which something has been hidden."""
    if not pieces:
        return block
    lines = block.split(b"\n")
    for index, (first, *rest) in pieces.items():
        if lines[index] == b"".join([first, *rest]):
            lines[index : index + 1 + len(rest)] = [first, *(ELLIPSIS + piece for piece in rest)]
    return b"\n".join(lines)
