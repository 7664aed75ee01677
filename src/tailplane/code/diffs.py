"""Writes a set of changes as text within a size limit, and says what was left out."""

from collections.abc import Container, Sequence
from itertools import groupby
from pathlib import PurePosixPath

from tailplane.attribution.links import path_and_line
from tailplane.code.relevance import Clues, by_relevance, is_prose, telling_hunks_first
from tailplane.code.repository import FileChange

_GENERATED_NAMES = {"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "go.sum", "Package.resolved"}
_GENERATED_SUFFIXES = (
    ".lock", ".lockb", ".lockfile", ".lock.json", ".lock.hcl", ".min.js", ".min.css", ".map", ".snap", ".svg",
    ".pb.go", ".pb.cc", ".pb.h", "_pb2.py", "_pb2.pyi", "_pb2_grpc.py", ".g.dart", ".g.cs", ".Designer.cs",
)  # fmt: skip
_GENERATED_FOLDERS = {"vendor", "node_modules", "dist", "generated", "__generated__"}
_LINE_CHARS = 300
# A smaller piece of a patch is its header and context, with no change in it.
_USEFUL_CHARS = 500
_NO_CHANGES = "No files changed."
_NO_CLUES = Clues()


def summarise(
    changes: Sequence[FileChange], focus: Sequence[str] = (), chars: int = 4000, clues: Clues = _NO_CLUES
) -> str:
    """The changed files, then their hunks. `focus` holds paths, or `path:line`, the most telling first."""
    if not changes:
        return _NO_CHANGES[:chars]
    wanted, ordered = _lines_by_path(focus), likeliest_first(changes, focus, clues)
    listing = _listing(ordered, chars // 3)
    patched = [
        telling_hunks_first(change, wanted.get(change.path), clues) if len(change.patch) > _USEFUL_CHARS else change
        for change in ordered
        if change.patch
    ]
    tiers = [list(group) for _, group in groupby(patched, lambda change: _tier(change, wanted, clues))]
    return f"{listing}\n\n{_patches(tiers, chars - len(listing) - 2)}".rstrip("\n")[:chars]


def likeliest_first(changes: Sequence[FileChange], focus: Sequence[str], clues: Clues) -> list[FileChange]:
    """The files that the failure names, then source and set-up by relevance, then documents, then generated files."""
    places = {path: place for place, path in enumerate(_lines_by_path(focus))}

    def rank(change: FileChange) -> tuple[tuple[bool, ...], int]:
        return _tier(change, places, clues), places.get(change.path, places.get(change.old_path or "", len(places)))

    return sorted(by_relevance(changes, clues), key=rank)


def render(changes: Sequence[FileChange], chars: int) -> str:
    """A unified diff, in the order given."""
    return (_patches([changes], chars) if changes else _NO_CHANGES)[:chars]


def _lines_by_path(focus: Sequence[str]) -> dict[str, int | None]:
    wanted: dict[str, int | None] = {}
    for location in focus:
        wanted.setdefault(*path_and_line(location))
    return wanted


def _tier(change: FileChange, focus: Container[str | None], clues: Clues) -> tuple[bool, ...]:
    is_in_focus = change.path in focus or change.old_path in focus
    is_aside = not is_in_focus and is_prose(change.path) and change.path not in clues.text
    return not is_in_focus, _is_generated(change.path), is_aside


def _is_generated(path: str) -> bool:
    *folders, name = PurePosixPath(path).parts
    return name in _GENERATED_NAMES or name.endswith(_GENERATED_SUFFIXES) or not _GENERATED_FOLDERS.isdisjoint(folders)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def _shown(path: str) -> str:
    """A file's name may hold a newline, which must not start a line of the diff."""
    return path if path.isprintable() else repr(path)


def _listing(changes: Sequence[FileChange], chars: int) -> str:
    added, removed = sum(change.added for change in changes), sum(change.removed for change in changes)
    lines = [f"{_count(len(changes), 'file')} changed, +{added} -{removed}"]
    for change in changes:
        origin = f"{_shown(change.old_path)} -> " if change.status == "renamed" and change.old_path else ""
        counts = f" +{change.added} -{change.removed}" if change.added or change.removed else ""
        lines.append(f"  {change.status} {origin}{_shown(change.path)}{counts}{'' if change.patch else ' (no hunks)'}")
    return _fit(lines, chars, "file")


def _fit(lines: Sequence[str], chars: int, noun: str) -> str:
    """The first line and as many more as fit, then a count of the rest."""
    if len(whole := "\n".join(lines)) <= chars:
        return whole
    room, kept = chars - len(f"… {len(lines)} more {noun}s left out") - len(lines[0]) - 1, 1
    while kept < len(lines) and (room := room - len(lines[kept]) - 1) >= 0:
        kept += 1
    return "\n".join([*lines[:kept], f"… {_count(len(lines) - kept, f'more {noun}')} left out"])


def _patch_lines(change: FileChange) -> list[str]:
    old = "/dev/null" if change.status == "added" else f"a/{_shown(change.old_path or change.path)}"
    new = "/dev/null" if change.status == "removed" else f"b/{_shown(change.path)}"
    body = change.patch.removesuffix("\n") or "(no hunks: binary, hidden, too large, or the same content)"
    lines = (line.removesuffix("\r") for line in body.split("\n"))
    return [
        f"--- {old}\n+++ {new}",
        *(line if len(line) <= _LINE_CHARS else f"{line[:_LINE_CHARS]}…" for line in lines),
    ]


def _patches(tiers: Sequence[Sequence[FileChange]], chars: int) -> str:
    """Write the tiers in order, each in the space that the earlier ones left."""
    patches = [[_patch_lines(change) for change in tier] for tier in tiers]
    sizes = [[sum(len(line) + 1 for line in lines) for lines in tier] for tier in patches]
    total = sum(map(len, tiers))
    room = chars + 1
    if sum(map(sum, sizes)) > room:
        room -= len(_left_out(total + 1)) + 1
    shown = []
    for tier, wants in zip(patches, sizes, strict=True):
        for lines, share in zip(tier, _shares(wants, room), strict=True):
            if share and len(text := _fit(lines, share - 1, "line")) < share:
                shown.append(text)
                room -= len(text) + 1
    return "\n".join(shown if len(shown) == total else [*shown, _left_out(total - len(shown))])


def _left_out(files: int) -> str:
    return f"… hunks of {_count(files, 'file')} left out"


def _shares(wants: Sequence[int], room: int) -> list[int]:
    """Divide the room: first a minimum for each patch in order, then evenly, so no huge file takes it all."""
    shares = []
    for want in wants:
        piece = min(want, _USEFUL_CHARS)
        shares.append(piece if piece <= room else 0)
        room -= shares[-1]
    if wants and not any(shares):
        return [max(room, 0), *shares[1:]]
    hungry = sorted((index for index, share in enumerate(shares) if share), key=wants.__getitem__)
    for served, index in enumerate(hungry):
        extra = min(wants[index] - shares[index], room // (len(hungry) - served))
        shares[index] += extra
        room -= extra
    return shares
