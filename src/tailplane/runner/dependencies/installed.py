"""The Python and npm packages that are installed here, read from their files."""

import csv
import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from email.parser import HeaderParser
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tailplane.logs.commands.scripts import Read
from tailplane.sandbox.pythons import Python

Key = tuple[str, str]
"""A package's ecosystem and name."""

_NAME_IN_SETUP = re.compile(r"""(?m)(?:^|[(,])\s*name\s*=\s*["']?([A-Za-z0-9][\w.-]*)""")


class Distribution(NamedTuple):
    """An installed Python package."""

    name: str
    version: str
    record: Path
    """Its `.dist-info` folder."""

    @property
    def source(self) -> Path | None:
        """The folder that it was installed from, if it did not come from an index."""
        url = urlsplit(str(read_json(self.record / "direct_url.json").get("url", "")))
        return Path(unquote(url.path)) if url.scheme == "file" and not url.path.endswith(".whl") else None

    @property
    def is_editable(self) -> bool:
        about = read_json(self.record / "direct_url.json").get("dir_info")
        return isinstance(about, dict) and bool(about.get("editable"))

    def requires(self) -> list[Requirement]:
        found = []
        with suppress(OSError):
            metadata = HeaderParser().parsestr((self.record / "METADATA").read_text(errors="replace"))
            for text in metadata.get_all("Requires-Dist", []):
                with suppress(InvalidRequirement):
                    found.append(Requirement(text))
        return found

    def files(self) -> list[str]:
        """Relative to `site-packages`."""
        with suppress(OSError):
            return [row[0] for row in csv.reader((self.record / "RECORD").read_text().splitlines()) if row]
        return []


def any_spelling(name: str) -> str:
    """A pattern for a package's name, whichever of `-`, `_` and `.` it is written with."""
    return "[-_.]".join(map(re.escape, re.split("[-_.]", name)))


def canonical(name: str) -> str:
    return canonicalize_name(name)


def distributions(python: Python | None) -> dict[str, Distribution]:
    found: dict[str, Distribution] = {}
    for record in (each for library in (python.libraries if python else ()) for each in library.glob("*.dist-info")):
        name, _, version = record.stem.rpartition("-")
        found.setdefault(canonical(name), Distribution(canonical(name), version, record))
    return found


def node_packages(modules: Path) -> dict[str, Path]:
    """Those at the top of a `node_modules`."""
    found = (*modules.glob("[!.@]*/package.json"), *modules.glob("@*/*/package.json"))
    return {file.parent.relative_to(modules).as_posix(): file.parent for file in found}


def own_packages(paths: Iterable[str], read: Read) -> set[Key]:
    """The packages that the repository itself defines."""
    names = (
        (path, path.rpartition("/")[2]) for path in paths if not re.search(r"(?:^|/)(?:test|fixture|node_m)", path)
    )
    return {key for path, name in names if name in _MANIFESTS for key in _defined_in(name, read(path) or b"")}


def own_distributions(python: Python | None, checkout: Path, paths: Iterable[str], read: Read) -> list[Distribution]:
    """Those that the repository defines, or that were installed from a folder of its checkout."""
    if not (everything := distributions(python)):
        return []
    own = own_packages(paths, read)
    return [
        each
        for each in everything.values()
        if ("python", each.name) in own or (each.source and each.source.is_relative_to(checkout))
    ]


def read_json(file: Path) -> dict[str, Any]:
    with suppress(OSError):
        return parse_json(file.read_bytes())
    return {}


def parse_json(data: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        return found if isinstance(found := json.loads(data), dict) else {}
    return {}


_MANIFESTS = ("package.json", "pyproject.toml", "setup.cfg", "setup.py")


def _defined_in(manifest: str, data: bytes) -> Iterator[Key]:
    text = data.decode("utf-8-sig", errors="replace")
    if manifest == "package.json":
        yield "npm", str(parse_json(data).get("name"))
    elif manifest == "pyproject.toml":
        with suppress(tomllib.TOMLDecodeError, AttributeError):
            table = tomllib.loads(text)
            for section in (table.get("project", {}), table.get("tool", {}).get("poetry", {})):
                yield "python", canonical(str(section.get("name", "")))
    elif named := _NAME_IN_SETUP.search(text):
        yield "python", canonical(named[1])
