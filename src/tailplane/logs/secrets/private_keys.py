"""Finds the bodies of private keys, the one kind of secret that spans lines."""

import re
from collections.abc import Iterator

_BEGIN = re.compile(rb"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
_END = b"-----END "
_STOP = re.compile(rb"\n|-----(?:END|BEGIN) ")
_BASE64 = re.compile(rb"(?<!\\)[A-Za-z0-9+/=]+")
_ARMOUR_HEADER = re.compile(rb"(?:Proc-Type|DEK-Info|Version|Comment): ")
# What may stand around a key's line in a diff, a string literal or a build tool's output.
_PADDING = b" \t\r\"'`,;+\\"
# How DER and OpenSSH keys begin in base64.
_KEY_OPENINGS = (b"MII", b"MIG", b"MHcC", b"MC4C", b"b3BlbnNzaC")
_FULL_ROW = 40
_MOST_LINES = 400


class KeyFinder:
    """Takes consecutive blocks of whole lines, and remembers a key that is still open at the end of one."""

    def __init__(self) -> None:
        self._lines_left = 0
        self._in_body = False

    def spans(self, block: bytes) -> Iterator[tuple[int, int]]:
        at = 0
        while at < len(block):
            if not self._lines_left:
                begin = _BEGIN.search(block, at)
                if not begin:
                    return
                at, self._lines_left, self._in_body = begin.end(), _MOST_LINES, False
            stop = _next_stop(block, at)
            self._lines_left -= 1
            if span := self._key_text(block[at:stop], closed=block.startswith(_END, stop)):
                yield at + span[0], at + span[1]
            if block.startswith(b"\n", stop):
                at = stop + 1
            else:
                at, self._lines_left = stop, 0

    def _key_text(self, line: bytes, closed: bool) -> tuple[int, int] | None:
        """The part of a line that is key material. A line that cannot belong to a key ends the key."""
        text = line.rstrip(_PADDING).removesuffix(b"\\n")
        # A `+` that starts a line may be a diff's, so it stays.
        runs = [run for run in _BASE64.finditer(line, int(line.startswith(b"+"))) if run.start() < len(text)]
        if rows := [run for run in runs if len(run[0]) >= _FULL_ROW or run[0].startswith(_KEY_OPENINGS)]:
            self._in_body = True
            return rows[0].start(), runs[-1].end()
        if not runs or _ARMOUR_HEADER.search(line):
            return None
        last, alone = runs[-1], len(runs) == 1
        if last.end() >= len(text) and ((alone and closed) or (self._in_body and (alone or len(last[0]) % 4 == 0))):
            return last.span()
        # A blank line behind a tool's prefix, such as `#8 0.2`, may still come before the body.
        if self._in_body or self._lines_left < _MOST_LINES - 4 or re.search(rb"[A-Za-z]", text):
            self._lines_left = 0
        return None


def _next_stop(block: bytes, at: int) -> int:
    stop = _STOP.search(block, at)
    return stop.start() if stop else len(block)
