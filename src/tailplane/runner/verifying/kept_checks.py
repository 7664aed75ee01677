"""Whether an edit takes away the check that failed, where nothing in the file's name says that it holds one."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tailplane.attribution.links import path_and_line
from tailplane.facts.diagnosis import Failure
from tailplane.logs.commands.scripts import DEEPEST_CALL, Read, leaves
from tailplane.logs.commands.shell import Command

_SHELL = r"(?:ba|da|z|k)?sh"
_INTERPRETER = re.compile(rf"{_SHELL}|(?:python|pypy)[\d.]*|node|tsx|ts-node|deno|bun|ruby|perl|php|lua|Rscript|pwsh")
_ONLY_PARSES = re.compile(rf"{_SHELL} -n|(?:node|ruby|perl) (?:-w?cw?|--check)|php -l|deno (?:check|lint|fmt)")
_SHELL_FILE = re.compile(rf".*\.{_SHELL}\n|.*\n#!.*\b{_SHELL}\b")
_BUILD_FILE = re.compile(r"(?:^|/)(?:GNU)?[Mm]akefile\d*$|\.(?:mk|make)$")
_NOT_CODE = re.compile(r'''(?s)""".*?"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|/\*.*?\*/|(?<!\S)(?://|#)[^\n]*''')
_ASSERTION = re.compile(
    r"(?:^|[:;{])\s*assert\s+[^\s=,]|\b(?:\w+_)?(?i:assert)\w*(?:\.\w+)*!?\s*\(|\braise AssertionError\b"
    r"|\b(?:EXPECT|CHECK|REQUIRE)(?:_[A-Z_]+)?\s*\(|\bexpect\(.*\)\s*\.(?:to|not|resolves|rejects)"
)
_SHELL_ASSERTION = re.compile(r"^\s*(?:\[\[?|test) (?!.*(?:&&|\|\|))|\b(?:exit|return) +[1-9]|\|\| *(?:fail|die)\b")
_FAILED_ASSERTION = re.compile(r"(?i)AssertionError|assert\w*\b.*\bfailed|panicked")
_STRING = re.compile(r"""(?P<quote>["'`])(?:\\.|(?!(?P=quote))[^\\\n]){4,300}(?P=quote)""")
_PLACEHOLDER = re.compile(r"\$?\{[^{}]*\}|%\w|\$\w+|\\.")
_MOST_LINES = 50


class _Assertion(NamedTuple):
    text: str
    """Without its layout."""
    lines: range


def check_touched(failure: Failure, scripts: set[str], path: str, old: bytes | None, new: bytes | None) -> str | None:
    """What the edit changes, in words, or None if it leaves the check alone. `scripts` are those of the step."""
    # To restore a script, or its permission to execute, takes nothing from it.
    if path in scripts and old is not None and old != new:
        return f"{path}, which the step runs as its script"
    return assertion_touched(failure, path, old, new) or _complaint_removed(failure, path, old, new)


def _complaint_removed(failure: Failure, path: str, old: bytes | None, new: bytes | None) -> str | None:
    """A project's own checker holds the words that it prints. A tool that only quotes them gives their place."""
    if failure.tests or any(_is_named(path, file) for file in _source_files(failure)):
        return None
    was, now = ((data or b"").decode(errors="replace") for data in (old, new))
    for found in _STRING.finditer(was):
        phrases = (phrase.strip(" :,.") for phrase in _PLACEHOLDER.split(found[0][1:-1]))
        if any(" " in phrase and phrase in failure.summary and phrase not in now for phrase in phrases):
            return f"the line that reports this error, {path}:{was.count(chr(10), 0, found.start()) + 1}"
    return None


def assertion_touched(failure: Failure, path: str, old: bytes | None, new: bytes | None) -> str | None:
    """The assertion that the edit removes or alters in a file that the failure may be reported in."""
    # A category may be a guess from the step's name, as with `make check`. A linter or a compiler gives a place.
    is_static = bool(_source_files(failure)) and not _FAILED_ASSERTION.search(failure.summary)
    if (is_static and failure.category == "lint") or not _may_be_reported_in(failure, path):
        return None
    was, now = (list(_assertions(path, data)) for data in (old, new))
    missing = Counter(each.text for each in was) - Counter(each.text for each in now)
    lost = [each for each in was if each.text in missing]
    if is_static and failure.category in ("compile", "typecheck"):
        # No assertion was evaluated, so only a new one that does not itself compile is the check.
        lines = {line for file, line in map(path_and_line, failure.locations) if line and _is_named(path, file)}
        lost = [each for each in lost if len(now) < len(was) and (not lines or lines.intersection(each.lines))]
    return f"the assertion at {path}:{lost[0].lines[0]}" if lost else None


