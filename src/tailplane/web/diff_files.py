"""A unified diff, split by file and numbered, to be drawn."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from tailplane.reports.escaping import spelt_out
from tailplane.reports.patches import readable_patch

NUMBERED_ROWS = 5_000
"""Later rows are drawn as one block of text for each file, since an element for each would stall a browser."""
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")


class Row(NamedTuple):
    kind: str
    text: str
    old: int | None = None
    new: int | None = None


@dataclass
class DiffFile:
    path: str = ""
    added: int = 0
    removed: int = 0
    rows: list[Row] = field(default_factory=list)
    rest: list[str] = field(default_factory=list)
    """The lines that follow `rows`, which have no numbers."""


def diff_files(patch: str | bytes) -> list[DiffFile]:
    """Every line of every file, whole: an approver answers for all of it."""
    text = readable_patch(patch) if isinstance(patch, bytes) else spelt_out(patch)
    files: list[DiffFile] = []
    old = new = old_end = new_end = kept = 0
    named = False
    for line in text.removesuffix("\n").split("\n") if text else ():
        # Only a hunk's counts tell a removed line `-- x` from the start of the next file.
        in_hunk = (old < old_end or new < new_end) and line[:1] in "+- "
        if not files or (not in_hunk and line.startswith(("diff --git ", "--- ") if named else "diff --git ")):
            files.append(DiffFile())
            named = False
        file = files[-1]
        if in_hunk:
            removed, added = line.startswith("-"), line.startswith("+")
            kind = "removed" if removed else "added" if added else "same"
            row = Row(kind, line, None if added else old, None if removed else new)
            old, new = old + (not added), new + (not removed)
            file.added, file.removed = file.added + added, file.removed + removed
        elif hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[3])
            old_end, new_end = old + int(hunk[2] or 1), new + int(hunk[4] or 1)
            row = Row("hunk", line)
        elif line.startswith(("diff --git ", "--- ", "+++ ")):
            file.path, named = _path(line) or file.path, line.startswith("+++ ")
            continue
        else:
            row = Row("remark", line)
        if kept < NUMBERED_ROWS:
            file.rows.append(row)
            kept += 1
        else:
            file.rest.append(line)
    return files


def _path(header: str) -> str:
    # No patch here renames, so the two names are as long as each other. Either may hold ` b/`.
    names = header.removeprefix("diff --git ")
    name = names[len(names) // 2 + 1 :] if header.startswith("diff") else header[4:]
    name = name.partition("\t")[0].strip('"')
    return "" if name == "/dev/null" else re.sub(r"^[ab]/", "", name)
