"""The trees that experiments run on: any commit's, with hunks undone or the head's tests carried to it."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from tailplane.facts.proof import FileEdit, Hunk
from tailplane.hunks import parse_hunks
from tailplane.locate.roles import role_of
from tailplane.proof.experiments import Setup
from tailplane.working_copy.private_git import EXECUTABLE, SYMLINK, Entry, GitRefused, PrivateGit

_LINE = re.compile(rb"[^\n]*\n|[^\n]+")


class _Splice(NamedTuple):
    """Replaces the head's lines from `start` up to `stop`, counted from 0."""

    start: int
    stop: int
    lines: Sequence[bytes]


class _Mode(NamedTuple):
    """Replaces the head's mode, and leaves the text alone."""

    mode: str


_Undo = _Splice | _Mode | Entry


class Trees:
    """Not for several threads at once."""

    def __init__(self, git: PrivateGit, head: str) -> None:
        self.git, self.head = git, head
        self._entries = cache(git.entries)
        self._blob, self._store, self._with_entries = cache(git.blob), cache(git.store), cache(git.with_entries)
        self._renames = cache(self._renames_since)
        self._undos: dict[Hunk, _Undo] = {}

    def read(self, commit: str, path: str) -> bytes | None:
        entry = self._entries(commit).get(path)
        return self._blob(entry.blob) if entry and entry.is_file else None

    def mode(self, commit: str, path: str) -> str | None:
        entry = self._entries(commit).get(path)
        return entry.mode if entry else None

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

    def _undos_in(self, path: str, old: str, new: str) -> Iterator[tuple[Hunk, _Undo]]:
        was, became, now = (self._entries(commit).get(path) for commit in (old, new, self.head))
        if now == was or (now is None and became):
            return
        texts = [self.read(commit, path) for commit in (self.head, new, old)]
        if was and became and now and None not in texts and (was.blob == became.blob or all(map(_is_text, texts))):
            if was.mode != became.mode == now.mode:
                edit: FileEdit = "made-executable" if now.mode == EXECUTABLE else "made-not-executable"
                yield Hunk(path=path, first=1, last=1, file_edit=edit), _Mode(was.mode)
            if was.blob != became.blob:
                restored = was.blob if now.blob == became.blob else self._merged([text or b"" for text in texts])
                yield from self._splices(path, now.blob, restored)
            return
        # A link, or a file that was added, deleted or binary, is undone whole.
        removed, added = self._lines(was), self._lines(now)
        # To git, every empty file is like any other.
        successor = self._renames(old).get(path) if texts[2] and not now else None
        hunk = Hunk(
            path=path,
            first=1,
            last=max(len(added), 1),
            lines=_as_diff(removed, added),
            file_edit="renamed" if successor else _file_edit(was, now),
            renamed_to=successor,
        )
        yield hunk, was or Entry("0", now.blob if now else "", path)

    def _lines(self, entry: Entry | None) -> list[bytes]:
        """A link's one line is its target."""
        data = self._blob(entry.blob) if entry and (entry.is_file or entry.mode == SYMLINK) else b""
        return _LINE.findall(data) if _is_text(data) else []

    def _renames_since(self, old: str) -> dict[str, str]:
        try:
            return self.git.renames(old, self.head)
        except GitRefused:
            return {}  # A partial clone may lack the files to compare.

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

    def _undone(self, path: str, undos: Sequence[_Undo]) -> Entry:
        if whole := next((undo for undo in undos if isinstance(undo, Entry)), None):
            return whole
        entry = self._entries(self.head)[path]
        lines = _LINE.findall(self._blob(entry.blob))
        for splice in sorted((undo for undo in undos if isinstance(undo, _Splice)), reverse=True):
            lines[splice.start : splice.stop] = splice.lines
        mode = next((undo.mode for undo in undos if isinstance(undo, _Mode)), entry.mode)
        return Entry(mode, self._store(b"".join(lines)), path)


def _file_edit(was: Entry | None, now: Entry | None) -> FileEdit | None:
    if not (was and now):
        return "deleted" if was else None
    if was.is_file and now.mode == SYMLINK:
        return "made-link"
    return "made-file" if was.mode == SYMLINK and now.is_file else None


def _is_text(data: bytes | None) -> bool:
    return data is not None and b"\0" not in data


def _span(numbers: range) -> slice:
    """An empty range is numbered by the line before it."""
    start = numbers.start - bool(numbers)
    return slice(start, start + len(numbers))


def _as_diff(removed: Sequence[bytes], added: Sequence[bytes]) -> tuple[str, ...]:
    signed = [*(b"-" + line for line in removed), *(b"+" + line for line in added)]
    return tuple(line.rstrip(b"\r\n").decode(errors="replace") for line in signed)
