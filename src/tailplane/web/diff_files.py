"""A unified diff, split by file and numbered, to be drawn."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tailplane.hunks import parse_hunks
from tailplane.reports.escaping import spelt_out
from tailplane.reports.patches import readable_patch

NUMBERED_ROWS = 5_000
"""Later rows are drawn as one block of text for each file, since an element for each would stall a browser."""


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
    kept, named = 0, False
    for row in _rows(text):
        line, in_hunk = row.text, row.kind not in ("hunk", "remark")
        if not files or (not in_hunk and line.startswith(("diff --git ", "--- ") if named else "diff --git ")):
            files.append(DiffFile())
            named = False
        file = files[-1]
        file.added, file.removed = file.added + (row.kind == "added"), file.removed + (row.kind == "removed")
        if not in_hunk and line.startswith(("diff --git ", "--- ", "+++ ")):
            file.path, named = _path(line) or file.path, line.startswith("+++ ")
            continue
        if kept < NUMBERED_ROWS:
            file.rows.append(row)
            kept += 1
        else:
            file.rest.append(line)
    return files


def _rows(patch: str) -> Iterator[Row]:
    for hunk in parse_hunks(patch):
        if hunk.header:
            yield Row("hunk", hunk.header)
        for text, old, new in hunk.lines():
            # Only a hunk's counts tell a removed line `-- x` from the start of the next file.
            if (old in hunk.old or new in hunk.new) and text[:1] in "+- ":
                kind = {"-": "removed", "+": "added"}.get(text[:1], "same")
                yield Row(kind, text, None if kind == "added" else old, None if kind == "removed" else new)
            else:
                yield Row("remark", text)


def _path(header: str) -> str:
    # No patch here renames, so the two names are as long as each other. Either may hold ` b/`.
    names = header.removeprefix("diff --git ")
    name = names[len(names) // 2 + 1 :] if header.startswith("diff") else header[4:]
    name = name.partition("\t")[0].strip('"')
    return "" if name == "/dev/null" else re.sub(r"^[ab]/", "", name)
