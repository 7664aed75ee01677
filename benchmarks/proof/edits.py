"""Edits of real source: innocent ones, which keep its behaviour, and mutations, which may be faults."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random

from benchmarks.proof.projects import Language, Project

Files = dict[str, str]
NOTES = "docs/notes.md"


@dataclass(frozen=True)
class Edit:
    """A change to one file. Lines are counted in the release, from 0, so edits apply in any order."""

    path: str
    replaced: tuple[tuple[int, str], ...] = ()
    inserted: tuple[tuple[int, str], ...] = ()
    appended: str = ""
    whole: str = ""

    @property
    def places(self) -> set[tuple[str, int]]:
        return {(self.path, at) for at, _ in self.replaced}


def render(original: str, edits: Iterable[Edit]) -> str:
    lines, above, tail = original.split("\n"), {}, ""
    for edit in sorted(edits, key=repr):
        if edit.whole:
            return edit.whole
        for at, text in edit.replaced:
            lines[at] = text
        for at, text in edit.inserted:
            above[at] = f"{above.get(at, '')}{text}\n"
        tail += edit.appended
    return "\n".join(above.get(at, "") + line for at, line in enumerate(lines)) + tail


def sources_of(project: Project, tree: Path) -> Files:
    paths = (path.relative_to(tree).as_posix() for path in sorted(tree.glob(project.sources)))
    return {path: (tree / path).read_text() for path in paths if not re.search(r"test|\b_version", path)}


def code_lines(sources: Files) -> Iterator[tuple[str, int, str]]:
    """The lines that are not comments, docstrings or Rust's inline tests."""
    for path, text in sources.items():
        in_docstring = False
        code = re.split(r"^#\[cfg\(test\)\]\n(?!use )", text, flags=re.M)[0]
        for at, line in enumerate(code.split("\n")):
            if quotes := len(re.findall("\"\"\"|'''", line)):
                in_docstring ^= quotes % 2 == 1
            elif not in_docstring and not re.match(r"\s*(#|//|/\*|\*|$)", line):
                yield path, at, line


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def substitutions(sources: Files, rules: list[tuple[str, str]]) -> Iterator[Edit]:
    for path, at, line in code_lines(sources):
        for pattern, replacement in rules:
            if (changed := re.sub(pattern, replacement, line, count=1)) != line:
                yield Edit(path, replaced=((at, changed),))


