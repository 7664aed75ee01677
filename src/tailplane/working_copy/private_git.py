"""A git repository of our own that borrows another's objects, and none of its hooks, filters or config."""

import os
import re
import shutil
import subprocess
import zlib
from base64 import b85encode
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

from tailplane.code.partial_clones import Fetcher
from tailplane.code.program import COMMIT_ID, git_output
from tailplane.facts.errors import ServiceError, check_room

EXECUTABLE, SYMLINK, SUBMODULE = "100755", "120000", "160000"
_SECONDS = 300
_REMEMBERED_ANSWERS = 32
# These outrank any .gitattributes: bytes go in and out as they are, and no file can keep its change out of a diff.
_ATTRIBUTES = "* -text -filter -ident !eol !working-tree-encoding !diff\n"
_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "XDG_CONFIG_HOME": os.devnull,
    "LANGUAGE": "en",
    **{f"GIT_{who}_NAME": "tailplane" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "tailplane@localhost" for who in ("AUTHOR", "COMMITTER")},
}
_BINARY = re.compile(
    rb"^(index (\w+)\.\.(\w+)(?: \d+)?\nGIT binary patch\n)((?:(?:literal|delta) \d+\n(?:.+\n)*\n){2})", re.MULTILINE
)
_DELTA = re.compile(rb"^delta \d+$", re.MULTILINE)
# Each row starts with a letter for the number of bytes that it holds.
_LENGTHS = (ascii_uppercase + ascii_lowercase).encode()


class GitRefused(ServiceError):
    def __init__(self, complaint: str) -> None:
        super().__init__(f"git failed in the working copy ({complaint}): check the checkout and the free disk space.")
        self.complaint = complaint


class Entry(NamedTuple):
    """A path in a tree. The mode of one that is gone is all zeros."""

    mode: str
    blob: str
    path: str

    @property
    def is_gone(self) -> bool:
        return not int(self.mode)

    @property
    def is_file(self) -> bool:
        """False for a symbolic link or a submodule."""
        return self.mode.startswith("100")


class PrivateGit:
    def __init__(self, root: Path, source: Path) -> None:
        self.root, self.git_dir = root, root / ".git"
        self._fetcher = Fetcher(root, lender=source)
        self._remembered = lru_cache(_REMEMBERED_ANSWERS)(self.run)
        asked = ("rev-parse", "--show-object-format", "--git-common-dir")
        hashing, _, common = os.fsdecode(git_output(source, *asked).data).removesuffix("\n").partition("\n")
        borrowed = (source / common).resolve()
        root.mkdir()
        self.run("init", "--quiet", "--template=", f"--object-format={hashing}")
        (self.git_dir / "info").mkdir()
        (self.git_dir / "info/attributes").write_bytes(_ATTRIBUTES.encode())
        (self.git_dir / "objects/info/alternates").write_bytes(os.fsencode(borrowed / "objects") + b"\n")
        for name in ("shallow", "info/exclude"):
            with suppress(FileNotFoundError):
                shutil.copyfile(borrowed / name, self.git_dir / name)

    def fetch(self, commits: Sequence[str]) -> None:
        """If the source is a partial clone, fetch these commits' files into it together. Call before reading them."""
        self._fetcher.fetch_files(commits)

    def run(self, *arguments: str, feed: bytes = b"", folder: Path | None = None) -> bytes:
        """With a `folder`, that is the work tree, and it has an index of its own beside it."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | _SETTINGS
        environment |= {"GIT_DIR": str(self.git_dir), "GIT_WORK_TREE": str(folder or self.root)}
        if folder:
            environment["GIT_INDEX_FILE"] = str(folder.with_name("index"))
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=folder or self.root,
                env=environment,
                input=feed,
                capture_output=True,
                timeout=_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise GitRefused(str(error)) from None
        if done.returncode:
            check_room("temporary files", done.stderr.decode(errors="replace"))
            raise GitRefused(done.stderr.decode(errors="replace").strip().partition("\n")[0][:300])
        return done.stdout

    def word(self, *arguments: str, feed: bytes = b"", folder: Path | None = None) -> str:
        return self.run(*arguments, feed=feed, folder=folder).decode().strip()

    def tree_of(self, commit: str) -> str:
        return self._ask((commit,), "rev-parse", f"{commit}^{{tree}}").decode().strip()

    def entries(self, tree: str) -> dict[str, Entry]:
        rows = (row.partition("\t") for row in _fields(self._ask((tree,), "ls-tree", "-r", "-z", tree)))
        return {path: Entry(about.split()[0], about.split()[2], path) for about, _, path in rows}

    def differences(self, old: str, new: str) -> list[Entry]:
        """As they are in `new`. A rename is both of its sides."""
        fields = _fields(self._ask((old, new), "diff-tree", "-r", "-z", "--no-renames", old, new))
        rows = zip(map(str.split, fields[::2]), fields[1::2], strict=True)
        return [Entry(about[1], about[3], path) for about, path in rows]

    def renames(self, old: str, new: str) -> dict[str, str]:
        """Each new path by its old one, as git guesses from the contents."""
        fields = _fields(self._ask((old, new), "diff-tree", "-r", "-z", "-M", "--diff-filter=R", old, new))
        return dict(zip(fields[1::3], fields[2::3], strict=True))

    def blob(self, name: str) -> bytes:
        return self.run("cat-file", "blob", name)

    def store(self, data: bytes) -> str:
        return self.word("hash-object", "-w", "--no-filters", "--stdin", feed=data)

    def with_entries(self, tree: str, entries: Iterable[Entry]) -> str:
        """A new tree, in which these are written, or removed if they are gone."""
        rows = "".join(f"{mode} {blob}\t{path}\0" for mode, blob, path in entries)
        self.run("read-tree", tree)
        self.run("update-index", "-z", "--index-info", feed=os.fsencode(rows))
        return self.word("write-tree", "--missing-ok")

    def patch(self, old: str, new: str) -> bytes:
        asked = ("-c", "core.quotePath=false", "diff-tree", "-r", "-p", "--binary", "--full-index", "--no-renames")
        return _without_deltas(self.run(*asked, old, new), self.blob)

    def _ask(self, objects: Sequence[str], *arguments: str) -> bytes:
        """An answer about objects that are named by their ids can never change, so it is remembered."""
        return (self._remembered if all(map(COMMIT_ID.fullmatch, objects)) else self.run)(*arguments)


def _fields(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def _without_deltas(patch: bytes, blob: Callable[[str], bytes]) -> bytes:
    def whole(found: re.Match[bytes]) -> bytes:
        head, old, new, hunks = found.groups()
        if not _DELTA.search(hunks):
            return found[0]
        return b"".join([head, _literal(blob(new.decode())), _literal(blob(old.decode()))])

    return _BINARY.sub(whole, patch)


def _literal(data: bytes) -> bytes:
    packed, width = zlib.compress(data), len(_LENGTHS)
    parts = (packed[start : start + width] for start in range(0, len(packed), width))
    rows = (b"%c%b\n" % (_LENGTHS[len(part) - 1], b85encode(part, pad=True)) for part in parts)
    return b"literal %d\n%b\n" % (len(data), b"".join(rows))
