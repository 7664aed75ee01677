"""Checks that a run used its own copy's code, and not an installed or built form of another commit's."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from pathlib import Path
from uuid import uuid4

from tailplane.facts.proof import RunResult
from tailplane.runner.dependencies.installed import own_distributions
from tailplane.runner.proving.trees import Trees
from tailplane.sandbox.pythons import Python
from tailplane.working_copy.private_git import SUBMODULE, Entry

_NATIVE_SOURCE = re.compile(r".*\.(?:c|cc|cpp|cxx|h|hh|hpp|pyx|pxd|pxi|rs|f|f90|cu|zig)")
_MOST_BYTES_READ = 1 << 20
# Python imports it at start-up, in place of the environment's own, which it then imports. It must suit old Pythons.
_PROBE = """\
import atexit, os, sys

def note(name=os.environ.get("TAILPLANE_IMPORTS"), watched=(".py", ".so")):
    files = [getattr(module, "__dict__", dict()).get("__file__") for module in list(sys.modules.values())
             if type(module) is type(sys)]
    if name:
        with open(name, "ab") as out:
            out.writelines(os.fsencode(file) + b"\\n" for file in files if str(file).endswith(watched))

atexit.register(note)
sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
itself = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    sys.modules["sitecustomize"] = itself
"""


class ImportCheck:
    """Python's imports are watched only where something could stand in for the copy's code."""

    def __init__(
        self,
        trees: Trees,
        checkout: Path,
        python: Python | None,
        built: Collection[Path],
        folder: Path,
        same_path: bool,
    ) -> None:
        self._trees, self._checkout, self._same_path = trees, checkout, same_path
        self._head = trees.git.entries(trees.head)
        self._built = {path.name for path in built if path.suffix == ".so"}
        self._installed: dict[str, tuple[Path, str]] = {}
        """The project's files in `site-packages`: their path there, the file, and the tree's path for it."""
        self._find_installed(python)
        self.is_needed = bool(self._built or self._installed or (python and not same_path))
        self.probe, self.notes = folder / "probe", folder / "imports"
        for each in (self.probe, self.notes):
            each.mkdir()
        (self.probe / "sitecustomize.py").write_text(_PROBE)

    def variables(self) -> dict[str, str]:
        """For one run."""
        wanted = {"PYTHONPATH": str(self.probe), "TAILPLANE_IMPORTS": str(self.notes / uuid4().hex)}
        return wanted if self.is_needed else {}

    def doubt(self, variables: Mapping[str, str], tree: str, entries: Mapping[str, Entry], result: RunResult) -> str:
        """Why the result of the run that had these variables cannot be trusted. Empty if it can."""
        for file in self._imported(variables):
            _, is_installed, inside = file.rpartition("-packages/")
            if is_installed and inside in self._installed:
                installed, path = self._installed[inside]
                if installed.read_bytes() != self._trees.read(tree, path):
                    return (
                        f"Python imported an installed copy of {path}, and not the one under test: "
                        "install the project with `pip install -e`."
                    )
            elif not (self._same_path or is_installed) and (path := self._in_the_checkout(file)) in self._head:
                if entries.get(path) != self._head[path]:
                    return f"Python imported {path} from the checkout, and not from the copy under test."
            # A pass shows that the failure is gone, whatever was built. A failure may be the built file's.
            elif result == "failed" and (name := Path(file).name) in self._built and self._other_sources(entries):
                return f"{name} was built from other sources than this run's: give a test command that builds it."
        moved = (path for path, entry in entries.items() if entry.mode == SUBMODULE and entry != self._head.get(path))
        if result == "failed" and not self._same_path and (submodule := next(moved, None)):
            return (
                f"The submodule {submodule} was moved between the commits tried, and runs cannot move it back: "
                "check what its update brought."
            )
        return ""

    def _find_installed(self, python: Python | None) -> None:
        trees = self._trees
        if not (own := own_distributions(python, self._checkout, self._head, partial(trees.read, trees.head))):
            return
        by_name: dict[str, list[str]] = {}
        for path in self._head:
            by_name.setdefault(path.rpartition("/")[2], []).append(path)
        for each in own:
            for inside in each.files():
                name, file = inside.rpartition("/")[2], each.record.parent / inside
                paths = [path for path in by_name.get(name, ()) if f"/{path}".endswith(f"/{inside}")]
                if name.endswith(".so"):
                    self._built.add(name)
                elif paths and name.endswith(".py") and file.is_file():
                    self._installed[inside] = (file, min(paths, key=len))

    def _imported(self, variables: Mapping[str, str]) -> Iterable[str]:
        note = Path(variables.get("TAILPLANE_IMPORTS", os.devnull))
        if note.is_symlink() or not note.is_file():
            return ()
        with note.open("rb") as lines:
            found = os.fsdecode(lines.read(_MOST_BYTES_READ)).splitlines()
        note.unlink()
        return sorted(set(found))

    def _in_the_checkout(self, file: str) -> str:
        real = Path(os.path.realpath(file))
        return real.relative_to(self._checkout).as_posix() if real.is_relative_to(self._checkout) else ""

    def _other_sources(self, entries: Mapping[str, Entry]) -> bool:
        return any(_NATIVE_SOURCE.fullmatch(path) for path, _ in entries.items() ^ self._head.items())