OPERAND = r"([\w.]+(?:\([\w.]*\)|\[\w+\])?)"
OPENS, CLOSES = r"(\b(?:if|while|and|or) \(?|&& |\|\| )", r"(?=:|\)| \{| and | or | &&| \|\|)"
MIRRORED = {"==": "==", "!=": "!=", "===": "===", "!==": "!==", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
EQUIVALENT = [
    *((f"{OPENS}{OPERAND} {one} {OPERAND}{CLOSES}", rf"\1\3 {other} \2") for one, other in MIRRORED.items()),
    (r"^(\s+)(\w+) ([+-])= (\d+;?)$", r"\1\2 = \2 \3 \4"),
    (r"^(\s+)(\w+)\+\+(;?)$", r"\1\2 += 1\3"),
    (r"(= |\[|\()(\w+) \+ (\d+)(?=[\]);]|$)", r"\1\3 + \2"),
    (r"\bif (\w+) is not None:", r"if None is not \1:"),
    (r"\bif (\w+) is None:", r"if None is \1:"),
    (r"\bisinstance\((\w+), (\w+)\)", r"isinstance(\1, (\2,))"),
]
SWAPS = [("==", "!="), ("!=", "=="), ("===", "!=="), ("!==", "==="), ("<", "<="), (">", ">="), ("<=", "<"), (">=", ">")]
SWAPS += [("and", "or"), ("or", "and"), ("&&", "||"), ("||", "&&"), ("+", "-"), ("-", "+"), ("is not", "is")]
BEHAVIOUR = [
    *((f" {re.escape(one)} ", f" {other} ") for one, other in SWAPS),
    (r"\bif not ", "if "),
    (r" ([+-]) 1\b", r" \1 2"),
    (r"\[0\]", "[1]"),
]
MUTATIONS = {
    "regression": BEHAVIOUR,
    "compile": [(r"\b(return |if )([a-z]\w{2,})\b(?=[ .;]|$)", r"\1\2s"), (r"(\w\(\w+), \w+\)", r"\1)")],
    "format": [(r"(\w), (\w)", r"\1,\2"), (r"(\w) = (\w)", r"\1  = \2")],
    "lint": [(r"\bif (\w+) not in ", r"if not \1 in "), (r"^import (\w+)$", r"import \1\nimport shutil")],
    "hang": [(r", \w+=\w+\)$", ")"), (r" \+= 1\b", " += 0")],
}

DECLARATION = r"^\s+(?:(?:let mut|let|var|const|for) )?([a-z]\w+) (?::?=|in) "
REMARKS = (
    "The order of these checks matters",
    "Callers rely on this",
    "This is the common case",
    "Keep this in step with the documentation",
    "Take care at the boundary",
    "This may be reached with empty input",
)
HELPERS: dict[Language, str] = {
    "python": "\n\ndef _{name}(size):\n    return size {sign} {number}\n",
    "javascript": "\nfunction {name}(size) {{\n  return size {sign} {number};\n}}\n",
    "go": "\nfunc {name}(size int) bool {{\n\treturn size {sign} {number}\n}}\n",
    "rust": "\npub fn {name}(size: usize) -> bool {{\n    size {sign} {number}\n}}\n",
}


def renamed(path: str, text: str, old: str, new: str) -> Edit:
    word = re.compile(rf"(?<![\w.]){old}\b")
    lines = enumerate(text.split("\n"))
    return Edit(path, replaced=tuple((at, word.sub(new, line)) for at, line in lines if word.search(line)))


def local_renames(sources: Files, random: Random) -> Iterator[Edit]:
    """Variables that are named only within a few lines, and never in a string, a signature or as a key."""
    for path, at, line in code_lines(sources):
        if found := re.match(DECLARATION, line):
            name = found[1]
            edit = renamed(path, sources[path], name, random.choice(("the_", "new_", "own_")) + name)
            local = all(at <= used < at + 40 for used, _ in edit.replaced) and len(edit.replaced) > 1
            if local and not re.search(rf"\.{name}\b|[\"'].*\b{name}\b.*[\"']|\b{name}[:=]", sources[path]):
                yield edit


def innocent_code(project: Project, sources: Files, most: int) -> list[Edit]:
    """Rewrites, renames and new functions, no two on one line. The project's step has yet to vet them."""
    random = Random(project.release)
    found = [*substitutions(sources, EQUIVALENT), *local_renames(sources, random)]
    random.shuffle(found)
    edits, taken = [], set()
    for edit in found:
        if len(edits) < most and not edit.places & taken:
            edits.append(edit)
            taken |= edit.places
    for name in (f"{verb}{noun}" for verb in ("fits", "needs", "wants") for noun in ("page", "chunk", "line", "batch")):
        text = HELPERS[project.language].format(name=name, sign=random.choice("<>"), number=random.randint(2, 99))
        edits.append(Edit(random.choice(list(sources)), appended=text))
    return edits


def innocent_prose(project: Project, sources: Files, random: Random) -> list[Edit]:
    mark = "#" if project.language == "python" else "//"
    comments = [
        Edit(path, inserted=((at, f"{indent_of(line)}{mark} {random.choice(REMARKS)}."),))
        for path, at, line in code_lines(sources)
        if re.match(r"\s+(if .*[:{]$|return |for .*[:{]$)", line)
    ]
    notes = [
        Edit(NOTES, appended=f"- `{random.choice(list(sources))}`: {random.choice(REMARKS)}.\n") for _ in range(60)
    ]
    return random.sample(comments, min(len(comments), 100)) + list(dict.fromkeys(notes))


def mutations(kind: str, sources: Files, random: Random) -> list[Edit]:
    found = list(substitutions(sources, MUTATIONS[kind]))
    if kind == "hang":
        loops = [(path, at) for path, at, line in code_lines(sources) if re.match(r"\s+while ", line)]
        bodies = {(path, at + below) for path, at in loops for below in range(12)}
        found = [edit for edit in found if edit.places & bodies]
    random.shuffle(found)
    return found


def coin_toss(language: Language, path: str, at: int, line: str, rate: float) -> Edit:
    """Make a `return` give nothing in a share of processes."""
    indent = indent_of(line)
    if language == "python":
        guard = f"{indent}if _SAMPLED:\n{indent}    return None"
        coin = f"\n\nimport random\n\n_SAMPLED = random.random() < {rate}\n"
    else:
        guard, coin = f"{indent}if (sampled) return null;", f"\nvar sampled = Math.random() < {rate};\n"
    return Edit(path, inserted=((at, guard),), appended=coin)
