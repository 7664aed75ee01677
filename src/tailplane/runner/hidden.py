"""A repository without its secret files or those that `context.hidden` names, under any name that they have had."""

import posixpath
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from tailplane.code.renames import Rename, carries_secrets, linked, names_of_matching, recent_names
from tailplane.code.repository import BlamedLine, Commit, FileChange, Match, PartialMatches, Repository
from tailplane.facts.claim import Claim
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.rules.scopes import hides
from tailplane.rules.secret_files import is_readable, is_secret_file


def with_files_hidden(repository: Repository | None, claim: Claim) -> Repository | None:
    if repository is None:
        return None
    checkout, envelope = claim.repository.path if claim.repository else None, claim.envelope
    return HiddenFiles(repository, envelope.hidden, Path(checkout) if checkout else None, envelope.readable)


class HiddenFiles:
    """Implements `Repository`. A diff still names a hidden file that changed, and says no more."""

    def __init__(
        self, repository: Repository, patterns: Sequence[str], checkout: Path | None, readable: Sequence[str] = ()
    ) -> None:
        self._repository = repository
        self._patterns = [_normal(pattern) for pattern in patterns]
        self._checkout = checkout
        self._readable = readable
        self._is_named = cache(lambda path: bool(self._patterns) and hides(self._patterns, path))
        self._looks_secret = cache(lambda path: is_secret_file(path) and not is_readable(readable, path))

    @property
    def commit(self) -> str:
        return self._repository.commit

    def at_default_branch(self) -> "HiddenFiles":
        other = HiddenFiles(self._repository.at_default_branch(), self._patterns, self._checkout, self._readable)
        # Only team files are read there, which is not worth tracing the history again.
        other._traced, other._secret_names = self._traced, self._secret_names
        return other

    def paths(self) -> Sequence[str]:
        return [path for path in self._repository.paths() if not self.is_hidden(path)]

    def read(self, path: str, rev: str | None = None) -> str:
        self._refuse_if_hidden(path)
        if rev and self._is_untraceable(path):
            raise BadInput(f"{path!r} is gone, and may be a hidden file's old name: read a file that still exists.")
        if rev and self._traced is None and _normal(path) not in self._unnamed_paths:
            self._learn(self._repository.changes(rev))
            self._refuse_if_hidden(path)
        return self._repository.read(path, rev)

    def search(self, pattern: str, path: str | None, limit: int) -> list[Match]:
        self._refuse_if_hidden(path)
        # Hidden matches must not use up the limit, or the number of the others would tell of them.
        asked = max(limit, 1)
        while True:
            found = self._repository.search(pattern, path, asked)
            hidden = set(filter(self.is_hidden, {match.path for match in found}))
            visible = [match for match in found if match.path not in hidden]
            if len(visible) >= limit or len(found) < asked:
                return PartialMatches(visible[:limit]) if isinstance(found, PartialMatches) else visible[:limit]
            asked *= 8

    def changes(self, revisions: str | None, path: str | None = None) -> list[FileChange]:
        self._refuse_if_hidden(path)
        changes = self._repository.changes(revisions, path)
        self._learn(changes)
        if self._traced is None:
            # With no history to go by, a rename shows only in a whole diff, and may come after this one.
            if path:
                self._learn(self._repository.changes(revisions))
            if (end := (revisions or "").partition("..")[2].lstrip(".")) not in ("", "HEAD", self.commit):
                self._learn(self._repository.changes(end))
        return [
            change._replace(patch="", added=0, removed=0)
            if self.is_hidden(change.path)
            or self.is_secret(change.old_path or change.path)
            or self._is_untraceable(change.path)
            else change
            for change in changes
        ]

    def log(self, revisions: str | None, path: str | None, limit: int) -> list[Commit]:
        self._refuse_if_hidden(path)
        return self._repository.log(revisions, path, limit)

    def blame(self, path: str, first: int, last: int) -> list[BlamedLine]:
        self._refuse_if_hidden(path)
        return self._repository.blame(path, first, last)

    def is_hidden(self, path: str) -> bool:
        """Whether tools may not read the path, because it is a secret file or is ruled out."""
        return self.is_ruled_out(path) or self.is_secret(path)

    def is_ruled_out(self, path: str) -> bool:
        """Whether `context.hidden` covers the path, which hides it from tests too."""
        return self._is_named(path) or path in self._other_names

    def is_secret(self, path: str) -> bool:
        return self._looks_secret(path) or (path in self._secret_names and not is_readable(self._readable, path))

    def _refuse_if_hidden(self, path: str | None) -> None:
        if path and self.is_ruled_out(_normal(path)):
            raise BadInput(f"{path!r} is hidden by the rules (`context.hidden`): do without it.")
        if path and self.is_secret(_normal(path)):
            raise BadInput(f"{path!r} is hidden, as it has or had the name of a secret file: do without it.")

    def _learn(self, changes: Sequence[FileChange]) -> None:
        self._other_names.update(linked(_renames_in(changes), self._is_named, self._other_names))
        self._secret_names.update(linked(_carrying_secrets(changes), self._looks_secret, self._secret_names))

    def _is_untraceable(self, path: str) -> bool:
        """A forge cannot say what became of a file that is gone."""
        return bool(self._patterns) and self._checkout is None and _normal(path) not in self._unnamed_paths

    @cached_property
    def _unnamed_paths(self) -> dict[str, None]:
        return dict.fromkeys(path for path in self._repository.paths() if not self._is_named(path))

    @cached_property
    def _other_names(self) -> set[str]:
        if not self._patterns:
            return set()
        if self._checkout is None:
            return linked(_renames_in(self._own_changes), self._is_named)
        return names_of_matching(self._checkout, self.commit, self._patterns, self._is_named)

    @cached_property
    def _traced(self) -> set[str] | None:
        """The other names of secret files. None on a forge, and in a clone that lacks its history's trees."""
        with suppress(BadInput, ServiceError):
            return recent_names(self._checkout, self.commit, self._looks_secret) if self._checkout else None
        return None

    @cached_property
    def _secret_names(self) -> set[str]:
        if self._traced is not None:
            return self._traced
        # A commit whose diff cannot be had, such as a shallow clone's oldest, must still be readable.
        with suppress(BadInput, ServiceError):
            return linked(_carrying_secrets(self._own_changes), self._looks_secret)
        return set()

    @cached_property
    def _own_changes(self) -> list[FileChange]:
        return self._repository.changes(None)


def _renames_in(changes: Iterable[FileChange]) -> list[Rename]:
    return [(change.old_path, change.path) for change in changes if change.old_path]


def _carrying_secrets(changes: Iterable[FileChange]) -> list[Rename]:
    return _renames_in(one for one in changes if carries_secrets(one.path, edited=bool(one.patch)))


def _normal(path: str) -> str:
    return posixpath.normpath(path).lstrip("/")
