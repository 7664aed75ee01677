"""Uncommitted work as a commit that nothing refers to. Only objects are added to the checkout, and git prunes them."""

import os
import stat
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tailplane.code.program import UNSAFE_GIT_VARIABLE, git_output
from tailplane.facts.errors import ServiceError

Files = Mapping[str, tuple[int, bytes] | None]
"""Each changed path's mode and bytes, or None if it is gone."""

_SECONDS = 120
# With these git runs no hook, and keeps the whole index in the one temporary file.
_SETTINGS = (
    f"core.hooksPath={os.devnull}", "core.fsmonitor=", "core.splitIndex=false", "core.sparseCheckout=false",
    "core.safecrlf=false", "i18n.commitEncoding=UTF-8",
)  # fmt: skip


def take_snapshot(root: Path, parent: str, files: Files) -> str:
    """The commit of `parent` with these files, or `parent` if they change nothing. Filters apply, as in `git add`."""
    with _staging(root, parent) as staging:
        present = {path: file for path, file in files.items() if file}
        for path, (mode, data) in present.items():
            (copy := staging.folder / path).parent.mkdir(parents=True, exist_ok=True)
            if stat.S_ISLNK(mode):
                copy.symlink_to(os.fsdecode(data))
            else:
                copy.write_bytes(data)
                copy.chmod(0o755 if mode & stat.S_IXUSR else 0o644)
        for options, paths in (("--force-remove",), files.keys() - present), (("--add", "--replace"), present):
            staging.git("update-index", *options, "-z", "--stdin", feed=os.fsencode("".join(f"{p}\0" for p in paths)))
        return staging.commit()


def snapshot_patch(root: Path, snapshot: str) -> bytes | None:
    """What `rebuild_snapshot` needs, or None if it is too large. Binary files are not encoded, so can be searched."""
    options = ("-p", "--text", "--unified=0", "--full-index", "--no-renames", "--no-commit-id")
    patch = git_output(root, "diff-tree", *options, snapshot)
    return None if patch.cut else patch.data


def rebuild_snapshot(root: Path, parent: str, patch: bytes) -> str:
    """Makes the same commit again, once git has pruned it."""
    with _staging(root, parent) as staging:
        staging.git("apply", "--cached", "--unidiff-zero", "--whitespace=nowarn", feed=patch)
        return staging.commit()


@dataclass(frozen=True)
class _Staging:
    """The checkout's objects and settings, with a work tree and an index of its own."""

    git_dir: str
    folder: Path
    parent: str

    def git(self, *arguments: str, feed: bytes = b"", variables: Mapping[str, str] = {}) -> str:
        inherited = {name: value for name, value in os.environ.items() if not UNSAFE_GIT_VARIABLE.fullmatch(name)}
        own = {"GIT_DIR": self.git_dir, "GIT_WORK_TREE": str(self.folder), "GIT_INDEX_FILE": f"{self.folder}.index"}
        command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
        environment = inherited | own | dict(variables)
        try:
            done = subprocess.run(
                command, cwd=self.folder, env=environment, input=feed, capture_output=True, timeout=_SECONDS, check=True
            )
        except subprocess.SubprocessError as error:
            why = (getattr(error, "stderr", None) or b"it took too long").decode(errors="replace").partition("\n")[0]
            raise ServiceError(f"git could not take a snapshot of the uncommitted work ({why}): commit it.") from None
        return done.stdout.decode().strip()

    def commit(self) -> str:
        """Its id depends only on the parent and the files."""
        tree = self.git("write-tree", "--missing-ok")
        before, date = self.git("rev-list", "-1", "--format=%T %ct", self.parent, "--").split()[-2:]
        if tree == before:
            return self.parent
        identity = {"NAME": "tailplane", "EMAIL": "tailplane@localhost", "DATE": f"@{date} +0000"}
        variables = {f"GIT_{who}_{key}": value for who in ("AUTHOR", "COMMITTER") for key, value in identity.items()}
        return self.git(
            "commit-tree", "--no-gpg-sign", "-p", self.parent, "-m", "Uncommitted work", tree, variables=variables
        )


@contextmanager
def _staging(root: Path, parent: str) -> Iterator[_Staging]:
    git_dir = os.fsdecode(git_output(root, "rev-parse", "--absolute-git-dir").data).removesuffix("\n")
    with TemporaryDirectory(prefix="tailplane-snapshot-") as temporary:
        staging = _Staging(git_dir, Path(temporary, "tree"), parent)
        staging.folder.mkdir()
        staging.git("read-tree", parent)
        yield staging
