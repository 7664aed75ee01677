"""The interpreters and compilers on this machine. Only named parts are shared, since credentials lie beside them."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tailplane.sandbox.dependencies import is_venv

_PROGRAMS = (
    "python", "python3", "pytest", "uv", "poetry", "tox", "node", "npm", "npx", "pnpm", "yarn", "bun", "deno", "go",
    "java", "mvn", "gradle", "ruby", "make", "cmake", "ctest", "ninja", "just",
)  # fmt: skip
_UNIX = ("bin", "lib", "lib64", "libexec", "include")
# The file that marks a folder as an installation, and the parts of it that run.
_INSTALLATIONS = {
    "pyvenv.cfg": (*_UNIX, "pyvenv.cfg"),
    "lib/python3*/os.py": _UNIX,
    "include/node/node.h": _UNIX,
    "lib/ruby": _UNIX,
    "lib/jvm.cfg": (*_UNIX, "conf", "release"),
    "bin/m2.conf": ("bin", "boot", "lib", "conf/logging"),
    "lib/gradle-launcher-*.jar": ("bin", "lib"),
    "pkg/tool": ("bin", "pkg", "src", "lib", "go.env", "VERSION"),
}
_SHIMS = ("bin", "libexec", "plugins", "shims", "version", "versions")
# The variable that names a manager's folder, its default under the home folder, and its parts.
_MANAGERS = {
    "PYENV_ROOT": (".pyenv", (*_SHIMS, "pyenv.d")),
    "RBENV_ROOT": (".rbenv", (*_SHIMS, "rbenv.d")),
    "RUSTUP_HOME": (".rustup", ("toolchains", "settings.toml", "update-hashes")),
    "CARGO_HOME": (".cargo", ("bin", "registry", "git")),
    "COREPACK_HOME": (".cache/node/corepack", ("v1", "lastKnownGood.json")),
    "GOMODCACHE": ("go/pkg/mod", (".",)),
}
_CHOSEN_VERSIONS = ("PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN")
_MOST_LINKS = 16
# A `.pth` file names a folder on a line of its own, or in a call, as `uv run --with` does.
_LINKED_PACKAGES = re.compile(r"""(?m)(?:^(?!#|import\s)|addsitedir\(["'])([^"'\r\n]*site-packages)/?(?:["']|\s*$)""")


@dataclass
class Toolchains:
    shared: set[Path] = field(default_factory=set)
    links: dict[Path, Path] = field(default_factory=dict)
    """Symbolic links on the way to a program, with their targets."""
    unsearched: set[Path] = field(default_factory=set)
    """Shared too, but not searched for credentials: they hold none, and may be huge."""
    withheld: set[Path] = field(default_factory=set)
    variables: dict[str, str] = field(default_factory=dict)

    def add_program(self, program: Path) -> None:
        for step in _links_from(program):
            if step.is_symlink():
                self.links[step] = step.readlink()
            elif step.is_file() and os.access(step, os.X_OK):
                self.shared.add(step)
            self.add_installation(step.parent.parent)
            if packages := [folder for folder in step.parents if folder.name == "node_modules"]:
                self.shared.add(packages[-1])

    def add_installation(self, prefix: Path) -> None:
        for marker, parts in _INSTALLATIONS.items():
            if prefix / parts[0] not in self.shared and any(prefix.glob(marker)):
                self.shared |= {prefix / parts[0], *(prefix / part for part in parts)}
                if is_venv(prefix):
                    self.add_program(prefix / "bin/python")


def find_toolchains(venvs: Iterable[Path]) -> Toolchains:
    """Find the toolchains from this machine and the user's checkout, never from anything that an agent wrote."""
    found = Toolchains(variables={name: os.environ[name] for name in _CHOSEN_VERSIONS if name in os.environ})
    for variable, (default, parts) in _MANAGERS.items():
        folder = Path(os.environ.get(variable) or _default(variable, default)).absolute()
        if os.access(folder, os.X_OK):
            found.variables[variable] = str(folder)
            found.shared |= {folder / part for part in parts}
    if modules := found.variables.get("GOMODCACHE"):
        # These are clones, whose remotes may hold a token.
        found.withheld.add(Path(modules, "cache/vcs"))
    environments = list(venvs)
    for venv in environments:
        found.add_program(venv / "bin/python")
        if venv.is_symlink():
            found.add_installation(venv.resolve())
    for program in filter(None, map(shutil.which, _PROGRAMS)):
        if Path(program).is_absolute():
            found.add_program(Path(program))
    for venv in {*environments, *(path.parent for path in found.shared if path.name == "pyvenv.cfg")}:
        for prefix in _lenders(venv):
            found.add_installation(prefix)
    return found


def _lenders(venv: Path) -> Iterator[Path]:
    """The Pythons whose packages a virtual environment borrows. Any other linked folder may hold anything."""
    for file in venv.glob("lib/python*/site-packages/*.pth"):
        with suppress(OSError):
            for name in _LINKED_PACKAGES.findall(file.read_text("utf-8-sig", "replace")):
                if (packages := Path(os.path.normpath(file.parent / name))).match("lib*/python*/site-packages"):
                    yield packages.parents[2]


def _default(variable: str, under_home: str) -> Path:
    if variable == "GOMODCACHE" and (workspaces := os.environ.get("GOPATH")):
        return Path(workspaces.split(os.pathsep)[0], "pkg/mod")
    return Path.home() / under_home


def _links_from(path: Path) -> Iterator[Path]:
    for _ in range(_MOST_LINKS):
        yield path
        if not path.is_symlink():
            break
        path = Path(os.path.normpath(path.parent / path.readlink()))
    yield Path(os.path.realpath(path))
