"""Fetches one version of a package, and puts it in a copy of an environment. Nothing that is fetched runs here.

The installers start in an empty folder, so they follow this machine's settings and none of the repository's.
"""

import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tailplane.facts.errors import BadInput
from tailplane.proof.experiments import Pin
from tailplane.runner.dependencies.installed import Distribution, distributions, read_json
from tailplane.sandbox import folders
from tailplane.sandbox.limits import Limits
from tailplane.sandbox.process import supervise
from tailplane.sandbox.pythons import Python, python_in

# No form of these can name an option, a path, a URL, an alias or a range.
_NAMES = {
    "python": re.compile(r"[A-Za-z0-9](?:[\w.-]{0,200}[A-Za-z0-9])?", re.ASCII),
    "npm": re.compile(r"(?:@[a-z0-9][\w.-]{0,100}/)?[A-Za-z0-9][\w.-]{0,200}", re.ASCII),
}
_VERSIONS = {
    "python": re.compile(r"(?:\d+!)?\d+(?:\.\d+)*(?:(?:a|b|rc)\d+)?(?:\.post\d+)?(?:\.dev\d+)?(?:\+\w+)?", re.ASCII),
    "npm": re.compile(r"\d+\.\d+\.\d+(?:-[\w.-]{1,60})?", re.ASCII),
}
_RANGES = {
    "python": re.compile(r"(?:(?:[<>]=?|[=!~]=)\d[\w.*+!]{0,60}(?:,|$)){0,40}", re.ASCII),
    "npm": re.compile(r"(?:(?:[<>]=?|[=^~])? ?v?[\dxX*][\w.*-]{0,60}+(?: *\|\| *| - | +|$)){0,20}", re.ASCII),
}
_ARCHIVE = re.compile(r"(?i)\.(?:whl|zip|tar|tgz|gz|bz2|xz|tbz|txz|tlz|lz|lzma)$")
NOT_VALID = "A package's name or version is not one that an index could have, so it was not tried."
_NO_CODE = ("--only-binary", ":all:", "--no-deps")
_NPM_OPTIONS = (
    "--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", "--no-save", "--legacy-peer-deps",
    "--install-strategy=shallow", "--global-style", "--no-update-notifier", "--fetch-retries=1",
)  # fmt: skip
# npm prepares a dependency from git by running its scripts, whatever `--ignore-scripts` says.
_NO_PROCESSES = "require('child_process').ChildProcess.prototype.spawn = () => { throw new Error('Not allowed') }"


class NotFetched(BadInput):
    """A version of a package could not be had."""


class Wanted(NamedTuple):
    ecosystem: str
    name: str
    versions: str
    """A range, as the ecosystem writes it. It is empty for any version."""


def is_valid(pin: Pin) -> bool:
    if pin.ecosystem not in _NAMES or not _NAMES[pin.ecosystem].fullmatch(pin.name):
        return False
    if pin.version is None:
        return True
    return bool(_VERSIONS[pin.ecosystem].fullmatch(pin.version)) and not _ARCHIVE.search(pin.version)


def fetch(
    pins: Sequence[Pin], python: Python | None, folder: Path, seconds: float, check: Callable[[], object]
) -> None:
    """Install pins of one ecosystem into an empty folder."""
    assert all(is_valid(pin) and pin.version for pin in pins)
    joint, python = ("@", None) if pins[0].ecosystem == "npm" else ("==", python)
    names = ", ".join(f"{pin.name} {pin.version}" for pin in pins)
    _install([f"{pin.name}{joint}{pin.version}" for pin in pins], names, python, folder, seconds, check)


def fetch_newest(
    wanted: Wanted, python: Python | None, folder: Path, seconds: float, check: Callable[[], object]
) -> Pin:
    """Install the newest version in a range into an empty folder, and say which that is."""
    ecosystem, name, versions = wanted
    is_plain = is_valid(Pin(ecosystem, name, None)) and _RANGES[ecosystem].fullmatch(versions)
    if not is_plain or _ARCHIVE.search(name + versions):
        raise NotFetched(NOT_VALID)
    called = f"{name} {versions}".strip()
    if ecosystem == "npm":
        _install([f"{name}@{versions or '*'}"], called, None, folder, seconds, check)
        return Pin(ecosystem, name, str(read_json(folder / "node_modules" / name / "package.json").get("version")))
    assert python
    _install([name + versions], called, python, folder, seconds, check)
    return Pin(ecosystem, name, distribution_in(folder, name).version)


def distribution_in(fetched: Path, name: str) -> Distribution:
    return distributions(Python(fetched, (fetched,), fetched / "bin", None))[name]


def run_installer(command: Sequence[str], folder: Path, seconds: float, check: Callable[[], object]) -> bool:
    """Run a package manager in a folder of ours, with the network. Node may start no process."""
    with TemporaryDirectory(prefix="tailplane-installer-", ignore_cleanup_errors=True) as scratch:
        (guard := Path(scratch, "guard.cjs")).write_text(_NO_PROCESSES)
        options = f"{os.environ.get('NODE_OPTIONS', '')} --require {json.dumps(str(guard), ensure_ascii=False)}"
        inherited = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PIP_USER")}
        variables = inherited | {"TMPDIR": scratch, "NODE_OPTIONS": options}
        return supervise(command, variables, [folder, Path(scratch)], Limits(seconds), check).passed


