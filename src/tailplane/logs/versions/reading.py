"""One streaming pass that collects the versions a log states."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick

from tailplane.logs.sightings.page import compiled
from tailplane.logs.versions.banners import BANNERS, BUILT, FETCHED, Banner, Kind

_MOST_NAMES = 20_000
MOST_VERSIONS = 16
COMMIT_CHARS = 7
_LONGEST_WORD = 200
_WIDTH = 16_000
# Runner markup, BuildKit's step and clock, and indentation.
_MARGIN = r"(?:(?:travis_|section_)\S+ )*+(?:##\[\w+\])?(?:#\d+ \d+\.\d+ )?[ \t]*+"


class Component(NamedTuple):
    kind: Kind
    ecosystem: str
    name: str


@dataclass
class Versions:
    seen: dict[Component, set[str]] = field(default_factory=dict)
    """A job may use several versions of one thing."""
    own: set[Component] = field(default_factory=set)
    """The project's own packages."""
    listed: set[Component] = field(default_factory=set)
    """Those in an installer's closing list, which leaves nothing out."""
    lists: int = 0
    fetched: set[Component] = field(default_factory=set)
    """Those that came from an index, and so are not the project's own."""
    commits: set[str] = field(default_factory=set)
    """The first characters of each commit that was checked out."""


def read_versions(blocks: Iterable[bytes]) -> Versions:
    """Reads cleaned blocks, in memory that does not grow with them."""
    versions = Versions()
    for banner, groups in _statements(blocks):
        if "list" in groups:
            _note_list(versions, groups["list"])
            continue
        if "commit" in groups:
            if len(versions.commits) < _MOST_NAMES:
                versions.commits.add(groups["commit"][:COMMIT_CHARS])
            continue
        component = _component(banner.kind, banner.ecosystem, banner.name or groups["name"])
        if "ref" in groups and not groups["ref"].startswith(groups["version"]):
            _note(versions, component, f"{groups['ref']} ({groups['version']})")
        elif "version" in groups:
            _note(versions, component, groups["version"])
        elif len(names := versions.fetched if banner is FETCHED else versions.own) < _MOST_NAMES:
            names.add(component)
    versions.own -= versions.fetched
    return versions


@cache
def _index() -> tuple[BytesAhoCorasick, list[Banner]]:
    pairs = [(keyword.encode(), banner) for banner in (*BANNERS, FETCHED, *BUILT) for keyword in banner.keywords]
    return BytesAhoCorasick([keyword for keyword, _ in pairs]), [banner for _, banner in pairs]


@cache
def _pattern(pattern: str) -> re.Pattern[bytes]:
    # As bytes, a class that holds a wide character would match only one byte of it.
    widened = re.sub(r"\[[^\[\]]*[^\x00-\x7f][^\[\]]*\](?![*+])", r"\g<0>{1,3}", pattern)
    return re.compile((_MARGIN + widened.replace("$", r"[ \t]*$")).encode())


def _statements(blocks: Iterable[bytes]) -> Iterator[tuple[Banner, dict[str, str]]]:
    finder, banners = _index()
    for block in blocks:
        tried = [-1] * len(banners)
        start = end = -1
        for which, at, _ in finder.find_matches_as_indexes(block, overlapping=True):
            if at > end:
                start, end = block.rfind(b"\n", 0, at) + 1, _line_end(block, at)
            if tried[which] == start:
                continue
            tried[which] = start
            banner = banners[which]
            stop = _line_end(block, end + 1) if r"\n" in banner.pattern else end
            if found := _pattern(banner.pattern).match(block, start, min(stop, start + _WIDTH)):
                yield banner, {key: text.decode(errors="replace") for key, text in found.groupdict().items()}


def _line_end(block: bytes, at: int) -> int:
    end = block.find(b"\n", at)
    return len(block) if end < 0 else end


def _component(kind: Kind, ecosystem: str, name: str) -> Component:
    name = name[:_LONGEST_WORD]
    if ecosystem == "python":
        name = name.lower().replace("_", "-").replace(".", "-")
    elif ecosystem == "maven" and "/" in name:
        group, _, artifact = name.rpartition("/")
        name = f"{group.replace('/', '.')}:{artifact}"
    elif ecosystem == "docker":
        name = name.removeprefix("docker.io/").removeprefix("library/")
    return Component(kind, ecosystem, name.lower() if kind == "tool" else name)


def _note(versions: Versions, component: Component, version: str) -> None:
    if component in versions.seen or len(versions.seen) < _MOST_NAMES:
        known = versions.seen.setdefault(component, set())
        if len(known) < MOST_VERSIONS:
            known.add(version[:_LONGEST_WORD].rstrip("."))


def _note_list(versions: Versions, text: str) -> None:
    """Record an installer's closing list. A list of one is not taken as complete: RubyGems prints one per gem."""
    entries = [compiled(r"([\w.-]+)-(\d[\w.+!]*)").fullmatch(word) for word in text.split()]
    is_whole = len(entries) > 1 and all(entries)
    versions.lists += is_whole
    for entry in filter(None, entries):
        component = _component("package", "python", entry[1])
        _note(versions, component, entry[2])
        if is_whole and component in versions.seen:
            versions.listed.add(component)
