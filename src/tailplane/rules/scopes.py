"""Which files a path pattern covers, and whether one pattern's files are all among another's."""

import posixpath
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, count
from pathlib import PurePosixPath
from string import ascii_lowercase

import bracex

from tailplane.facts.envelope import NO_SCOPE

_FAMILIAR = ("db/migrate.sql", "README.md", "src/main.py", "docs/guide/index.md", ".env")
MAX_LENGTH = 500
MAX_ALTERNATIVES = 64
MAX_BRACES = 16
MAX_STEPS = 200_000
_AS_WRITTEN = {
    r"(?i)^none\Z": "write `none` in lower case to cover no file",
    r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]": "remove the control character or line break from the path pattern",
    r"\\": "separate folders with `/`; a path pattern has no backslashes or escapes",
    r"[\[\]]": "brackets are ambiguous in a path pattern; write `{c,h}` for a choice, or `?` for a bracket in a name",
    r"\||[*?@+!]\(": "write a choice in a path pattern as `{a,b}`",
    r"\{[^,{}/]*\.\.[^,{}/]*\}": "a path pattern has no ranges; list the choices, as in `{1,2,3}`",
}
_ONCE_EXPANDED = {
    r"^\Z": "write a path pattern, such as `src/**`, `**` for every file or `none` for no file",
    r"[{}]": "braces come in pairs and hold two or more choices, as in `{src,tests}/**`; `?` matches a brace in a name",
    r",|\*\s+\S*/": "write several patterns as one with braces, as in `{src/**,tests/**}`",
    r"(^|/)\s|\s(/|\Z)": "remove the space at the start or end of a name in the path pattern",
    r"^!": "a path pattern cannot be negated; name the files that it should cover",
    r"^(/|~/|[A-Za-z]:/)": "a path pattern cannot be absolute; write it from the top of the repository, as in `src/**`",
    r"(^|/)\.\.?(/|\Z)": "write the path pattern from the top of the repository, as in `src/**`, without `.` or `..`",
    r"//": "remove the doubled `/` from the path pattern",
    r"/\Z": "a path pattern names files, so it cannot end in `/`; write `src/**` for all that is in a folder",
    r"[^/]\*\*|\*\*[^/]": "`**` stands alone between slashes, as in `src/**/*.py`; within a name, write `*`",
}
_NOT_NAMES = ("", ".", "..")


class _Undecided(Exception):
    """The patterns are too intricate to compare within MAX_STEPS."""


def check_pattern(pattern: str) -> None:
    """Raise ValueError, with advice, for an ambiguous or unsupported pattern, as every function here does."""
    alternatives(pattern)


def covers(pattern: str, path: str) -> bool:
    """Whether the pattern matches this git path. No pattern matches one that is absolute or holds `.` or `..`."""
    names = path.split("/")
    return {"", ".", ".."}.isdisjoint(names) and any(_matches(each, names) for each in alternatives(pattern))


def hides(patterns: Iterable[str], path: str) -> bool:
    """Whether a pattern matches the path or any folder above it."""
    names = [name for name in (path, *map(str, PurePosixPath(path).parents)) if name != "."]
    return any(covers(posixpath.normpath(pattern).lstrip("/"), name) for pattern in patterns for name in names)


def contains(outer: str | Sequence[str], inner: str) -> bool:
    """Whether `outer`, one pattern or several together, provably covers every path that `inner` does."""
    try:
        return _outside(_several(outer), inner) is None
    except _Undecided:
        return False


def example_outside(outer: str | Sequence[str], inner: str) -> str | None:
    """A path that `inner` covers and `outer` does not."""
    patterns = _several(outer)
    for path in _likely_paths(inner):
        if covers(inner, path) and not any(covers(pattern, path) for pattern in patterns):
            return path
    try:
        return _outside(patterns, inner)
    except _Undecided:
        return None


@lru_cache(maxsize=1024)
def alternatives(pattern: str) -> tuple[str, ...]:
    """The pattern without braces, and with a final `**` spelt `**/*`. Raises ValueError, with advice."""
    if pattern == NO_SCOPE:
        return ()
    if len(pattern) > MAX_LENGTH:
        raise ValueError(f"shorten the path pattern to {MAX_LENGTH} characters")
    _refuse(pattern, _AS_WRITTEN)
    expanded = _expand(pattern)
    for alternative in expanded:
        _refuse(alternative, _ONCE_EXPANDED)
    return tuple(dict.fromkeys(each + "/*" if each.endswith("**") else each for each in expanded))


