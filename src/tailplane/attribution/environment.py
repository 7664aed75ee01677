"""Whether a version that changed under the build explains a failure, and who changed it."""

from collections.abc import Sequence

from tailplane.attribution.edits import Edit
from tailplane.attribution.evidence import Drift, Evidence, Verdict, doubted
from tailplane.attribution.links import relevant_edits, shown
from tailplane.attribution.reach import could_reach
from tailplane.facts.diagnosis import Failure
from tailplane.logs.versions import VersionChange, bearing_on

_LISTED = 4
_HEADERS = (".h", ".hh", ".hpp")


def suspects(failure: Failure, evidence: Evidence) -> list[VersionChange]:
    return bearing_on(evidence.drift.versions, failure, evidence.window) if evidence.drift else []


def describe_drift(drift: Drift, bearing: Sequence[VersionChange]) -> str:
    if bearing:
        return f"Changed since the job passed on {drift.where}, and involved in this error: {_listed(bearing)}."
    if drift.versions:
        return f"The error points at none of the versions that changed: {_listed(drift.versions)}."
    return "No version shown in the logs changed." if drift.shows_versions else "The logs show no versions to compare."


def judge_drift(failure: Failure, evidence: Evidence, drift: Drift, bearing: Sequence[VersionChange]) -> Verdict:
    found = describe_drift(drift, bearing)
    own = () if evidence.rerun else evidence.edits or ()
    for edit in (edit for edit in relevant_edits(failure, own) if edit.sort == "settings"):
        for change in bearing:
            lines = edit.block_naming(change.name)
            if lines and _sets(change, [line.text for line in lines]):
                return Verdict("this-change", (found, f"The diff changes {change.name} in {edit.path}."), shown(lines))
    if drift.edits is None:
        doubt = "With no diff from the commit that passed, the change may have done that itself: give --base."
        return doubted(found, doubt)
    if objection := _objection(relevant_edits(failure, [*own, *drift.edits]), failure, evidence, bearing):
        return doubted(found, objection)
    cleared = "The diff touches neither the failing code nor any dependency, build or CI file."
    because = (found, cleared if drift.edits or own else "The code is the same as it was then.")
    return Verdict("environment", because, fix=f"Pin the earlier version, or adapt to the new one: {_listed(bearing)}.")


def _sets(change: VersionChange, lines: Sequence[str]) -> bool:
    """Whether these lines choose the version. Merely mentioning a tool, as a new step does, is not enough."""
    return change.kind == "package" or any((change.after or "").partition(".")[0] in line for line in lines)


def _objection(
    edits: Sequence[Edit], failure: Failure, evidence: Evidence, bearing: Sequence[VersionChange]
) -> str | None:
    if settings := next((edit for edit in edits if edit.sort == "settings"), None):
        return f"But {settings.path} changed too, and may be what chose that version or how it is used."
    if doubt := could_reach(edits, failure, evidence):
        return doubt
    source = [edit for edit in edits if edit.sort == "source"]
    for edit in source:
        if edit.is_unread:
            return f"But {edit.path} changed too, and its part of the diff could not be read."
        if name := next((change.name for change in bearing if edit.block_naming(change.name)), None):
            return f"But changed lines of {edit.path} use {name}."
    # Bad input from any file can raise inside a library, and a changed type or header can break distant code.
    unplaced = failure.model_copy(update={"locations": ()})
    is_only_raised_there = not failure.category.startswith(("compile", "lint")) and not bearing_on(
        bearing, unplaced, ()
    )
    for edit in source:
        if is_only_raised_there or failure.category == "typecheck" or edit.path.endswith(_HEADERS):
            return f"But {edit.path} changed too, and could cause the same error from afar."
    return None


def _listed(changes: Sequence[VersionChange]) -> str:
    more = f", and {len(changes) - _LISTED} more" if len(changes) > _LISTED else ""
    return ", ".join(map(str, changes[:_LISTED])) + more
