"""How the versions in a failing log differ from those in a passing one."""

from dataclasses import dataclass, field
from typing import get_args

from tailplane.logs.sightings.page import compiled
from tailplane.logs.versions.banners import Kind
from tailplane.logs.versions.reading import MOST_VERSIONS, Component, Versions

# Two jobs that share less of their lists than this installed different things, not different versions.
_LEAST_OVERLAP = 0.7


@dataclass(frozen=True)
class VersionChange:
    kind: Kind
    name: str
    before: str | None
    after: str | None
    ecosystem: str = field(default="", compare=False)

    def __str__(self) -> str:
        if self.before is None:
            return f"{self.name} {self.after} is newly installed"
        if self.after is None:
            return f"{self.name} {self.before} is no longer installed"
        return f"{self.name} {self.before} → {self.after}"


def version_changes(green: Versions, red: Versions) -> list[VersionChange]:
    """The versions that differ, tools first. One that only one log states is no change: the other may be cached."""
    changes = []
    listed = green.listed ^ red.listed if _lists_compare(green, red) else set()
    own = (green.own | red.own) - green.fetched - red.fetched
    for component in ((green.seen.keys() & red.seen.keys()) | listed) - own:
        before, after = _stated(green, component), _stated(red, component)
        if max(len(each.seen.get(component, ())) for each in (green, red)) >= MOST_VERSIONS:
            continue  # Only the first were kept, so those that seem gone may only have come later.
        gone, come = _unmatched(before, after, component), _unmatched(after, before, component)
        is_one_sided = component not in green.seen or component not in red.seen
        if (gone and come) or (is_one_sided and (gone or come)):
            changes.append(VersionChange(component.kind, component.name, gone, come, component.ecosystem))
    return sorted(dict.fromkeys(changes), key=lambda each: (get_args(Kind).index(each.kind), each.name, str(each)))


def _lists_compare(green: Versions, red: Versions) -> bool:
    shared = len(green.listed & red.listed)
    return green.lists == red.lists and shared >= _LEAST_OVERLAP * max(len(green.listed), len(red.listed))


def _stated(versions: Versions, component: Component) -> set[str]:
    """The versions of a component that the log states, except snapshots, which the job builds itself."""
    return {version for version in versions.seen.get(component, ()) if not version.endswith("SNAPSHOT")}


def _unmatched(these: set[str], those: set[str], component: Component) -> str | None:
    def agree(one: str, other: str) -> bool:
        # One banner says 3.12 where another says 3.12.4.
        return component.kind == "tool" and (one.startswith(f"{other}.") or other.startswith(f"{one}."))

    left = [version for version in these - those if not any(agree(version, other) for other in those)]
    return ", ".join(sorted(left, key=lambda version: (numbers(version), version))) or None


def numbers(version: str) -> list[int]:
    return [int(part) for part in compiled(r"\d+").findall(version)]
