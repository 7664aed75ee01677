"""A command, run on a copy of a project with the dependencies of the user's checkout."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from tailplane.facts.errors import BadInput
from tailplane.rules.secret_files import is_secret_file
from tailplane.sandbox.bubblewrap import NoSandbox, check_sandbox, wrapped
from tailplane.sandbox.dependencies import StandIn, editable_folders, installed_in, is_venv, program_folders, room_for
from tailplane.sandbox.jvm_caches import JvmCaches
from tailplane.sandbox.limits import Limits
from tailplane.sandbox.mounts import HOME, Mounts, source_of, without_credentials
from tailplane.sandbox.process import Finished, supervise
from tailplane.sandbox.secret_values import masked, values_in
from tailplane.sandbox.toolchains import Toolchains, find_toolchains

_VARIABLES = {
    "CI": "true",
    "LANG": "C.UTF-8",
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONUNBUFFERED": "1",
    # Package managers would otherwise try to install before they run anything.
    "UV_NO_SYNC": "1",
    "UV_OFFLINE": "1",
    "CARGO_NET_OFFLINE": "true",
    "GOPROXY": "off",
    "npm_config_offline": "true",
    "npm_config_update_notifier": "false",
}


@dataclass(frozen=True)
class Project:
    tree: Path
    """A disposable folder of the files to run."""
    checkout: Path
    private: tuple[Path, ...] = ()
    """Folders of this machine that must not show, wherever they are."""
    is_hidden: Callable[[str], bool] = lambda _: False
    is_secret: Callable[[str], bool] = is_secret_file
    """Whether a file's values are masked in the output."""

    def withholds(self, path: str) -> bool:
        """Whether a path from the project's root is absent from a run."""
        return self.is_hidden(path) or any(map((self.checkout / path).is_relative_to, self._private_inside))

    @property
    def _private_inside(self) -> list[Path]:
        return [folder for folder in self.private if self.checkout in folder.parents]


@dataclass(frozen=True)
class Extras:
    """What one run gets beyond the project and its dependencies."""

    variables: Mapping[str, str] = field(default_factory=dict)
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    stand_ins: tuple[StandIn, ...] = ()
    without: tuple[Path, ...] = ()
    """Ignored files and folders that other runs get, and this one does not."""


class Place(Protocol):
    def run(
        self, tree: Path, command: Sequence[str], limits: Limits, check: Callable[[], object], extras: Extras
    ) -> Finished: ...


class Sandbox:
    """Searches the machine and the checkout once, for any number of runs. Several may go on at a time."""

    def __init__(self, project: Project) -> None:
        check_sandbox()
        self._checkout, self._private = project.checkout, project.private
        self._installed = installed_in(project.checkout, project.withholds)
        self._jvm_caches = JvmCaches()
        self._survey = cache(self._surveyed)

    def run(
        self, tree: Path, command: Sequence[str], limits: Limits, check: Callable[[], object], extras: Extras
    ) -> Finished:
        """The tree is mounted at the checkout's path, where editable installs look for it."""
        checkout = self._checkout
        toolchains, cleaned = self._survey(extras.stand_ins)
        with scratch_folder() as scratch, room_for(self._installed, tree) as installed:
            mounts = Mounts(scratch, extras.stand_ins)
            mounts.share_machine(replace(toolchains, shared={*toolchains.shared, *extras.readable}), checkout)
            mounts.replace(cleaned)
            mounts.withhold([*self._private, *toolchains.withheld, Path.home()])
            for folder in extras.writable:
                mounts.bind(folder, folder)
            mounts.bind(tree, checkout)
            for path in installed:
                mounts.share_installed(checkout / path)
            mounts.replace(cleaned)
            mounts.withhold(self._private)
            programs = [copy / "bin" for original, copy in extras.stand_ins if not original]
            programs += (checkout / path for path in program_folders(installed, checkout))
            environment = cleared_environment(toolchains, programs) | {"HOME": str(HOME)}
            environment |= self._jvm_caches.furnish(scratch / "home", HOME) | dict(extras.variables)
            command = wrapped(command, mounts.arguments, checkout, limits)
            finished = supervise(command, environment, [tree, scratch, *extras.writable], limits, check)
        if finished.status and finished.output.startswith(b"bwrap: "):
            raise NoSandbox(f"`bwrap` failed ({finished.output.decode(errors='replace').splitlines()[0][:200]})")
        return finished

    def _surveyed(self, stand_ins: tuple[StandIn, ...]) -> tuple[Toolchains, dict[Path, bytes]]:
        installed = [self._checkout / path for path in self._installed]
        toolchains = find_toolchains(filter(is_venv, installed))
        for layer in (copy for original, copy in stand_ins if not original):
            toolchains.add_installation(layer)
        self._jvm_caches.share(toolchains)
        return toolchains, without_credentials(source_of(path, stand_ins) for path in (*toolchains.shared, *installed))


