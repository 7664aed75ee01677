"""A ticket as numbered lines, and the part of a long one that a request has room for."""

import re
from collections.abc import Iterable, Iterator, Sequence

from tailplane.agent.prompting.text import LONGEST_LINE, fitting, numbered, split_lines
from tailplane.facts.diagnosis import Line

_LONG_LINE = re.compile(rf"^.{{{LONGEST_LINE + 1},}}", re.MULTILINE)
_PIECE = re.compile(rf".{{1,{LONGEST_LINE - 1}}}(?: |\Z)|.{{{LONGEST_LINE}}}")
_COMMENT = re.compile(r"## Comment by ")
_LATEST_COMMENTS = 4
_ERROR = re.compile(r"(?:Error|Exception)\b|\b(?i:error|fatal|panic|panicked|failed|traceback)\b")
_NUMBER = re.compile(r"\d+")
_LINES_AROUND_AN_ERROR = 3


def ticket_lines(text: str) -> list[Line]:
    """Number a ticket's lines. Long ones are wrapped and not cut, as a paragraph is often one line."""
    return split_lines(_LONG_LINE.sub(lambda line: "\n".join(_PIECE.findall(line[0])), text))


def excerpt(lines: Sequence[Line], tokens: int) -> list[Line]:
    """Return the ticket if it fits, or else its start, its errors, the start of each late comment, and its end."""
    if len(whole := _fitting(lines, tokens)) == len(lines):
        return whole
    comments = [at for at, line in enumerate(lines) if _COMMENT.match(line.text)][-_LATEST_COMMENTS:]
    kept = {*(_fitting(lines, tokens * 2 // 5) or lines[:1])}
    kept.update(_fitting(_errors(lines[len(kept) :]), tokens // 5))
    share = tokens * 2 // 5 // (len(comments) + 1)
    for at in comments:
        kept.update(_fitting(lines[at : at + share], share))
    return sorted(kept.union(_fitting(reversed(lines), share)))


def _errors(lines: Sequence[Line]) -> Iterator[Line]:
    """Each distinct error once, with its neighbours: a pasted log repeats one with only the numbers changed."""
    seen: set[str] = set()
    shown_to = 0
    for at, line in enumerate(lines):
        if _ERROR.search(line.text) and (shape := _NUMBER.sub("", line.text)) not in seen:
            seen.add(shape)
            start, shown_to = max(at - _LINES_AROUND_AN_ERROR, shown_to), at + _LINES_AROUND_AN_ERROR + 1
            yield from lines[start:shown_to]


def _fitting(lines: Iterable[Line], tokens: int) -> list[Line]:
    return fitting(lines, tokens, lambda line: numbered([line]))
