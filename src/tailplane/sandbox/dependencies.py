"""What is installed in the user's checkout. Git does not track it, so a working copy lacks it."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tailplane.code.program import git_output

# An editable install builds these beside the source.
_BUILT = ("*.egg-info", "*.so", "_version.py")
_UNTRACKED = ("ls-files", "-z", "--others", "--directory")


class StandIn(NamedTuple):
    """A copy of a folder of dependencies that a run sees in the original's place."""

    original: Path | None
    """None for a virtual environment that is laid over a Python which has none."""
    copy: Path


def installed_in(checkout: Path, is_hidden: Callable[[str], bool]) -> list[Path]:
    """The untracked dependencies and build products, relative to the checkout, the shallowest first."""
    untracked = {*_listed(checkout), *(ignored := _listed(checkout, "--ignored", "--exclude-standard"))}
    found = {path for path in untracked if _holds_packages(checkout / path)}
    found |= {path for path in ignored if any(map(path.match, _BUILT)) and not (checkout / path).is_symlink()}
    visible = (path for path in found if not (is_hidden(str(path)) or is_hidden(str(path / "_"))))
    outermost = (path for path in visible if found.isdisjoint(path.parents))
    return sorted(outermost, key=lambda path: (len(path.parts), path.name != ".venv", path))


def ignored_in(checkout: Path) -> list[Path]:
    """The files and whole folders that git ignores, relative to the checkout."""
    ignored = set(_listed(checkout, "--ignored", "--exclude-standard"))
    return sorted(path for path in ignored if ignored.isdisjoint(path.parents))


def submodules_in(checkout: Path) -> list[Path]:
    rows = os.fsdecode(git_output(checkout, "ls-files", "-z", "--stage").data).split("\0")
    return [Path(row.partition("\t")[2]) for row in rows if row.startswith("160000 ")]


def edited_submodules_in(checkout: Path) -> list[str]:
    """Those with uncommitted edits, which no commit of the checkout holds."""
    if not submodules_in(checkout):
        return []
    status = ("--no-optional-locks", "status", "--porcelain=v2", "-z", "--untracked-files=no", "--no-renames")
    rows = (row.split(" ", 8) for row in os.fsdecode(git_output(checkout, *status).data).split("\0"))
    return [row[8] for row in rows if row[0] == "1" and row[2].startswith("S") and row[2][2] == "M"]


def is_venv(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg")  # noqa: PTH113 (`is_file` raises where it may not look)


def program_folders(installed: Sequence[Path], checkout: Path) -> list[Path]:
    """What activating the checkout's own environment would put on the PATH."""
    top = [path for path in installed if len(path.parts) == 1]
    venvs = [path / "bin" for path in top if is_venv(checkout / path)]
    return [*venvs[:1], *(path / ".bin" for path in top if path.name == "node_modules")]


def editable_folders(installed: Sequence[Path], checkout: Path) -> list[Path]:
    """The checkout's folders that its virtual environments import from."""
    files = (file for path in installed for file in (checkout / path).glob("lib/python*/site-packages/*.pth"))
    named = (Path(line) for file in files for line in file.read_text(errors="replace").splitlines())
    return [path.relative_to(checkout) for path in named if path.is_relative_to(checkout)]


@contextmanager
def room_for(installed: Sequence[Path], tree: Path) -> Iterator[list[Path]]:
    """Yield the installed paths that are free in the tree, and remove their mount points or links afterwards."""

    def in_a_real_folder(path: Path) -> bool:
        parent = tree / path.parent
        return os.path.realpath(parent) == str(parent) and parent.is_dir()

    placed = [path for path in installed if in_a_real_folder(path) and not os.path.lexists(tree / path)]
    try:
        yield placed
    finally:
        for path in filter(in_a_real_folder, placed):
            with suppress(OSError):
                place = tree / path
                place.rmdir() if place.is_dir() and not place.is_symlink() else place.unlink()


def _listed(checkout: Path, *options: str) -> list[Path]:
    return list(map(Path, os.fsdecode(git_output(checkout, *_UNTRACKED, *options).data).split("\0")[:-1]))


def _holds_packages(folder: Path) -> bool:
    if folder.name == "vendor":
        return (folder / "autoload.php").is_file()
    return folder.is_dir() if folder.name == "node_modules" else is_venv(folder)
