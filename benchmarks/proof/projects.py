"""Fetches a released package, lays it out as a repository would be, and installs its dependencies."""

import hashlib
import json
import shlex
import shutil
import sys
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Literal

from benchmarks.proof.shell import Run, must

Language = Literal["python", "javascript", "go", "rust"]
REQUIREMENTS = "requirements-ci.txt"
IGNORED = ".venv/\nnode_modules/\ntarget/\nbuild/\n*.egg-info/\n__pycache__/\n.pytest_cache/\n.ruff_cache/\n"
WORKFLOW = """on: [push, pull_request]
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
"""


@dataclass(frozen=True)
class Project:
    """A release and the step that checks it. A linter's step is a project of its own."""

    name: str
    language: Language
    release: str  # As pip, npm or apt-get names it, with its version.
    command: str
    sources: str  # A glob. Test files that it matches are left alone.
    packages: dict[str, str] = field(default_factory=dict)  # What the step needs, by exact version.
    tests: str = "tests"  # The folder that new tests go in.
    script: str = ""  # What `npm test` runs.
    editable: bool = False
    prepare: str = ""  # Run once before the first commit, such as a formatter.


@cache
def lock_of(_: Path) -> Lock:
    return Lock()


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]


def fetch(project: Project, tree: Path) -> None:
    release = shlex.quote(project.release)
    with TemporaryDirectory(dir=tree.parent) as folder:
        scratch = Path(folder)
        if project.language == "python":
            must(f"unearth --no-binary --download . {release} && mkdir out && tar xf *.tar.gz -C out", scratch)
            (root,) = (scratch / "out").iterdir()
        elif project.language == "javascript":
            must(f"npm pack {release} && mkdir out && tar xf *.tgz -C out", scratch)
            (root,) = (scratch / "out").iterdir()
        else:
            must(f"apt-get download {release} && dpkg-deb --extract *.deb out", scratch)
            marks = scratch.rglob("*.go" if project.language == "go" else "Cargo.toml")
            root = min(marks, key=lambda path: len(path.parts)).parent
        shutil.copytree(root, tree, ignore=shutil.ignore_patterns("*.egg-info", ".github", ".cargo*", "coverage"))
    (tree / ".gitignore").write_text(IGNORED)
    (tree / ".github/workflows").mkdir(parents=True)
    steps = "".join(f"      - run: {command}\n" for command in (install_command(project), project.command))
    (tree / ".github/workflows/ci.yml").write_text(WORKFLOW + steps)


def manifest(project: Project, tree: Path, exact: dict[str, str], floors: dict[str, str]) -> dict[str, str]:
    """The file that declares the step's packages. Those in `floors` may be of any later version."""
    if project.language == "python":
        wanted = {name: f"=={one}" for name, one in exact.items()} | {name: f">={one}" for name, one in floors.items()}
        return {REQUIREMENTS: "".join(f"{name}{versions}\n" for name, versions in sorted(wanted.items()))}
    if project.language == "javascript":
        wanted = exact | {name: f">={one}" for name, one in floors.items()}
        package = json.loads((tree / "package.json").read_text())
        needed = package.get("dependencies", {})
        package["dependencies"] = {name: wanted.get(name, versions) for name, versions in needed.items()}
        package["devDependencies"] = {name: wanted[name] for name in sorted(wanted) if name not in needed}
        package["scripts"] = {"test": project.script} if project.script else {}
        return {"package.json": json.dumps(package, indent=2) + "\n"}
    return {}


def install_command(project: Project) -> str:
    return {
        "python": f"uv pip install -r {REQUIREMENTS}" + " -e ." * project.editable,
        "javascript": "npm install --ignore-scripts --no-audit --no-fund && npm ls --depth=0",
        "go": "go version",
        "rust": "cargo --version",
    }[project.language]


def node_folder(project: Project, tree: Path, versions: dict[str, str], cache_folder: Path) -> Path:
    """A folder with `node_modules` and a lock file for these versions, which cases share."""
    text = manifest(project, tree, versions, {})["package.json"]
    folder = cache_folder / "node" / digest((project.release, versions))
    with lock_of(folder):
        if not (folder / "package-lock.json").exists():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "package.json").write_text(text)
            must("npm install --ignore-scripts --no-audit --no-fund", folder)
    return folder


def install(project: Project, checkout: Path, versions: dict[str, str], cache_folder: Path) -> Run:
    """Install these versions, as the registry would have offered them on the day, and return the step's output."""
    must("rm -rf .venv node_modules", checkout)
    if project.language == "python":
        with TemporaryDirectory() as folder:
            offered = Path(folder, "constraints.txt")
            offered.write_text("".join(f"{name}=={version}\n" for name, version in versions.items()))
            must(f"uv venv --quiet --python {shlex.quote(sys.executable)}", checkout)
            done = must(f"{install_command(project)} --compile-bytecode -c {offered}", checkout)
    elif project.language == "javascript":
        shared = node_folder(project, checkout, versions, cache_folder) / "node_modules"
        done = must(f"cp -al {shlex.quote(str(shared))} . && npm ls --depth=0", checkout)
    else:
        return must(install_command(project), checkout)
    return Run(install_command(project), done.output, 0, False, done.wall, done.cpu)
