"""A copy of the environment with the packages that a changed tree declares. The change is not trusted."""

import posixpath
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from tailplane.agent.running import Packages
from tailplane.facts.proof import Package
from tailplane.proof.experiments import Pin
from tailplane.runner.dependencies.environments import Environments
from tailplane.runner.dependencies.installed import Key, canonical, own_packages
from tailplane.runner.dependencies.locks import LOCK_FILES, locked
from tailplane.runner.dependencies.manifests import Declared, applies, declared_in, is_manifest, is_the_projects
from tailplane.runner.dependencies.resolving import Resolver, admits, marker_values
from tailplane.runner.dependencies.swapping import NotFetched, Wanted, is_valid
from tailplane.sandbox.dependencies import StandIn
from tailplane.working_copy import WorkingCopy

# These lead only to the repository's own files.
_IN_THE_TREE = re.compile(
    r"(?:-[rc] ?|--(?:requirement|constraint)[ =]|(?:-e ?|--editable[ =])?(?=\.)(?!.*\.\.)|file: )[\w./\[\], -]+"
)


class Satisfied(NamedTuple):
    folders: tuple[StandIn, ...] = ()
    packages: Packages = Packages()


class _Files:
    """The readable files of one tree."""

    def __init__(self, copy: WorkingCopy, tree: str, is_hidden: Callable[[str], bool]) -> None:
        self._copy, self.entries, self._is_hidden = copy, copy.entries(tree), is_hidden

    def read(self, path: str) -> bytes | None:
        entry = self.entries.get(path)
        is_readable = entry and entry.is_file and not self._is_hidden(path)
        return self._copy.blob(entry.blob) if entry and is_readable else None

    def declared(self, paths: Sequence[str]) -> list[Declared]:
        return [each for path in paths if is_manifest(path) for each in declared_in(path, self.read(path) or b"")]


def satisfy(
    copy: WorkingCopy,
    tree: str,
    environments: Environments,
    as_built: Sequence[Package],
    is_hidden: Callable[[str], bool],
    check: Callable[[], object],
) -> Satisfied:
    """`as_built` are the packages that broke the build. They get their bad versions unless the tree rules those out."""
    old, new = (_Files(copy, each, is_hidden) for each in (copy.pinned_tree, tree))
    paths = [entry.path for entry in copy.differences(copy.pinned_tree, tree)]
    before, after = set(old.declared(paths)), new.declared(paths)
    changed = [each for each in after if each not in before]
    locks = [path for path in paths if _lock_kind(path)]
    was, now = (locked(locks, files.read) for files in (old, new))
    moved = {key: version for key, version in now.items() if was.get(key) != version}
    if not (changed or moved or as_built):
        return Satisfied()
    needs = _Needs(environments, own_packages(new.entries, new.read), check)
    for each in changed:
        needs.declare(each, moved.get((each.ecosystem, each.name)))
    for key, version in moved.items():
        # A lock file also lists what other systems and unused groups need.
        if environments.versions.get(key):
            needs.exactly(Pin(*key, version))
    for package in as_built:
        needs.as_built(Pin(package.ecosystem, package.name, package.bad))
    stale = tuple(path for path in new.entries if path not in paths and _is_lock_of(path, changed))
    all_locks = [path for path in new.entries if _lock_kind(path) and path not in stale]
    folders, packages = needs.satisfied(after, locked(all_locks, new.read))
    return Satisfied(folders, packages._replace(stale_locks=stale))


def _lock_kind(path: str) -> str | None:
    return LOCK_FILES.get(posixpath.basename(path)) if is_the_projects(path) else None


def _is_lock_of(path: str, changed: Sequence[Declared]) -> bool:
    if not (kind := _lock_kind(path)):
        return False
    manifest = {"python": "pyproject.toml", "npm": "package.json"}[kind]
    return any(each.path == posixpath.join(posixpath.dirname(path), manifest) for each in changed)


