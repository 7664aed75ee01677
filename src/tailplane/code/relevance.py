"""Orders changed files, and the hunks in each, by how likely they are to bear on a failure."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tailplane.code.repository import FileChange
from tailplane.hunks import Hunk, parse_hunks

_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}")
_PROSE = re.compile(
    r"(?i)\.(?:md|rst|adoc)\Z|(?:\A|/)(?:readme|licen[cs]e|changelog|changes|authors|news)(?:\.txt)?\Z|\Adocs?/"
)
_SET_UP = re.compile(r"(?i)(?:\A|/)(?:\.|dockerfile|jenkinsfile)|\.(?:ya?ml|toml|json|cfg|ini|xml|gradle|mod|txt)\Z")
# Enough of a patch to tell what it is about.
_READ_CHARS = 20_000


class Clues(NamedTuple):
    text: str = ""
    """What the log says of the failure."""
    in_set_up: bool = False
    """Whether it is of a kind that workflows and manifests cause more often than source does."""


def is_prose(path: str) -> bool:
    return _PROSE.search(path) is not None


def by_relevance(changes: Sequence[FileChange], clues: Clues) -> list[FileChange]:
    """The likeliest first. A word shared with the failure counts for more the fewer files have it."""
    wanted = _words(clues.text)
    shared = [wanted & _words(f"{change.path}\n{change.patch[:_READ_CHARS]}") for change in changes]
    files_with = Counter(word for words in shared for word in words)

    def score(change: FileChange, words: set[str]) -> float:
        overlap = sum(math.log(len(changes) / files_with[word]) for word in sorted(words))
        # A long patch shares more words by chance.
        overlap /= math.log(min(len(change.patch), _READ_CHARS) / 500 + math.e)
        is_the_right_kind = bool(_SET_UP.search(change.path)) == clues.in_set_up
        # Code that passed before cannot have called a file that is new.
        return (1 + overlap) * (3 if is_the_right_kind else 1) * (1 if change.status == "added" else 2)

    scored = zip(map(score, changes, shared), changes, strict=True)
    return [change for _, change in sorted(scored, key=lambda pair: -pair[0])]


def telling_hunks_first(change: FileChange, line: int | None, clues: Clues) -> FileChange:
    """Move to the front the hunks nearest to the failing line, or else those that share most words with the failure."""
    wanted = _words(clues.text)

    def remoteness(hunk: Hunk) -> float:
        if not hunk.header:
            return -math.inf
        if line is None:
            return -len(wanted & _words("\n".join([hunk.header, *hunk.rows])))
        return max(hunk.new.start - line, line - (hunk.new.stop - 1), 0)

    hunks = sorted(parse_hunks(change.patch), key=remoteness)
    return change._replace(patch="\n".join("\n".join([hunk.header, *hunk.rows]).removeprefix("\n") for hunk in hunks))


def _words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)}
