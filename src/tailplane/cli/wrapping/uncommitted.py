"""Reads a checkout's uncommitted files into memory, and writes nothing."""

import os
import stat
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_STATUS = (
    "git", "--no-optional-locks", "-c", "core.fsmonitor=", "status", "--porcelain=v2", "-z", "--branch",
    "--no-ahead-behind", "--untracked-files=all", "--no-renames", "--ignore-submodules=all",
)  # fmt: skip
_FIELDS_BEFORE_THE_PATH = {"1": 8, "u": 10, "?": 1}
# A git hook sets these.
_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class Work(NamedTuple):
    head: str
    files: dict[str, tuple[int, bytes] | None]
    """Each path's mode and bytes, or None if it is gone."""


def read_work(seconds: float, most_bytes: int) -> Work | None:
    """The current checkout's staged, unstaged and untracked files. None outside one, or past either limit."""
    deadline = time.monotonic() + seconds
    try:
        here = Path.cwd()
        if not (root := next((each for each in (here, *here.parents) if (each / ".git").exists()), None)):
            return None
        head, paths = _status(root, seconds)
        files: dict[str, tuple[int, bytes] | None] = {}
        for path, is_tracked in paths.items():
            about = _about(root / path)
            if about is None or not (stat.S_ISREG(about.st_mode) or stat.S_ISLNK(about.st_mode)):
                files |= {path: None} if is_tracked else {}
            elif (most_bytes := most_bytes - about.st_size) < 0 or time.monotonic() > deadline:
                return None
            elif is_tracked or not _is_our_output(about):
                is_link = stat.S_ISLNK(about.st_mode)
                data = os.fsencode(os.readlink(root / path)) if is_link else (root / path).read_bytes()  # noqa: PTH115
                files[path] = about.st_mode, data
    except (OSError, subprocess.SubprocessError):
        return None
    return Work(head, files)


def _status(root: Path, seconds: float) -> tuple[str, dict[str, bool]]:
    """The commit that is checked out, and whether each path that differs from it is tracked."""
    variables = {name: value for name, value in os.environ.items() if name not in _ANOTHER_REPOSITORY}
    done = subprocess.run(
        _STATUS, cwd=root, env=variables, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, check=True
    )
    head, paths = "", dict[str, bool]()
    for row in os.fsdecode(done.stdout).split("\0")[:-1]:
        if row.startswith("# branch.oid "):
            head = row.split()[2]
        elif fields := _FIELDS_BEFORE_THE_PATH.get(row[0]):
            paths.setdefault(row.split(" ", fields)[-1], row[0] != "?")
    return head, paths


def _about(file: Path) -> os.stat_result | None:
    """None if it is gone, or if a link has replaced a folder above it, which would lead to another file."""
    with suppress(FileNotFoundError, NotADirectoryError):
        return file.lstat() if file.parent.resolve() == file.parent else None
    return None


def _is_our_output(about: os.stat_result) -> bool:
    """As after `> build.log`."""
    with suppress(OSError):
        return any(os.path.samestat(about, os.fstat(stream)) for stream in (1, 2))
    return False
