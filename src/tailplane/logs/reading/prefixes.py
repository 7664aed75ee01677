"""Removes what CI systems put before each line. Buffers start with a newline, which is fast to search for."""

import re

from tailplane.logs.reading.terminal import NOTE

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
