"""A server's or a runner's own copy of a repository on a forge: all its history, and no files checked out."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from filelock import FileLock, Timeout

from tailplane.code.checkout import Checkout
from tailplane.code.program import git_output
from tailplane.facts.errors import BadInput, ServiceError
from tailplane.files import make_private_folder
from tailplane.forges.git.remotes import Origin, init_for


@dataclass(frozen=True)
class CheckoutAt(Checkout):
    """Reads as if `head` were checked out, so that requests for several commits can share one folder."""

    head: str
    head_branch: str | None

    def branch(self) -> str | None:
        return self.head_branch

    def resolve(self, rev: str) -> str | None:
        return super().resolve(re.sub(r"^HEAD(?=$|[~^])", self.head, rev))

    def is_dirty(self) -> bool:
        return False


@dataclass(frozen=True)
class Mirror(CheckoutAt):
    url: str

    @classmethod
    def of(cls, url: str, shelf: Path, commit: str | None, branch: str | None) -> Self:
        """Update the mirror, since rules are read from its default branch. With no commit, use that branch's tip."""
        root = shelf / sha256(url.lower().encode()).hexdigest()[:32]
        origin = Origin(url, root)
        make_private_folder(shelf)
        tips, default = Origin(url, shelf).branches()
        if not tips or default is None:
            raise BadInput(f"{url} has no default branch with commits: push one first.")
        if not commit and branch and branch not in tips:
            raise BadInput(f"{url} has no branch {branch}: push it, or name another.")
        with FileLock(root.with_suffix(".lock")):
            root.mkdir(exist_ok=True)
            os.utime(root)  # Pruning goes by this.
            init_for(root, tips[default])
            git_output(root, "config", "remote.origin.url", url)
            origin.fetch_branches()
            git_output(root, "symbolic-ref", "refs/remotes/origin/HEAD", f"refs/remotes/origin/{default}")
        branch = branch or (None if commit else default)
        mirror = cls(root, commit or f"refs/heads/{branch}", branch if branch in tips else None, url)
        if commit:
            mirror.obtain(commit)
        if not (head := mirror.resolve("HEAD")):
            raise BadInput(f"{url} has no commit {commit or branch}: push it first.")
        return replace(mirror, head=head)

    def obtain(self, commit: str, ref: str | None = None) -> None:
        """Fetch a commit that is on no branch, such as a fork's."""
        if self.resolve(commit):
            return
        try:
            with FileLock(self.root.with_suffix(".lock")):
                Origin(self.url, self.root).fetch(ref or commit)
        except ServiceError as error:
            raise BadInput(f"Commit {commit[:12]} could not be fetched, so check that it is pushed. {error}") from error


def mirrors_unused_since(shelf: Path, since: datetime) -> list[Path]:
    return [root for root in sorted(shelf.glob("*")) if _is_unused(root, since)]


def drop_mirror(root: Path, since: datetime, *, dry_run: bool) -> int | None:
    """Delete a mirror and return its size in bytes, or None if it is in use again. It is fetched anew if needed."""
    with suppress(Timeout), FileLock(root.with_suffix(".lock"), timeout=0):
        if _is_unused(root, since):
            size = sum(file.lstat().st_size for file in root.rglob("*") if not file.is_dir())
            if not dry_run:
                # Moved first, so that a removal that is cut short leaves no half of a repository in its place.
                with TemporaryDirectory(prefix="pruned-", dir=root.parent) as bin_:
                    root.rename(Path(bin_, root.name))
            return size
    return None


def _is_unused(root: Path, since: datetime) -> bool:
    with suppress(FileNotFoundError):
        return root.is_dir() and not root.is_symlink() and root.stat().st_mtime < since.timestamp()
    return False
