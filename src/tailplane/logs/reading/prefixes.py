"""Removes what CI systems put before each line. Buffers start with a newline, which is fast to search for."""

import re
from collections.abc import Iterable, Iterator

from tailplane.logs.reading.terminal import ELLIPSIS, NOTE

_SECOND = rb"\d\d\d\d-\d\d-\d\dT\d\d:\d\d:\d\d".replace(rb"\d", b"[0-9]")  # A range is matched faster.
_GITHUB = rb"(?:\.\d++)?Z(?: |(?![^\r\n]))"
_GITLAB = rb"\.\d{6}Z [0-9a-f]{2}[OE](?:[ +]|(?![^\r\n]))"
_JENKINS = rb"\[%b\.\d{3}Z\] ?|%b" % (_SECOND, NOTE)
_TEAMCITY = rb"\[\d\d:\d\d:\d\d\][ iWEF]:(?:\t++ \[[^\]\n]{1,200}+\])?(?: |(?![^\r\n]))"
# Repeated, so that a line with its own timestamp is the same with and without the runner's.
_STAMPS = rb"(?:(?=[\d\[%b])(?:%b(?:%b|%b)|%b|%b))++" % (NOTE, _SECOND, _GITLAB, _GITHUB, _JENKINS, _TEAMCITY)
_LINE_STAMPS = re.compile(rb"\n" + _STAMPS)
_LEADING_STAMPS = re.compile(rb"\A" + _STAMPS)

_GH_HINT = re.compile(rb"\t" + _SECOND)
# A message of several lines has a timestamp on the first only, so the prefix is learnt from a line that has one.
_GH_STEP = re.compile(
    rb"(\n(?!%b)[^\t\n]{1,500}+\t[^\t\n]{0,1000}+\t)%b%b[^\n]*+(?:\1[^\n]*+)*" % (_SECOND, _SECOND, _GITHUB)
)

# These match lines that GitLab's runner wrote in pieces, each after the first marked with `+`. The pieces are
# joined while secrets are looked for, since a break can fall inside one. They then go back to their own lines, each
# after an ellipsis, so that a quote stands at its number in the raw log.
JOINT = b"\xfe"
"""Starts a continuation until it is joined. No UTF-8 text holds this byte."""
_STAMP = re.compile(rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z ([0-9a-f]{2}[OE])[ +]")
_STAMP_BYTES = 32
_MARK = re.compile(rb"\+(?<=Z [0-9a-f]{2}[OE]\+)")
_PIECES = re.compile(rb"(?:\n%b[^\n]*)+" % JOINT)
_MOST_HELD = 256 << 10
Pieces = dict[int, list[bytes]]
"""The pieces of each joined line, by its index in the block."""


def strip_stamps(lines: bytes) -> bytes:
    return _LINE_STAMPS.sub(b"\n", lines)


def strip_leading_stamps(segment: bytes) -> bytes:
    return _LEADING_STAMPS.sub(b"", segment)


class GhPrefix:
    """Removes the `job<TAB>step<TAB>` of `gh run view --log` from consecutive buffers."""

    def __init__(self) -> None:
        self._open_step = b""
        """A stamped line of the step that the last buffer ended in."""

    def strip(self, lines: bytes) -> bytes:
        carried, self._open_step = self._open_step, b""
        if not carried and not (b"\t" in lines and _GH_HINT.search(lines)):
            return lines
        lines = _GH_STEP.sub(self._strip_step, carried + lines)
        return lines[lines.index(b"\n", 1) :] if carried else lines

    def _strip_step(self, step: re.Match[bytes]) -> bytes:
        if step.end() == len(step.string) - 1:
            self._open_step = step[1] + b"2000-01-01T00:00:00Z "
        return step[0].replace(step[1], b"\n")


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
    """Mark the pieces that continue a line: not one after a `\\r`, nor one after another stream's line."""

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
