"""What a change may have altered that is the same in every run, so that a failing base does not clear the change."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tailplane.attribution.edits import without_comments
from tailplane.locate.roles import role_of
from tailplane.runner.dependencies.installed import parse_json
from tailplane.runner.dependencies.manifests import is_manifest
from tailplane.runner.proving.trees import Trees
from tailplane.runner.verifying.kept_tests import CHECKERS, CONFIGURES_A_CHECK, IN_PACKAGE_JSON

_SETS_UP_A_BUILD = re.compile(
    r"(?i)(?:.+/)?(?:[^/]+\.(?:sh|bash|zsh|ps1|bat|cmd|mk|nix|env|dockerfile)|(?:GNU)?makefile|justfile|taskfile\.ya?ml"
    r"|(?:docker|container)file[\w.-]*|(?:docker-)?compose[\w.-]*\.ya?ml|\.env[\w.-]*|tox\.(?:ini|toml)|noxfile\.py"
    r"|\.nvmrc|\.\w+-versions?|\.?mise\.toml|rust-toolchain(?:\.toml)?|environment\.ya?ml|\.gitmodules"
    r"|(?:migrations?|migrate|alembic|seeds?)/.+)"
)
# Each run reads these from its own tree, or not at all. Any other file may have been installed, applied or compiled.
_READ_FROM_THE_TREE = re.compile(
    r"(?i).+\.(?:pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|[ch](?:c|h|pp|xx)?|java|kts?|scala|cs|rb|php|swift|exs?|p[lm]|r|lua"
    r"|dart|html?|s?css|less|png|jpe?g|gif|ico|svg|webp|gradle|cmake)|\.(?:github|vscode|idea)/.+"
    r"|(?:.+/)?(?:go\.(?:mod|sum)|Cargo\.(?:toml|lock)|pom\.xml|CMakeLists\.txt|\.gitignore|\.mailmap|CODEOWNERS)"
)
# Uncommitted work takes these in.
_LEFT_LYING = re.compile(
    r"(?i).*(?:~|\.(?:log|bak|orig|rej|sw[op]|DS_Store|coverage)|(?:junit|coverage|report|results)[\w.-]*\.xml)"
)
_ONLY_DESCRIBES = (
    "description", "keywords", "author", "authors", "maintainers", "contributors", "classifiers", "urls", "homepage",
    "repository", "bugs", "funding", "license", "readme",
)  # fmt: skip
_RUNS_AT_INSTALL = re.compile(r"(?:pre|post)?(?:install|prepare)")
_SETS_A_VARIABLE = re.compile(r"\b[A-Z][A-Z0-9_]+ ?=(?!=)")
_INSTALLS = re.compile(r"\b(?:pip3?|uv|poetry|pipenv|pdm|npm|yarn|pnpm) (?:\S+ )?(?:install|sync|ci|add|up\w+)\b")
_NO_BASE = "No base is known, so the earlier commits may be yours too: add --base."


@dataclass(frozen=True)
class Unvaried:
    trees: Trees
    fork: str
    """Where the change began."""
    is_base_guessed: bool = False
    edited_submodules: Sequence[str] = ()

    def doubt(self) -> str | None:
        """Why the change is not cleared, though the base fails too. It says what would help."""
        if self.is_base_guessed:
            return _NO_BASE
        if path := next(iter(self.edited_submodules), None):
            return f"The base fails here too, but every run had your edits inside the submodule {path}: check them."
        if path := self._edited_set_up:
            return (
                f"The base fails here too, but the change edits {path}, which may have shaped what is installed "
                "or set up for every run: check that edit, or build the base from scratch."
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
        paths = (entry.path for entry in self.trees.git.differences(self.fork, self.trees.head))
        return next(filter(self._may_set_up, paths), None)

    def _may_set_up(self, path: str) -> bool:
        if _SETS_UP_A_BUILD.fullmatch(path):
            return True
        # A text file beside the source may be its data, and installed with it.
        role = role_of(re.sub(r"(?<=/)[^/]+\.txt$", "data.json", path))
        is_followed = role in ("test", "docs", "example") or _READ_FROM_THE_TREE.fullmatch(path)
        if not is_manifest(path) and (is_followed or CONFIGURES_A_CHECK.search(path) or _LEFT_LYING.fullmatch(path)):
            return False
        was, now = (self.trees.read(commit, path) for commit in (self.fork, self.trees.head))
        return was is None or now is None or _for_the_installer(path, was) != _for_the_installer(path, now)


def _for_the_installer(path: str, data: bytes) -> object:
    """What is left of a file without its comments, its description of the project and its checkers' settings."""
    name, text = path.rpartition("/")[2], data.decode("utf-8-sig", errors="surrogateescape")
    lines = [line for line in without_comments(path, text.splitlines(), starts_file=True) if line.strip()]
    variables = [line for line in lines if _SETS_A_VARIABLE.search(line)]
    if name == "package.json" and (manifest := parse_json(data)):
        scripts = _without(manifest.get("scripts"))
        hooks = {key: script for key, script in scripts.items() if _RUNS_AT_INSTALL.fullmatch(key)}
        return _without(manifest, *_ONLY_DESCRIBES, *IN_PACKAGE_JSON, "version"), hooks, variables
    if name != "pyproject.toml":
        return lines
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return lines
    tools = {key: value for key, value in _without(tables.get("tool")).items() if not re.match(CHECKERS, key)}
    return _without(tables, "project", "tool"), _without(tables.get("project"), *_ONLY_DESCRIBES), tools, variables


def _without(table: object, *keys: str) -> dict[str, Any]:
    return {key: value for key, value in table.items() if key not in keys} if isinstance(table, dict) else {}
