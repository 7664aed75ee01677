"""A working copy, read as a repository."""

from collections.abc import Callable, Sequence

from tailplane.code.git import GitRepository
from tailplane.code.repository import BlamedLine, Commit, FileChange, Match, Repository


class EditedRepository:
    """Files come from the current tree. History and the names of branches come from the source."""

    def __init__(self, pinned: GitRepository, current: Callable[[], GitRepository]) -> None:
        self._pinned, self._current = pinned, current

    @property
    def commit(self) -> str:
        return self._pinned.commit

    def at_default_branch(self) -> Repository:
        return self._pinned.at_default_branch()

    def paths(self) -> Sequence[str]:
        return self._current().paths()

    def read(self, path: str, rev: str | None = None) -> str:
        return self._pinned.read(path, rev) if rev else self._current().read(path)

    def search(self, pattern: str, path: str | None, limit: int) -> list[Match]:
        return self._current().search(pattern, path, limit)

    def changes(self, revisions: str | None, path: str | None = None) -> list[FileChange]:
        """As with `git diff`, one revision is compared with the files as they are now, so `HEAD` gives the edits."""
        current = self._current()
        if current is self._pinned or ".." in (revisions or ""):
            return self._pinned.changes(revisions, path)
        return current.changes(self._pinned.resolve(revisions or "HEAD"), path)

    def log(self, revisions: str | None, path: str | None, limit: int) -> list[Commit]:
        return self._pinned.log(revisions, path, limit)

    def blame(self, path: str, first: int, last: int) -> list[BlamedLine]:
        return self._current().blame(path, first, last)