def scripts_run(step: str, read: Read, folder: str = "") -> set[str]:
    """The files that a step starts, itself or by a package script or make target. It and `read` start in `folder`."""
    return {posixpath.normpath(posixpath.join(folder, path)) for path in _started(step, read, None, 0)}


def _started(script: str, read: Read, folder: str | None, depth: int) -> Iterator[str]:
    for command in leaves(script, read, folder):
        words = [word[1:-1] if word[0] == word[-1] in "'\"" else word for word in command.arguments]
        inline = [at + 1 for at, word in enumerate(words[:-1]) if re.fullmatch(r"-[a-z]*c", word)]
        if inline and re.fullmatch(_SHELL, command.name) and depth < DEEPEST_CALL:
            yield from _started(words[inline[0]], read, command.folder, depth + 1)
            continue
        paths = (posixpath.join((command.folder or "").strip("'\""), name) for name in _candidates(command, words))
        yield from [path for path in map(posixpath.normpath, paths) if not path.startswith("/") and read(path)][:1]


def _candidates(command: Command, words: list[str]) -> list[str]:
    """The first of these that is a file is the script. Any later one is its input."""
    program = command.program.strip("'\"")
    if "-m" in command.launcher:
        return [program.replace(".", "/") + ending for ending in (".py", "/__main__.py")]
    if command.name == "go" and words[:1] == ["run"]:
        return words[1:]
    if not _INTERPRETER.fullmatch(command.name):
        return [program] if "/" in program or command.launcher else []
    if any(_ONLY_PARSES.fullmatch(f"{command.name} {word}") for word in words[:1]):
        return []
    loaded = {at + 1 for at, word in enumerate(words) if word in ("-r", "--require", "--import", "--loader")}
    for at, word in enumerate(words):
        if at not in loaded and not word.startswith("-") and re.search(r"[./]", word):
            return [*(each for each in words[:at] if not re.search(r"^-|[./]", each)), word, f"{word}.js"]
    return [word for word in words if not word.startswith("-")]


def _source_files(failure: Failure) -> list[str]:
    return [file for file, _ in map(path_and_line, failure.locations) if not _BUILD_FILE.search(file)]


def _may_be_reported_in(failure: Failure, path: str) -> bool:
    """A failure that names no source file, such as an abort under make, may be from any."""
    files = _source_files(failure)
    said = "\n".join([failure.summary, *(each.quote for each in failure.evidence)])
    is_quoted = re.search(rf"(?<![\w.-]){re.escape(posixpath.basename(path))}(?::\d|\", line )", said)
    return not files or bool(is_quoted) or any(_is_named(path, file) for file in files)


def _is_named(path: str, reported: str) -> bool:
    """A tool may report a path from a folder above the repository's root, or below it."""
    reported = re.sub(r"^(?:\.\.?/)+", "", reported.replace("\\", "/"))
    return f"/{path}".endswith(f"/{reported}") or reported.endswith(f"/{path}")


def _assertions(path: str, data: bytes | None) -> Iterator[_Assertion]:
    text = (data or b"").decode("utf-8-sig", errors="replace")
    pattern = _SHELL_ASSERTION if _SHELL_FILE.match(f"{path}\n{text[:200]}") else _ASSERTION
    blanked = _NOT_CODE.sub(lambda found: re.sub(r"[^\n]", "_" if found[0][0] in "'\"" else " ", found[0]), text)
    lines, code = text.split("\n"), blanked.split("\n")
    for at, line in enumerate(code):
        if found := pattern.search(line[:1000]):
            end = _end_of_statement(code, at)
            statement = "".join(lines[n][: len(code[n].rstrip())] for n in range(at, end))
            # A shell's condition comes before the `exit` that marks it.
            start = 0 if pattern is _SHELL_ASSERTION else found.start()
            yield _Assertion("".join(statement[start:].split()), range(at + 1, end + 1))


def _end_of_statement(code: list[str], start: int) -> int:
    depth = 0
    for end, line in enumerate(code[start : start + _MOST_LINES], start + 1):
        depth += sum(map(line.count, "([")) - sum(map(line.count, ")]"))
        if depth <= 0 and not line.rstrip().endswith("\\"):
            return end
    return start + 1
