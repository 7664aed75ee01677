"""Reduces what a program wrote to a terminal to what the terminal showed. Works on UTF-8 bytes."""

import re
from itertools import filterfalse

from tailplane.logs.reading.limits import BLOCK_BYTES

ELLIPSIS = "…".encode()
NOTE = b"\xff"
"""Stands where a hidden Jenkins note was. No UTF-8 text holds this byte."""

_MARK_TAILS = {"travis_": r"(?:fold|time):(?:start|end):[!-~]{1,300}", "section_": r"(?:start|end):[0-9]+:[!-~]{1,300}"}
SECTION_MARK = "|".join(head + tail for head, tail in _MARK_TAILS.items())

_ESCAPE = re.compile(
    rb"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|[\]_P][^\x07\x1b\n]{0,%d}+(?:\x07|\x1b\\)|[ -/]*+[0-~])" % BLOCK_BYTES
)
# As `gh run view --log` spells them. Only the forms that programs print, since a regular expression can start `^[[`.
_SPELT_ESCAPE = re.compile(
    rb"\^\[(?:\[(?:[0-9][0-9;:]{0,60}+[mKJGHA-F]|[mK](?![\w-]*\]\])|\?[0-9]{1,4}[hl])|\(B(?=\^\[)"
    rb"|\]8;[^\s^]{0,2000}+(?:\^G|\^\[\\))"
)
_JENKINS_NOTE = re.compile(rb"\x1b\[8mha:[A-Za-z0-9+/=]++\x1b\[0m")
_UNFINISHED_ESCAPE = re.compile(
    rb"\x1b(?:\[8m[A-Za-z0-9+/=:]*+(?:\x1b\[?0?)?|\[[0-?]*+[ -/]*+|[\]_P][^\x07\x1b]*+\x1b?|[ -/]*+)\Z"
)
_C0_CONTROLS = bytes([*range(0x09), *range(0x0E, 0x20), 0x7F])
_PAGE_BREAKS_TO_SPACES = bytes.maketrans(b"\v\f", b"  ")
_C1_CONTROL = re.compile(rb"\xc2[\x80-\x9f]")
_BOM = "\ufeff".encode()
_SECTION_MARK = re.compile(SECTION_MARK.encode())
# One expression for each, since only a literal start is fast to search for.
_MARKS_AFTER_TEXT = [
    re.compile(rf"""{head}(?<=[^\s"']{head}){tail}(?=[\r\n])""".encode()) for head, tail in _MARK_TAILS.items()
]
_MOST_MARKS = 32
_WORD = re.compile(rb"[A-Za-z]{4,}")
# A bar has a caption while it runs, and may have another once it is done.
_MOST_CAPTIONS = 2


def strip_controls(text: bytes) -> bytes:
    """Removes escape sequences, byte-order marks and every control character but tab, `\\r` and `\\n`."""
    if b"\x1b" in text:
        if b"\x1b[8mha:" in text:
            text = _JENKINS_NOTE.sub(NOTE, text)
        text = _ESCAPE.sub(b"", text)
    text = _SPELT_ESCAPE.sub(b"", text).translate(_PAGE_BREAKS_TO_SPACES, _C0_CONTROLS)
    if b"\xc2" in text:
        text = _C1_CONTROL.sub(b"", text)
    return text.replace(_BOM, b"") if b"\xef" in text else text


def split_unfinished_escape(text: bytes) -> tuple[bytes, bytes]:
    """Parts the text from an escape sequence at its end that more input may complete."""
    found = _UNFINISHED_ESCAPE.search(text, max(0, len(text) - BLOCK_BYTES - 3))
    return (text[: found.start()], found[0]) if found else (text, b"")


def separate_marks(text: bytes) -> bytes:
    """Gives its own `\\r` segment to a section mark that was printed after output with no newline."""
    for mark in _MARKS_AFTER_TEXT:
        text = mark.sub(lambda found: b"\r" + found[0], text)
    return text


def last_drawn(line: bytes) -> tuple[list[bytes], bytes]:
    """The section marks among a line's `\\r` segments, and the last segment that shows anything."""
    segments = line.split(b"\r")
    if marks := list(filter(_SECTION_MARK.fullmatch, segments)):
        segments = list(filterfalse(_SECTION_MARK.fullmatch, segments))
    return marks[-_MOST_MARKS:], next(filter(bytes.strip, reversed(segments)), b"")


def is_many_lines(line: bytes) -> bool:
    """Whether its `\\r` segments say different things. A progress bar redraws the same words."""
    segments = filterfalse(_SECTION_MARK.fullmatch, separate_marks(strip_controls(line) + b"\r").split(b"\r"))
    return len({tuple(_WORD.findall(segment)) for segment in segments} - {()}) > _MOST_CAPTIONS


def cut_middle(line: bytes, keep: int) -> bytes:
    """Keeps about `keep` bytes at each end, in whole characters."""
    if len(line) <= 2 * keep + len(ELLIPSIS):
        return line
    head, tail = keep, len(line) - keep
    while line[head] & 0xC0 == 0x80:
        head -= 1
    while line[tail] & 0xC0 == 0x80:
        tail += 1
    return line[:head] + ELLIPSIS + line[tail:]
