"""A changed file, by what sort of file it is and which lines changed."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Literal, NamedTuple

_HUNK = re.compile(r"@@ -\S+ \+(\d+)")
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

    @property
    def sort(self) -> Literal["prose", "source", "settings"]:
        """A file of no known sort counts as settings, which can change any version or flag."""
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
        lines = [line for block in self.blocks() for line in block if line.n <= n]
        return n + sum(1 if line.text.startswith("-") else -1 for line in lines)

    def is_at(self, path: str) -> bool:
        return path in (self.path, self.old_path)

    def blocks(self) -> Iterator[list[ChangedLine]]:
        """Each run of changed lines."""
        block: list[ChangedLine] = []
        n = 0
        for text in (*self.patch.split("\n"), ""):
            if text.startswith(("+", "-")):
                block.append(ChangedLine(n, text.rstrip("\r")))
                n += text.startswith("+")
            elif not text.startswith("\\"):
                if block:
                    yield block
                block = []
                n = int(header[1]) if (header := _HUNK.match(text)) else n + 1

    def block_naming(self, name: str) -> list[ChangedLine]:
        """The changed lines that hold the name, in the first run that has any."""
        spellings = "[-_]".join(map(re.escape, re.split("[-_]", name)))
        word = re.compile(rf"(?<![\w-]){spellings}(?![\w-])", re.IGNORECASE)
        named = ([line for line in block if word.search(line.text[1:])] for block in self.blocks())
        return next(filter(None, named), [])
