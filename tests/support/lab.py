"""A small repository, and a lab that runs real tools on it."""

import os
import subprocess
import sysconfig
import venv
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from tailplane.facts.diagnosis import Failure
from tailplane.logs.commands.targets import target_for
from tailplane.logs.redaction import Redactor
from tailplane.proof.experiments import Experiment, Setup
from tailplane.runner.commands import Site
from tailplane.runner.dependencies.environments import Environments
from tailplane.runner.proving.lab import Lab
from tailplane.runner.proving.trees import Trees
from tailplane.working_copy.private_git import PrivateGit

FAILURE = Failure(category="test", summary="assert 2 == 1", tests=("test_it.py::test_rate",), fingerprint="f")
PYTEST = "python -m pytest -p no:cacheprovider"


class Bench:
    def __init__(self, folder):
        self.folder, self.root = folder, folder / "project"
        self.root.mkdir()
        self.git("init", "-q")
        self.write({".gitignore": ".venv\nnode_modules\n.env\n*.so\ntarget\n"})

    def git(self, *words):
        who = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
        return subprocess.check_output(["git", *who, *words], cwd=self.root, text=True).strip()

    def write(self, files, folder=None):
        for path, text in files.items():
            (file := (folder or self.root) / path).parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if text is None else file.write_text(text)

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-qm", "Edit", "--allow-empty")
        return self.git("rev-parse", "HEAD")

    def venv(self, folder=None, *, with_pytest=False):
        """Returns its `site-packages`."""
        folder = folder or self.root / ".venv"
        venv.create(folder, symlinks=True)
        library = next(folder.glob("lib/*/site-packages"))
        for name in ("*pytest", "py.py", "pluggy*", "iniconfig", "packaging", "pygments") * with_pytest:
            subprocess.run(["cp", "-Rp", *Path(sysconfig.get_path("purelib")).glob(name), library], check=True)
        return library

    def trees(self):
        return Trees(PrivateGit(Path(mkdtemp(dir=self.folder), "git"), self.root), self.git("rev-parse", "HEAD"))

    @contextmanager
    def lab(self, command, where="sandbox", failure=FAILURE, passed_at=None, **site):
        trees = self.trees()
        target = target_for(failure, command, lambda path: trees.read(trees.head, path))
        with (
            Environments(self.root, active=where == "own") as environments,
            Lab(trees, target, Site(self.root, where, Redactor(), **site), environments, passed_at) as lab,
        ):
            yield lab


def use_bare_python(monkeypatch, folder):
    """Puts a Python with no packages first on the PATH. It starts quickly, and experiments have little to copy."""
    venv.create(folder, symlinks=True)
    monkeypatch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)


def run(lab, setup, seconds=120):
    setup = Setup(setup) if isinstance(setup, str) else setup
    (ran,) = lab.run([Experiment("reproduce", setup)], seconds=seconds, check=lambda: None)
    return ran


def said(lab, setup):
    return run(lab, setup).output.decode().strip()
