"""Refreshes a lock file with its own tool. The tool sees only manifests, and runs no project's or package's code."""

import os
import posixpath
import re
import shutil
import tomllib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from tailplane.facts.errors import BadInput
from tailplane.runner.dependencies.installed import parse_json
from tailplane.runner.dependencies.swapping import run_installer

_SECONDS = 180
_INDEX_SETTINGS = ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL")
_URL = re.compile(r"""[A-Za-z][\w+]*://[^\s"']+""")
_PLACE = re.compile(r'''\b(?:resolved"|registry|url|path|index)\s*[:=]\s*"([^"]*)"''')
_NPM_TARBALL = re.compile(r'("resolved": ")([^"]*?/)((?:@[^/"]+/)?[^/"]+/-/[^"?#]+\.tgz)[^"]*"')
_NPM_TABLES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "overrides")
# Poetry builds a source archive to learn what it depends on, and has no option against that.
_POETRY = """
import importlib.metadata, os, runpy, sys

def forbid(event, arguments):
    if event == "open" and str(arguments[0]).endswith((".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar", ".zip")):
        raise RuntimeError("A source archive is not opened.")

is_old = importlib.metadata.version("poetry").startswith("1.")
sys.argv = ["poetry", "lock", "--no-plugins", "--no-interaction", *["--no-update"] * is_old]
os.environ["POETRY_VIRTUALENVS_CREATE"] = "false"
sys.addaudithook(forbid)
runpy.run_module("poetry", run_name="__main__")
"""


class NotRefreshed(BadInput):
    """Its message completes "because"."""


def refreshed(lock: str, files: Mapping[str, bytes], check: Callable[[], object]) -> bytes:
    """`files` holds the lock file and the manifests, by their paths in the repository."""
    folder, name = posixpath.split(lock)
    if name not in _COMMANDS:
        raise NotRefreshed("tailplane does not run its tool")
    is_npm = name.endswith(".json")
    manifest = "package.json" if is_npm else "pyproject.toml"
    given = {
        path: data
        for path, data in files.items()
        if posixpath.basename(path) == manifest and Path(path).is_relative_to(folder)
    }
    if not all(map(_npm_is_plain if is_npm else _python_is_plain, given.values())):
        raise NotRefreshed("the project names a source of its own, which is not contacted")
    old = files[lock].decode(errors="surrogateescape")
    with TemporaryDirectory(prefix="tailplane-lock-", ignore_cleanup_errors=True) as scratch:
        root = Path(scratch, "tree")
        for path, data in {**given, lock: files[lock]}.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(data)
        command = _COMMANDS[name](root / lock, Path(scratch, "cache"))
        if not run_installer(command, root / folder, _SECONDS, check):
            raise NotRefreshed("its tool failed here, where it may build and run nothing")
        new = (root / lock).read_bytes().decode(errors="surrogateescape")
    new = _with_the_locks_registry(new, old) if is_npm else new
    known = set(_PLACE.findall(old))
    origins = set(map(_origin, known))
    for place in set(_PLACE.findall(new)) - known:
        if not _origin(place) or "?" in place or _origin(place) not in origins:
            raise NotRefreshed("this machine's index would have been written into it")
    return (re.sub(r"\r?\n", "\r\n", new) if "\r\n" in old else new).encode(errors="surrogateescape")


def _origin(url: str) -> str:
    """With any login in it, so that a new one never passes for a known host."""
    try:
        return urlsplit(url).netloc
    except ValueError:
        return ""


def _python_is_plain(data: bytes) -> bool:
    """Whether it takes packages only from its workspace, the default index and those that this machine is set to."""
    try:
        table = tomllib.loads(data.decode("utf-8-sig"))
    except ValueError:
        return False
    urls = (url for name in _INDEX_SETTINGS for url in _URL.findall(os.environ.get(name, "")))
    allowed = {_origin(url).rpartition("@")[2] for url in urls}

    def is_plain(value: object, keys: tuple[str, ...]) -> bool:
        if isinstance(value, dict):
            return all(is_plain(each, (*keys, key)) for key, each in value.items())
        if isinstance(value, list):
            return all(is_plain(each, keys) for each in value)
        if keys[0] == "tool" and keys[1:2] not in (("uv",), ("poetry",)):
            return True
        if not (keys[:2] == ("tool", "uv") or any(re.search(r"dependenc|^source$", key) for key in keys)):
            return True
        is_elsewhere = keys[-1] in ("git", "path", "file", "find-links") or "@" in str(value)
        return not is_elsewhere and allowed.issuperset(map(_origin, _URL.findall(str(value))))

    return is_plain(table, ()) and not re.search(r"""members *=[^\]]*["'](?:/|[^"']*\.\.)""", data.decode())


def _npm_is_plain(data: bytes) -> bool:
    def ranges(value: object) -> Iterable[str]:
        return [each for inner in value.values() for each in ranges(inner)] if isinstance(value, dict) else [str(value)]

    manifest = parse_json(data)
    written = (each for key in _NPM_TABLES for each in ranges(manifest.get(key, {})))
    is_elsewhere = any(re.search(r"[:/]", re.sub(r"^(?:npm:|\$)(?:@[\w.-]+/)?", "", each)) for each in written)
    return not is_elsewhere and not re.search(r"\.\.|'/", str(manifest.get("workspaces")))


def _with_the_locks_registry(new: str, old: str) -> str:
    """A tarball's path is the same on every registry, so a mirror's address can be put back to the project's."""
    known = {found[3]: found for found in _NPM_TARBALL.finditer(old)}
    by_scope = {path.partition("/")[0] if path[0] == "@" else "": found[2] for path, found in known.items()}

    def restored(found: re.Match[str]) -> str:
        registry = by_scope.get(found[3].partition("/")[0]) or by_scope.get("") or found[2]
        return known[found[3]][0] if found[3] in known else f'{found[1]}{registry}{found[3]}"'

    return _NPM_TARBALL.sub(restored, new)


def _program(name: str) -> str:
    if not (found := shutil.which(name)):
        raise NotRefreshed(f"`{name}` is not on the PATH")
    return found


def _npm(lock: Path, _: Path) -> list[str]:
    data = lock.read_bytes()
    version = parse_json(data).get("lockfileVersion")
    return [
        *(_program("npm"), "install", "--prefix", str(lock.parent), "--package-lock", "--package-lock-only"),
        *("--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--fetch-retries=1"),
        *([f"--lockfile-version={version}"] if version in (1, 2, 3) else []),
        *([] if b'"resolved"' in data else ["--omit-lockfile-registry-resolved"]),
    ]  # fmt: skip


def _uv(_: Path, cache: Path) -> list[str]:
    return [_program("uv"), "lock", "--no-build", "--no-python-downloads", "--cache-dir", str(cache)]


def _poetry(_: Path, __: Path) -> list[str]:
    """Started by its own Python, so that the guard is in place however it was installed."""
    script = Path(_program("poetry")).resolve()
    with script.open("rb") as file:
        found = re.match(rb"#! *(/\S*python[\d.]*)\s", file.readline(1000))
    python = Path(os.fsdecode(found[1])) if found else script.with_name("python")
    if not python.exists():
        raise NotRefreshed("Poetry's own Python was not found")
    return [str(python), "-E", "-c", _POETRY]


_COMMANDS: dict[str, Callable[[Path, Path], list[str]]] = {
    "package-lock.json": _npm,
    "npm-shrinkwrap.json": _npm,
    "uv.lock": _uv,
    "poetry.lock": _poetry,
}
