"""The exact versions that a commit's lock files and pinned requirements choose."""

import re
from collections.abc import Iterable, Iterator

from tailplane.logs.commands.scripts import Read
from tailplane.runner.dependencies.installed import Key, canonical, parse_json
from tailplane.working_copy.text_files import TextFile, with_lf

_REQUIREMENTS = re.compile(r"(?:.*/)?[\w.-]*(?:requirements|constraints)[\w.-]*(?:/[\w.-]+)?\.txt")
_PINNED = re.compile(r"(?m)^[ \t]*([A-Za-z0-9][\w.-]*)(?:\[[^\]\n]*\])?[ \t]*==[ \t]*(\d[\w.+!]*)(?![\w.*])")
_PINNED_IN_QUOTES = re.compile(r"""["']([A-Za-z0-9][\w.-]*)(?:\[[^\]\n]*\])? *== *(\d[\w.+!]*)["';]""")
_IN_TOML = re.compile(r'(?m)^\[\[packages?\]\]\nname = "([^"\n]+)"\nversion = "([^"\n]+)"')
_NPM = r"(?:@[\w.-]+/)?[\w.-]+"
_IN_YARN = re.compile(rf'(?m)^"?({_NPM})@[^\n]*:\n  version:? "?([^"\s]+)')
_IN_PNPM = re.compile(rf"(?m)^  '?/?({_NPM})[@/](\d+\.\d+\.\d[\w.+-]*)[^\n]*:")
LOCK_FILES = {
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock"), "python"),
    **dict.fromkeys(
        ("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb"), "npm"
    ),
}


def locked(paths: Iterable[str], read: Read) -> dict[Key, str]:
    """A package that is locked at several versions is left out, since it is not known which one is used."""
    found: dict[Key, set[str]] = {}
    for path in paths:
        if path.count("/") <= 2 and "node_modules/" not in path:
            for (ecosystem, name), version in _versions_in(path, read):
                found.setdefault((ecosystem, canonical(name) if ecosystem == "python" else name), set()).add(version)
    return {key: versions.pop() for key, versions in found.items() if len(versions) == 1}


def _versions_in(path: str, read: Read) -> Iterator[tuple[Key, str]]:
    name = path.rpartition("/")[2]
    if name in ("package-lock.json", "npm-shrinkwrap.json"):
        lock = parse_json(read(path) or b"")
        packages = {f"node_modules/{key}": each for key, each in _tables(lock.get("dependencies"))}
        for place, each in (dict(_tables(lock.get("packages"))) or packages).items():
            if re.fullmatch(f"node_modules/{_NPM}", place) and "version" in each and "name" not in each:
                yield ("npm", place.removeprefix("node_modules/")), str(each["version"])
    elif name == "Pipfile.lock":
        lock = parse_json(read(path) or b"")
        for key, each in (*_tables(lock.get("default")), *_tables(lock.get("develop"))):
            yield ("python", key), str(each.get("version", "")).lstrip("=")
    elif reading := _pattern_for(path, name):
        text = with_lf(TextFile.of(read(path) or b"").text)
        yield from (((reading[0], package), version) for package, version in reading[1].findall(text))


def _pattern_for(path: str, name: str) -> tuple[str, re.Pattern[str]] | None:
    if _REQUIREMENTS.fullmatch(path):
        return "python", _PINNED
    return {
        **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"), ("python", _IN_TOML)),
        **dict.fromkeys(("pyproject.toml", "setup.py"), ("python", _PINNED_IN_QUOTES)),
        "yarn.lock": ("npm", _IN_YARN),
        "pnpm-lock.yaml": ("npm", _IN_PNPM),
    }.get(name)


def _tables(value: object) -> list[tuple[str, dict[str, object]]]:
    return [(key, each) for key, each in value.items() if isinstance(each, dict)] if isinstance(value, dict) else []