def _matches(alternative: str, names: list[str]) -> bool:
    from wcmatch import fnmatch

    flags = fnmatch.DOTMATCH | fnmatch.FORCEUNIX
    # Name by name, because one expression for the whole path backtracks over every `**`.
    matched = [0]
    for part in alternative.split("/"):
        if part == "**":
            matched = list(range(matched[0], len(names)))
        else:
            matched = [at + 1 for at in matched if at < len(names) and fnmatch.fnmatch(names[at], part, flags=flags)]
        if not matched:
            return False
    return matched[-1] == len(names)


def _several(patterns: str | Sequence[str]) -> tuple[str, ...]:
    return (patterns,) if isinstance(patterns, str) else tuple(patterns)


@lru_cache(maxsize=1024)
def _outside(outer: tuple[str, ...], inner: str) -> str | None:
    return _path_outside([each for pattern in outer for each in alternatives(pattern)], alternatives(inner))


def _likely_paths(pattern: str) -> Iterator[str]:
    for familiar in _FAMILIAR:
        *familiar_folders, familiar_name = familiar.split("/")
        stem = familiar_name.partition(".")[0]
        for alternative in alternatives(pattern):
            *folders, name = alternative.split("/")
            path = [each for folder in folders for each in (familiar_folders if folder == "**" else [folder])]
            path.append(familiar_name if name == "*" else name)
            yield "/".join(path).replace("*", stem).replace("?", "1")


def _expand(pattern: str) -> list[str]:
    if pattern.count("{") > MAX_BRACES:
        raise ValueError(f"use at most {MAX_BRACES} pairs of braces in a path pattern")
    try:
        return bracex.expand(pattern, limit=MAX_ALTERNATIVES) or [""]
    except bracex.ExpansionLimitException:
        raise ValueError(f"let the braces in a path pattern give at most {MAX_ALTERNATIVES} alternatives") from None


def _refuse(pattern: str, faults: dict[str, str]) -> None:
    for fault, advice in faults.items():
        if re.search(fault, pattern):
            raise ValueError(advice)


def _path_outside(outer: Sequence[str], inner: Sequence[str]) -> str | None:
    """A shortest path that `inner` covers and `outer` does not, if any. Both come from `alternatives`.

    Patterns are read as automata, whose state is the text still to match. A wildcard of the inner pattern need only
    try one character that no pattern names, since the outer ones match any other wherever they match that one.
    """
    named = set("".join(outer))
    unnamed = next(each for each in chain("x", ascii_lowercase, map(chr, count(0x4E00))) if each not in named)
    skip, consume = cache(_skip), cache(_consume)

    start = frozenset(state for pattern in outer for state in skip(pattern))
    queue = deque((state, start, "") for pattern in inner if pattern not in outer for state in skip(pattern))
    seen = set()
    steps = 0
    while queue:
        state, outer_states, path = queue.popleft()
        name = path.rpartition("/")[2]
        key = (state, outer_states, name if name in _NOT_NAMES else None)
        if key in seen:
            continue
        seen.add(key)
        if (steps := steps + 1 + len(outer_states)) > MAX_STEPS:
            raise _Undecided
        if not state:
            if "" not in outer_states and name not in _NOT_NAMES:
                return path
            continue
        character = unnamed if state[0] in "*?" else state[0]
        if character != "/" or name not in _NOT_NAMES:
            following = frozenset(after for each in outer_states for after in consume(each, character))
            queue.extend((after, following, path + character) for after in consume(state, character))
    return None


def _skip(state: str) -> tuple[str, ...]:
    """The states reached without reading a character."""
    return tuple(dict.fromkeys(_skipping(state)))


def _skipping(state: str) -> Iterator[str]:
    while state.startswith("**/"):
        yield "*/" + state
        yield "/" + state
        state = state[3:]
    yield state
    if state.startswith("*"):
        yield state[1:]


def _consume(state: str, character: str) -> tuple[str, ...]:
    if state.startswith(("*", "?")):
        return () if character == "/" else _skip(state if state[0] == "*" else state[1:])
    return _skip(state[1:]) if state.startswith(character) else ()
