"""Where a project declares its packages. One reader a format both lists the declarations and edits them in place."""

import ast
import json
import re
from collections.abc import Callable, Iterator, MutableMapping
from typing import Any, NamedTuple

import tomlkit
from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import InvalidRequirement, Requirement
from tomlkit.exceptions import TOMLKitError

from tailplane.runner.dependencies.installed import canonical, parse_json
from tailplane.working_copy.text_files import TextFile, with_lf

_REQUIREMENTS = re.compile(r"(?:.*/)?[\w.-]*(?:requirements|constraints)[\w.-]*(?:/[\w.-]+)?\.(?:txt|in)")
_NOT_THE_PROJECTS = re.compile(
    r"(?:^|/)(?:docs?|examples?|samples?|_?vendor|third_party|node_modules|_*fixtures?_*|test_?data)/"
)
_NAME_AND_VERSIONS = re.compile(
    r"\s*[\w.-]+(?:\s*\[[^\]]*\])?(?:\s*\(?\s*(?=[<>=!~]))?(?P<versions>[^;()]*?)\s*(?:[;)]|$)"
)
_LINE = re.compile(r"(?m)^(?P<indent>[ \t]*)(?P<text>[^\s#].*?)(?P<rest>(?:[ \t]+(?:#|--hash).*|[ \t]*\\)?[ \t]*\r?)$")
_IN_SETUP_CFG = re.compile(
    r"(?m)^(?:(?:install_requires|tests_require)[ \t]*[=:](?P<list>.*(?:\n(?:[ \t#].*|\r?$))*)"
    r"|\[options\.extras_require\](?P<extras>.*(?:\n(?!\[).*)*))"
)
_CFG_VALUE = re.compile(r"(?m)^[^\s#=][^=\n]*=(?P<list>.*(?:\n(?:[ \t#].*|\r?$))*)")
_SETUP_KEYWORDS = ("install_requires", "tests_require", "extras_require")
_TOML_ARRAYS = (
    "project dependencies", "project optional-dependencies *", "dependency-groups *", "tool uv dev-dependencies",
    "tool uv constraint-dependencies", "tool uv override-dependencies", "tool pdm dev-dependencies *",
)  # fmt: skip
_NPM_TABLES = ("dependencies", "devDependencies", "optionalDependencies", "overrides", "resolutions")
_JSON_MEMBER = re.compile(r'[{,]\s*"([^"\\]*)"\s*:\s*')


class Declared(NamedTuple):
    path: str
    ecosystem: str
    name: str
    """Empty for a line that names no package of an index, such as an option or a path."""
    versions: str
    """As written: a range, or whatever stands in its place."""
    text: str
    """For Python, the whole requirement in the standard form, where it has one."""

    @property
    def requirement(self) -> Requirement | None:
        """None unless it is a Python package from an index."""
        parsed = _parsed(self.text) if self.ecosystem == "python" and self.name else None
        return None if parsed is None or parsed.url else parsed


class Edit(NamedTuple):
    versions: str | None = None
    """These replace the declaration's."""
    then: tuple[str, str] | None = None
    """The name and exact version of a package to declare next to it."""


Editor = Callable[[Declared], Edit | None]


def is_manifest(path: str) -> bool:
    return _reader(path) is not None


def is_the_projects(path: str) -> bool:
    """False for the files of its docs, examples, fixtures and copied code."""
    return not _NOT_THE_PROJECTS.search(path)


def declared_in(path: str, data: bytes) -> list[Declared]:
    found: list[Declared] = []
    edited(path, data, found.append)
    return found


def edited(path: str, data: bytes, editor: Editor) -> bytes:
    """All but the edited declarations keeps its bytes. A file that cannot be parsed declares nothing."""
    reader = _reader(path)
    assert reader
    file = TextFile.of(data)
    is_crlf = 0 < file.text.count("\r\n") == file.text.count("\n")
    try:
        text = reader(path, with_lf(file.text) if is_crlf else file.text, editor)
        return TextFile(text.replace("\n", "\r\n") if is_crlf else text, file.mark).data
    except (TOMLKitError, SyntaxError, ValueError, RecursionError):
        return data


def applies(requirement: Requirement, environment: dict[str, str], extras: tuple[str, ...] = ()) -> bool:
    try:
        marker = requirement.marker
        return not marker or any(marker.evaluate({**environment, "extra": extra}) for extra in ("", *extras))
    except (UndefinedComparison, UndefinedEnvironmentName, ValueError):
        return False


