"""The credentials that installers leave among the packages and toolchains that the sandbox shares."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

# Deep enough for `node_modules/@scope/name/.npmrc` and `vendor/owner/name/.git`.
_DEPTH = 3
_EMPTIED = {
    "pip.conf", "pip.ini", "uv.toml", ".pypirc", ".condarc", ".npmrc", "npmrc", ".yarnrc", ".yarnrc.yml", ".gemrc",
    ".netrc", ".git-credentials", "credentials.toml", ".env", ".envrc", "postactivate", "jmxremote.password",
}  # fmt: skip
# Tools need these, so they keep all but their credentials.
_RECORDS = {".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", "lock.yaml", "installed.json"}
_IN_A_CLONE = ("FETCH_HEAD", "config", "logs/**/*", "modules/*/FETCH_HEAD", "modules/*/config")
_DEEPER = ("checkouts/*/*/.git", "lib/python*/site-packages/*.dist-info/direct_url.json")
_LOGIN = re.compile(rb"""(?<=://)[^/\s"']+@""")
_HEADER = re.compile(rb"(?im)^[ \t]*(?:extraheader|helper|password)[ \t]*=.*$")
_EXPORTED = re.compile(
    rb"(?im)^([ \t]*(?:export |setenv |set -gx )?\w*(?:pass|secret|token|key|auth|credential)\w*[= ]).+$"
)


def without_credentials(folders: Iterable[Path]) -> dict[Path, bytes]:
    """Each file in these folders that may hold a credential, by its real path, and what to show in its place."""
    cleaned = {}
    for file in {file for folder in folders for file in _suspects(folder)}:
        with suppress(OSError):
            if file.is_file() and (content := file.read_bytes()) != (safe := _cleaned(file.name, content)):
                cleaned[file.resolve()] = safe
    return cleaned


def _cleaned(name: str, content: bytes) -> bytes:
    if name in _EMPTIED or name.startswith(".env."):
        return b""
    content = _LOGIN.sub(b"", content)
    if name.startswith("activate"):
        return _EXPORTED.sub(rb'\1""', content)
    return _HEADER.sub(b"", content) if name == "config" else content


def _suspects(folder: Path) -> Iterator[Path]:
    with suppress(OSError):
        for path in [*_walk(str(folder), _DEPTH), *(path for pattern in _DEEPER for path in folder.glob(pattern))]:
            if path.name in (".git", "FETCH_HEAD"):
                clone = path if path.name == ".git" else path.parent
                yield from (file for pattern in _IN_A_CLONE for file in clone.glob(pattern))
            else:
                yield path


def _walk(folder: str, depth: int) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name
            activates = name.startswith("activate") and folder.endswith("/bin")
            if (
                name in _EMPTIED
                or name in _RECORDS
                or name in (".git", "FETCH_HEAD")
                or name[:5] == ".env."
                or activates
            ):
                yield Path(entry.path)
            elif depth > 1 and entry.is_dir(follow_symlinks=False):
                yield from _walk(entry.path, depth - 1)
