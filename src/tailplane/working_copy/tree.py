"""One commit and the changes made to it. The truth is a git tree; a folder is only ever a copy of it."""

import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from tailplane.code.git import GitRepository
from tailplane.code.repository import Repository
from tailplane.facts.errors import BadInput
from tailplane.working_copy.one_commit import nearest_tag, packed_commit, write_repository
from tailplane.working_copy.paths import OffLimits, entry_at, names_git, tree_path
from tailplane.working_copy.private_git import SYMLINK, Entry, GitRefused, PrivateGit
from tailplane.working_copy.reading import EditedRepository


class WorkingCopy:
    def __init__(self, source: Path, commit: str) -> None:
        self.source = source
        self._pinned = GitRepository(source, commit)
        self.commit = self._pinned.commit
        self._home = TemporaryDirectory(prefix="tailplane-copy-", ignore_cleanup_errors=True)
        self._git = PrivateGit(Path(self._home.name).resolve() / "repository", source)
        self._git.fetch([self.commit])
        self.git_dir = self._git.git_dir
        self.pinned_tree = self._git.word("rev-parse", f"{self.commit}^{{tree}}")
        self.tree = self.pinned_tree
        """The id of the current tree. Setting it to an earlier one takes back what was changed since."""
        self._readers = {self.tree: self._pinned}
        self.repository: Repository = EditedRepository(self._pinned, self._reader)
        self._copy: TemporaryDirectory[str] | None = None
        self._copied = self.tree

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._drop_copy()
        self._home.cleanup()

    def read(self, path: str) -> bytes | None:
        """The exact bytes of a file that may be written, or None if there is none yet."""
        entry = self._file(tree_path(path))
        return self.blob(entry.blob) if entry else None

    def read_existing(self, path: str) -> bytes:
        if (data := self.read(path)) is None:
            raise _missing(path)
        return data

    def entries(self, tree: str) -> dict[str, Entry]:
        return self._git.entries(tree)

    def files_of(self, tree: str) -> Callable[[str], bytes | None]:
        """A reader of the tree's regular files, which gives None for any other path."""
        entries = self.entries(tree)
        return lambda path: self.blob(entries[path].blob) if path in entries and entries[path].is_file else None

    def size(self, blob: str) -> int:
        return int(self._git.word("cat-file", "-s", blob))

    def blob(self, name: str) -> bytes:
        return self._git.blob(name)

    def write(self, path: str, data: bytes) -> None:
        """A file that exists keeps its mode."""
        path = tree_path(path)
        entry = self._file(path)
        self._update([Entry(entry.mode if entry else "100644", self._git.store(data), path)])

    def delete(self, path: str) -> None:
        if not (entry := entry_at(tree_path(path), self._git.entries(self.tree))):
            raise _missing(path)
        self._update([entry._replace(mode="0")])

    def differences(self, old: str, new: str) -> list[Entry]:
        return self._git.differences(old, new)

    def patch(self) -> bytes:
        """Against the commit, and empty if nothing differs."""
        return self._git.patch(self.commit, self.tree)

    def apply(self, patch: bytes) -> None:
        """All of it or none."""
        if not patch:
            return
        self._git.run("read-tree", self.tree)
        try:
            self._git.run("apply", "--cached", "--whitespace=nowarn", feed=patch)
        except GitRefused as error:
            raise BadInput(f"The change does not apply to {self.commit[:12]} ({error.complaint}): fly again.") from None
        self.tree = self._git.word("write-tree", "--missing-ok")

    def checkout(self) -> Path:
        """A new folder that equals the current tree. The last one is removed."""
        self._drop_copy()
        self._copy = TemporaryDirectory(dir=self._git.root.parent, ignore_cleanup_errors=True)
        folder = Path(self._copy.name, "tree")
        folder.mkdir()
        self._git.run("read-tree", "--reset", "-u", self.tree, folder=folder)
        self._copied = self.tree
        return folder

    def add_repository(self, withheld: Callable[[str], bool], is_secret: Callable[[str], bool]) -> None:
        """Give the newest `checkout` a repository of one commit, which ignores secret files and names no `withheld`."""
        assert self._copy, "Only a checkout can have a repository."
        folder, index = Path(self._copy.name, "tree"), Path(self._copy.name, "committed")
        absent = [each for each in self.entries(self._copied).values() if withheld(each.path) or is_secret(each.path)]
        tree = self._git.with_entries(self._copied, (entry._replace(mode="0") for entry in absent))
        self._git.run("read-tree", "--reset", f"--index-output={index}", tree, folder=folder)
        commit = packed_commit(self._git, tree, folder / ".git/objects")
        ignored = [entry.path for entry in absent if not withheld(entry.path)]
        write_repository(folder, commit, nearest_tag(self.source, self.commit), index, ignored=ignored)

    def absorb(self, withheld: Callable[[str], bool] = lambda _: False) -> tuple[str, ...]:
        """Take in what has changed in the folder, but for ignored and `withheld` files. Gives the paths."""
        if self._copy is None:
            return ()
        folder, before = Path(self._copy.name, "tree"), self.tree
        _remove_repositories(folder)
        self._git.run("add", "--all", folder=folder)
        found = self._git.word("write-tree", folder=folder)
        self._update(entry for entry in self.differences(self._copied, found) if not withheld(entry.path))
        self._copied = found
        return tuple(entry.path for entry in self.differences(before, self.tree))

    def _file(self, path: str) -> Entry | None:
        entry = entry_at(path, self._git.entries(self.tree))
        if entry and entry.mode == SYMLINK:
            raise OffLimits("The path is a symbolic link: give the path of the file that it points to.")
        return entry

    def _update(self, entries: Iterable[Entry]) -> None:
        self.tree = self._git.with_entries(self.tree, entries)

    def _reader(self) -> GitRepository:
        if self.tree not in self._readers:
            commit = self._git.word("commit-tree", "-p", self.commit, "-m", "Edited in this flight", self.tree)
            self._readers[self.tree] = GitRepository(self._git.root, commit, lender=self.source)
        return self._readers[self.tree]

    def _drop_copy(self) -> None:
        if self._copy:
            self._copy.cleanup()


def _missing(path: str) -> BadInput:
    return BadInput(f"{path!r} does not exist: give an exact path from the repository's root.")


def _remove_repositories(folder: Path) -> None:
    """Git would take one that a command made for a submodule, and read its config."""
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files) if names_git(name)):
            try:
                path.unlink() if path.is_symlink() or not path.is_dir() else shutil.rmtree(path)
            except OSError:
                raise OffLimits("The command left a `.git` that cannot be removed, so nothing is kept.") from None
