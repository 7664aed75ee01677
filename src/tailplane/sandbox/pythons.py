"""The Python environment that a project's commands use, found without running anything that is installed in it."""

import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tailplane.sandbox import folders
from tailplane.sandbox.dependencies import is_venv

_ASK = (
    "import site, sys, sysconfig; print(sys.executable, '%d.%d' % sys.version_info[:2], sysconfig.get_path('scripts'),"
    " site.getusersitepackages(), *site.getsitepackages(), sep='\\n')"
)
_LONGEST_SCRIPT = 1 << 16


@dataclass(frozen=True)
class Python:
    executable: Path
    libraries: tuple[Path, ...]
    """Its `site-packages` folders, in the order in which they are searched."""
    scripts: Path
    venv: Path | None
    version: str = ""

    def copy_to(self, folder: Path, check: Callable[[], object]) -> None:
        """Copy a virtual environment as it is. Any other Python gets a new one that is laid over it."""
        if self.venv:
            folders.copy(self.venv, folder, check)
            return
        (folder / f"lib/python{self.version}/site-packages").mkdir(parents=True)
        (folder / "lib64").symlink_to("lib")
        (folder / "bin").mkdir()
        (folder / "pyvenv.cfg").write_text(f"home = {self.executable.parent}\ninclude-system-site-packages = true\n")
        for name in ("python", "python3", f"python{self.version}"):
            (folder / "bin" / name).symlink_to(self.executable)
        for scripts in (self.libraries[0].parents[2] / "bin", self.scripts):
            for script in scripts.glob("*"):
                if (body := _python_script(script)) and not os.path.lexists(new := folder / "bin" / script.name):
                    new.write_bytes(b"#!/usr/bin/env python\n" + body)
                    new.chmod(0o755)


def find_python(checkout: Path, installed: Sequence[Path], prefer_active: bool) -> Python | None:
    """The checkout's own virtual environment, or else the Python on the PATH."""
    own = [checkout / path for path in installed if len(path.parts) == 1 and is_venv(checkout / path)]
    program = shutil.which("python") or shutil.which("python3")
    prefix = Path(program).absolute().parent.parent if program else None
    active = [prefix] if prefix and is_venv(prefix) else []
    if venvs := [*active, *own] if prefer_active else [*own, *active]:
        return python_in(venvs[0])
    return _ask(program, checkout) if program else None


def python_in(venv: Path) -> Python:
    return Python(venv / "bin/python", tuple(venv.glob("lib/*/site-packages")), venv / "bin", venv)


def _ask(program: str, checkout: Path) -> Python | None:
    try:
        said = subprocess.run(
            [program, "-I", "-S", "-c", _ASK], cwd=checkout, capture_output=True, timeout=30, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    executable, version, scripts, *libraries = os.fsdecode(said.stdout).splitlines()
    return Python(Path(executable), tuple(map(Path, libraries)), Path(scripts), None, version)


def _python_script(file: Path) -> bytes:
    """Without its first line. Empty for any other file."""
    if not (file.is_file() and os.access(file, os.R_OK | os.X_OK) and file.stat().st_size < _LONGEST_SCRIPT):
        return b""
    first, _, body = file.read_bytes().partition(b"\n")
    return body if first.startswith(b"#!") and b"python" in first.rpartition(b"/")[2] else b""
