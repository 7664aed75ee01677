"""What ties a change to a failure."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from tailplane.attribution.edits import ChangedLine, Edit
from tailplane.facts.diagnosis import Failure

_SHOWN_LINES = 6
_LINE_CHARS = 200
_PLACE = re.compile(r"(.+?)(?::(\d+))?(?::\d+)?")
_QUOTED = re.compile(r"['\"`\u2018]([A-Za-z_@][\w./@-]{2,})['\"`\u2019]")
_IMPORT = re.compile(
    r"^.*\b(?:import|import_module|include|require|require_relative|use|using|from|mod)\b(?: *\([^()]*\))?.*$",
    re.MULTILINE,
)
_EVERYWHERE = {"int", "str", "char", "void", "bool", "none", "null", "undefined", "string", "list", "dict", "self"}


class Link(NamedTuple):
    by: Literal["line", "name", "file", "import"]
    reason: str
    lines: Sequence[ChangedLine] = ()
    among: int = 0
    """The length of the run of changed lines that they were chosen from."""

    @property
    def unshown(self) -> int:
        return max(self.among, len(self.lines)) - len(self.lines[:_SHOWN_LINES])


def link_between(edits: Sequence[Edit], failure: Failure, failing_source: str = "") -> Link | None:
    """The closest tie."""
    return next(_links(edits, failure, failing_source), None)


def shown(lines: Sequence[ChangedLine]) -> tuple[str, ...]:
    texts = (line.text for line in lines[:_SHOWN_LINES])
    return tuple(text if len(text) <= _LINE_CHARS else f"{text[:_LINE_CHARS]}…" for text in texts)


def quoted_names(failure: Failure) -> list[str]:
    return [name for name in dict.fromkeys(_QUOTED.findall(failure.summary)) if name.lower() not in _EVERYWHERE]


def imported_by(source: str) -> set[str]:
    return set(re.findall(r"[\w-]+", "\n".join(_IMPORT.findall(source))))


def places(failure: Failure) -> list[tuple[str, int | None]]:
    found = filter(None, map(_PLACE.fullmatch, failure.locations))
    tests = (test.partition("::")[0] for test in failure.tests if "::" in test)
    return [*((at[1], int(at[2]) if at[2] else None) for at in found), *((path, None) for path in dict.fromkeys(tests))]


def _links(edits: Sequence[Edit], failure: Failure, failing_source: str) -> Iterator[Link]:
    touched = [(edit, n) for path, n in places(failure) for edit in edits if edit.is_at(path)]
    for edit, n in touched:
        for block in edit.blocks():
            if n and any(line.n == n and line.text.startswith("+") for line in block):
                reason = f"It fails at {edit.path}:{n}, a line that the diff changes."
                yield Link("line", reason, _around(block, n), len(block))
    code = [edit for edit in edits if edit.sort != "prose"]
    for name in quoted_names(failure):
        for edit in code:
            if lines := edit.block_naming(name):
                yield Link("name", f"The error names `{name}`, as do changed lines of {edit.path}.", lines)
    for edit, n in touched:
        nearest = min(edit.blocks(), key=lambda block: abs(block[0].n - (n or 0)), default=[])
        yield Link("file", f"It fails in {edit.path}, which the diff changes.", nearest)
    imported = imported_by(failing_source)
    for edit in code:
        if edit.sort == "source" and edit.module in imported:
            reason = f"The failing file imports {edit.path}, which the diff changes."
            yield Link("import", reason, next(edit.blocks(), []))
    said = "\n".join([failing_source, failure.summary, *(cited.quote for cited in failure.evidence)])
    for edit in (edit for edit in edits if edit.sort != "source"):
        if any(re.search(rf"(?<![\w.-]){re.escape(name)}['\"`]", said) for name in edit.names):
            reason = f"The failing code names {edit.path}, which the diff changes."
            yield Link("import", reason, next(edit.blocks(), []))


def _around(block: list[ChangedLine], n: int) -> list[ChangedLine]:
    if len(block) <= _SHOWN_LINES:
        return block
    return [line for line in block if line.text.startswith("+") and abs(line.n - n) <= 1]
