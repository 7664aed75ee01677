"""The trees that experiments run on: any commit's, with hunks undone or the head's tests carried to it."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from tailplane.facts.proof import Hunk
from tailplane.hunks import parse_hunks
from tailplane.locate.roles import role_of
from tailplane.proof.experiments import Setup
from tailplane.working_copy.private_git import Entry, GitRefused, PrivateGit

_LINE = re.compile(rb"[^\n]*\n|[^\n]+")


class _Splice(NamedTuple):
    """Replaces the head's lines from `start` up to `stop`, counted from 0."""

    start: int
    stop: int
    lines: Sequence[bytes]


class Trees:
    """Not for several threads at once."""

    def __init__(self, git: PrivateGit, head: str) -> None:
        self.git, self.head = git, head
        self._entries = cache(git.entries)
        self._blob, self._store, self._with_entries = cache(git.blob), cache(git.store), cache(git.with_entries)
        self._undos: dict[Hunk, _Splice | Entry] = {}

    def read(self, commit: str, path: str) -> bytes | None:
        entry = self._entries(commit).get(path)
        return self._blob(entry.blob) if entry and entry.is_file else None

    def paths(self, commit: str) -> list[str]:
        return list(self._entries(commit))

    def undoing(self, old: str, new: str) -> list[Hunk]:
        """The head's hunks whose undoing takes back what changed from `old` to `new`."""
        found = [pair for entry in self.git.differences(old, new) for pair in self._undos_in(entry.path, old, new)]
        self._undos.update(found)
        return [hunk for hunk, _ in found]

    def tree_of(self, setup: Setup) -> str:
        """Its hunks must have come from `undoing`."""
        edits: list[Entry] = []
        if setup.carried:
            edits += (entry for entry in self.git.differences(setup.commit, self.head) if role_of(entry.path) == "test")
        for path in dict.fromkeys(hunk.path for hunk in setup.undone):
            edits.append(self._undone(path, [self._undos[hunk] for hunk in setup.undone if hunk.path == path]))
        if not edits:
            return self.git.tree_of(setup.commit)
        return self._with_entries(setup.commit, tuple(edits))

    def _undos_in(self, path: str, old: str, new: str) -> Iterator[tuple[Hunk, _Splice | Entry]]:
        was, became, now = (self._entries(commit).get(path) for commit in (old, new, self.head))
        if now == was or (now is None and became):
            return
        texts = [self.read(commit, path) for commit in (self.head, new, old)]
        if was and became and now and was.mode == became.mode and all(_is_text(text) for text in texts):
            restored = was.blob if now.blob == became.blob else self._merged([text or b"" for text in texts])
            yield from self._splices(path, now.blob, restored)
            return
        # A file that was added, deleted, binary or given another mode is undone whole.
        removed, added = (_LINE.findall(text) if text and _is_text(text) else [] for text in (texts[2], texts[0]))
        hunk = Hunk(path=path, first=1, last=max(len(added), 1), lines=_as_diff(removed, added))
        yield hunk, was or Entry("0", now.blob if now else "", path)

    def _merged(self, texts: Sequence[bytes]) -> str:
        """The head's text with the edit reverted. Where a later commit edited the same lines, the oldest text wins."""
        files = [self.git.git_dir / name for name in ("now", "became", "was")]
        for file, text in zip(files, texts, strict=True):
            file.write_bytes(text)
        try:
            merged = self.git.run("merge-file", "--stdout", "--theirs", *map(str, files))
        except GitRefused:
            merged = texts[2]
        return self.git.store(merged)

    def _splices(self, path: str, now: str, restored: str) -> Iterator[tuple[Hunk, _Splice]]:
        ours, theirs = _LINE.findall(self._blob(now)), _LINE.findall(self._blob(restored))
        patch = self.git.run("diff", "--unified=0", "--text", "--no-color", now, restored).decode(errors="replace")
        for change in (each for each in parse_hunks(patch) if each.header):
            here, lines, first = _span(change.old), theirs[_span(change.new)], max(change.old.start, 1)
            hunk = Hunk(path=path, first=first, last=max(here.stop, first), lines=_as_diff(lines, ours[here]))
            yield hunk, _Splice(here.start, here.stop, lines)

    def _undone(self, path: str, undos: Sequence[_Splice | Entry]) -> Entry:
        if whole := next((undo for undo in undos if isinstance(undo, Entry)), None):
            return whole
        entry = self._entries(self.head)[path]
        lines = _LINE.findall(self._blob(entry.blob))
        for splice in sorted((undo for undo in undos if isinstance(undo, _Splice)), reverse=True):
            lines[splice.start : splice.stop] = splice.lines
        return entry._replace(blob=self._store(b"".join(lines)))


def _is_text(data: bytes | None) -> bool:
    return data is not None and b"\0" not in data


def _span(numbers: range) -> slice:
    """An empty range is numbered by the line before it."""
    start = numbers.start - bool(numbers)
    return slice(start, start + len(numbers))


def _as_diff(removed: Sequence[bytes], added: Sequence[bytes]) -> tuple[str, ...]:
    signed = [*(b"-" + line for line in removed), *(b"+" + line for line in added)]
    return tuple(line.rstrip(b"\r\n").decode(errors="replace") for line in signed)
