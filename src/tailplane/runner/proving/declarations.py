"""The installed packages that the change chose. The base is run with them too, though it may not allow them."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from tailplane.proof.experiments import Added
from tailplane.runner.dependencies.environments import Environments
from tailplane.runner.dependencies.installed import Distribution, Key, canonical, distributions
from tailplane.runner.dependencies.locks import locked
from tailplane.runner.dependencies.manifests import Declared, applies, declared_in, is_manifest
from tailplane.runner.dependencies.resolving import admits, marker_values
from tailplane.runner.dependencies.swapping import NotFetched, Wanted
from tailplane.runner.proving.trees import Trees

# Each costs a download.
_MOST_FETCHED = 8
_NAMELESS = ("python", "")
"""Lines such as `-c constraints.txt` and `-e .[test]`."""


class Declarations:
    """`fork` is where the change began, and `versions` are those that the failing build had."""

    def __init__(self, trees: Trees, fork: str, environments: Environments, versions: Mapping[Key, str]) -> None:
        self._trees, self._environments, self._versions = trees, environments, versions
        edited = [entry.path for entry in trees.git.differences(fork, trees.head)]
        self._was, self._now = (self._declared(commit, edited) for commit in (fork, trees.head))
        self._was_locked, self._now_locked = (locked_at(trees, commit) for commit in (fork, trees.head))

    def chosen(self) -> list[str]:
        """The packages and options through which the base, installed by itself, may get other packages."""
        was_locked, now_locked = self._was_locked, self._now_locked
        relocked = [key for key, version in was_locked.items() if self._versions.get(key, version) != version]
        moved = [key for key in relocked if now_locked.get(key) != was_locked[key]]
        recast = [key for key in self._was if key in self._now and _extras(self._was[key]) != _extras(self._now[key])]
        keys = dict.fromkeys([*self._ruled_out(), *moved, *filter(self._versions.__contains__, recast)])
        was, now = ({each.text for each in side.get(_NAMELESS, [])} for side in (self._was, self._now))
        return [*(key[1] for key in keys if key not in self._environments.own), *sorted(was ^ now)]

    def added(self) -> list[Added]:
        new = (key for key in self._now if key not in self._was and key not in self._environments.own)
        installed = distributions(self._environments.python)
        return [Added(key[1], _needs(key[1], installed)) for key in new if key[0] == "python" and key in self._versions]

    def versions_of_the_base(self, check: Callable[[], object]) -> dict[Key, str]:
        """The newest version in the base's range, for the packages that no lock file gives one. This fetches them."""
        found = {}
        for key in [key for key in self._ruled_out() if key not in self._was_locked][:_MOST_FETCHED]:
            with suppress(NotFetched):
                pin = self._environments.newest(Wanted(*key, self._range(key)), check)
                found[key] = str(pin.version)
        return found

    def _ruled_out(self) -> list[Key]:
        """Those that the change dropped, or took to a version that the base may not allow."""
        changed = (key for key, was in self._was.items() if _ranges(was) != _ranges(self._now.get(key, [])))
        return [
            key for key in changed if key[1] and key not in self._environments.own and not self._suits_the_base(key)
        ]

    def _suits_the_base(self, key: Key) -> bool:
        if (version := self._versions.get(key)) is None:
            # It is in a group that is not installed, unless the change dropped it.
            return key in self._now or (key[0] == "python" and not self._environments.python)
        if key in self._was_locked:
            return self._was_locked[key] == version
        requirements = [each.requirement for each in self._was[key]]
        return all(each and admits(each.specifier, version) for each in requirements)

    def _range(self, key: Key) -> str:
        if key[0] == "npm":
            return self._was[key][0].versions
        return ",".join(filter(None, (str(each.requirement.specifier) for each in self._was[key] if each.requirement)))

    def _declared(self, commit: str, paths: list[str]) -> dict[Key, list[Declared]]:
        values, found = marker_values(self._environments.python), dict[Key, list[Declared]]()
        for path in filter(is_manifest, paths):
            for each in declared_in(path, self._trees.read(commit, path) or b""):
                if not each.requirement or applies(each.requirement, values):
                    found.setdefault((each.ecosystem, each.name), []).append(each)
        return found


def locked_at(trees: Trees, commit: str | None) -> dict[Key, str]:
    return locked(trees.paths(commit), lambda path: trees.read(commit, path)) if commit else {}


def _needs(name: str, installed: Mapping[str, Distribution]) -> frozenset[str] | None:
    if name not in installed:
        return None
    found, waiting = set[str](), [name]
    while waiting:
        required = {canonical(each.name) for each in installed[waiting.pop()].requires()} - found
        found |= required
        waiting += required & installed.keys()
    return frozenset(found)


def _ranges(declared: list[Declared]) -> set[str]:
    return {"".join(each.versions.split()) for each in declared}


def _extras(declared: list[Declared]) -> set[str]:
    return {extra for each in declared if each.requirement for extra in each.requirement.extras}
