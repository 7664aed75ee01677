"""What a change may have altered that is the same in every run, so that a failing base does not clear the change."""

import re
from dataclasses import dataclass
from functools import cached_property

from tailplane.locate.roles import role_of
from tailplane.runner.proving.trees import Trees

_SETS_UP_A_BUILD = re.compile(
    r"(?i)(?:.+/)?(?:[^/]+\.(?:sh|bash|zsh|ps1|bat|cmd|mk|nix|env|dockerfile)|(?:GNU)?makefile|justfile|taskfile\.ya?ml"
    r"|(?:docker|container)file[\w.-]*|(?:docker-)?compose[\w.-]*\.ya?ml|\.env[\w.-]*|tox\.(?:ini|toml)|noxfile\.py"
    r"|\.nvmrc|\.\w+-versions?|\.?mise\.toml|rust-toolchain(?:\.toml)?|environment\.ya?ml|\.gitmodules)"
)
_HOLDS_SCRIPTS = re.compile(r"(?:.+/)?(?:package\.json|pyproject\.toml|setup\.cfg)")
_SETS_A_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9_]+ ?=(?!=)")
_INSTALLS = re.compile(r"\b(?:pip3?|uv|poetry|pipenv|pdm|npm|yarn|pnpm) (?:\S+ )?(?:install|sync|ci|add|up\w+)\b")
_NO_BASE = "No base is known, so the earlier commits may be yours too: add --base."


@dataclass(frozen=True)
class Unvaried:
    trees: Trees
    fork: str
    """Where the change began."""
    is_base_guessed: bool = False

    def doubt(self) -> str | None:
        """Why the change is not cleared, though the base fails too. It says what would help."""
        if self.is_base_guessed:
            return _NO_BASE
        if path := self._edited_set_up:
            return (
                f"The base fails here too, but the change edits {path}, which may set up what these runs lack: "
                "check that edit first."
            )
        return None

    def doubt_of_packages(self) -> str | None:
        """Why the change may have brought a package's version, though none of its lines names the package."""
        if self.is_base_guessed:
            return _NO_BASE
        path = self._edited_install
        return path and f"The change edits how {path} installs packages, which may have brought that version: check it."

    @cached_property
    def _edited_install(self) -> str | None:
        hunks = self.trees.undoing(self.fork, self.trees.head)
        edited = (hunk.path for hunk in hunks if any(map(_INSTALLS.search, hunk.lines)))
        return next((path for path in edited if role_of(path) != "docs"), None)

    @cached_property
    def _edited_set_up(self) -> str | None:
        trees = self.trees
        for entry in trees.git.differences(self.fork, trees.head):
            if _SETS_UP_A_BUILD.fullmatch(entry.path):
                return entry.path
            if _HOLDS_SCRIPTS.fullmatch(entry.path):
                was, now = (
                    set((trees.read(commit, entry.path) or b"").decode(errors="replace").splitlines())
                    for commit in (self.fork, trees.head)
                )
                if any(map(_SETS_A_VARIABLE.search, was ^ now)):
                    return entry.path
        return None
