"""Which paths may be changed."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import PurePosixPath

from tailplane.facts.errors import BadInput
from tailplane.working_copy.private_git import SUBMODULE, SYMLINK, Entry

_NAME_BYTES, _PATH_BYTES = 255, 1000
# NTFS drops trailing dots and spaces, reads what follows a colon as a stream, and gives `.git` a short name.
_GIT = re.compile(r"(?:\.git|git~\d+)[. ]*(?::.*)?")


class OffLimits(BadInput):
    """No agent may make this change. The message quotes nothing."""


def names_git(name: str) -> bool:
    """Whether some file system takes the name for `.git`. HFS+ skips invisible characters."""
    visible = "".join(char for char in name if unicodedata.category(char) != "Cf")
    return bool(_GIT.fullmatch(unicodedata.normalize("NFKC", visible).casefold()))


def tree_path(path: str) -> str:
    """The one spelling that git, and so the rules, know a path by."""
    if any(unicodedata.category(char) in ("Cc", "Cs") for char in path):
        raise OffLimits("The path holds a control character or is not UTF-8: choose a plain name.")
    names = re.split(r"[/\\]", path)
    if ".." in names or re.match(r"[/\\]|[A-Za-z]:", path):
        raise OffLimits("The path is absolute or holds `..`: give a path from the repository's root.")
    if any(map(names_git, names)):
        raise OffLimits("Nothing in or named `.git` may be changed.")
    if "\\" in path:
        raise BadInput("The path holds a backslash: separate folders with `/`.")
    if names[-1] in ("", "."):
        raise BadInput("The path names a folder: give the path of a file.")
    if len(path.encode()) > _PATH_BYTES or any(len(name.encode()) > _NAME_BYTES for name in names):
        raise BadInput("The path is too long: choose a shorter one.")
    return str(PurePosixPath(path))


def entry_at(path: str, entries: Mapping[str, Entry]) -> Entry | None:
    """The file or link at a tree path, or None where a new file could go."""
    above = [entries[name] for name in map(str, PurePosixPath(path).parents) if name in entries]
    found = entries.get(path)
    if any(entry and entry.mode == SUBMODULE for entry in (*above, found)):
        raise OffLimits("The path is in a submodule, which is another repository: change a file of this one.")
    if any(entry.mode == SYMLINK for entry in above):
        raise OffLimits("The path leads through a symbolic link: give the file's own path.")
    if above:
        raise BadInput(f"{above[0].path!r} is a file, so nothing can be under it: choose another path.")
    if not found and any(other.startswith(f"{path}/") for other in entries):
        raise BadInput(f"{path!r} is a folder: give the path of a file.")
    return found
