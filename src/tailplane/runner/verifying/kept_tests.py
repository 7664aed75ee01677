"""Whether an edit leaves the tests and their configuration alone, wherever in a repository they are kept."""

import posixpath
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from tailplane.locate.roles import role_of
from tailplane.runner.dependencies.installed import parse_json

CONFIGURES_A_CHECK = re.compile(
    r"(?:^|/)(?:conftest\.py|noxfile\.py|\.?(?:pytest|tox|mypy|ruff|nextest|clippy|rustfmt|isort)\.(?:ini|toml|cfg)"
    r"|\.(?:coveragerc|flake8|clang-format|clang-tidy|editorconfig)|\.?pylintrc|pyrightconfig\.json|biome\.jsonc?"
    r"|(?:jest|vite|vitest|eslint|prettier|karma|playwright|ava)\.(?:conf(?:ig)?|setup|workspace)\.\w+|setupTests\.\w+"
    r"|\.(?:mocharc|nycrc|c8rc|eslint|prettier|stylelint|golangci|rubocop|yamllint)[\w.]*|tsconfig[\w.]*\.json"
    r"|CTest\w*\.cmake|[\w.-]+\.(?:snap|golden)|__snapshots__/.+|\.gitlab-ci\.yml|\.\w+/workflows/[^/]+)$"
)
CHECKERS = r"pytest|coverage|tox|testenv|ruff|mypy|pyright|pylint|flake8|pycodestyle|black|isort|codespell"
IN_PACKAGE_JSON = ("scripts", "jest", "mocha", "ava", "c8", "nyc", "eslintConfig", "prettier", "xo", "standard")
_IN_CARGO = ("test", "bench", "lints")
_BUILD_FILE = re.compile(
    r"CMakeLists\.txt|.*\.(?:cmake|mk)|(?:GNU)?[Mm]akefile|[Jj]ustfile|pom\.xml|.*\.gradle(?:\.kts)?"
)
_TRAILING_COMMA = re.compile(r",(?=\s*[}\]])")
_ABOUT_TESTS = re.compile(r"(?i)test|check|lint|surefire|failsafe")
_INLINE_TESTS = re.compile(
    r"\s*(?:#\[(?:cfg\((?:all\()?test\b|[\w:]*test\b)|if \(import\.meta\.vitest\)|class \w+\(.*TestCase\b)"
)
_DOCTEST = re.compile(r"""(?m)^[ \t]*>>> .*(?:\n(?![ \t]*(?:$|"{3}|'{3})).*)*""")
_RUST_DOCTEST = re.compile(r"(?m)^[ \t]*//[/!] ?```.*\n(?:[ \t]*//[/!](?! ?```).*\n)*[ \t]*//[/!] ?```")


def tests_touched(path: str, old: bytes | None, new: bytes | None) -> str | None:
    """What the edit changes, in words, or None if it is neither a test nor a check's configuration."""
    if CONFIGURES_A_CHECK.search(path):
        return f"{path}, which decides how the code is checked"
    if role_of(path) == "test" or _is_test_data(path):
        return f"{path}, which belongs to the tests"
    name = path.rpartition("/")[2]
    was, now = ((data or b"").decode("utf-8-sig", errors="replace").replace("\r\n", "\n") for data in (old, new))
    is_unread = name == "pyproject.toml" and bool(was.strip()) and not _toml(was)
    if (_sections(was) != _sections(now)) if is_unread else (_settings(name, was) != _settings(name, now)):
        return f"the settings in {path} that decide how the code is checked"
    remaining = iter(_tests_in(name, now))
    return None if all(test in remaining for test in _tests_in(name, was)) else f"a test inside {path}"


def _is_test_data(path: str) -> bool:
    """Expected output and tables of cases are known by their names and folders, whatever their ending."""
    as_code = (f"{posixpath.splitext(path)[0]}.js", posixpath.join(posixpath.dirname(path), "a.js"))
    return role_of(path) in ("asset", "generated", "config") and "test" in map(role_of, as_code)


def _settings(name: str, text: str) -> object:
    if name == "package.json":
        return [parse_json(_TRAILING_COMMA.sub("", text).encode()).get(key) for key in IN_PACKAGE_JSON]
    if name == "pyproject.toml":
        return {key: value for key, value in _toml(text).get("tool", {}).items() if re.match(CHECKERS, key)}
    if name == "Cargo.toml":
        return [*map(_toml(text).get, _IN_CARGO), re.findall(r"(?m)^ *(?:autotests|(?:doc)?test|harness) *=.*", text)]
    if name == "setup.cfg":
        return _sections(text)
    if _BUILD_FILE.fullmatch(name):
        lines = text.split("\n")
        return [_block(lines, at) for at, line in enumerate(lines) if _ABOUT_TESTS.search(line)]
    return None


def _sections(text: str) -> list[str]:
    """The checkers' own, in an INI file or in TOML that cannot be parsed."""
    return re.findall(rf"(?m)^\[(?:tool[:.])?(?:{CHECKERS}).*(?:\n(?!\[).*)*", text)


def _toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return {}


def _tests_in(name: str, text: str) -> Iterator[str]:
    lines = text.split("\n")
    for at in (at for at, line in enumerate(lines) if _INLINE_TESTS.match(line)):
        item = next((n for n in range(at, len(lines)) if not lines[n].lstrip().startswith(("#[", "//"))), at)
        yield "\n".join([*lines[at:item], _block(lines, item)])
    yield from (_RUST_DOCTEST if name.endswith(".rs") else _DOCTEST).findall(text)


def _block(lines: list[str], start: int) -> str:
    """A line and those under it that are indented further."""
    depth = len(lines[start]) - len(lines[start].lstrip())
    ends = (at for at in range(start + 1, len(lines)) if lines[at][: depth + 1].strip())
    return "\n".join(lines[start : next(ends, len(lines))]).rstrip()
