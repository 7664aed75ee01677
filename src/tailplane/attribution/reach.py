"""Whether a change could affect the failing code, through any number of imports."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import PurePosixPath

from tailplane.attribution.edits import Edit
from tailplane.attribution.evidence import Evidence
from tailplane.attribution.links import imported_by, link_between, places, relevant_edits
from tailplane.facts.diagnosis import Failure

MOST_FILES = 40
_FILE_NAME = re.compile(r"\b[\w-]+\.(?:md|rst|adoc)\b")
_READS_PROSE = re.compile(r"(?i)\bdocs?\b|sphinx|mkdocs|mdbook|markdown|doctest|docusaurus|jekyll|hugo|spell")
_BEFORE_ANY_CODE = ("dependency", "container", "config")


def names_reached(starts: Iterable[str], paths: Collection[str], read: Callable[[str], str | None]) -> set[str] | None:
    """The modules and documents that these files lead to, or None if that cannot be followed to its end.

    Imports are matched by name alone, which finds too many rather than too few.
    """
    sources = [Edit(path) for path in paths if Edit(path).sort == "source"]
    waiting = {path for path in starts if path in paths}
    folders = {folder for path in waiting for folder in PurePosixPath(path).parents}
    waiting |= {hook for folder in folders if (hook := str(folder / "conftest.py")) in paths}
    seen: set[str] = set()
    names: set[str] = set()
    while waiting:
        seen |= waiting
        if len(seen) > MOST_FILES:
            return None
        for path in sorted(waiting):
            if (text := read(path)) is None:
                return None
            names |= {*Edit(path).names, *imported_by(text), *_FILE_NAME.findall(text)}
        waiting = {source.path for source in sources if source.names & names} - seen
    return names or None


def could_reach(edits: Sequence[Edit], failure: Failure, evidence: Evidence) -> str | None:
    """How these edits might have caused the failure, or None if they cannot have."""
    if link := link_between(edits, failure, evidence.failing_source):
        return f"But the code changed too. {link.reason}"
    reached = evidence.reached
    runs_code = bool(places(failure)) or failure.category not in _BEFORE_ANY_CODE
    for edit in relevant_edits(failure, edits):
        if edit.sort == "settings":
            return f"But {edit.path} changed too, and may set what the failing code does."
        if edit.names & (reached or set()):
            return f"But {edit.path} changed too, and the failing code may use it by way of other files."
        if edit.sort == "source" and reached is None and runs_code:
            return f"But {edit.path} changed too, and nothing shows that the failing code does not use it."
        if edit.sort == "prose" and _READS_PROSE.search(f"{failure.step} {failure.command}"):
            return f"But {edit.path} changed too, and this step reads documents."
    return None
