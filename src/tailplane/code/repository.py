"""The interface for reading a repository, whether it is on disk or on a forge."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

ChangeStatus = Literal["added", "modified", "removed", "renamed"]


class Match(NamedTuple):
    path: str
    n: int
    text: str


class PartialMatches(list[Match]):
    """What a search found when some files could not be searched."""


class FileChange(NamedTuple):
    path: str
    old_path: str | None
    status: ChangeStatus
    added: int
    removed: int
    patch: str
    """Unified hunks from the first `@@`. Empty for a binary file, or one too large to show."""


class Commit(NamedTuple):
    id: str
    date: str
    author: str
    subject: str


class BlamedLine(NamedTuple):
    n: int
    commit: Commit
    text: str


class Repository(Protocol):
    """Reads objects at one commit, never a working tree, so symlinks and `..` lead nowhere.

    A path, revision or pattern that cannot be used raises `BadInput`. A range is `A..B`, or `A` for `A..commit`.
    """

    @property
    def commit(self) -> str: ...

    def at_default_branch(self) -> "Repository":
        """The tip of the default branch, which a change under review cannot have written to."""

    def paths(self) -> Sequence[str]:
        """Every file."""

    def read(self, path: str, rev: str | None = None) -> str: ...

    def search(self, pattern: str, path: str | None, limit: int) -> list[Match]: ...

    def changes(self, revisions: str | None, path: str | None = None) -> list[FileChange]:
        """With no range, what the commit itself changed."""

    def log(self, revisions: str | None, path: str | None, limit: int) -> list[Commit]: ...

    def blame(self, path: str, first: int, last: int) -> list[BlamedLine]: ...
