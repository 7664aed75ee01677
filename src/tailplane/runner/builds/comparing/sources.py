"""The diffs and files that failures are compared with."""

from collections.abc import Sequence

from tailplane.attribution.edits import Edit
from tailplane.attribution.links import places
from tailplane.attribution.reach import names_reached
from tailplane.code.repository import FileChange, Repository
from tailplane.facts.diagnosis import Failure
from tailplane.logs.redaction import Redactor
from tailplane.runner.builds.comparing.lookups import Lookups

_FILES_READ = 3
_NO_DIFF = "The diff from the last green run could not be read, so no failure is put down to a changed version."
_NO_BASE_DIFF = "The diff from the base branch's failing commit could not be read, so it was not compared."
_INCLUDERS = (".c", ".cc", ".cpp", ".cxx", ".m", ".mm")
_NO_SOURCE = "A failing file could not be read, so what it imports was not compared with the diff."


class Sources:
    def __init__(
        self,
        repository: Repository | None,
        base: str | None,
        changes: Sequence[FileChange] | None,
        redactor: Redactor,
        lookups: Lookups,
    ) -> None:
        self._repository = repository
        self._base = base
        self._redactor = redactor
        self._lookups = lookups
        self.edits = None if changes is None else self._as_edits(changes)

    def edits_since(self, commit: str, *, passed: bool = True) -> Sequence[Edit] | None:
        if commit == self._base:
            return self.edits
        if (repository := self._repository) is None:
            return None
        failing = _NO_DIFF if passed else _NO_BASE_DIFF
        return self._lookups.once(("diff", commit), lambda: self._as_edits(repository.changes(commit)), failing)

    def failing_source(self, failure: Failure) -> str:
        paths = self._failing_files(failure)[:_FILES_READ] if self.edits else []
        return "\n".join(self._text(path) or "" for path in paths)

    def failing_line(self, failure: Failure) -> str:
        for path, n in places(failure)[:1] if self.edits else ():
            if n and path in self._paths():
                return "".join((self._text(path) or "").split("\n")[n - 1 : n])
        return ""

    def reached(self, failure: Failure, edits: Sequence[Edit]) -> set[str] | None:
        failing = self._failing_files(failure)
        if (names := names_reached(failing, self._paths(), self._text)) is None:
            return None
        # A C file also changes how the files that it includes are compiled.
        for edit in (edit for edit in edits if failure.category == "compile" and edit.path.endswith(_INCLUDERS)):
            included = names_reached([edit.path], self._paths(), self._text)
            if included is None or any(Edit(path).module in included for path in failing):
                return None
        return names

    def _failing_files(self, failure: Failure) -> list[str]:
        return [path for path in dict.fromkeys(path for path, _ in places(failure)) if path in self._paths()]

    def _paths(self) -> set[str]:
        if (repository := self._repository) is None:
            return set()
        return self._lookups.once("paths", lambda: set(repository.paths()), _NO_SOURCE) or set()

    def _text(self, path: str) -> str | None:
        repository = self._repository
        assert repository
        return self._lookups.once(("file", path), lambda: repository.read(path), _NO_SOURCE)

    def _as_edits(self, changes: Sequence[FileChange]) -> list[Edit]:
        return [
            Edit(change.path, self._redactor.redact(change.patch), change.old_path, _is_unread(change))
            for change in changes
        ]


def _is_unread(change: FileChange) -> bool:
    """Whether a change's hunks are missing. A file that was only renamed, or added empty, rightly has none."""
    return not change.patch and (change.status in ("modified", "removed") or bool(change.added or change.removed))
