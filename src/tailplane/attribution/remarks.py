"""The lines of a hunk without their comments and docstrings. Whatever is in doubt stays, as code."""

import re
from collections.abc import Sequence

_HASH = re.compile(r"\.(?:pyi?|rb|exs?|sh|ya?ml|toml|cfg)$|(?:^|/)(?:requirements|constraints)[\w-]*\.txt$")
_SLASHES = re.compile(r"\.(?:[cm]?[jt]sx?|go|rs|java|kts?|gradle|scala|cs|swift|php|c|cc|[ch]pp|cxx|hh?|mm?|dart)$")
_STRING = r""""(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'"""
# Tools obey these comments, or run them as examples.
_DIRECTIVE = re.compile(
    r"^#!|noqa|\b(?:type|pragma|fmt|ruff|mypy|pyright|pylint|isort|rubocop|coding|frozen_string_literal|doctest):"
    r"|go:\w|\+build|#cgo|#include|nolint|eslint|@ts-|@jsx|-environment|<reference|webpack[A-Z]|__PURE__|>>>|```|Output:"
    r"|@(?!param|returns?|throws|see|since|author)[A-Za-z]|\\$"
)
_OPENS_LONG_TEXT = re.compile(r"\"\"\"|'''|<<[-~<]?['\"]?[A-Z]|\bR\"\w*\(|\br#+\"")
_DOCSTRING = re.compile(r"[rRuU]?(\"\"\"|''')")
_DEFINITION = re.compile(r"(?:(?:async )?def |class |\)).*:$")


def code_of(path: str, lines: Sequence[str], *, starts_file: bool) -> list[str]:
    """One text for each line, empty where it is all remark. The lines are one side of a hunk."""
    if not (mark := "#" if _HASH.search(path) else "//" if _SLASHES.search(path) else ""):
        return [line or " " for line in lines]
    before_comment = re.compile(rf"((?:{_STRING}|[^\"'])*?)(?<!\S){mark}")
    code: list[str] = []
    closer, may_document = "", starts_file
    for line in lines:
        text, rest = line.strip(), line.strip()
        if not closer and may_document and path.endswith((".py", ".pyi")) and (opened := _DOCSTRING.match(text)):
            closer, rest = opened[1], text[opened.end() :]
        elif not closer and mark == "//" and text.startswith("/*"):
            closer, rest = "*/", text[2:]
        if closer:
            _, closed, kept = rest.partition(closer)
            closer, may_document = "" if closed else closer, False
        else:
            kept = (found[1] if (found := before_comment.match(line)) else line).rstrip()
            if _OPENS_LONG_TEXT.search(kept) or (mark == "//" and kept.count("`") % 2):
                return [line or " " for line in lines]  # What looks like a comment may be inside a string.
            may_document = bool(_DEFINITION.match(kept.strip())) if kept else may_document
        code.append(line if kept != line.rstrip() and _DIRECTIVE.search(line.removeprefix(kept).strip()) else kept)
    return code
