"""What ties a change to a failure."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from tailplane.attribution.edits import ChangedLine, Edit
from tailplane.facts.diagnosis import Failure

_SHOWN_LINES = 6
_LINE_CHARS = 200
_PLACE = re.compile(r"(.+?)(?::(\d+))?(?::\d+)?")
_QUOTED = re.compile(r"['\"`\u2018]([A-Za-z_@][\w./@-]{2,})['\"`\u2019]")
# Shells and installers put no quotes around what they did not find.
_NOT_FOUND = re.compile(
    r"(?:^|: )([\w.-]{3,}): (?:command )?not found$"
    r"|(?:satisfies the requirement|No matching \w+ found for|Unable to locate package) (@?\w[\w./-]+\w)"
)
_RELATIVE_IMPORT = re.compile(r"""\b(?:from|import|require)[ (]+['"](\.[\w./-]*)['"]""")
_IMPORT = re.compile(
    r"^.*\b(?:import|import_module|include|require|require_relative|use|using|from|mod)\b(?: *\([^()]*\))?.*$",
    re.MULTILINE,
)
_NEAR = 5
_MOST_BLOCKS = 100
_READS_COMMENTS = re.compile(r"(?i)doc-?test|__doc__|docstring|sphinx|mkdocs|(?:java|rust|type|cargo )doc|spell|--help")
_UNPARSED = re.compile(r"(?:Syntax|Indentation|Tab)Error")
_WORD = re.compile(r"[A-Za-z_]\w{2,}|\d[\d.]*\d")
_KEYWORDS = {"assert", "return", "def", "class", "import", "from", "for", "not", "and", "the", "with", "test", "true",
             "false", "const", "let", "var", "function", "func", "raise", "error", "else", "where", "new"}  # fmt: skip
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


def link_between(
    edits: Sequence[Edit], failure: Failure, failing_source: str = "", failing_line: str = ""
) -> Link | None:
    """The strongest link between these edits and the failure, if there is one."""
    return next(_links(relevant_edits(failure, edits), failure, failing_source, failing_line), None)


def relevant_edits(failure: Failure, edits: Sequence[Edit]) -> list[Edit]:
    """The edits that can affect the failure. Comments and docstrings count only if the failing tool reads them."""
    about = " ".join([failure.step or "", failure.command or "", failure.summary, *failure.tests[:1]])
    if failure.category == "lint" or _READS_COMMENTS.search(about):
        return list(edits)
    is_refused = failure.category in ("compile", "typecheck") or _UNPARSED.search(failure.summary)
    refused = {path for path, _ in places(failure)} if is_refused else set()
    relevant = (edit._replace(skips_comments=edit.path not in refused) for edit in edits)
    return [edit for edit in relevant if not edit.patch or edit.old_path not in (None, edit.path) or any(edit.blocks())]


def shown(lines: Sequence[ChangedLine]) -> tuple[str, ...]:
    texts = (line.text for line in lines[:_SHOWN_LINES])
    return tuple(text if len(text) <= _LINE_CHARS else f"{text[:_LINE_CHARS]}…" for text in texts)


def quoted_names(failure: Failure) -> list[str]:
    names = [*_QUOTED.findall(failure.summary), *map("".join, _NOT_FOUND.findall(failure.summary))]
    return [name for name in dict.fromkeys(names) if name.lower() not in _EVERYWHERE]


def imported_by(source: str) -> set[str]:
    return set(re.findall(r"[\w-]+", "\n".join(_IMPORT.findall(source))))


def path_and_line(location: str) -> tuple[str, int | None]:
    found = _PLACE.fullmatch(location)
    return (found[1], int(found[2])) if found and found[2] else (location, None)


def places(failure: Failure) -> list[tuple[str, int | None]]:
    tests = (test.partition("::")[0] for test in failure.tests if "::" in test)
    return [*map(path_and_line, filter(None, failure.locations)), *((path, None) for path in dict.fromkeys(tests))]


def _links(edits: Sequence[Edit], failure: Failure, failing_source: str, failing_line: str) -> Iterator[Link]:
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
    imported, indexes = imported_by(failing_source), _indexes_imported(failure, failing_source)
    modules = [
        edit
        for edit in code
        if edit.sort == "source" and (edit.module in imported or re.sub(r"(?:\.d)?\.\w+$", "", edit.path) in indexes)
    ]
    yield from _calls(modules, failing_line)
    for edit, n in touched:
        yield Link("file", f"It fails in {edit.path}, which the diff changes.", _bearing(edit, failure, n))
    for edit in edits if not places(failure) else ():
        if "." in edit.path and re.search(rf"(?<![\w./-]){re.escape(edit.path)}(?![\w/-]|\.\w)", failure.summary):
            yield Link("file", f"The error names {edit.path}, which the diff changes.", _bearing(edit, failure))
    used = [(edit, _bearing(edit, failure)) for edit in modules]
    for edit, lines in sorted(used, key=lambda each: not each[1]):
        yield Link("import", f"The failing file imports {edit.path}, which the diff changes.", lines)
    said = "\n".join([failing_source, failure.summary, *(cited.quote for cited in failure.evidence)])
    for edit in (edit for edit in edits if edit.sort != "source"):
        if any(re.search(rf"(?<![\w.-]){re.escape(name)}['\"`]", said) for name in edit.names):
            reason = f"The failing code names {edit.path}, which the diff changes."
            yield Link("import", reason, _bearing(edit, failure))


def _indexes_imported(failure: Failure, failing_source: str) -> set[str]:
    """The `index` files that the failing source imports by folder alone, as in `require('..')`."""
    folders = [posixpath.dirname(path) for path, _ in places(failure)[:1]]
    targets = [posixpath.join(folder, path) for folder in folders for path in _RELATIVE_IMPORT.findall(failing_source)]
    return {posixpath.normpath(re.sub(r"(?:/index(?:\.\w+)?)?$", "", path) + "/index") for path in targets}


def _calls(modules: Sequence[Edit], failing_line: str) -> Iterator[Link]:
    """The changed functions of these modules that the failing line calls."""
    called = set(re.findall(r"(\w+)(?:<[^()]*>)?\(", failing_line[:_LINE_CHARS]))
    for edit in modules:
        for block in islice(edit.blocks(), _MOST_BLOCKS):
            name, text = edit.definition_around(block[0].n), block[0].text[1:]
            # A line at the margin below a function is no longer part of it.
            if name and name in called and (text[:1].isspace() or name in text):
                yield Link("name", f"The failing line calls `{name}`, which the diff changes in {edit.path}.", block)


def _bearing(edit: Edit, failure: Failure, n: int | None = None) -> list[ChangedLine]:
    """The run of changed lines that is beside the failing line, or shares most with the error. There may be none."""
    tests = [test.rpartition("::")[2] for test in failure.tests[:1]]
    said = "\n".join([failure.summary, *tests, *(cited.quote for cited in failure.evidence if cited.source == "log")])
    words = _words(f"{said} {' '.join(tests).replace('_', ' ')}") - {edit.module.lower()}

    def weight(block: list[ChangedLine]) -> tuple[bool, int]:
        definition = edit.definition_around(block[0].n)
        is_near = n is not None and block[0].n - 1 <= n <= block[-1].n + _NEAR
        is_beside = is_near and n is not None and edit.definition_around(n) in (definition, None)
        return is_beside, len(words & _words(" ".join([definition or "", *(line.text for line in block)])))

    best = max(islice(edit.blocks(), _MOST_BLOCKS), key=weight, default=[])
    return best if best and any(weight(best)) else []


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower())) - _KEYWORDS - _EVERYWHERE


def _around(block: list[ChangedLine], n: int) -> list[ChangedLine]:
    if len(block) <= _SHOWN_LINES:
        return block
    return [line for line in block if line.text.startswith("+") and abs(line.n - n) <= 1]
