"""A command, run on a copy of a project with the dependencies of the user's checkout."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tailplane.facts.errors import BadInput
from tailplane.rules.secret_files import is_secret_file
from tailplane.sandbox.bubblewrap import NoSandbox, check_sandbox, wrapped
from tailplane.sandbox.dependencies import editable_folders, installed_in, is_venv, program_folders, room_for
from tailplane.sandbox.limits import Limits
from tailplane.sandbox.mounts import HOME, mounts_for
from tailplane.sandbox.process import Finished, supervise
from tailplane.sandbox.secret_values import masked, values_in
from tailplane.sandbox.toolchains import find_toolchains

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


def run(
    project: Project,
    script: str,
    arguments: Sequence[str] = (),
    *,
    limits: Limits,
    sandboxed: bool = True,
    check: Callable[[], object] = lambda: None,
) -> Finished:
    """`script` is shell text, and `arguments` are its `$@`. The project's paths hold no symbolic links."""
    if sandboxed:
        check_sandbox()
    elif os.name != "posix":
        raise BadInput("Tests and commands need Linux or macOS: on Windows, run tailplane in WSL.")
    tree, checkout, command = project.tree, project.checkout, ["/bin/sh", "-c", script, "sh", *arguments]
    _remove_withheld(project)
    secrets = values_in(tree, project.is_secret)
    with (
        TemporaryDirectory(prefix="tailplane-run-", ignore_cleanup_errors=True) as name,
        room_for(installed_in(checkout, project.withholds), tree) as installed,
    ):
        scratch = Path(name)
        for folder in ("home", "tmp"):
            (scratch / folder).mkdir()
        toolchains = find_toolchains(filter(is_venv, (checkout / path for path in installed)))
        programs = [str((checkout if sandboxed else tree) / path) for path in program_folders(installed, checkout)]
        environment = _VARIABLES | toolchains.variables | {"PATH": os.pathsep.join([*programs, *os.get_exec_path()])}
        if sandboxed:
            mounts = mounts_for(tree, checkout, installed, toolchains, project.private, scratch)
            command = wrapped(command, mounts, checkout, limits)
            environment |= {"HOME": str(HOME)}
        else:
            environment |= _link_installed(project, installed)
            environment |= {"HOME": str(scratch / "home"), "TMPDIR": str(scratch / "tmp")}
        finished = supervise(command, environment, [tree, scratch], limits, check)
    if sandboxed and finished.status and finished.output.startswith(b"bwrap: "):
        raise NoSandbox(f"`bwrap` failed ({finished.output.decode(errors='replace').splitlines()[0][:200]})")
    return finished._replace(output=masked(finished.output, secrets))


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