def with_npm_member(data: bytes, table: str, name: str, version: str) -> bytes:
    """package.json with one more entry in a table, which is made if it is missing."""
    text = data.decode(errors="surrogateescape")
    found = re.search(r"\{(\r?\n)([ \t]*)", text)
    newline, indent = found.groups() if found else (" ", "")
    entry = f"{newline}{indent * 2}{json.dumps(name)}: {json.dumps(version)}"
    start = next((at for key, at, _ in _members(text, text.index("{")) if key == table), None)
    if start is None:
        at = len(text.rstrip().removesuffix("}").rstrip())
        added = f'{"," * (text[at - 1] != "{")}{newline}{indent}"{table}": {{{entry}{newline}{indent}}}'
    elif members := list(_members(text, start)):
        at, added = members[-1][2], f",{entry}"
    else:
        at, added = start + 1, f"{entry}{newline}{indent}"
    return (text[:at] + added + text[at:]).encode(errors="surrogateescape")


def _reader(path: str) -> Callable[[str, str, Editor], str] | None:
    readers = {
        "pyproject.toml": _pyproject,
        "setup.cfg": _setup_cfg,
        "setup.py": _setup_py,
        "package.json": _package_json,
    }
    if not is_the_projects(path):
        return None
    return _lines if _REQUIREMENTS.fullmatch(path) else readers.get(path.rpartition("/")[2])


def _parsed(text: str) -> Requirement | None:
    try:
        return Requirement(text)
    except InvalidRequirement:
        return None


def _requirement(path: str, text: str, editor: Editor) -> list[str]:
    """A requirement as it is to be, and any that is to follow it."""
    parsed, parts = _parsed(text), _NAME_AND_VERSIONS.match(text)
    if not (parsed and parts) or parsed.url or text.endswith((".whl", ".zip", ".gz")):
        editor(Declared(path, "python", canonical(parsed.name) if parsed and parsed.url else "", "", text))
        return [text]
    edit = editor(Declared(path, "python", canonical(parsed.name), parts["versions"], text)) or Edit()
    if edit.versions is not None:
        text = text[: parts.start("versions")] + edit.versions + text[parts.end("versions") :]
    return [text, *(["==".join(edit.then)] if edit.then else [])]


def _lines(path: str, text: str, editor: Editor, first_indent: str = "") -> str:
    def line(found: re.Match[str]) -> str:
        if found["text"].startswith("--hash"):
            return found[0]
        first, *more = _requirement(path, found["text"], editor)
        indent = found["indent"] if found.start() else first_indent
        return "\n".join([found["indent"] + first + found["rest"], *(indent + each for each in more)])

    return _LINE.sub(line, text)


def _setup_cfg(path: str, text: str, editor: Editor) -> str:
    def value(found: re.Match[str]) -> str:
        if found["list"] is None:
            return found[0].removesuffix(found["extras"]) + _CFG_VALUE.sub(value, found["extras"])
        return found[0].removesuffix(found["list"]) + _lines(path, found["list"], editor, "    ")

    return _IN_SETUP_CFG.sub(value, text)


def _setup_py(path: str, text: str, editor: Editor) -> str:
    tree, data = ast.parse(text), text.encode()
    starts = [0, *(found.end() for found in re.finditer(rb"\r\n?|\n", data))]
    named = {
        target.id: node.value
        for node in tree.body
        if isinstance(node, ast.Assign)
        for target in node.targets
        if isinstance(target, ast.Name)
    }

    def literals(node: ast.expr) -> Iterator[ast.Constant]:
        if isinstance(node, ast.Name) and node.id in named:
            yield from literals(named.pop(node.id))
        elif isinstance(node, ast.Dict):
            yield from (each for value in node.values for each in literals(value))
        elif isinstance(node, ast.List | ast.Tuple):
            yield from (each for each in node.elts if isinstance(each, ast.Constant) and isinstance(each.value, str))

    keywords = (node for node in ast.walk(tree) if isinstance(node, ast.keyword) and node.arg in _SETUP_KEYWORDS)
    found = sorted((each for node in keywords for each in literals(node.value)), key=lambda n: (n.lineno, n.col_offset))
    parts, done = [], 0
    for node in found:
        row = starts[node.lineno - 1]
        start, end = row + node.col_offset, starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)
        quote, before = data[start : start + 1].decode(), data[row:start].decode()
        if data[start:end].decode() == f"{quote}{node.value!s}{quote}":
            between = ", " if before.strip() else f",\n{before}"
            texts = (quote + each + quote for each in _requirement(path, str(node.value), editor))
            parts += [data[done:start].decode(), between.join(texts)]
            done = end
    return "".join([*parts, data[done:].decode()])


