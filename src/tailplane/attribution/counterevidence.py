"""Reasons not to blame a failure on the base branch, or on a flake that was seen there."""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath

from tailplane.attribution.edits import Edit
from tailplane.attribution.evidence import Evidence
from tailplane.attribution.links import link_between, places, quoted_names, relevant_edits
from tailplane.attribution.reach import could_reach
from tailplane.facts.diagnosis import OUTSIDE, Failure
from tailplane.logs.sightings.places import is_library

_TIMING = re.compile(r"(?i)time[d ]*out")


def is_often_outside(failure: Failure) -> bool:
    return failure.category in OUTSIDE or bool(_TIMING.search(failure.summary))


def against_base(failure: Failure, twin: Failure, edits: Sequence[Edit]) -> str | None:
    """A reason to doubt the base is at fault: a change can fix its error and add one that reads the same."""
    link = link_between(edits, failure)
    if link and link.by in ("line", "name"):
        return f"But the change may have made it anew. {link.reason}"
    failing = {path for path, _ in places(failure)}
    for edit in (edit for edit in edits if edit.is_unread):
        if edit.path in failing or (edit.sort == "source" and quoted_names(failure)):
            return f"But {edit.path} changed too, and its part of the diff could not be read."
    path, n = next(iter(places(failure)), ("", None))
    if n is None or is_library(path):
        return None
    edit = next((edit for edit in edits if edit.is_at(path)), Edit(path))
    before = (PureWindowsPath(edit.old_path or path).name, edit.line_before(n))
    if before not in {(PureWindowsPath(there).name, line) for there, line in places(twin)}:
        return f"But here it fails at another place, {path}:{n}."
    return None


def against_flake(failure: Failure, evidence: Evidence) -> str | None:
    """A reason to doubt that this is a flake: the base's retry shows only that it can fail by chance."""
    if evidence.edits is None:
        return "With no diff, the change cannot be ruled out."
    if doubt := could_reach(evidence.edits, failure, evidence):
        return doubt
    source = next((edit for edit in relevant_edits(failure, evidence.edits) if edit.sort == "source"), None)
    if source and not is_often_outside(failure):
        return f"But {source.path} changed too, and a real fault would read the same."
    return None
