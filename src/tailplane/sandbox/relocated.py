"""Runs with no sandbox, one at a time. Everything that names the checkout is turned to a copy of it.

The dependencies are copied too, since a command such as `npm ci` or `pip install -e .` would rewrite the user's.
"""

import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from tailplane.sandbox import folders
from tailplane.sandbox.dependencies import StandIn, ignored_in, installed_in, is_venv, program_folders, submodules_in
from tailplane.sandbox.jvm_caches import JvmCaches
from tailplane.sandbox.limits import MIB, Limits
from tailplane.sandbox.process import Finished, supervise
from tailplane.sandbox.pythons import Python
from tailplane.sandbox.run import Extras, Project, cleared_environment, require_posix, scratch_folder
from tailplane.sandbox.secret_values import masked, values_in
from tailplane.sandbox.toolchains import Toolchains, find_toolchains

# Made from the checkout's code, so they would bring it into a run of another commit.
_MADE_FROM_THE_CODE = re.compile(
    r"__pycache__|\..*cache.*|\.(?:tox|nox|hypothesis|coverage.*|nyc_output|gradle|next|nuxt|turbo|svelte-kit|tailplane)"
    r"|target|_?build|cmake-build-.*|CMakeFiles|CMakeCache\.txt|dist|out|obj|coverage|htmlcov"
    r"|.*\.(?:py[co]|[oad]|class|tsbuildinfo|log)"
)
MOST_IGNORED_BYTES = 256 * MIB
_LONGEST_SCRIPT = 1 << 17
_IN_A_VENV = ("bin/*", *(f"lib/*/site-packages/{name}" for name in ("*.pth", "*.egg-link", "_*editable*.py")))
# The first would lead git to the user's repository, and the others are files that the CI job reads back.
_NOT_INHERITED = re.compile(r"GIT_(?:DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|OBJECT_DIRECTORY|PREFIX)|OLDPWD")
_READ_BY_THE_JOB = ("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY")


def ignored_inputs(checkout: Path) -> list[Path]:
    """The ignored files and folders that are neither dependencies nor known to be made from the code."""
    installed = installed_in(checkout, lambda _: False)
    return [
        path
        for path in ignored_in(checkout)
        if not (_MADE_FROM_THE_CODE.fullmatch(path.name) or any(map(path.is_relative_to, installed)))
    ]


