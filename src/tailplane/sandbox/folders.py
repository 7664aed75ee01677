"""Copies and removes folders that untrusted code may have written to. No link is ever followed."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator
from pathlib import Path


def walk(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Everything under a folder of our own, by relative path, each folder before its contents. It unlocks folders."""
    folder.chmod(stat.S_IRWXU)
    pending = [""]
    while pending:
        inside = pending.pop()
        with os.scandir(folder / inside) as entries:
            found = [(inside + entry.name, entry.stat(follow_symlinks=False)) for entry in entries]
        for path, about in found:
            if stat.S_ISDIR(about.st_mode):
                if about.st_mode & stat.S_IRWXU != stat.S_IRWXU:
                    (folder / path).chmod(about.st_mode | stat.S_IRWXU)
                pending.append(f"{path}/")
            yield path, about


def stamp(about: os.stat_result) -> tuple[int, ...]:
    """Changes whenever the file is written, even if its size and time are put back."""
    return about.st_ino, about.st_size, about.st_mtime_ns, about.st_ctime_ns


def remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    for name, about in reversed(list(walk(path))):
        (path / name).rmdir() if stat.S_ISDIR(about.st_mode) else (path / name).unlink()
    path.rmdir()


def copy(source: Path, target: Path, check: Callable[[], object] = lambda: None, *, linked: bool = False) -> None:
    """Copy a file or a folder, with its times. Sockets and pipes are left out.

    With `linked`, the files are hard links: replace them and never write to them, and never link a user's file.
    """

    def copy_file(old: str, new: str) -> None:
        os.link(old, new) if linked else shutil.copy2(old, new)

    target.parent.mkdir(parents=True, exist_ok=True)
    if not source.is_dir():
        copy_file(str(source), str(target))
        return
    pending, copied = [(str(source), str(target))], 0
    while pending:
        old, new = pending.pop()
        Path(new).mkdir()
        with os.scandir(old) as entries:
            for entry in entries:
                place = f"{new}/{entry.name}"
                if entry.is_symlink():
                    Path(place).symlink_to(Path(entry.path).readlink())
                elif entry.is_dir():
                    pending.append((entry.path, place))
                elif entry.is_file():
                    copy_file(entry.path, place)
                if (copied := copied + 1) % 500 == 0:
                    check()


def rewrite(file: Path, content: bytes) -> None:
    """Replace a file with a new one of the same mode, so that its other hard links keep their content."""
    mode = file.stat().st_mode
    file.unlink()
    file.write_bytes(content)
    file.chmod(mode)