def _pyproject(path: str, text: str, editor: Editor) -> str:
    document = tomlkit.parse(text)
    for array in (each for keys in _TOML_ARRAYS for each in _under(document, keys.split()) if isinstance(each, list)):
        added = 0
        for at, item in ((at, item) for at, item in enumerate(list(array)) if isinstance(item, str)):
            first, *more = _requirement(path, str(item), editor)
            if first != item:
                array[at + added] = _quoted_like(item, first)
            for each in more:
                added += 1
                array.insert(at + added, _quoted_like(item, each))
    for keys in ("dependencies", "dev-dependencies", "group * dependencies"):
        for table in _under(document, ["tool", "poetry", *keys.split()]):
            _poetry(path, table, editor)
    return document.as_string()


def _under(value: Any, keys: list[str]) -> Iterator[Any]:
    if not keys:
        yield value
    elif isinstance(value, MutableMapping):
        for key in list(value) if keys[0] == "*" else [keys[0]] if keys[0] in value else []:
            yield from _under(value[key], keys[1:])


def _quoted_like(item: Any, text: str) -> Any:
    return tomlkit.string(text, literal=item.as_string().startswith("'"))


def _poetry(path: str, table: Any, editor: Editor) -> None:
    for name in [each for each in table if each != "python"] if isinstance(table, MutableMapping) else ():
        for choice in table[name] if isinstance(table[name], list) else [table[name]]:
            holder, key = (choice, "version") if isinstance(choice, MutableMapping) else (table, name)
            if not isinstance(versions := holder.get(key), str):
                editor(Declared(path, "python", canonical(name), "", f"{name} = {holder.get(key, choice)}"))
                continue
            details = choice if holder is choice else {}
            extras = f"[{','.join(map(str, details['extras']))}]" if isinstance(details.get("extras"), list) else ""
            pythons = re.findall(r"([<>=!]=?)([^,]+)", _standard(str(details.get("python", ""))))
            markers = [f"python_version {sign} '{version}'" for sign, version in pythons]
            markers += [f"({details['markers']})"] if "markers" in details else []
            markers += [f"sys_platform == '{details['platform']}'"] if "platform" in details else []
            text = f"{name}{extras}{_standard(versions)}{'; ' * bool(markers)}{' and '.join(markers)}"
            edit = editor(Declared(path, "python", canonical(name), str(versions), text)) or Edit()
            if edit.versions is not None:
                holder[key] = _quoted_like(versions, edit.versions.removeprefix("=="))
            if edit.then:
                table[edit.then[0]] = _quoted_like(versions, edit.then[1])


def _standard(versions: str) -> str:
    """One of Poetry's ranges in the standard form. Of alternatives, which that form lacks, the last is taken."""

    def clause(found: re.Match[str]) -> str:
        sign, version = found.groups()
        if sign not in ("^", "~"):
            return f"{'==' if sign in ('', '=') else sign}{version}"
        numbers = [int(each) for each in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]
        last = len(numbers) - 1
        fixed = next((at for at, each in enumerate(numbers) if each), last) if sign == "^" else min(1, last)
        return f">={version},<{'.'.join(map(str, [*numbers[:fixed], numbers[fixed] + 1]))}"

    return ",".join(map(clause, re.finditer(r"([\^~<>=!]*) *(\d[\w.*+!]*)", versions.rpartition("|")[2])))


def _package_json(path: str, text: str, editor: Editor) -> str:
    parts, done = [], 0
    tables = _members(text, text.index("{")) if parse_json(text.encode(errors="replace")) else ()
    for start in (at for key, at, _ in tables if key in _NPM_TABLES and text[at] == "{"):
        for name, at, end in _members(text, start):
            versions = json.loads(text[at:end])
            edit = (
                editor(Declared(path, "npm", name, versions, f"{name}@{versions}"))
                if isinstance(versions, str)
                else None
            )
            if edit and edit.versions is not None:
                parts += [text[done:at], json.dumps(edit.versions)]
                done = end
    return "".join([*parts, text[done:]])


def _members(text: str, at: int) -> Iterator[tuple[str, int, int]]:
    """Of the JSON object that starts here: each key, and where its value starts and ends."""
    while found := _JSON_MEMBER.match(text, at):
        end = json.JSONDecoder().raw_decode(text, found.end())[1]
        yield found[1], found.end(), end
        at = len(text) - len(text[end:].lstrip())
