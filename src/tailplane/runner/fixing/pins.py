"""Holds a guilty package at its good version, where the project declares it."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from tailplane.facts.errors import BadInput
from tailplane.facts.proof import Hunk, Package, Proof
from tailplane.facts.text import some_of
from tailplane.runner.dependencies.installed import any_spelling, canonical, distributions
from tailplane.runner.dependencies.locks import LOCK_FILES, locked
from tailplane.runner.dependencies.manifests import (
    Declared,
    Edit,
    applies,
    declared_in,
    edited,
    is_manifest,
    is_the_projects,
    with_npm_member,
)
from tailplane.runner.dependencies.resolving import admits, marker_values
from tailplane.runner.fixing.relocking import NotRefreshed, refreshed
from tailplane.sandbox.pythons import Python
from tailplane.working_copy import WorkingCopy

_CI = re.compile(r"\.\w+/workflows/[^/]+|\.gitlab-ci\.yml|\.circleci/config\.yml|tox\.ini|noxfile\.py|Makefile")
_PUBLISHED = ("pyproject.toml", "setup.cfg", "setup.py")


class Pinner:
    """Edits the working copy. `python` is the project's, whose packages say what brings in an indirect one."""

    def __init__(
        self, copy: WorkingCopy, is_hidden: Callable[[str], bool], python: Python | None, check: Callable[[], object]
    ) -> None:
        self._copy, self._python, self._check = copy, python, check
        entries = copy.entries(copy.tree).values()
        self._paths = [each.path for each in entries if each.is_file]
        self._is_hidden = is_hidden
        manifests = {
            path: copy.read_existing(path) for path in self._paths if is_manifest(path) and not is_hidden(path)
        }
        # A version cannot be changed by hand beside its hashes.
        self._hashed = {path: data for path, data in manifests.items() if b"--hash=" in data}
        self._manifests = {path: data for path, data in manifests.items() if path not in self._hashed}
        self._edited: dict[str, str] = {}
        """The ecosystem of each edited manifest."""

    def pin(self, proof: Proof) -> list[str]:
        """Give a title and then sentences. Raises `BadInput` if there is no place for a pin."""
        sentences = [self._pin(package, proof.hunks) for package in proof.packages]
        for path in self._edited:
            self._copy.write(path, self._manifests[path])
        pins = " and ".join(f"{each.name} to {each.good}" for each in proof.packages)
        bad = " and ".join(f"{each.name} {each.bad}" if each.bad else f"no {each.name}" for each in proof.packages)
        later = f"A pin only buys time: the code still fails with {bad}, and gets no later fixes until that is mended."
        return [f"Pin {pins}", *sentences, *self._refresh_locks(proof.packages), later]

    def _pin(self, package: Package, hunks: Sequence[Hunk]) -> str:
        named = [each for each in self._declared(package.ecosystem) if each.name == package.name]
        guilty = [each for each in named if self._lets_in(each, package)]
        bumps = {each: earlier for each in guilty if (earlier := _before_the_bump(each, package, hunks))}
        if changes := bumps or {each: _held(each, package) for each in guilty}:
            paths = list(dict.fromkeys(each.path for each in changes))
            for path in paths:
                self._edit(path, package, lambda each: Edit(changes[each]) if each in changes else None)
            if bumps:
                return f"It takes back the change's own move to {package.name} {package.bad}, in {some_of(paths)}."
            return f"It holds {package.name} at {package.good} in {some_of(paths)}."
        if elsewhere := next((each for each in named if each.ecosystem == "npm" or not each.requirement), None):
            raise BadInput(f"{elsewhere.path} does not take {package.name} {package.bad} by version: pin it by hand.")
        return self._add_npm(package) if package.ecosystem == "npm" else self._add_python(package, named)

    def _declared(self, ecosystem: str) -> list[Declared]:
        found = (each for path, data in self._manifests.items() for each in declared_in(path, data))
        return [each for each in found if each.ecosystem == ecosystem and each.name]

    def _lets_in(self, declared: Declared, package: Package) -> bool:
        """Whether the bad version could have come by this declaration."""
        if declared.ecosystem == "npm":
            major = re.fullmatch(r"[\^~=]?(\d+)[\w.-]*", declared.versions)
            is_range = not re.search(r"[:/$]", declared.versions)
            return is_range and (not major or major[1] == (package.bad or package.good).partition(".")[0])
        if not (requirement := declared.requirement) or not admits(requirement.specifier, package.bad):
            return False
        return admits(requirement.specifier, package.good) or applies(requirement, marker_values(self._python))

    def _edit(self, path: str, package: Package, editor: Callable[[Declared], Edit | None]) -> None:
        self._manifests[path] = edited(path, self._manifests[path], editor)
        self._edited[path] = package.ecosystem

    def _add_python(self, package: Package, named: Sequence[Declared]) -> str:
        """Next to whatever brings it in, so that a test's dependency does not become the product's."""
        taken = {each.path for each in named}
        places = [each for each in self._declared("python") if each.requirement and each.path not in taken]
        if not places:
            raise BadInput(
                f"No manifest was found that {package.name}=={package.good} can be added to: pin it by hand."
            )
        ci = b"\n".join(self._copy.read_existing(path) for path in self._paths if _CI.fullmatch(path))
        needing = self._needing(package.name)

        def unlikeliness(each: Declared) -> tuple[bool, ...]:
            return each.name not in needing, each.path.encode() not in ci, "/" in each.path, ";" in each.text

        once = [beside := min(places, key=unlikeliness)]
        self._edit(
            beside.path,
            package,
            lambda each: Edit(then=(package.name, package.good)) if once == [each] and once.pop() else None,
        )
        return f"It adds {package.name}=={package.good} to {beside.path}, which did not declare it."

    def _needing(self, name: str) -> set[str]:
        """The installed packages that need this one, however indirectly."""
        values = marker_values(self._python)
        needs = {
            each.name: {canonical(need.name) for need in each.requires() if applies(need, values)}
            for each in distributions(self._python).values()
        }
        found = {name}
        while more := {owner for owner, its in needs.items() if its & found} - found:
            found |= more
        return found

    def _add_npm(self, package: Package) -> str:
        if not (
            path := min((each for each in self._manifests if each.endswith("package.json")), key=len, default=None)
        ):
            raise BadInput(f"No package.json was found to pin {package.name} in: pin it by hand.")
        is_npm = not any(
            posixpath.join(posixpath.dirname(path), name) in self._paths for name in ("yarn.lock", "pnpm-lock.yaml")
        )
        # An override cannot bring back a package that nothing depends on any more.
        table = "dependencies" if not package.bad else "overrides" if is_npm else "resolutions"
        self._manifests[path] = with_npm_member(self._manifests[path], table, package.name, package.good)
        self._edited[path] = "npm"
        return f"It adds {package.name} {package.good} to `{table}` in {path}, which did not declare it."

    def _refresh_locks(self, packages: Sequence[Package]) -> Iterator[str]:
        for path, data in self._hashed.items():
            if {each.name for each in declared_in(path, data)} & {each.name for each in packages}:
                yield f"{path} must be compiled again, because it holds hashes."
        for lock in filter(is_the_projects, self._paths):
            folder, name = posixpath.split(lock)
            ecosystem = LOCK_FILES.get(name)
            covered = [
                path for path, its in self._edited.items() if its == ecosystem and Path(path).is_relative_to(folder)
            ]
            if name in ("uv.lock", "poetry.lock", "pdm.lock"):
                covered = [path for path in covered if path.endswith(_PUBLISHED)]
            if not covered:
                continue
            try:
                yield self._refresh(lock, [each for each in packages if each.ecosystem == ecosystem])
            except NotRefreshed as lack:
                yield f"{lock} must be refreshed before this is merged. That was not done, because {lack}."

    def _refresh(self, lock: str, packages: Sequence[Package]) -> str:
        if self._is_hidden(lock):
            raise NotRefreshed("it is hidden")
        old = self._copy.read_existing(lock)
        new = refreshed(lock, {**self._manifests, lock: old}, self._check)
        name = posixpath.basename(lock)
        was, now = (locked([name], {name: data}.get) for data in (old, new))
        if any(now.get((each.ecosystem, each.name), each.good) != each.good for each in packages):
            raise NotRefreshed("its tool kept another version")
        self._copy.write(lock, new)
        pinned = {each.name for each in packages}
        others = sorted(key[1] for key in {*was, *now} if was.get(key) != now.get(key) and key[1] not in pinned)
        return f"It refreshes {lock}" + (f", which also changes {some_of(others, 5)}." if others else ".")


