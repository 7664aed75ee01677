"""Finds whether cited lines are unchanged, moved, changed or gone at a later commit."""

from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import cache, cached_property

import re2

from tailplane.code.repository import Repository
from tailplane.facts.diagnosis import Citation
from tailplane.facts.errors import BadInput
from tailplane.facts.findings import CitationNow, CitationStatus

# A stored quote may be only a part of lines that are longer than this.
_LONG = 1500


def shows(quote: str, lines: Sequence[str]) -> bool:
    """Whether these are the quoted lines, allowing for what was cut from the quote or redacted in it."""
    text, quote = _tidy(lines), _tidy(quote.split("\n"))
    if text == quote:
        return True
    pieces = quote.replace("[redacted]", "…").split("…")
    if len(pieces) == 1:
        return len(text) > _LONG and quote in text
    match = re2.search if len(text) > _LONG else re2.fullmatch
    return bool(match(r"[^\n]*".join(map(re2.escape, pieces)), text))


def status_of(citation: Citation, status: CitationStatus, now: str | None = None) -> CitationNow:
    return CitationNow(source=citation.source, first=citation.first, last=citation.last, status=status, now=now)


class Drift:
    """Traces citations from commit `then` to the repository's. If `then` is missing, it searches for the quotes."""

    def __init__(self, repository: Repository, then: str, redact: Callable[[str], str]) -> None:
        self._repository = repository
        self._then = then
        self._redact = redact
        self._paths = set(repository.paths())
        self._lines = cache(self._read)

    def of(self, citation: Citation) -> CitationNow:
        found, path = self._trace(citation), citation.source.removeprefix("./")
        lacking = citation.edited and found.status in ("changed", "gone")
        if lacking and self._lines(path, self._then) == self._lines(path, None):
            return status_of(citation, "unmerged")
        return found

    def _trace(self, citation: Citation) -> CitationNow:
        cited = citation.source.removeprefix("./")
        path = cited if cited in self._paths else self._renames.get(cited)
        if path is None:
            return status_of(citation, "gone")
        quote, start = self._redact(citation.quote), citation.first - 1
        old, new, count = self._lines(cited, self._then), self._lines(path, None), citation.last - start
        if not new:
            return status_of(citation, "changed" if new is None else "gone")
        if old and shows(quote, old[start : start + count]):
            at = _follow(old, new, start, count)
        else:
            at = _nearest([n for n in range(len(new)) if shows(quote, new[n : n + count])], start)
        if not isinstance(at, int):
            return status_of(citation, at)
        if (path, at) == (cited, start):
            return status_of(citation, "unchanged")
        return status_of(citation, "moved", f"{path}:{at + 1}" + (f"-{at + count}" if count > 1 else ""))

    def _read(self, path: str, rev: str | None) -> list[str] | None:
        """None for a file that is binary or huge, or a commit that is not here."""
        try:
            text = self._redact(self._repository.read(path, rev))
        except BadInput:
            return None
        return [line.rstrip() for line in text.removesuffix("\n").split("\n")] if text else []

    @cached_property
    def _renames(self) -> dict[str, str]:
        try:
            changes = self._repository.changes(f"{self._then}..{self._repository.commit}")
        except BadInput:
            return {}
        return {one.old_path: one.path for one in changes if one.old_path and one.path in self._paths}


def _follow(old: list[str], new: list[str], start: int, count: int) -> int | CitationStatus:
    """Find the lines by aligning the two files, so that an identical line elsewhere is not mistaken for them."""
    end = start + count
    if new[:end] == old[:end]:
        return start
    edits = SequenceMatcher(None, old, new).get_opcodes()
    for edit, old_from, old_to, new_from, _ in edits:
        if edit == "equal" and old_from <= start and end <= old_to:
            return new_from + start - old_from
    kept = [range(new_from, new_to) for edit, _, _, new_from, new_to in edits if edit == "equal"]
    copies = [n for n in range(len(new)) if new[n : n + count] == old[start:end]]
    if fresh := [n for n in copies if not any(n in block and n + count - 1 in block for block in kept)]:
        return _nearest(fresh, start)
    touching = {edit for edit, old_from, old_to, _, _ in edits if old_from < end and start < old_to}
    return "gone" if touching == {"delete"} else "changed"


def _nearest(places: Sequence[int], start: int) -> int | CitationStatus:
    return min(places, key=lambda n: abs(n - start)) if places else "changed"


def _tidy(lines: Sequence[str]) -> str:
    return "\n".join(line.rstrip() for line in lines)
