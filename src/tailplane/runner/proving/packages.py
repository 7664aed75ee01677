"""The packages that could be a failure's cause, from its logs, the lock files and the base's ranges."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from tailplane.facts.diagnosis import Failure
from tailplane.facts.proof import Package
from tailplane.logs.versions import VersionChange, Versions, bearing_on, version_changes
from tailplane.logs.versions.changes import numbers
from tailplane.proof.experiments import Pin
from tailplane.runner.dependencies.environments import Environments
from tailplane.runner.dependencies.installed import Key, own_packages
from tailplane.runner.dependencies.swapping import is_valid
from tailplane.runner.proving.declarations import locked_at
from tailplane.runner.proving.trees import Trees

_MOST_PACKAGES = 60
_Difference = tuple[Key, str, str | None]
"""A package, with its good and its bad version."""


class Differences(NamedTuple):
    """`proof.experiments.Case` explains the fields."""

    packages: tuple[Package, ...]
    unlike_the_log: tuple[Package, ...]


def differences(
    environments: Environments,
    failure: Failure,
    failing: Versions,
    passing: Versions | None,
    trees: Trees,
    base: str | None,
    allowed: Mapping[Key, str] | None = None,
) -> Differences:
    """The logs say what was really installed, so they outrank the lock files, and those what the base has `allowed`."""
    logs = [each for each in (failing, passing) if each]
    environments.own |= own_packages(trees.paths(trees.head), lambda path: trees.read(trees.head, path))
    environments.own |= {(each.ecosystem, each.name) for log in logs for each in log.own}
    here, red, green = environments.versions, stated(failing), stated(passing)
    at_base, at_head = {**(allowed or {}), **locked_at(trees, base)}, locked_at(trees, trees.head)
    changes = version_changes(passing, failing) if passing else []
    dropped = {(each.ecosystem, each.name) for each in changes if each.after is None}
    dropped |= {key for key in at_base if key not in at_head and key not in here and key not in red}
    good = {key: version for key, version in at_base.items() if version != at_head.get(key)} | green
    found: list[_Difference] = []
    unlike: list[_Difference] = []
    for key, version in good.items():
        bad = None if key in dropped else red.get(key) or here.get(key)
        if bad != version and (bad or key in dropped):
            found.append((key, version, bad))
        elif key in here and key not in red and at_head.get(key) not in (None, version):
            # This machine has not installed the change's lock file yet.
            found.append((key, version, at_head[key]))
            unlike.append((key, version, at_head[key]))
    unlike += [(key, here[key], bad) for key, bad in red.items() if here.get(key, bad) != bad]
    unlike += [(key, here[key], None) for key in dropped if key in here]
    return Differences(_likeliest(environments, found, failure), _likeliest(environments, unlike, failure))


def _likeliest(environments: Environments, found: Iterable[_Difference], failure: Failure) -> tuple[Package, ...]:
    packages = [
        Package(name=name, good=good, bad=bad, ecosystem="npm" if ecosystem == "npm" else "python")
        for (ecosystem, name), good, bad in found
        if is_valid(Pin(ecosystem, name, bad)) and not environments.refusal(Pin(ecosystem, name, good))
    ]
    text = "\n".join([failure.summary, failure.command or "", *(each.quote for each in failure.evidence)]).lower()
    words = set(re.findall(r"[a-z0-9]+", text))

    def unlikeliness(each: Package) -> tuple[bool, bool, int, str]:
        bears = bearing_on([VersionChange("package", each.name, each.good, each.bad, each.ecosystem)], failure, ())
        pairs = zip(numbers(each.good), numbers(each.bad or ""), strict=False)
        same_parts = next((place for place, (one, other) in enumerate(pairs) if one != other), 3 * bool(each.bad))
        return not bears, not words.issuperset(re.findall(r"[a-z0-9]+", each.name)), same_parts, each.name

    return tuple(sorted(packages, key=unlikeliness)[:_MOST_PACKAGES])


def stated(versions: Versions | None) -> dict[Key, str]:
    """The packages of which a log shows exactly one version."""
    seen = versions.seen.items() if versions else ()
    return {
        (each.ecosystem, each.name): min(found) for each, found in seen if each.kind == "package" and len(found) == 1
    }
