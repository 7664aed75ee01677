"""Who owns a file, by the repository's CODEOWNERS, in GitHub's dialect or GitLab's."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from tailplane.code.repository import Repository

# GitHub looks in the first three, in this order, and GitLab in the last three.
_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_SECTION = re.compile(r"\^?\[([^\]]+)\](?:\[\d*\])?(\s.*)?")
_ENTRY = re.compile(r"((?:\\.|\S)+)(.*)")
_OWNER = re.compile(r"@@?[\w.][\w./-]*|[^@\s]+@[^@\s]+")


class _Entry(NamedTuple):
    globs: tuple[str, ...]
    owners: tuple[str, ...]
    excludes: bool


@dataclass(frozen=True)
class Owners:
    sections: tuple[tuple[_Entry, ...], ...] = ()

    def of(self, path: str) -> tuple[str, ...]:
        """In each section the last matching entry counts, unless the section excludes the path."""
        path = path.removeprefix("./").lstrip("/")
        owners: list[str] = []
        for section in self.sections:
            matching = [entry for entry in section if _matches(entry, path)]
            if matching and not any(entry.excludes for entry in matching):
                owners += matching[-1].owners
        return tuple(dict.fromkeys(owners))


def owners_in(repository: Repository) -> Owners:
    paths = set(repository.paths())
    place = next((place for place in _PLACES if place in paths), None)
    if place is None:
        return Owners()
    lines = [line.strip() for line in repository.read(place).removeprefix("\ufeff").splitlines()]
    on_gitlab = place != _PLACES[0] and (
        place == _PLACES[-1] or ".gitlab-ci.yml" in paths or any(map(_SECTION.fullmatch, lines))
    )
    return _parse([line for line in lines if line and not line.startswith("#")], on_gitlab)


def _parse(lines: list[str], on_gitlab: bool) -> Owners:
    sections: dict[str, list[_Entry]] = {}
    name, defaults = "", _owners("", on_gitlab)
    for line in lines:
        if on_gitlab and (heading := _SECTION.fullmatch(line)):
            name, defaults = heading[1].casefold(), _owners(heading[2] or "", on_gitlab)
        elif entry := _ENTRY.match(line):
            pattern, excludes = entry[1].removeprefix("!"), entry[1].startswith("!")
            if on_gitlab or not excludes:
                globs = _gitlab_globs(pattern) if on_gitlab else _github_globs(pattern)
                sections.setdefault(name, []).append(_Entry(globs, _owners(entry[2], on_gitlab) or defaults, excludes))
    return Owners(tuple(map(tuple, sections.values())))


def _owners(text: str, on_gitlab: bool) -> tuple[str, ...]:
    """The owners that an entry lists. GitLab has no trailing comments, so a name after `#` counts there."""
    return tuple(filter(_OWNER.fullmatch, (text if on_gitlab else text.partition("#")[0]).split()))


def _github_globs(pattern: str) -> tuple[str, ...]:
    """As in .gitignore, except that brackets are plain text and `docs/*` stops at the folder's own files."""
    body = re.sub(r"(?<!\\)[\[\]]", r"\\\g<0>", pattern.strip("/"))
    start = body if "/" in pattern.rstrip("/") else f"**/{body}"
    if pattern.endswith("/"):
        return (f"{start}/**/*",)
    return (start,) if pattern.endswith("/*") else (start, f"{start}/**/*")


def _gitlab_globs(pattern: str) -> tuple[str, ...]:
    """Only a leading slash anchors a pattern, and only a trailing one takes in a folder's contents."""
    start = pattern[1:] if pattern.startswith("/") else f"**/{pattern}"
    return (f"{start}**/*" if pattern.endswith("/") else start,)


def _matches(entry: _Entry, path: str) -> bool:
    # Compiling thousands of globs is slow, and most hold a plain name that the path lacks.
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.FORCEUNIX
    plain = (part for part in entry.globs[0].split("/") if not glob.is_magic(part, flags=flags))
    return all(part in path for part in plain) and glob.globmatch(path, entry.globs, flags=flags)