def run(
    project: Project,
    script: str,
    arguments: Sequence[str] = (),
    *,
    limits: Limits,
    sandboxed: bool = True,
    check: Callable[[], object] = lambda: None,
    stand_ins: tuple[StandIn, ...] = (),
    outside: Place | None = None,
    go_cache: Path | None = None,
) -> Finished:
    """`script` is shell text, and `arguments` are its `$@`. The project's paths hold no symbolic links.

    With no sandbox, `stand_ins` need an `outside` place that can show them.
    The run gets a copy of `go_cache`, so that it cannot plant a build or a test's result for a later run.
    """
    place = Sandbox(project) if sandboxed else outside
    assert place or not stand_ins
    require_posix()
    command = shell(script, arguments)
    _remove_withheld(project)
    secrets = values_in(project.tree, project.is_secret)
    with TemporaryDirectory(prefix="tailplane-go-", ignore_cleanup_errors=True) as folder:
        extras = Extras(stand_ins=stand_ins)
        if go_cache:
            own = shutil.copytree(go_cache, Path(folder, "go-build").resolve())
            extras = replace(extras, variables={"GOCACHE": str(own)}, writable=(own,))
        if place:
            finished = place.run(project.tree, command, limits, check, extras)
        else:
            finished = _run_unsandboxed(project, command, limits, check, extras)
    return finished._replace(output=masked(finished.output, secrets))


def shell(script: str, arguments: Sequence[str] = ()) -> list[str]:
    return ["/bin/sh", "-c", script, "sh", *arguments]


def require_posix() -> None:
    if os.name != "posix":
        raise BadInput("Tests and commands need Linux or macOS: on Windows, run tailplane in WSL.")


def cleared_environment(toolchains: Toolchains, programs: Sequence[Path]) -> dict[str, str]:
    return _VARIABLES | toolchains.variables | {"PATH": os.pathsep.join([*map(str, programs), *os.get_exec_path()])}


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """With an empty `home` and `tmp` for one run."""
    with TemporaryDirectory(prefix="tailplane-run-", ignore_cleanup_errors=True) as name:
        for folder in ("home", "tmp"):
            Path(name, folder).mkdir()
        yield Path(name)


def _run_unsandboxed(
    project: Project, command: Sequence[str], limits: Limits, check: Callable[[], object], extras: Extras
) -> Finished:
    tree, checkout = project.tree, project.checkout
    with scratch_folder() as scratch, room_for(installed_in(checkout, project.withholds), tree) as installed:
        toolchains = find_toolchains(filter(is_venv, (checkout / path for path in installed)))
        environment = cleared_environment(toolchains, [tree / path for path in program_folders(installed, checkout)])
        environment |= _link_installed(project, installed)
        environment |= {"HOME": str(scratch / "home"), "TMPDIR": str(scratch / "tmp"), **extras.variables}
        return supervise(command, environment, [tree, scratch, *extras.writable], limits, check)


def _remove_withheld(project: Project) -> None:
    for parent, folders, files in os.walk(project.tree, topdown=False):
        folder = Path(parent)
        links = [name for name in folders if (folder / name).is_symlink()]
        inside = folder.relative_to(project.tree)
        withheld = [name for name in (*files, *links) if project.withholds(str(inside / name))]
        for name in withheld:
            (folder / name).unlink()
        while withheld and folder != project.tree and not any(folder.iterdir()):
            folder.rmdir()
            folder = folder.parent


def _link_installed(project: Project, installed: Sequence[Path]) -> dict[str, str]:
    """Link the dependencies in for an unsandboxed run. PYTHONPATH points editable installs at the tree."""
    for path in installed:
        (project.tree / path).symlink_to(project.checkout / path)
    imported = [*editable_folders(installed, project.checkout), Path()]
    return {"PYTHONPATH": os.pathsep.join(str(project.tree / path) for path in imported)}