def _held(declared: Declared, package: Package) -> str:
    """A library's published range keeps its floor, so that its users are not tied to one version."""
    if declared.ecosystem == "npm":
        return package.good
    requirement, is_poetrys = declared.requirement, declared.versions not in declared.text
    assert requirement
    comma = ", " if ", " in declared.versions else ","
    floors = [each.strip() for each in declared.versions.split(",") if re.match(r" *(?:>|!=)", each)]
    is_range = declared.path.endswith(_PUBLISHED) and not is_poetrys and admits(requirement.specifier, package.good)
    if (
        is_range
        and floors
        and package.bad
        and not admits(Requirement(f"x<={package.good.partition('+')[0]}").specifier, package.bad)
    ):
        return comma.join([*floors, f"<={package.good.partition('+')[0]}"])
    return f"=={' ' * bool(re.match(r'[<>=!~]+ ', declared.versions))}{package.good}"


def _before_the_bump(declared: Declared, package: Package, hunks: Sequence[Hunk]) -> str | None:
    """The versions that the change replaced, if they keep the bad one out."""
    name = any_spelling(package.name)
    removed = "\n".join(line for hunk in hunks if hunk.path == declared.path for line in hunk.lines if line[:1] == "-")
    if declared.ecosystem == "npm":
        return package.good if re.search(rf'"{name}" *: *"[\^~]?{re.escape(package.good)}"', removed) else None
    clause = r"[<>=!~]=? *\d[\w.*+!]*"
    for versions in re.findall(rf"(?i)(?<![\w.]){name}(?:\[[^\]]*\])?[ (]*({clause}(?: *, *{clause})*)", removed):
        try:
            earlier = Requirement(f"x{versions}").specifier
        except InvalidRequirement:
            continue
        if admits(earlier, package.good) and not admits(earlier, package.bad):
            return str(versions)
    return None
