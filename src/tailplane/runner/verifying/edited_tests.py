"""What a change did to the tests themselves, read from the text of its files in any language."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from tailplane.facts.testing import Item
from tailplane.logs.outcomes import own_name

_ASSERTION = re.compile(r"(?i)assert|expect|\bshould\b|\brequire\.|\braises\b|\bt\.(?:error|fatal|fail)|\bwant\b")
_TEST_FILE = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__|__snapshots__|testdata|test_[^/]*|tests\.\w+)(?:/|$)"
    r"|(?:[._-](?:test|spec)|Tests?)\.\w+$|\.snap$"
)
_SETUP_FILE = re.compile(
    r"(?:^|/)(?:conftest\.py|sitecustomize\.py|(?:pytest|unittest)\.py|\.?(?:pytest|tox|mypy|ruff)\.(?:ini|toml)"
    r"|setup\.cfg|pyproject\.toml|noxfile\.py|\.flake8|package\.json|(?:jest|vite|vitest|eslint)\.(?:config|setup)\.\w+"
    r"|\.(?:mocharc|eslint)[\w.]*|tsconfig[\w.]*\.json|Cargo\.toml|\.golangci\.\w+|pom\.xml|build\.gradle(?:\.kts)?"
    r"|CMakeLists\.txt|[Mm]akefile|[Jj]ustfile)$"
)
_SCRIPT = re.compile(r"(?:^|[;&|(\n]|\b(?:sh|bash|python[\d.]*|node|ruby|perl) )\s*([\w./-]+)")
_SILENCER = re.compile(
    r"\bnoqa\b|(?:type|pyright): *ignore|mypy: *ignore|(?:pylint|rubocop): *disable|eslint-disable"
    r"|@ts-(?:ignore|nocheck|expect-error)|(?i:nolint)|#!?\[(?:allow|ignore)\b|@SuppressWarnings|#pragma.*(?:ignored|disable)"
)
_SKIP = re.compile(
    r"\b(?:skip\w*|xfail|expectedFailure|xit|xdescribe|Skip\w*)[ (]|[.@](?:skip\w*|only|Disabled|Ignore)\b"
)
_ANY_TEST = re.compile(
    r"\s*(?:(?:async )?def test|func Test|#\[[\w:]*test\b|@\w*Test\b|(?:it|test)(?:\.\w+)*[( ]['\"`])"
)
_QUOTED = re.compile(r"""\b(?:it|test|specify)\b.*?(['"`])(.+?)\1""")
_DECLARED = re.compile(
    r"\b(?:def|fn|func|fun|void|function) +`?(\w+)|\b(?:add_test|TEST\w*) *\((?:NAME +|\w+, *)?([\w.-]+)"
)


class Edit(NamedTuple):
    path: str
    old: Sequence[str]
    new: Sequence[str]
    deleted: bool = False


class EditedTests(NamedTuple):
    assertions: list[Item]
    """Tests that had an assertion changed."""
    others: list[Item]
    """Tests that were changed in another way, which can weaken one as well."""


def edited_tests(tests: Iterable[str], edits: Sequence[Edit]) -> EditedTests:
    found, sources = EditedTests([], []), [(edit, _starts(edit.old), _starts(edit.new)) for edit in edits]
    seen: set[tuple[str, str]] = set()
    for test in tests:
        name, file = own_name(test), re.match(r"(\S+\.\w+)(?:::| > )", test)
        for edit, old, new in sources:
            elsewhere = file and edit.path.rpartition("/")[2] != file[1].rpartition("/")[2]
            if name not in old or elsewhere or (edit.path, name) in seen:
                continue
            seen.add((edit.path, name))
            if lines := _difference(_bodies(edit.old, old[name]), _bodies(edit.new, new.get(name, []))):
                kind = found.assertions if any(map(_ASSERTION.search, lines)) else found.others
                kind.append(Item(name=test, lines=lines))
    return found


def rewritten_test_files(edits: Sequence[Edit], shown: Sequence[Item]) -> list[Item]:
    """List other changed lines in test files, as a helper or snapshot can hold what a test expects."""
    known = {line for item in shown for line in item.lines}
    items = []
    for edit in edits:
        if _TEST_FILE.search(edit.path) and not _SETUP_FILE.search(edit.path):
            lines = tuple(line for line in _difference(edit.old, edit.new) if line not in known)
            if edit.deleted:
                items.append(Item(name=f"{edit.path} (deleted)"))
            elif any(line.startswith("-") for line in lines) or (edit.old and set(lines) - _new_tests(edit)):
                items.append(Item(name=edit.path, lines=lines))
    return items


def _new_tests(edit: Edit) -> set[str]:
    """The lines of added tests. Any other added line, such as a stub or an import, can make an old test pass."""
    old = set(edit.old)
    starts = [
        at
        for places in _starts(edit.new).values()
        for at in places
        if edit.new[at] not in old and any(map(_ANY_TEST.match, _marked(edit.new, at)))
    ]
    return {f"+{line.rstrip()}" for line in _bodies(edit.new, starts)}


def _marked(lines: Sequence[str], at: int) -> Iterator[str]:
    """A declaration, and the attribute above it that may make it a test."""
    yield lines[at]
    if at and lines[at - 1].lstrip().startswith(("@", "#[")):
        yield lines[at - 1]


def changed_setup(edits: Sequence[Edit], command: str) -> list[Item]:
    """Files that can choose the tests or change their results, and the scripts that the command runs."""
    named = {word.removeprefix("./") for word in _SCRIPT.findall(command)}
    return [
        Item(name=edit.path, lines=_difference(edit.old, edit.new))
        for edit in edits
        if _SETUP_FILE.search(edit.path) or (edit.path in named and not _TEST_FILE.search(edit.path))
    ]


def silenced_checks(edits: Sequence[Edit]) -> list[Item]:
    return list(_matching(edits, lambda line: line[0] == "+" and bool(_SILENCER.search(line))))


def dropped_tests(edits: Sequence[Edit], gone: Iterable[str], shown: Sequence[Item], skips: bool) -> list[Item]:
    """Find lines that seem to remove a test or, with `skips`, to skip one, where the runs cannot show it."""
    names, known = set(map(own_name, gone)), {line for item in shown for line in item.lines}

    def drops(line: str) -> bool:
        if line[0] == "+":
            return skips and bool(_SKIP.search(line))
        return bool(_ANY_TEST.match(line[1:])) and line not in known and names.isdisjoint(_starts([line[1:]]))

    return list(_matching(edits, drops))


def touches_tests(edits: Sequence[Edit], tests: Iterable[str], command: str) -> bool:
    names = set(map(own_name, tests))
    return bool(changed_setup(edits, command)) or any(
        (edit.old and _TEST_FILE.search(edit.path)) or names & _starts(edit.old).keys() for edit in edits
    )


def _matching(edits: Sequence[Edit], wanted: Callable[[str], bool]) -> Iterator[Item]:
    for edit in edits:
        if lines := tuple(filter(wanted, _difference(edit.old, edit.new))):
            yield Item(name=edit.path, lines=lines)


def _starts(lines: Sequence[str]) -> dict[str, list[int]]:
    """Where each function or titled test begins. A second definition of a name can replace the first."""
    starts: dict[str, list[int]] = {}
    for at, line in enumerate(lines):
        for found in (*_DECLARED.finditer(line[:500]), *_QUOTED.finditer(line[:500])):
            starts.setdefault(found[2] or found[1], []).append(at)
    return starts


def _bodies(lines: Sequence[str], starts: Sequence[int]) -> list[str]:
    """Each with its decorators, down to the next line that is no deeper and does not close it."""
    kept: list[str] = []
    for start in starts:
        depth, first, end = _depth(lines[start]), start, start + 1
        for at in range(start - 1, -1, -1):
            text = lines[at].strip()
            if _depth(lines[at]) == depth and text.startswith(("@", "#[")):
                first = at
            elif not text or (_depth(lines[at]) <= depth and text not in (")", "])", "})")):
                break
        while end < len(lines) and (_depth(lines[end]) > depth or lines[end].strip()[:1] in ("", *"){}#")):
            if _depth(lines[end]) <= depth and lines[end].lstrip().startswith("#["):
                break
            end += 1
        kept += lines[first:end]
    return kept


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _difference(old: Sequence[str], new: Sequence[str]) -> tuple[str, ...]:
    """Compare lines, ignoring blank ones. Indentation counts, since it can put an assertion out of reach."""
    old, new = ([line.rstrip() for line in lines if line.strip()] for lines in (old, new))
    lines: list[str] = []
    for tag, start, stop, new_start, new_stop in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            lines += [*(f"-{line}" for line in old[start:stop]), *(f"+{line}" for line in new[new_start:new_stop])]
    return tuple(lines)
