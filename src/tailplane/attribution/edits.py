"""A changed file, by what sort of file it is and which lines changed."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

from tailplane.hunks import parse_hunks

_DEFINES = re.compile(r"\b(?:def|class|function|fn|fun|func(?: \([^)]*\))?) +(\w+)")
_PROSE = re.compile(r"\.(?:md|rst|adoc)$|(?:^|/)(?:LICEN[CS]E|AUTHORS|NOTICE|CODEOWNERS|CHANGELOG|README)(?:\.txt)?$")
_SOURCE = re.compile(
    r"\.(?:pyi?|[cm]?[jt]sx?|vue|svelte|go|rs|java|kt|scala|cs|fs|swift|rb|php|c|cc|[ch]pp|cxx|hh?|mm?|exs?|dart)$"
)
# Written in a programming language, but they choose versions or flags.
_BUILD_SCRIPT = re.compile(
    r"(?:^|/)(?:(?:setup|noxfile|conanfile|tasks|hatch_build)\.py|build\.rs|Package\.swift|mix\.exs"
    r"|[^/]*(?:\.config|rc)\.[cm]?[jt]s|\.pnpmfile\.cjs)$|(?:^|/)(?:\.github|\.gitlab|\.?ci|scripts|buildSrc)/"
)
_TEST_DATA = re.compile(r"(?:^|/)(?:tests?|spec|testdata|_*(?:fixtures|snapshots|tests)_*|templates)/(?!README)")
# In other languages a file sees its folder's files without importing them.
_IMPORTED_BY_FILE = re.compile(r"\.(?:pyi?|[cm]?[jt]sx?|vue|svelte|c|cc|[ch]pp|cxx|hh?|rs|dart)$")
_HASH = re.compile(r"\.(?:pyi?|rb|exs?|sh|ya?ml|toml|cfg)$|(?:^|/)(?:requirements|constraints)[\w-]*\.txt$")
_SLASHES = re.compile(r"\.(?:[cm]?[jt]sx?|go|rs|java|kts?|gradle|scala|cs|swift|php|c|cc|[ch]pp|cxx|hh?|mm?|dart)$")
_STRING = r""""(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'"""
# Tools obey these comments, or run them as examples.
_DIRECTIVE = re.compile(
    r"^#!|noqa|\b(?:type|pragma|fmt|ruff|mypy|pyright|pylint|isort|rubocop|coding|frozen_string_literal|doctest):"
    r"|go:\w|\+build|#cgo|#include|nolint|eslint|@ts-|@jsx|-environment|<reference|webpack[A-Z]|__PURE__|>>>|```|Output:"
    r"|@(?!param|returns?|throws|see|since|author)[A-Za-z]|\\$"
)
_OPENS_LONG_TEXT = re.compile(r"\"\"\"|'''|<<[-~<]?['\"]?[A-Z]|\bR\"\w*\(|\br#+\"")
_DOCSTRING = re.compile(r"[rRuU]?(\"\"\"|''')")
_DEFINITION = re.compile(r"(?:(?:async )?def |class |\)).*:$")


class ChangedLine(NamedTuple):
    n: int
    """In the new file. A removed line has the number of the line that now stands in its place."""
    text: str
    """With its `-` or `+`."""


