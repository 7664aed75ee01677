"""The folders that experiments run in. Each run starts with exactly its tree, and at most a compiler's output."""

import os
import stat
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from tailplane.proof.experiments import Setup
from tailplane.runner.proving.builds import is_build_script, reusable
from tailplane.runner.proving.trees import Trees
from tailplane.sandbox import folders
from tailplane.working_copy.one_commit import nearest_tag, packed_commit, write_repository
from tailplane.working_copy.private_git import Entry

# With and without the cause, twice over, since two runs go on at once.
_MOST_BUILDS = 4


@dataclass(eq=False)
class Copy:
    folder: Path
    tree: str = ""
    entries: dict[str, Entry] = field(default_factory=dict)
    stamps: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """Of its files, as they were written."""
    is_suspect: bool = False
    """Whether its last run was killed or had another clock, so that what it built may be wrong."""

    def is_as_written(self, path: str, about: os.stat_result) -> bool:
        return self.stamps.get(path) == folders.stamp(about)


class Copies:
    """Not for several threads at once."""

    def __init__(
        self, trees: Trees, checkout: Path, folder: Path, withholds: Callable[[str], bool], keeps_builds: bool
    ) -> None:
        self._trees, self._git, self._folder = trees, trees.git, folder
        self._withholds, self._keeps_builds = cache(withholds), keeps_builds
        self._free: list[Copy] = []
        self._made = 0
        self.objects = folder / "objects"
        """The copies' repositories borrow these, which are only the files that runs may see."""
        (self.objects / "pack").mkdir(parents=True)
        self._packed: list[str] = []
        self.visible = cache(self._visible)
        self._commit = cache(self._committed)
        self._nearest_tag = cache(partial(nearest_tag, checkout))

    def take(self, setup: Setup, check: Callable[[], object]) -> Copy:
        tree, entries = self.visible(setup)
        copy = self._choose(tree, entries, check)
        self._prune(copy, entries)
        missing = [path for path in entries if path not in copy.stamps]
        if copy.tree != tree:
            self._git.run("read-tree", "--reset", tree, folder=copy.folder)
        if feed := os.fsencode("".join(f"{path}\0" for path in missing)):
            self._git.run("checkout-index", "--force", "--index", "-z", "--stdin", feed=feed, folder=copy.folder)
        # A clone has files that its new index knows nothing of. Any other index still describes those that were kept.
        if copy.stamps and not copy.tree:
            self._git.run("update-index", "-q", "--refresh", folder=copy.folder)
        copy.stamps |= {path: folders.stamp((copy.folder / path).lstat()) for path in missing}
        copy.tree, copy.entries, copy.is_suspect = tree, entries, False
        index = copy.folder.with_name("index")
        write_repository(copy.folder, self._commit(tree), self._nearest_tag(setup.commit), index, self.objects)
        return copy

    def give_back(self, copy: Copy) -> None:
        if copy.folder.is_dir():
            self._free.append(copy)

    def _visible(self, setup: Setup) -> tuple[str, dict[str, Entry]]:
        """The setup's tree without the hidden files."""
        self._git.fetch([setup.commit])
        entries = self._git.entries(tree := self._trees.tree_of(setup))
        if hidden := [entries.pop(path) for path in list(entries) if self._withholds(path)]:
            tree = self._git.with_entries(tree, (entry._replace(mode="0") for entry in hidden))
        return tree, entries

    def _choose(self, tree: str, entries: dict[str, Entry], check: Callable[[], object]) -> Copy:
        """The nearest free copy. While there is room, another tree gets a clone of it, so that both builds are kept."""
        nearest = min(self._free, key=lambda copy: len(copy.entries.items() ^ entries.items()), default=None)
        if nearest and (nearest.tree == tree or not self._keeps_builds):
            self._free.remove(nearest)
            return nearest
        if nearest and self._made >= _MOST_BUILDS:
            return self._free.pop(0)
        if nearest and not self._prune(nearest, nearest.entries):
            self._free.remove(nearest)
            return nearest
        self._made += 1
        # Git's index is kept beside the folder.
        new = Copy(self._folder / f"copy-{self._made}" / "tree")
        if not nearest:
            new.folder.mkdir(parents=True)
            return new
        folders.copy(nearest.folder, new.folder, check)
        new.entries = nearest.entries
        new.stamps = {path: folders.stamp((new.folder / path).lstat()) for path in nearest.stamps}
        return new

    def _prune(self, copy: Copy, entries: dict[str, Entry]) -> bool:
        """Keep only the files that are as `entries` has them, and build output. Returns whether there is any output."""
        found = dict(folders.walk(copy.folder))
        same = {
            path
            for path, about in found.items()
            if copy.is_as_written(path, about) and copy.entries[path] == entries.get(path) and not _is_folder(about)
        }
        if len(same) < len(entries) or len(same) < len(copy.entries):
            same = {path for path in same if not is_build_script(path)}
        left = {path: about for path, about in found.items() if path not in copy.entries and path not in entries}
        may_stay = reusable(left, entries.keys() - same, entries.keys() == copy.entries.keys(), copy.is_suspect)
        built = {path for path in left if self._keeps_builds and not path.startswith(".git/") and may_stay(path)}
        kept = same | built
        copy.stamps = {path: copy.stamps[path] for path in same}
        # Contents come before their folder.
        for path, about in reversed(found.items()):
            if path in kept:
                kept.add(path.rpartition("/")[0])
            else:
                (copy.folder / path).rmdir() if _is_folder(about) else (copy.folder / path).unlink()
        return bool(built)

    def _committed(self, tree: str) -> str:
        commit = packed_commit(self._git, tree, self.objects, self._packed[-1:])
        self._packed.append(tree)
        return commit


def _is_folder(about: os.stat_result) -> bool:
    return stat.S_ISDIR(about.st_mode)
