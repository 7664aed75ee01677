"""Finds each `path:line` in a text, and checks it against the flight's commit."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import NamedTuple

from tailplane.agent.evidence.citations import LONGEST_STORED
from tailplane.agent.evidence.sources import Sources
from tailplane.facts.diagnosis import Citation, Line, RejectedCitation, source_for_path
from tailplane.facts.errors import BadInput
from tailplane.facts.text import clip

_URL = re.compile(r"\b[a-z]{2,12}://[^\s)`]+")
# Digits that go on, as in `python:3.11` and `node:20-slim`, are a version.
_LINES = re.compile(r":L?(\d{1,9})(?:[-\u2013]L?(\d{1,9}))?(?![^\W_]|\.\d|-\w)")
_PLAIN_PATH = re.compile(r"(?<![\w.@+/\\-])[\w.@+/\\-]+\Z")
_WORD_START = re.compile(r"(?<![\w./\\-])\S")
_FILE_NAME = re.compile(r"\.[A-Za-z]\w{0,9}\Z")
_HOST_NAME = re.compile(r"[^/]+\.(com|org|net|io|dev|local|internal|svc)(/|\Z)")
_LONGEST_PATH = 300


class _Reference(NamedTuple):
    path: str
    first: int
    last: int

    def __str__(self) -> str:
        return f"{self.path}:{self.first}" + ("" if self.last == self.first else f"-{self.last}")


def check_references(text: str, sources: Sources) -> tuple[tuple[Citation, ...], tuple[RejectedCitation, ...]]:
    lines_of = cache(sources.file_lines)
    good, bad = [], []
    for reference in dict.fromkeys(_references(text, sources)):
        try:
            good.append(sources.marked(_quote(reference, lines_of)))
        except BadInput as error:
            reason = clip(sources.redact(str(error)), 300)
            bad.append(RejectedCitation(source=reference.path, quote=str(reference), reason=reason))
    return tuple(good), tuple(bad)


def _references(text: str, sources: Sources) -> Iterator[_Reference]:
    text = _URL.sub(" ", text)
    found = list(_LINES.finditer(text))
    paths = set(sources.paths()) if found else set()
    folders = {path.partition("/")[0] for path in paths if "/" in path}
    for lines in found:
        before = text[max(lines.start() - _LONGEST_PATH, 0) : lines.start()].rpartition("\n")[2]
        if path := _real_path(before, paths) or _seeming_path(before, folders):
            yield _Reference(path, int(lines[1]), int(lines[2] or lines[1]))


def _real_path(before: str, paths: Collection[str]) -> str | None:
    """Find the longest real path that ends the text, since a path may hold spaces and brackets."""
    endings = (before[start.start() :].removeprefix("./") for start in _WORD_START.finditer(before))
    return next((ending for ending in endings if ending in paths), None)


def _seeming_path(before: str, folders: Collection[str]) -> str | None:
    """What a reader would take for a file, unlike the start of `10:30` or `example.com:443`."""
    if not (written := _PLAIN_PATH.search(before)):
        return None
    path = posixpath.normpath(written[0])
    in_a_folder = "/" in path and path.partition("/")[0] in folders
    return path if in_a_folder or (_FILE_NAME.search(path) and not _HOST_NAME.match(path)) else None


def _quote(reference: _Reference, lines_of: Callable[[str], list[Line]]) -> Citation:
    path, first, last = reference
    lines = lines_of(path)
    if not 1 <= first <= last <= len(lines):
        raise BadInput(f"The file has {len(lines)} lines, so this is no range in it.")
    quote = "\n".join(line.text for line in lines[first - 1 : last])
    if not quote.strip():
        raise BadInput("There is only blank space there.")
    if len(quote) > LONGEST_STORED:
        quote = quote[:LONGEST_STORED].rpartition("\n")[0] or quote[:LONGEST_STORED]
    return Citation(source=source_for_path(path), first=first, last=first + quote.count("\n"), quote=quote)