class Edit(NamedTuple):
    path: str
    patch: str = ""
    old_path: str | None = None
    is_unread: bool = False
    """Its lines changed, but the diff was too large to say which."""
    skips_comments: bool = False
    """Changes to comments and docstrings alone do not count."""

    @property
    def sort(self) -> Literal["prose", "source", "settings"]:
        """The sort of file. An unknown sort counts as settings, which can change any version or flag."""
        if _PROSE.search(self.path):
            return "settings" if _TEST_DATA.search(self.path) else "prose"
        return "source" if _SOURCE.search(self.path) and not _BUILD_SCRIPT.search(self.path) else "settings"

    @property
    def module(self) -> str:
        """The name by which other files refer to it."""
        path = PurePosixPath(self.old_path or self.path)
        return path.parent.name if path.stem in ("__init__", "index", "mod", "lib") else path.stem

    @property
    def names(self) -> set[str]:
        """Every name that may lead another file to it."""
        path = PurePosixPath(self.old_path or self.path)
        if self.sort != "source":
            return {path.name}
        return {self.module} if _IMPORTED_BY_FILE.search(path.name) else {self.module, path.parent.name}

    def line_before(self, n: int) -> int:
        """The number that an unchanged line had before the edit."""
        lines = [line for block in self._every_block() for line in block if line.n <= n]
        return n + sum(1 if line.text.startswith("-") else -1 for line in lines)

    def is_at(self, path: str) -> bool:
        return path in (self.path, self.old_path)

    def blocks(self) -> Iterator[list[ChangedLine]]:
        """Each run of changed lines."""
        if not self.skips_comments or (self.sort != "source" and _TEST_DATA.search(self.path)):
            return self._every_block()
        code = _changed_code(self.path, self.patch)
        return (block for block in self._every_block() if block[0].n in code)

    def definition_around(self, n: int) -> str | None:
        """The name of the function or class that the diff shows last above a line."""
        for hunk in reversed(parse_hunks(self.patch)):
            if hunk.new.start <= n:
                # A removed line has the next line's number, but stands above it.
                above = [line.text for line in hunk.lines() if line.new - line.text.startswith("-") <= n]
                found = (_DEFINES.search(text) for text in reversed([hunk.header, *above]))
                return next((one[1] for one in found if one), None)
        return None

    def _every_block(self) -> Iterator[list[ChangedLine]]:
        for hunk in parse_hunks(self.patch):
            lines = (ChangedLine(line.new, line.text.rstrip("\r")) for line in hunk.lines() if line.text[:1] != "\\")
            runs = groupby(lines, lambda line: line.text.startswith(("+", "-")))
            yield from (list(block) for changed, block in runs if changed)

    def block_naming(self, name: str) -> list[ChangedLine]:
        """The changed lines that hold the name, in the first run that has any."""
        spellings = "[-_]".join(map(re.escape, re.split("[-_]", name)))
        word = re.compile(rf"(?<![\w-]){spellings}(?![\w-])", re.IGNORECASE)
        code = _changed_code(self.path, self.patch) if self.skips_comments else {}
        blocks = (block for block in self.blocks() if block[0].n not in code or word.search(code[block[0].n]))
        return next(filter(None, ([line for line in block if word.search(line.text[1:])] for block in blocks)), [])


@lru_cache(maxsize=512)
def _changed_code(path: str, patch: str) -> dict[int, str]:
    """The code of each run of changed lines that changes any, by the number of its first line."""
    changed = {}
    for hunk in parse_hunks(patch):
        if not hunk.header:
            continue
        n, rows = hunk.new.start, [row.rstrip("\r") for row in hunk.rows if not row.startswith("\\")]
        old, new = (
            iter(without_comments(path, [row[1:] for row in rows if not row.startswith(other)], starts_file=n <= 1))
            for other in "+-"
        )
        first, removed, added = n, list[str](), list[str]()
        for row in rows:
            if row.startswith("-"):
                removed.append(next(old))
            elif row.startswith("+"):
                added.append(next(new))
                n += 1
            else:
                # An opened comment or docstring can swallow a line that did not change.
                if _differ(removed, added) | (bool(removed or added) & (next(old) != next(new))):
                    changed[first] = "\n".join([*removed, *added])
                n += 1
                first, removed, added = n, [], []
        if _differ(removed, added):
            changed[first] = "\n".join([*removed, *added])
    return changed


def _differ(removed: list[str], added: list[str]) -> bool:
    return list(filter(None, removed)) != list(filter(None, added))


def without_comments(path: str, lines: Sequence[str], *, starts_file: bool) -> list[str]:
    """One side of a hunk without its comments and docstrings, line for line. Anything in doubt stays as code."""
    if not (mark := "#" if _HASH.search(path) else "//" if _SLASHES.search(path) else ""):
        return [line or " " for line in lines]
    before_comment = re.compile(rf"((?:{_STRING}|[^\"'])*?)(?<!\S){mark}")
    code: list[str] = []
    closer, may_document = "", starts_file
    for line in lines:
        text, rest = line.strip(), line.strip()
        if not closer and may_document and path.endswith((".py", ".pyi")) and (opened := _DOCSTRING.match(text)):
            closer, rest = opened[1], text[opened.end() :]
        elif not closer and mark == "//" and text.startswith("/*"):
            closer, rest = "*/", text[2:]
        if closer:
            _, closed, kept = rest.partition(closer)
            closer, may_document = "" if closed else closer, False
        else:
            kept = (found[1] if (found := before_comment.match(line)) else line).rstrip()
            if _OPENS_LONG_TEXT.search(kept) or (mark == "//" and kept.count("`") % 2):
                return [line or " " for line in lines]  # What looks like a comment may be inside a string.
            may_document = bool(_DEFINITION.match(kept.strip())) if kept else may_document
        code.append(line if kept != line.rstrip() and _DIRECTIVE.search(line.removeprefix(kept).strip()) else kept)
    return code