class _Needs:
    def __init__(self, environments: Environments, own: set[Key], check: Callable[[], object]) -> None:
        self._environments, self._own, self._check = environments, own, check
        self._values = marker_values(environments.python)
        self._requirements: list[Requirement] = []
        self._pins: dict[Key, Pin] = {}
        self._named: set[Key] = set()
        self._unmet: list[str] = []
        self._unused: list[str] = []

    def declare(self, declared: Declared, locked_at: str | None) -> None:
        key, requirement, place = (
            (declared.ecosystem, declared.name),
            declared.requirement,
            f"{declared.path}: {declared.text}",
        )
        if key in self._own or (not declared.name and _IN_THE_TREE.fullmatch(declared.text)):
            return
        if not self._is_installed(declared) or (requirement and not applies(requirement, self._values)):
            self._unused.append(place)
            return
        self._named.add(key)
        if requirement:
            self._requirements.append(requirement)
        elif declared.ecosystem == "python":
            self._unmet.append(f"{place} is not a package by name and version, so it was not followed.")
        else:
            self._declare_npm(declared, place)
        if locked_at and declared.ecosystem == "python":
            self.exactly(Pin(*key, locked_at))
        elif locked_at and key in self._pins:
            self._lock_npm(declared, locked_at)

    def exactly(self, pin: Pin) -> None:
        if (key := (pin.ecosystem, pin.name)) in self._own or key in self._pins or not is_valid(pin):
            return
        self._named.add(key)
        if pin.ecosystem == "python" and pin.version:
            self._requirements.append(Requirement(f"{pin.name}=={pin.version}"))
        else:
            self._pins[key] = pin

    def as_built(self, pin: Pin) -> None:
        key = (pin.ecosystem, pin.name)
        asked = [each for each in self._requirements if canonical(each.name) == pin.name]
        is_allowed = bool(asked and pin.version) and all(admits(each.specifier, pin.version) for each in asked)
        if (key not in self._named or is_allowed) and self._environments.versions.get(key) != pin.version:
            self.exactly(pin)

    def satisfied(self, beside: Sequence[Declared], locks: dict[Key, str]) -> Satisfied:
        """`beside` are all the declarations of the changed files."""
        environments, limits = self._environments, dict[str, SpecifierSet]()
        for name, requirement in ((each.name, each.requirement) for each in beside):
            if requirement and applies(requirement, self._values):
                limits[name] = limits.get(name, SpecifierSet()) & requirement.specifier
        for (ecosystem, name), version in locks.items():
            if (
                ecosystem == "python"
                and (ecosystem, name) not in self._named
                and is_valid(Pin(ecosystem, name, version))
            ):
                limits[name] = limits.get(name, SpecifierSet()) & f"=={version}"
        pins = [pin for key, pin in self._pins.items() if environments.versions.get(key) != pin.version]
        try:
            pins += Resolver(self._requirements, limits, environments, self._check).pins() if self._requirements else []
        except NotFetched as error:
            self._unmet.append(str(error))
        try:
            folders, held, _, why = environments.with_pins(pins, check=self._check)
        except NotFetched as error:
            folders, held, why = (), (), str(error)
        swapped = tuple(_in_words(pin, environments.versions.get((pin.ecosystem, pin.name))) for pin in held)
        return Satisfied(folders, Packages(swapped, tuple(filter(None, [*self._unmet, why])), tuple(self._unused)))

    def _is_installed(self, declared: Declared) -> bool:
        """Whether a run here has any packages for this manifest."""
        if declared.ecosystem == "python":
            return self._environments.python is not None
        modules = (path.parent for path in self._environments.installed if path.name == "node_modules")
        return any(map(PurePath(declared.path).is_relative_to, modules))

    def _declare_npm(self, declared: Declared, place: str) -> None:
        pin = Pin("npm", declared.name, declared.versions)
        try:
            self._pins["npm", pin.name] = pin if is_valid(pin) else self._newest(pin.name, declared.versions)
        except NotFetched as error:
            self._unmet.append(f"{place} was not installed. {error}")

    def _lock_npm(self, declared: Declared, version: str) -> None:
        """npm says whether the locked version is in the range: a space between ranges means both."""
        if not is_valid(Pin("npm", declared.name, declared.versions)):
            both = " || ".join(f"{each.strip()} {version}" for each in declared.versions.split("||"))
            with suppress(NotFetched):
                self._pins["npm", declared.name] = self._newest(declared.name, both)

    def _newest(self, name: str, versions: str) -> Pin:
        return self._environments.newest(Wanted("npm", name, versions), self._check)


def _in_words(pin: Pin, installed: str | None) -> str:
    if not pin.version:
        return f"no {pin.name}, in place of {installed}"
    return f"{pin.name} {pin.version}, {f'in place of {installed}' if installed else 'which is not installed'}"
