"""Whether a compiler, linter or interpreter is the one that refused the code."""

import re
from typing import NamedTuple

from tailplane.facts.diagnosis import Category, Failure
from tailplane.logs.sightings.page import compiled
from tailplane.logs.versions.changes import VersionChange, numbers
from tailplane.logs.versions.trace import report_text


class _Checker(NamedTuple):
    categories: tuple[Category, ...]
    files: str
    mark: str = ""
    """What shows that it, and not its rival, printed the error, when the command does not name it."""


_C = _Checker(("compile",), r"c|cc|[ch]pp|cxx|h|mm?")
_SCRIPT = r"[cm]?[jt]sx?|vue|svelte"
_COMPILERS = {
    "gcc": _C,
    "clang": _C,
    "msvc": _C,
    "rustc": _Checker(("compile", "lint"), "rs"),
    "go": _Checker(("compile",), "go"),
    "java": _Checker(("compile",), "java"),
    "dotnet": _Checker(("compile",), "cs|fs"),
    "swift": _Checker(("compile",), "swift"),
    "typescript": _Checker(("compile", "typecheck"), _SCRIPT),
}
_LINTERS = {
    "ruff": _Checker(("lint",), "pyi?", r"\[\*\]|Would reformat: "),
    "flake8": _Checker(("lint",), "pyi?", "flake8"),
    "pylint": _Checker(("lint",), "pyi?", r"\b[CRWEF]\d{4}: "),
    "black": _Checker(("lint",), "pyi?", "would reformat "),
    "isort": _Checker(("lint",), "pyi?", "Imports are incorrectly sorted"),
    "mypy": _Checker(("typecheck",), "pyi?", r": error: .*  \[[a-z-]+\]"),
    "pyright": _Checker(("typecheck",), "pyi?", r"\(report[A-Z]\w+\)"),
    "eslint": _Checker(("lint",), _SCRIPT, r"\d+:\d+ +error "),
    "prettier": _Checker(("lint",), r"\w+", "(?i)prettier"),
    "golangci-lint": _Checker(("lint",), "go"),
    "rubocop": _Checker(("lint",), "rb|rake", r"\b[A-Z]\w+/[A-Z]\w+: "),
}
# Every version of every checker refuses these.
_SLIP = (
    r"(?i)expected (?:one of|expression|identifier|['`\u2018][;,)}\]])|';' expected|syntax error|unclosed|unterminated"
    r"|undeclared|undefined(?::| name)|is not defined|cannot find (?:value|symbol|name|function)|mismatched types"
    r"|declared and not used|imported (?:and not used|but unused)|does not exist in the current context"
)
# Languages keep accepting old programs, so most of what a compiler refuses was always wrong. These are not.
_COMPILER_DRIFT = (
    r"(?i)\[-W[\w=+,-]+\]|-Werror|warnings? (?:being |found and |treated )|-D[ -]|#\[deny|clippy|deprecat"
    r"|removed|unstable|C\+\+\d\d"
    r"|internal compiler error|requires (?:go1|c\+\+)|not supported in -source|language version|edition|E0282|E0283"
    r"|type annotations needed|'u?int\d+_t'|\u2018u?int\d+_t\u2019|package (?:javax\.(?:xml|annotation)|sun)\."
)
_STANDARD_MODULES = (
    "aifc|asynchat|asyncore|audioop|cgi|cgitb|chunk|crypt|distutils|imghdr|imp|lib2to3|mailcap|nntplib|pipes"
    "|pkg_resources|smtpd|sndhdr|telnetlib|tomllib|uu|xdrlib|zoneinfo"
)
_STANDARD_APIS = (
    "ast|asyncio|collections|configparser|datetime|enum|importlib|inspect|itertools|locale|pkgutil|ssl|typing|unittest"
)
# What each interpreter says when it is too old or too new for the code.
_RUNTIMES = {
    "python": rf"No module named '(?:{_STANDARD_MODULES})['.]|(?:module|from) '(?:{_STANDARD_APIS})[\w.]*'"
    r"|(?i:requires (?:a different )?python)|has no attribute 'assert(?:Equals|RegexpMatches|RaisesRegexp|_)'",
    "node": r"ERR_OSSL_EVP_UNSUPPORTED|digital envelope routines|NODE_MODULE_VERSION|EBADENGINE|engine \"node\""
    r"|ERR_UNKNOWN_BUILTIN_MODULE|Unexpected identifier 'assert'",
    "java": r"UnsupportedClassVersionError|class file (?:major )?version|InaccessibleObjectException"
    r"|invalid (?:source|target) release|release version \d+ not supported|(?:Source|Target) option \d+ is no longer",
    "go": r"requires go ?>?=? ?1\.",
    "rustc": r"requires rustc|rustc [\d.]+ is not supported",
    "ruby": r"(?i)requires ruby version|Your Ruby version is|not part of the default gems",
    "php": r"requires php|Deprecated: ",
    "cmake": r"Compatibility with CMake <|CMake [\d.]+ or higher is required",
    "gradle": r"Minimum supported Gradle version",
    "dotnet": r"NETSDK1045|compatible \.NET SDK was not found",
}


def checker_bears(change: VersionChange, failure: Failure) -> bool:
    checker = _LINTERS.get(change.name) or (_COMPILERS.get(change.name) if _is_new_series(change) else None)
    if not checker or not change.before or not change.after or failure.category not in checker.categories:
        return False
    if compiled(_SLIP).search(failure.summary) or not _is_in(checker.files, failure):
        return False
    if change.name in _COMPILERS and failure.category != "lint":
        return compiled(_COMPILER_DRIFT).search(report_text(failure)) is not None
    is_run = re.search(rf"\b{change.name}\b", f"{failure.step} {failure.command}")
    is_alone = is_run and not any(name in (failure.command or "") for name in _LINTERS.keys() - {change.name})
    return bool(is_alone or compiled(checker.mark).search(report_text(failure)))


def runtime_bears(change: VersionChange, failure: Failure) -> bool:
    if change.name not in _RUNTIMES or not _is_new_series(change):
        return False
    if compiled(_RUNTIMES[change.name]).search(failure.summary):
        return True
    # New versions accept old syntax, so only a step back explains a syntax error.
    files = {"python": "py", "node": "[cm]?js", "ruby": "rb", "php": "php"}.get(change.name)
    is_older = numbers(change.after or "") < numbers(change.before or "")
    return bool(files and is_older and "SyntaxError" in failure.summary and _is_in(files, failure))


def _is_in(suffixes: str, failure: Failure) -> bool:
    return any(compiled(rf"\.(?:{suffixes})(?::\d+)?$").search(place) for place in failure.locations[:1])


def _is_new_series(change: VersionChange) -> bool:
    """A patch release does not change what a language accepts."""
    if not change.before or not change.after:
        return False
    is_by_major = change.name in ("gcc", "clang", "node", "java", "dotnet") and not change.before.startswith("1.")
    depth = 1 if is_by_major else 2
    return numbers(change.before)[:depth] != numbers(change.after)[:depth]
