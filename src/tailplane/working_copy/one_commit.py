"""A repository for tests and tools that need one. Its one commit equals the files: no history, remote or hook."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from tailplane.code.program import run_git
from tailplane.working_copy.private_git import PrivateGit


def packed_commit(git: PrivateGit, tree: str, objects: Path, already_packed: Sequence[str] = ()) -> str:
    """Commit the tree, and write what it holds to the folder of `objects`, less what those other trees hold."""
    commit = git.word("commit-tree", "-m", "Experiment", tree)
    wanted = "".join([f"{commit}\n", *(f"^{other}\n" for other in already_packed)])
    packing = ("pack-objects", "--quiet", "--revs", "--window=0", "--compression=0", "--no-sparse")
    (objects / "pack").mkdir(parents=True, exist_ok=True)
    git.run(*packing, str(objects / "pack/pack"), feed=wanted.encode())
    return commit


def nearest_tag(checkout: Path, commit: str) -> str | None:
    """Tools such as setuptools-scm take the version from it."""
    for name in (commit, "HEAD"):
        if not (found := run_git(checkout, "describe", "--tags", "--abbrev=0", name)).status:
            return found.text.strip() if ".." not in found.text else None
    return None


def write_repository(
    folder: Path, commit: str, tag: str | None, index: Path, borrowed: Path | None = None, ignored: Iterable[str] = ()
) -> None:
    """The commit's objects are in the folder's own `.git/objects`, or else in `borrowed`."""
    is_sha256 = len(commit) > 40
    config = f"[core]\nrepositoryformatversion = {int(is_sha256)}\nautocrlf = false\nhooksPath = .git/hooks\n"
    config += "[extensions]\nobjectformat = sha256\n" if is_sha256 else ""
    files = {
        "HEAD": b"ref: refs/heads/main\n",
        "config": config.encode(),
        "index": index.read_bytes(),
        "info/attributes": b"* -text -filter -ident !eol !working-tree-encoding\n",
        "info/exclude": os.fsencode("".join(map(_pattern_for, ignored))),
        "objects/info/alternates": os.fsencode(borrowed) + b"\n" if borrowed else b"",
        **{f"refs/{ref}": f"{commit}\n".encode() for ref in ("heads/main", *([f"tags/{tag}"] if tag else []))},
    }
    for name, content in files.items():
        if content:
            (file := folder / ".git" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)


def _pattern_for(path: str) -> str:
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?") + "\n"
