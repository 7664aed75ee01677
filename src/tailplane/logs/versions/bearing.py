"""Which version changes could have caused a failure. Any doubt leaves a change out."""

import re
from collections.abc import Iterable, Sequence

from tailplane.facts.diagnosis import Failure, Line
from tailplane.logs.sightings.page import compiled
from tailplane.logs.versions.changes import VersionChange
from tailplane.logs.versions.packages import package_bears
from tailplane.logs.versions.toolchains import checker_bears, runtime_bears
from tailplane.logs.versions.trace import raising_frame, report_text

_SYSTEM_LIBRARY = r"GLIBC(?:XX)?_[\d.]+'? not found|error while loading shared libraries|externally-managed-environment"
_SYSTEM_PACKAGE = r"has no installation candidate|does not have a Release file|was not found for \w+ [\d.]+"


def bearing_on(changes: Iterable[VersionChange], failure: Failure, window: Sequence[Line]) -> list[VersionChange]:
    """The logs cannot show who changed a version: the caller must rule out that the change under test did."""
    if failure.category in ("network", "permission", "resource"):
        return []
    frame = raising_frame(failure, window).replace("\\", "/")
    return [change for change in changes if _bears(change, failure, frame)]


def _bears(change: VersionChange, failure: Failure, frame: str) -> bool:
    if change.kind == "action":
        return _action_bears(change, failure, frame)
    if change.kind == "image":
        return compiled(f"{_SYSTEM_LIBRARY}|{_SYSTEM_PACKAGE}").search(report_text(failure)) is not None
    if checker_bears(change, failure) or runtime_bears(change, failure):
        return True
    return change.kind == "package" and package_bears(change, failure, frame)


def _action_bears(change: VersionChange, failure: Failure, frame: str) -> bool:
    """An action that runs the project's tests or linters fails whenever they do, so it must have broken itself."""
    if (change.before or "").partition(" ")[0] != (change.after or "").partition(" ")[0]:
        return False  # The workflow was edited to ask for another version.
    if f"/_actions/{change.name}/" in frame:
        return True
    is_its_step = re.search(rf"(?<![\w/-]){re.escape(change.name)}[@/]", failure.step or "")
    refusal = compiled(r"(?i)\binput\b|deprecated|no longer|not supported|unsupported").search(failure.summary)
    return bool(is_its_step and refusal) and failure.category in ("config", "dependency", "inconclusive")
