"""The fewest Python packages to swap so that some requirements hold.

An installer's own resolver would follow a URL in a wheel's metadata and build what it found there. This one fetches
one wheel at a time, by name and range.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion

from tailplane.proof.experiments import Pin
from tailplane.runner.dependencies.environments import Environments
from tailplane.runner.dependencies.installed import Distribution, canonical, distributions
from tailplane.runner.dependencies.manifests import applies
from tailplane.runner.dependencies.swapping import NotFetched, Wanted
from tailplane.sandbox.pythons import Python

_MOST_ROUNDS = 100
_Need = tuple[Distribution | None, Requirement]
"""A requirement, after the package that has it. None stands for the project."""


def admits(versions: SpecifierSet, version: str | None) -> bool:
    try:
        return version is not None and versions.contains(version, prereleases=True)
    except InvalidVersion:
        return False


def marker_values(python: Python | None) -> dict[str, str]:
    """Those in which the project's Python may differ from tailplane's."""
    found = re.search(r"python(3\.\d+)[^/]*/[^/]+$", str(python.libraries[0])) if python and python.libraries else None
    return {"python_version": found[1], "python_full_version": f"{found[1]}.99"} if found else {}


class Resolver:
    """`limits` bound any package that has to be fetched."""

    def __init__(
        self,
        wanted: Sequence[Requirement],
        limits: Mapping[str, SpecifierSet],
        environments: Environments,
        check: Callable[[], object],
    ) -> None:
        self._wanted, self._limits, self._environments, self._check = wanted, dict(limits), environments, check
        self._installed, self._values = distributions(environments.python), marker_values(environments.python)
        self._have, self._requires = dict(self._installed), cache(Distribution.requires)
        self._extras: dict[str, set[str]] = {}
        """Of each package that was fetched, or that was asked for with extras."""

    def pins(self) -> list[Pin]:
        """Raises `NotFetched` if no versions are found that agree."""
        first_failure: NotFetched | None = None
        for _ in range(_MOST_ROUNDS):
            needs = list(self._needs())
            if self._add_extras(needs):
                continue
            if not (unmet := next((pair for pair in needs if self._is_unmet(*pair)), None)):
                swapped = (each for name, each in self._have.items() if each != self._installed.get(name))
                return [Pin("python", each.name, each.version) for each in swapped]
            owner, need = unmet
            if not owner:
                # What the project asks for comes first. A package that disagrees with it is met in a later round.
                self._fetch(canonical(need.name), self._wanted)
            elif need.url:
                raise NotFetched(f"{owner.name} needs {need.name} from a URL, and those are never fetched.")
            else:
                try:
                    self._fetch(canonical(need.name), [each for _, each in needs])
                except NotFetched as error:
                    first_failure = first_failure or error
                    self._replace(owner, need, first_failure)
        raise first_failure or NotFetched("The change needs too many packages to fetch one by one: install them first.")

    def _needs(self) -> Iterator[_Need]:
        yield from ((None, each) for each in self._wanted)
        # The project's own metadata dates from when it was installed.
        for owner in (each for each in self._have.values() if not each.source):
            asked = tuple(self._extras.get(owner.name, ()))
            yield from ((owner, each) for each in self._requires(owner) if applies(each, self._values, asked))

    def _add_extras(self, needs: Sequence[_Need]) -> bool:
        asking = (need for owner, need in needs if not owner or owner.name in self._extras)
        more = [each for each in asking if not each.extras <= self._extras.get(canonical(each.name), set())]
        for each in more:
            self._extras.setdefault(canonical(each.name), set()).update(each.extras)
        return bool(more)

    def _is_unmet(self, owner: Distribution | None, need: Requirement) -> bool:
        present = self._have.get(name := canonical(need.name))
        if present and (present.source or admits(need.specifier, present.version)):
            return False
        # What was already amiss in the environment is none of the change's doing.
        return not owner or owner.name in self._extras or present != self._installed.get(name)

    def _fetch(self, name: str, needs: Sequence[Requirement]) -> None:
        versions = self._limits.get(name, SpecifierSet())
        for need in (each for each in needs if canonical(each.name) == name):
            versions &= need.specifier
        exact = next((each for each in versions if each.operator == "==" and "*" not in each.version), None)
        if exact and not admits(versions, exact.version):
            raise NotFetched(f"No version of {name} is {versions}, as the project and its packages require.")
        pin = self._environments.newest(Wanted("python", name, str(exact or versions)), self._check)
        self._have[name] = self._environments.distribution(pin)
        self._extras.setdefault(name, set())

    def _replace(self, owner: Distribution, need: Requirement, failure: NotFetched) -> None:
        """Try another release of a package whose need cannot be met."""
        sign = "<" if _is_too_new(need, self._have.get(canonical(need.name))) else ">"
        bound = f"{sign}{owner.version.partition('+')[0]}"
        self._limits[owner.name] = self._limits.get(owner.name, SpecifierSet()) & bound
        try:
            self._fetch(owner.name, self._wanted)
        except NotFetched:
            raise failure from None


def _is_too_new(need: Requirement, present: Distribution | None) -> bool:
    """Whether an older release of the package with this need could agree, since it is not a ceiling that is broken."""
    ceilings = SpecifierSet(",".join(str(each) for each in need.specifier if each.operator in ("<", "<=")))
    return not present or admits(ceilings, present.version)