def _install(
    packages: Sequence[str],
    called: str,
    python: Python | None,
    folder: Path,
    seconds: float,
    check: Callable[[], object],
) -> None:
    """With no `python`, they are npm's."""
    scratch = folder / ".scratch"
    scratch.mkdir(parents=True)
    if python:
        command = [*_python_installer(python, scratch), "--target", str(folder), *_NO_CODE, *packages]
    else:
        (folder / "package.json").write_text("{}")
        command = ["npm", "install", "--prefix", str(folder), *_NPM_OPTIONS, *packages]
    if not shutil.which(command[0]):
        raise NotFetched(f"{called} could not be fetched, because `{command[0]}` is not on the PATH.")
    passed = run_installer(command, scratch, seconds, check)
    folders.remove(scratch)
    if not passed:
        # The installer's own words may hold the index's address and login.
        what = "as a wheel from this machine's index" if python else "from this machine's registry"
        raise NotFetched(f"{called} could not be fetched {what}, so it was not tried.")


def remove_distribution(distribution: Distribution, venv: Path) -> None:
    library = distribution.record.parent
    for name in distribution.files():
        file = Path(os.path.normpath(library / name))
        if not _is_inside(file, venv) or file.is_dir():
            continue
        file.unlink(missing_ok=True)
        # Compiled files are checked only by the source's size and time.
        for compiled in file.parent.glob(f"__pycache__/{file.stem}.*.pyc") if file.suffix == ".py" else ():
            compiled.unlink()
        # An empty folder would still be imported, as a namespace.
        for folder in (file.parent / "__pycache__", *file.parents):
            if library in folder.parents and folder.is_dir() and not any(folder.iterdir()):
                folder.rmdir()
    folders.remove(distribution.record)


def swap_python(venv: Path, pin: Pin, fetched: Path | None) -> None:
    """`venv` is a copy whose files may be hard links, so they are only ever removed or added."""
    python = python_in(venv)
    if old := distributions(python).get(pin.name):
        remove_distribution(old, venv)
    if not fetched:
        return
    new = distribution_in(fetched, pin.name)
    for name in (re.sub(r"^(?:\.\./)+", "", name) for name in new.files()):
        source, is_program = fetched / name, name.startswith("bin/")
        place = (venv if is_program else python.libraries[0]) / name
        if not (_is_inside(source, fetched) and source.is_file() and _is_inside(place, venv)):
            continue
        place.unlink(missing_ok=True)
        folders.copy(source, place, linked=True)
        if is_program and (script := re.match(rb"#!(?:/bin/sh\n'''exec.*\n' '''|.*python.*)\n", source.read_bytes())):
            folders.rewrite(place, b"#!/usr/bin/env python\n" + source.read_bytes()[script.end() :])


def swap_npm(modules: Path, pin: Pin, fetched: Path | None) -> None:
    """The package comes with its own dependencies inside it, so that no other package's are changed."""
    place = modules / pin.name
    if not _is_inside(place, modules):
        raise NotFetched(f"{pin.name} is linked from outside node_modules, so it was not swapped.")
    for name in _programs(place, pin.name):
        if _is_inside(program := modules / ".bin" / name, modules):
            program.unlink(missing_ok=True)
    folders.remove(place)
    if not fetched:
        return
    folders.copy(fetched / "node_modules" / pin.name, place, linked=True)
    for name, path in _programs(place, pin.name).items():
        if _is_inside(program := modules / ".bin" / name, modules):
            program.parent.mkdir(exist_ok=True)
            program.unlink(missing_ok=True)
            program.symlink_to(Path("..", pin.name, path))


def _programs(package: Path, name: str) -> dict[str, str]:
    declared = read_json(package / "package.json").get("bin")
    named = declared if isinstance(declared, dict) else {name.rpartition("/")[2]: declared}
    return {key: path for key, path in named.items() if isinstance(path, str) and re.fullmatch(r"\w[\w.-]*", key)}


def _is_inside(path: Path, folder: Path) -> bool:
    """The path itself may be a link, but none may lead to it."""
    return Path(os.path.realpath(path.parent), path.name).is_relative_to(os.path.realpath(folder))


def _python_installer(python: Python, scratch: Path) -> list[str]:
    """It works for the environment's base interpreter. Starting the environment's would run its `.pth` files."""
    base = os.path.realpath(python.executable)
    with_pip = next((each for each in (python, python_in(Path(sys.prefix))) if "pip" in distributions(each)), None)
    if not with_pip and shutil.which("uv"):
        return ["uv", "pip", "install", "--quiet", "--python", base]
    if with_pip:
        (scratch / "lib").mkdir()
        (scratch / "lib/pip").symlink_to(distributions(with_pip)["pip"].record.parent / "pip")
        source = str(scratch / "lib")
    else:
        source = str(next(Path(base).parent.parent.glob("lib/python3*/ensurepip/_bundled/pip-*.whl"), ""))
    start = (
        f"import runpy, sys; sys.path[:0] = filter(None, [{source!r}]); runpy.run_module('pip', run_name='__main__')"
    )
    quietly = ("--quiet", "--no-input", "--disable-pip-version-check", "--retries=1")
    return [base, "-I", "-B", *(["-S"] if source else []), "-c", start, "install", *quietly]
