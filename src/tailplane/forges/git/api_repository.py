"""What is alike in reading a repository through any forge's API, for when there is no checkout."""

import posixpath
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cache
from threading import Lock

from tailplane.code.git import MAX_FILE_BYTES
from tailplane.code.repository import FileChange, Match
from tailplane.facts.errors import BadInput
from tailplane.forges.git.snapshot import Snapshot, as_text, within
from tailplane.forges.http import Api

_REVISION = re.compile(r"(?P<name>\w[\w@+#-]*(?:[./][\w@+#-]+)*)(?P<ancestry>(?:[~^]\d*)*)")


class ApiRepository(ABC):
    """Forges compare from the merge base, so where A is not an ancestor of B, `A..B` is what B's side changed."""

    def __init__(self, api: Api, name: str, commit: str) -> None:
        self._api, self._name, self.commit = api, name, commit
        self._paths = cache(self._fetch_paths)
        self._text = cache(self._fetch_text)
        self._listing = Lock()
        self._snapshot = Snapshot(self._archive, self.paths, self.read)

    def paths(self) -> Sequence[str]:
        with self._listing:
            return self._paths()

    def read(self, path: str, rev: str | None = None) -> str:
        path, rev = clean_path(path), self._pinned(rev or "HEAD")
        if not path:
            raise BadInput("That is the repository's top folder; name a file in it.")
        return self._text(path, rev)

    def search(self, pattern: str, path: str | None, limit: int) -> list[Match]:
        return self._snapshot.search(pattern, clean_path(path), limit)

    def changes(self, revisions: str | None, path: str | None = None) -> list[FileChange]:
        scope = clean_path(path)
        changes = self._between(*self._ends(revisions)) if revisions else self._own_changes()
        return [one for one in changes if within(one.path, scope) or (one.old_path and within(one.old_path, scope))]

    def _lines_to_blame(self, path: str, first: int, last: int) -> list[str]:
        lines = self.read(path).removesuffix("\n").split("\n")
        if not 1 <= first <= min(last, len(lines)):
            raise BadInput(f"{path!r} has lines 1 to {len(lines)}; ask for a range among them.")
        return [line.removesuffix("\r") for line in lines]

    def _pinned(self, revision: str) -> str:
        """Replace HEAD with the pinned commit, because a forge would take it for the default branch."""
        if not (parts := _REVISION.fullmatch(revision.strip())):
            raise BadInput(f"{revision!r} is not a revision; give a commit, a branch, a tag or HEAD~N.")
        return (self.commit if parts["name"] == "HEAD" else parts["name"]) + parts["ancestry"]

    def _ends(self, revisions: str) -> tuple[str, str]:
        base, head = [*re.split(r"\.\.\.?", revisions, maxsplit=1), ""][:2]
        return self._pinned(base), self._pinned(head or "HEAD")

    @abstractmethod
    def _archive(self) -> Iterable[bytes]: ...

    @abstractmethod
    def _fetch_paths(self) -> list[str]: ...

    @abstractmethod
    def _fetch_text(self, path: str, rev: str) -> str: ...

    @abstractmethod
    def _between(self, base: str, head: str) -> list[FileChange]: ...

    @abstractmethod
    def _own_changes(self) -> list[FileChange]: ...


def clean_path(path: str | None) -> str:
    """Relative to the repository's top folder, which is the empty path."""
    inside = posixpath.normpath(path or ".")
    if inside.partition("/")[0] in ("", "..") or not inside.isprintable():
        raise BadInput(f"{path!r} is not inside the repository; give a path from its top folder.")
    return "" if inside == "." else inside


def check_size(path: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise BadInput(f"{path!r} is over {MAX_FILE_BYTES // 10**6} MB, too large to read; name a smaller file.")


def decoded(path: str, content: bytes) -> str:
    if (text := as_text(content)) is None:
        raise BadInput(f"{path!r} is a binary file; name a text file.")
    return text