class Relocated:
    """With `inherits`, runs get the user's variables, home folder and ignored files. Otherwise they get none."""

    def __init__(self, project: Project, python: Python | None, folder: Path, inherits: bool) -> None:
        require_posix()
        self._project, self._python, self._folder, self._inherits = project, python, folder, inherits
        checkout = project.checkout
        # Always the same path, since compilers record it.
        self.place = folder / "at" / (checkout.name or "project")
        self.place.parent.mkdir(parents=True)
        self._installed = installed_in(checkout, project.withholds)
        self._moves = {checkout: self.place}
        self._outer: Path | None = None
        if python and not (python.venv and python.venv.resolve().is_relative_to(checkout)):
            self._outer = folder / "python"
            self._moves |= {python.venv: self._outer} if python.venv else {}
        elif python and python.venv:
            # The checkout may have been reached through a link when it was installed.
            self._moves[python.venv] = self.place / python.venv.resolve().relative_to(checkout)
        self._copies: dict[Path, Path] = {}
        self._stamps: dict[Path, object] = {}
        self._submodules = [path for path in submodules_in(checkout) if inherits and (checkout / path).is_dir()]
        ignored = list(self._needed_but_ignored()) if inherits else []
        self.too_large = [path for path in ignored if not _is_small(checkout / path)]
        """The ignored files and folders that runs go without."""
        self._ignored = [*self._submodules, *(path for path in ignored if path not in self.too_large)]

    def run(
        self, tree: Path, command: Sequence[str], limits: Limits, check: Callable[[], object], extras: Extras
    ) -> Finished:
        with ExitStack() as stack:
            scratch = stack.enter_context(scratch_folder())
            stack.enter_context(_lent(tree, self.place))
            for path in self._submodules:
                with suppress(OSError):
                    (self.place / path).rmdir()
            for path in filter(self._has_room, (path for path in self._ignored if path not in extras.without)):
                stack.enter_context(self._lend_ignored(path, check))
            secrets = values_in(self.place, self._project.is_secret) if self._ignored else set()
            installed = list(filter(self._has_room, self._installed))
            for path in installed:
                stack.enter_context(_lent(self._dependencies(path, extras.stand_ins, check), self.place / path))
                for cache in (".cache", ".vite") if path.name == "node_modules" else ():
                    folders.remove(self.place / path / cache)
            if self._outer:
                stack.enter_context(_lent(self._outer_python(extras.stand_ins, check), self._outer))
            environment = self._environment(scratch, installed)
            for name, value in extras.variables.items():
                kept = environment.get(name) if name in ("PYTHONPATH", "LD_PRELOAD") else None
                environment[name] = os.pathsep.join(filter(None, [self._moved(value), kept]))
            finished = supervise(list(map(self._moved, command)), environment, [self.place, scratch], limits, check)
        # Errors are compared with the log's, which names the checkout.
        output = finished.output.replace(os.fsencode(self.place), os.fsencode(self._project.checkout))
        return finished._replace(output=masked(output, secrets))

    def _environment(self, scratch: Path, installed: Sequence[Path]) -> dict[str, str]:
        checkout = self._project.checkout
        if self._inherits:
            found = {name: self._moved(text) for name, text in os.environ.items() if not _NOT_INHERITED.fullmatch(name)}
            found |= {name: str(scratch / name) for name in _READ_BY_THE_JOB if name in found}
            found |= {"HOME": str(Path.home())}
            found |= {"CARGO_TARGET_DIR": str(self.place / "target")} if "CARGO_TARGET_DIR" in found else {}
        else:
            programs = [self.place / path for path in program_folders(installed, checkout)]
            found = cleared_environment(self._toolchains, programs) | {"HOME": str(scratch / "home")}
            found |= JvmCaches().furnish(scratch / "home", scratch / "home") | {"PATH": self._moved(found["PATH"])}
        if self._outer and self._python and not self._python.venv:
            found["PATH"] = os.pathsep.join([str(self._outer / "bin"), found.get("PATH", os.defpath)])
            found["PYTHONUSERBASE"] = str(self._python.libraries[0].parents[2])
        return found | {"TMPDIR": str(scratch / "tmp"), "PWD": str(self.place)}

    @cached_property
    def _toolchains(self) -> Toolchains:
        return find_toolchains(())

    def _moved(self, text: str) -> str:
        names = "|".join(re.escape(str(path)) for path in sorted(self._moves, reverse=True))
        return re.sub(rf"(?<![\w.-])(?:{names})(?![\w.-])", lambda found: str(self._moves[Path(found[0])]), text)

    def _has_room(self, path: Path) -> bool:
        parent = self.place / path.parent
        return os.path.realpath(parent) == str(parent) and parent.is_dir() and not os.path.lexists(self.place / path)

    def _needed_but_ignored(self) -> Iterator[Path]:
        """Such as `.env` and generated files."""
        project = self._project
        for path in ignored_inputs(project.checkout):
            source = project.checkout / path
            if (
                project.withholds(str(path))
                or project.withholds(str(path / "_"))
                or self._folder.is_relative_to(source)
            ):
                continue
            if (source.is_file() or source.is_dir()) and not is_venv(source):
                yield path

    @contextmanager
    def _lend_ignored(self, path: Path, check: Callable[[], object]) -> Iterator[None]:
        """It is copied again if a run has written to it."""
        copy = self._folder / "ignored" / path
        if not os.path.lexists(copy) or self._stamps.get(path) != _stamps(copy):
            folders.remove(copy)
            folders.copy(self._project.checkout / path, copy, check)
            for name, _ in list(folders.walk(copy)) if copy.is_dir() else ():
                # A submodule's or a work tree's `.git` leads to the user's repository.
                if self._project.withholds(str(path / name)) or Path(name).name in ("__pycache__", ".git"):
                    folders.remove(copy / name)
            self._turn_links(copy, self._project.checkout / path)
            self._stamps[path] = _stamps(copy)
        with _lent(copy, self.place / path):
            yield

    def _dependencies(self, path: Path, stand_ins: Sequence[StandIn], check: Callable[[], object]) -> Path:
        original = self._project.checkout / path
        swapped = (copy for other, copy in stand_ins if other and other.resolve() == original.resolve())
        source = next(swapped, original)
        return self._copy_of(source, original, lambda to: folders.copy(source, to, check, linked=source != original))

    def _outer_python(self, stand_ins: Sequence[StandIn], check: Callable[[], object]) -> Path:
        python = self._python
        assert python
        swapped = next((copy for original, copy in stand_ins if original == python.venv), None)

        def make(copy: Path) -> None:
            folders.copy(swapped, copy, check, linked=True) if swapped else python.copy_to(copy, check)
            if not python.venv:
                self._turn_editable_installs(python, next(copy.glob("lib/*/site-packages")))

        return self._copy_of(swapped or python.executable, python.venv or python.scripts, make)

    def _turn_editable_installs(self, python: Python, layer: Path) -> None:
        """The layer is searched first, so these copies win over the originals."""
        for library in reversed(python.libraries):
            for file in (*library.glob("*.pth"), *library.glob("_*editable*.py")):
                if "editable" in file.name or os.fsencode(self._project.checkout) in file.read_bytes():
                    (layer / file.name).unlink(missing_ok=True)
                    (layer / file.name).write_bytes(file.read_bytes())

    def _copy_of(self, source: Path, original: Path, make: Callable[[Path], object]) -> Path:
        copy = self._copies.setdefault(source, self._folder / f"dependencies-{len(self._copies)}")
        if not os.path.lexists(copy):
            make(copy)
            self._turn_links(copy, original)
            for file in (file for pattern in _IN_A_VENV for file in copy.glob(pattern)) if is_venv(copy) else ():
                self._turn_text(file)
            for shim in copy.glob(".bin/*"):
                self._turn_text(shim)
        return copy

    def _turn_text(self, file: Path) -> None:
        if file.is_symlink() or not file.is_file() or file.stat().st_size > _LONGEST_SCRIPT:
            return
        if "\0" not in (text := os.fsdecode(file.read_bytes())) and (moved := self._moved(text)) != text:
            folders.rewrite(file, os.fsencode(moved))

    def _turn_links(self, copy: Path, original: Path) -> None:
        """A link into the checkout must lead into its copy, and one out of the checkout must still lead there."""
        for name in (
            (name for name, about in folders.walk(copy) if stat.S_ISLNK(about.st_mode)) if copy.is_dir() else ()
        ):
            target = (link := copy / name).readlink()
            whole = os.path.normpath((original / name).parent / target)
            if target.is_absolute() or self._moved(whole) == whole:
                link.unlink()
                link.symlink_to(self._moved(whole))


@contextmanager
def _lent(source: Path, place: Path) -> Iterator[None]:
    """Moved and not linked, since Node and Python resolve a link and would then look beside the source."""
    source.rename(place)
    try:
        yield
    finally:
        # The run may have removed it, or put a link in its place.
        with suppress(OSError):
            if os.path.realpath(place.parent) == str(place.parent):
                place.unlink() if place.is_symlink() else place.rename(source)


def _stamps(path: Path) -> object:
    if path.is_dir():
        return {name: folders.stamp(about) for name, about in folders.walk(path)}
    # Moving a file changes the last part of its stamp.
    return folders.stamp(path.lstat())[:-1]


def _is_small(path: Path) -> bool:
    size = path.stat().st_size
    for parent, _, names in os.walk(path):
        size += sum(max(Path(parent, name).lstat().st_size, 4096) for name in names)
        if size > MOST_IGNORED_BYTES:
            break
    return size <= MOST_IGNORED_BYTES
