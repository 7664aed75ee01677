"""Searching a repository that has no checkout, in a tarball that is fetched once and never unpacked to disk."""

import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from tempfile import TemporaryFile
from threading import Lock
from typing import Any

import re2
import webencodings

from tailplane.code.git import MAX_FILE_BYTES
from tailplane.code.repository import Match, PartialMatches
from tailplane.facts.errors import BadInput, ServiceError

MAX_DOWNLOAD_BYTES = 100 << 20
MAX_UNPACKED_BYTES = 256 << 20
# So few files are fetched one by one.
FEW_FILES = 10


def as_text(content: bytes) -> str | None:
    """None for a binary file."""
    text: str = webencodings.decode(content, "utf-8")[0]
    return None if "\0" in text else text


class Snapshot:
    def __init__(
        self, download: Callable[[], Iterable[bytes]], paths: Callable[[], Sequence[str]], read: Callable[[str], str]
    ) -> None:
        self._download = download
        self._paths = paths
        self._read = read
        self._lock = Lock()
        self._fetched = False
        self._archive: dict[str, str] | None = None

    def search(self, pattern: str, scope: str, limit: int) -> list[Match]:
        regex = _compile(pattern)
        paths = [path for path in self._paths() if within(path, scope)]
        if not paths:
            raise BadInput(f"There is no file or folder {scope!r}; give a path from the repository's top folder.")
        texts = dict(self._archived()) if len(paths) > FEW_FILES or self._archive else {}
        # A tarball lacks whatever .gitattributes marks export-ignore, which is often the tests.
        absent = [path for path in paths if path not in texts]
        if len(absent) <= FEW_FILES:
            while absent:
                path = absent.pop()
                with suppress(BadInput):  # Binary, or too large.
                    texts[path] = self._read(path)
        hits = (hit for path in paths for hit in _matches(regex, path, texts.get(path, "")))
        matches = list(islice(hits, max(limit, 0)))
        if absent and not matches:
            raise BadInput(
                f"Nothing matched, but {len(absent)} files such as {absent[0]!r} are not in the repository's archive "
                "and were not searched; search or read them one at a time."
            )
        return PartialMatches(matches) if absent else matches

    def _archived(self) -> dict[str, str]:
        with self._lock:
            if not self._fetched:
                self._archive, self._fetched = _unpack(self._download()), True
        if self._archive is None:
            raise BadInput("The repository is too large to search with no checkout; search one file or a small folder.")
        return self._archive


def _unpack(chunks: Iterable[bytes]) -> dict[str, str] | None:
    """Each file's text, empty if it has none to search, or None if the tarball is too large."""
    texts = {}
    with TemporaryFile() as spool:
        for chunk in chunks:
            spool.write(chunk)
            if spool.tell() > MAX_DOWNLOAD_BYTES:
                return None
        spool.seek(0)
        try:
            with tarfile.open(fileobj=spool, mode="r:gz") as archive:
                for member in archive:
                    if member.offset_data + member.size > MAX_UNPACKED_BYTES:
                        return None
                    file = archive.extractfile(member) if member.isfile() and member.size <= MAX_FILE_BYTES else None
                    texts[member.name.partition("/")[2]] = (as_text(file.read()) if file else None) or ""
        except (tarfile.TarError, EOFError, OSError, zlib.error):
            raise ServiceError("The repository's archive arrived damaged; try again.") from None
    return texts


def _compile(pattern: str) -> Any:
    if not pattern or "\n" in pattern:
        raise BadInput("The pattern is empty or spans lines; give a regular expression that matches within a line.")
    options = re2.Options()
    options.log_errors = False
    options.never_nl = True
    try:
        return re2.compile(f"(?m){pattern}", options)
    except (re2.error, UnicodeEncodeError):
        raise BadInput(
            f"{pattern!r} is not an RE2 pattern; escape special characters, and use no look-around or back-reference."
        ) from None


def _matches(regex: Any, path: str, text: str) -> Iterator[Match]:
    text = text.replace("\r\n", "\n")
    if text and regex.search(text.encode()):
        lines = text.removesuffix("\n").split("\n")
        yield from (Match(path, n, line) for n, line in enumerate(lines, 1) if regex.search(line))


def within(path: str, scope: str) -> bool:
    return not scope or path == scope or path.startswith(f"{scope}/")
