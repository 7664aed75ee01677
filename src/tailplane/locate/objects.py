"""Reads a commit's files from git's objects, many at a time."""

import codecs
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tailplane.code.program import git_output
from tailplane.facts.errors import BadInput
from tailplane.locate.roles import Role, role_of

MAX_FILE_BYTES = 1_500_000
_BATCH = 16


class File(NamedTuple):
    path: str
    blob: str
    role: Role


def files_at(root: Path, commit: str, paths: Sequence[str]) -> list[File]:
    listing = git_output(root, "ls-tree", "-r", "-z", "--full-tree", commit, "--", *paths)
    if listing.cut:
        raise BadInput("The repository has too many files to rank at once: narrow it with --path.")
    entries = (entry.partition("\t") for entry in listing.text.split("\0") if entry.startswith("100"))
    return [File(path, about[12:], role_of(path)) for about, _, path in entries]


def contents(root: Path, blobs: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    """Each blob's content as UTF-8, or empty if it is binary or huge. Objects that git lacks are skipped."""
    if not blobs:
        return
    batch: list[str] = []
    total = 0
    for line in _cat_file(root, "--batch-check", blobs).decode().splitlines():
        blob, *_, size = line.split()
        if not size.isdigit():
            continue
        if int(size) > MAX_FILE_BYTES:
            yield blob, b""
            continue
        batch.append(blob)
        total += int(size) + len(line)
        if total > _BATCH * MAX_FILE_BYTES:
            yield from _read(root, batch)
            batch, total = [], 0
    yield from _read(root, batch)


def _read(root: Path, blobs: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    printed, at = _cat_file(root, "--batch", blobs), 0
    for blob in blobs:
        start = printed.index(b"\n", at) + 1
        end = start + int(printed[at:start].split()[2])
        yield blob, _text(printed[start:end])
        at = end + 1


def _cat_file(root: Path, mode: str, blobs: Sequence[str]) -> bytes:
    return git_output(root, "cat-file", mode, "--buffer", feed="".join(f"{blob}\n" for blob in blobs).encode()).data


def _text(data: bytes) -> bytes:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", errors="replace").encode()
    return b"" if b"\0" in data[:8000] else data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
