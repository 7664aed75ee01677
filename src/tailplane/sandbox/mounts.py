"""The file system that sandboxed code sees. It starts empty, and each part is added by name."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from tailplane.sandbox.dependencies import StandIn
from tailplane.sandbox.toolchains import Toolchains

HOME = Path("/run/home")

_SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "nix/store", "sys/devices/system/cpu")
_ETC = (
    "alternatives", "fonts", "group", "java*", "ld.so.*", "localtime", "maven/logging", "maven/m2.conf", "mime.types",
    "nsswitch.conf", "os-release", "passwd", "php", "protocols", "services", "ssl/certs", "ssl/openssl.cnf", "timezone",
)  # fmt: skip
_SYSTEM_SECRETS = ("/usr/etc", "/usr/local/etc", "/usr/src", "/usr/local/src")
_HOSTS = "127.0.0.1 localhost sandbox\n::1 localhost\n"
_MOST_PACKAGES = 2500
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


class Mounts:
    """Builds bubblewrap's mount arguments. Order matters: a later mount covers an earlier one."""

    def __init__(self, scratch: Path, stand_ins: Sequence[StandIn]) -> None:
        self._scratch, self._stand_ins = scratch, stand_ins
        self._shared: list[Path] = []
        (scratch / "hosts").write_text(_HOSTS)
        self.arguments = ["--ro-bind", str(scratch / "hosts"), "/etc/hosts"]
        self.bind(scratch / "home", HOME)
        for place in ("/tmp", "/var/tmp", "/dev/shm"):
            self.bind(scratch / "tmp", Path(place))

    def bind(self, folder: Path, place: Path) -> None:
        self.arguments += ["--bind", str(folder), str(place)]

    def share_machine(self, toolchains: Toolchains, checkout: Path) -> None:
        """Share the system and the toolchains read-only, except what is in the checkout: see `share_installed`."""
        system = [*(Path("/", name) for name in _SYSTEM), *(path for name in _ETC for path in Path("/etc").glob(name))]
        for path in sorted({*system, *toolchains.shared, *toolchains.unsearched, *toolchains.links}):
            if path.is_relative_to(checkout) or self._shows(path) or not os.access(path, os.F_OK):
                continue
            if path in toolchains.links:
                self.arguments += ["--symlink", str(toolchains.links[path]), str(path)]
            else:
                self._share(path)

    def share_installed(self, folder: Path) -> None:
        source = source_of(folder, self._stand_ins)
        # Vite, and so Vitest, cannot load its configuration without making a folder in node_modules.
        needs_room = folder.name == "node_modules" and any((source / name).exists() for name in ("vite", "vitest"))
        if not needs_room or len(packages := sorted(source.iterdir())) > _MOST_PACKAGES:
            self._share(folder)
            return
        room = self._scratch / f"packages-{len(self._shared)}"
        room.mkdir()
        self.bind(room, folder)
        for package in packages:
            if package.is_symlink():
                (room / package.name).symlink_to(package.readlink())
            elif not package.name.startswith((".vite", ".cache")):
                self._share(folder / package.name)

    def replace(self, contents: Mapping[Path, bytes]) -> None:
        """Mount this content over each of these files, wherever a shared folder would show it."""
        real = self._sources()
        for file, content in contents.items():
            for place in (place / file.relative_to(source) for source, place in real if file.is_relative_to(source)):
                stand_in = self._scratch / f"stand-in-{len(self.arguments)}"
                stand_in.write_bytes(content)
                self.arguments += ["--ro-bind", str(stand_in), str(place)]

    def withhold(self, private: Iterable[Path]) -> None:
        """Hide these paths and this machine's sockets, wherever a shared folder would show them."""
        real = self._sources()
        covered: list[Path] = []
        secrets = [*map(str, private), *_SYSTEM_SECRETS, *_sockets()]
        for secret in sorted({Path(os.path.realpath(path)) for path in secrets}):
            if not os.access(secret, os.F_OK) or any(map(secret.is_relative_to, covered)):
                continue
            for source, place in real:
                if secret.is_relative_to(source):
                    cover = ["--size", "4096", "--tmpfs"] if secret.is_dir() else ["--ro-bind", os.devnull]
                    self.arguments += [*cover, str(place / secret.relative_to(source))]
                    covered.append(secret)
        self._shared = []

    def _share(self, path: Path) -> None:
        self.arguments += ["--ro-bind", str(source_of(path, self._stand_ins)), str(path)]
        self._shared.append(path)

    def _sources(self) -> list[tuple[Path, Path]]:
        return [(Path(os.path.realpath(source_of(path, self._stand_ins))), path) for path in self._shared]

    def _shows(self, path: Path) -> bool:
        # Compared as text, since pathlib took a tenth of a second for each run.
        return f"{path}/".startswith(tuple(f"{folder}/".replace("//", "/") for folder in self._shared))


def source_of(path: Path, stand_ins: Sequence[StandIn]) -> Path:
    """Where the content that a run sees at this path really is."""
    for original, copy in stand_ins:
        if original and path.is_relative_to(original):
            return copy / path.relative_to(original)
    return path


def _sockets() -> Iterator[str]:
    """The paths of this machine's Unix sockets. A read-only mount would not stop a connection to one."""
    for row in os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines():
        if (name := row.split(maxsplit=7)[-1]).startswith("/"):
            yield name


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
